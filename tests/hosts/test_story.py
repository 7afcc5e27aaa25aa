"""The main job, with the real Claude Code, as an ordinary user in a host that really reboots."""

import pytest

from tests.support import agent_clis, mock_model
from tests.support.waiting import until

pytestmark = [pytest.mark.hosts, pytest.mark.agents]


@pytest.fixture
def story(new_dev):
    if reason := agent_clis.unavailable():
        pytest.skip(reason)
    dev = new_dev(binds=[agent_clis.install("claude")])
    dev.host.root("rm", "/usr/local/bin/claude")
    model = mock_model.serve_in(dev.host)
    launch = agent_clis.prepare("claude", dev.home, box=dev.host)
    dev.set_up()
    dev.run("mkdir", "project")

    def add(name, prompt, *options):
        words = ["add", name, "--agent", "claude", "-C", "project", "--trust", "--prompt", prompt, *options]
        dev.host.user("hostagent", *words, "--", *launch.args, env=launch.env)
        return dev.wait(name, state="idle")

    return dev, model, add


def nudges(model):
    return model.turns("This is hostagent")


def test_a_power_cut_ends_with_the_same_conversations_and_one_nudge(story):
    dev, model, add = story
    before = {
        "holder": add("holder", "brief of the holder", "--lease", "pr-546"),
        "other": add("other", "brief of the other"),
    }

    dev.host.power_cut()
    until(lambda: nudges(model), "the nudge")
    after = {name: dev.wait(name, state="idle", resumed_idle=name == "other") for name in before}
    dev.event("other", "no-nudge")
    assert dev.host.root("loginctl", "list-sessions", "--no-legend").stdout == ""
    assert [x["conversation"] for x in after.values()] == [x["conversation"] for x in before.values()]
    assert dev.outcomes("holder") == ["vanished"]
    (nudge,) = nudges(model)
    assert "pr-546" in nudge.prompt
    assert (nudge.mentions("brief of the holder"), nudge.mentions("brief of the other")) == (True, False)
    assert len(model.turns()) == 3
    assert [dev.metric("session_resumed_idle", session=name) for name in before] == [0, 1]
    journal = dev.host.root("journalctl", "--no-pager", "_UID=1000").stdout
    assert ("holder: nudge:" in journal, "brief of" in journal) == (True, False)

    watchdog = dev.watchdog_pid()
    dev.kill(watchdog)
    until(lambda: dev.watchdog_pid() not in (0, watchdog), "a new watchdog")
    dev.cli("send", "other", "--reply", "who are you?")
    assert model.turns("who are you?")[0].mentions("brief of the other")
    assert [dev.status(name)["pid"] for name in after] == [x["pid"] for x in after.values()]

    dev.systemctl("stop", "hostagent-session@other")
    dev.host.reboot()
    until(lambda: len(nudges(model)) == 2, "the nudge after the reboot")
    assert dev.outcomes("holder") == ["vanished", "shutdown"]
    assert dev.status("other")["state"] == "stopped"


def test_a_failed_nudge_is_retried_and_work_that_was_done_meanwhile_gets_none(story):
    dev, model, add = story
    dev.configure("nudge: {retry_after: 2s, max_in_a_row: 10}")
    opened = add("deploy", "the brief", "--lease", "release-7", "--done-when", "test -e ~/released")

    model.unreachable()
    dev.host.reboot()
    dev.event("deploy", "turn-failed")
    model.recover()
    dev.wait("deploy", state="idle", resumed_idle=False)
    *failed, last = nudges(model)
    assert ({turn.status for turn in failed}, last.status, "release-7" in last.prompt) == ({None}, 200, True)
    assert dev.metric("nudges_total", cause="retry") >= 1

    dev.write(f"{dev.home}/released", "")
    turns = len(model.turns())
    dev.host.reboot()
    dev.event("deploy", "no-nudge", "owes no work")
    done = dev.wait("deploy", state="idle", owes_work=False)
    assert (done["leases"][0]["state"], done["conversation"]) == ("done", opened["conversation"])
    assert len(model.turns()) == turns
