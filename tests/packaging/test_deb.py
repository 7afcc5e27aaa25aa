import re

import pytest

from hostagent import __version__
from tests.packaging import builds
from tests.packaging.hosts import WEB, assert_nothing_is_enabled, await_web, exists, need, watchdog
from tests.support import box as boxes
from tests.support.commands import missing, run
from tests.support.installed import Dev, add_standin
from tests.support.user import ROOT
from tests.support.waiting import until

pytestmark = pytest.mark.hosts

NEWER = "999.0"


def test_lintian_finds_no_error_and_no_warning():
    need(builds.unavailable(), missing("lintian"))
    run("lintian", "--allow-root", "--fail-on", "error,warning", builds.deb(), timeout=600)


def test_it_carries_the_code_the_units_the_manual_and_the_monitoring_files(tmp_path):
    need(builds.unavailable())
    run("dpkg-deb", "--extract", builds.deb(), tmp_path)
    for source, folder in (
        ("units", "usr/lib/systemd/user"),
        ("deploy/prometheus", "usr/share/hostagent/prometheus"),
        ("deploy/grafana", "usr/share/hostagent/grafana"),
    ):
        run("diff", "--recursive", builds.checkout() / source, tmp_path / folder)
    installed = tmp_path / "usr/lib/python3/dist-packages/hostagent"
    run("diff", "--recursive", builds.checkout() / "hostagent", installed)  # with every data file
    for page in (builds.checkout() / "docs").glob("*.md"):
        assert (tmp_path / "usr/share/doc/hostagent" / page.name).read_bytes() == page.read_bytes()
    links = re.findall(r"file:///([^#\s]+)", (ROOT / "deploy/prometheus/hostagent.rules.yml").read_text())
    assert links and all((tmp_path / link).is_file() for link in links)
    assert run("dpkg-deb", "--field", builds.deb(), "Architecture").stdout == "all\n"


@pytest.mark.parametrize("suite", boxes.SUITES)
def test_it_installs_with_no_compiler_and_sessions_survive_a_power_cut(suite):
    need(boxes.unavailable(), builds.unavailable())
    with boxes.Box(suite) as box:
        box.install(builds.deb())
        assert not any(exists(box, f"/usr/bin/{compiler}") for compiler in ("cc", "gcc", "clang"))
        assert_nothing_is_enabled(box)
        add_standin(box)
        dev = Dev(box)
        dev.set_up()
        assert dev.json("setup")["changed"] is False
        assert not exists(box, f"{dev.home}/.config/systemd/user/hostagent-watchdog.service")
        holder, other = dev.agent("holder", "--lease", "pr-546"), dev.agent("other")

        box.power_cut()

        until(lambda: len(dev.prompts("holder")) == 2 and dev.log("other", "start")[1:], "the resume and the nudge")
        assert dev.wait("holder", state="idle", resumed_idle=False)["conversation"] == holder["conversation"]
        assert dev.wait("other", state="idle", resumed_idle=True)["conversation"] == other["conversation"]
        assert dev.outcomes("holder") == ["vanished"]
        brief, nudge = dev.prompts("holder")
        assert brief == "the brief" and "pr-546" in nudge
        assert dev.prompts("other") == ["the brief"]
        assert [dev.metric("session_resumed_idle", session=name) for name in ("holder", "other")] == [0, 1]
        # From systemd 256 on, the manager itself counts as a session.
        classes = box.root("grep", "-rhI", "^CLASS=", "/run/systemd/sessions", check=False).stdout
        assert set(classes.split()) <= {"CLASS=manager"}


def test_an_upgrade_renews_every_users_watchdog_and_disturbs_no_session(box):
    builds.install_deb(box)
    add_standin(box)
    dev = Dev(box)
    dev.set_up()
    for user in ("second", "bystander"):
        box.root("useradd", "--create-home", user)
    box.root("hostagent", "setup", "--user", "second")
    box.root("systemctl", "start", f"user@{box.root('id', '-u', 'bystander').stdout.strip()}")
    dev.agent("api", "--lease", "pr-1")
    dev.cli(*WEB)
    pids = {x["name"]: x["pid"] for x in dev.json("ls")}
    watchdogs = {user: watchdog(box, user, "MainPID") for user in ("dev", "second")}
    assert f'version="{__version__}"' in dev.scrape()

    builds.install_deb(box, builds.newer_deb(NEWER))

    for user, before in watchdogs.items():
        assert watchdog(box, user, "MainPID") not in ("0", before)
        assert watchdog(box, user, "Description").endswith(NEWER)
    assert watchdog(box, "bystander", "ActiveState") == "inactive"
    assert dev.cli("--version").stdout == f"hostagent {NEWER}\n"
    assert f'version="{NEWER}"' in dev.scrape()
    assert dev.json("send", "api", "after the upgrade")["state"] == "confirmed"
    assert {x["name"]: x["pid"] for x in dev.json("ls")} == pids
    assert dev.outcomes("api") == []
    assert dev.prompts("api") == ["the brief", "after the upgrade"]


def test_removal_keeps_the_data_and_the_sessions_and_a_new_install_picks_them_up(box):
    builds.install_deb(box)
    dev = Dev(box)
    dev.set_up()
    dev.cli(*WEB)
    before = dev.status("web")

    said = box.root("apt-get", "purge", "--yes", "hostagent").stdout

    assert "the sessions of dev keep running" in said
    assert watchdog(box, "dev", "ActiveState") == "inactive"
    assert not box.root("find", "/etc", "/usr", "-name", "*hostagent*").stdout
    assert not exists(box, "/var/lib/hostagent")
    await_web(box)
    builds.install_deb(box)
    assert watchdog(box, "dev", "ActiveState") == "active"
    assert dev.status("web")["pid"] == before["pid"]

    box.root("apt-get", "remove", "--yes", "hostagent")
    box.reboot()

    assert (watchdog(box, "dev", "ActiveState"), watchdog(box, "dev", "NRestarts")) == ("inactive", "0")
    builds.install_deb(box)
    await_web(box)
