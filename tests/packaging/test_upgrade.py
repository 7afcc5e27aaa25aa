"""From the released package to this one, and from there to a fresh host."""

import pytest

from tests.packaging import builds
from tests.packaging.hosts import TOOLS, need
from tests.support import agent_clis, mock_model
from tests.support import box as boxes
from tests.support.installed import Dev
from tests.support.waiting import until

pytestmark = pytest.mark.hosts

PATIENCE = 150


def furnish(box, package):
    """Return the user of a host that has the package, a real Claude Code and a project, and the mock model."""
    builds.install_deb(box, package)
    dev = Dev(box, agent_clis.prepare("claude", Dev.home, box=box).env)
    dev.patience = PATIENCE
    model = mock_model.serve_in(box)
    dev.set_up()
    dev.run("mkdir", "project")
    return dev, model


def processes(dev):
    return dev.status("api")["pid"], dev.systemctl("show", "--property=MainPID", "hostagent-session@api").stdout


def test_a_released_agent_is_upgraded_backed_up_and_restored_on_a_fresh_host(tmp_path):
    need(boxes.unavailable(), builds.unavailable(), agent_clis.unavailable())
    host = {"packages": TOOLS, "binds": [agent_clis.install("claude")]}
    with boxes.Box(**host) as box:
        dev, model = furnish(box, builds.released_deb())
        options = ("--agent", "claude", "-C", "project", "--trust", "--lease", "pr-546")
        dev.cli("add", "api", *options, "--prompt", "the brief [[hold]]", "--", "--permission-mode", "manual")
        conversation = dev.wait("api", state="working")["conversation"]
        until(model.turns, "the first turn", PATIENCE)
        dev.cli("send", "api", "--any-run", "--no-wait", "queued before the upgrade")
        before, watchdog = processes(dev), dev.watchdog_pid()

        builds.install_deb(box)

        assert dev.watchdog_pid() not in (0, watchdog)
        model.release()
        until(lambda: model.turns("queued before the upgrade"), "the queued prompt", PATIENCE)
        # Only the old run's hooks can confirm a prompt and give its reply.
        assert dev.cli("send", "api", "--reply", "after the upgrade").stdout.strip() == "REPLY-3"
        assert [receipt["state"] for receipt in dev.receipts("api")] == ["confirmed"] * 3
        assert (processes(dev), dev.outcomes("api")) == (before, [])

        dev.cli("send", "api", "busy during the backup [[hold]]")
        until(lambda: model.turns("busy during the backup"), "the held turn", PATIENCE)
        then = ("--then", f"touch {dev.home}/acknowledged")
        dev.cli("send", "api", "--any-run", "--no-wait", "--id", "late", *then, "queued before the backup")
        dev.cli("backup", "backup")
        model.release()
        until(lambda: model.turns("queued before the backup"), "the old host to deliver it", PATIENCE)
        assert len(model.turns()) == 5
        (tmp_path / "backup").write_bytes(box.path(f"{dev.home}/backup").read_bytes())
        dev.cli("rm", "api", "--force")
        assert 'hasTrustDialogAccepted": true' not in dev.read(f"{dev.home}/.claude.json")

    with boxes.Box(**host) as box:
        dev, model = furnish(box, builds.deb())
        box.put(tmp_path / "backup", f"{dev.home}/backup", user="dev")
        dev.cli("restore", "backup", "--yes")
        assert dev.wait("api", state="stopped", pid=None)["leases"][0]["state"] == "open"
        assert model.turns() == []

        dev.cli("start", "--all")
        dev.cli("send", "api", "--id", "late", "--no-wait", "queued before the backup", check=False)
        assert dev.cli("send", "api", "--reply", "--timeout", "5m", "on the fresh host").stdout.startswith("REPLY-")
        (turn,) = model.turns("on the fresh host")
        assert all(map(turn.mentions, ("the brief", "queued before the upgrade", "after the upgrade", "REPLY-3")))
        assert dev.wait("api", state="idle")["conversation"] == conversation
        others = [x.prompt for x in model.turns() if x != turn]
        assert [prompt for prompt in others if "This is hostagent" not in prompt] == []
        assert [x["state"] for x in dev.receipts("api") if x["id"] == "late"] == ["unconfirmed"]
        assert dev.run("test", "-e", "acknowledged", check=False).returncode == 1
