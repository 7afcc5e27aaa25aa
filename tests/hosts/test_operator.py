"""What an operator sees on a real box: the examples, the journal, the units, full disks and a shared home."""

import json
import re

import pytest

from hostagent.cli import verbs
from tests.support.user import ROOT
from tests.support.waiting import until

pytestmark = pytest.mark.hosts

KEY = "made-up-secret"
# These wait for ever, need a terminal or another host, or take everything down. Other tests run them.
ELSEWHERE = re.compile(r"hostagent (-H|attach|wait|restore|setup --undo)|--watch| -f\b")


@pytest.fixture
def dev(new_dev):
    dev = new_dev()
    dev.set_up()
    return dev


def examples():
    pages = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
    texts = [x for page in pages for x in re.findall(r"(?s)```(?:sh|console)\n(.*?)```", page.read_text())]
    texts += [verbs.overview(), *(verbs.load(name).examples for name in verbs.VERBS)]
    lines = (x for text in texts for x in re.findall(r"(?m)^ *(?:\$ )?(hostagent .*)", text.replace("\\\n", " ")))
    return [line for line in dict.fromkeys(lines) if not ELSEWHERE.search(line)]


def test_no_example_exposes_or_trusts_more_than_it_says(dev):
    dev.host.root("sh", "-c", "useradd other && chmod 755 /home/dev")
    dev.run("sh", "-c", "mkdir api && echo text | tee brief.md >event.txt")
    dev.write(
        f"{dev.home}/sessions.yaml",
        re.search(r"(?s)```yaml\n(.*?)```", (ROOT / "docs/sessions-file.md").read_text())[1],
    )
    dev.write(f"{dev.home}/.config/api.env", "")
    dev.env = {"ANTHROPIC_AUTH_TOKEN": KEY, "NUMBER": "7", "CHECKOUT": f"{dev.home}/api"}
    listening = "awk '$4 == \"0A\" {print $2}' /proc/net/tcp /proc/net/tcp6"
    ports, added = dev.run("sh", "-c", listening).stdout, set()
    assert len(examples()) > 50
    for line in examples():
        if name := re.match(r"hostagent add (\S+)", line):
            dev.run("sh", "-c", f"hostagent rm --force {name[1]}", check=False)
        said = dev.run("sh", "-c", f"umask 022; {line}", check=False)
        assert "Traceback" not in said.stderr and KEY not in said.stdout + said.stderr, line
        added |= {name[1]} if name and said.returncode == 0 else set()
        assert dev.run("sh", "-c", listening).stdout == ports, line
        assert set(json.loads(dev.read(f"{dev.home}/.claude.json") or "{}").get("projects", {})) <= {
            f"{dev.home}/api"
        }, line
    assert added >= {"api", "load", "scratch"}
    # The stand-in's own log holds its environment.
    search = f"grep -rlaD skip --exclude-dir=standin {KEY} /home /tmp /var/tmp /run /proc/[0-9]*/cmdline"
    dev.host.write("/srv/search", search)
    found = dev.host.root("runuser", "-u", "other", "--", "sh", "/srv/search", check=False).stdout.split()
    assert found == []
    assert dev.host.root("runuser", "-u", "other", "--", "ls", dev.home).stdout


def test_systemds_own_tools_tell_the_truth(dev):
    def status(name):
        return dev.host.user("systemctl", "--user", "status", "--full", f"hostagent-session@{name}", check=False).stdout

    def journal(*words):
        return dev.host.root("journalctl", "--quiet", "--output=cat", "_UID=1000", *words).stdout

    dev.host.root("usermod", "--append", "--groups", "systemd-journal", "dev")
    dev.run("mkdir", "gone")
    dev.cli("add", "lost", "-C", "gone", "--", "sleep", "1000")
    dev.cli("add", "fine", "--", "sleep", "1000")
    dev.cli("add", "job", "--lease", "report", "--", "sh", "-c", "exit 9", check=False)
    until(lambda: "job: alarm: stranded" in journal("--priority=warning"), journal)
    assert "job: ended: died:9" in journal("--priority=warning", "HOSTAGENT_SESSION=job")
    assert "fine" not in journal("--priority=warning")
    assert "launched" in journal("HOSTAGENT_SESSION=fine")
    assert ("Active: failed" in status("job"), "exited with status 9" in status("job")) == (True, True)

    dev.run("rmdir", "gone")
    dev.host.reboot()
    for name, why in (("job", "exited with status 9"), ("lost", "gone does not exist")):
        until(
            lambda name=name, why=why: "Active: failed" in status(name) and why in status(name), lambda: status("lost")
        )
    dev.run("mkdir", "gone")
    dev.cli("start", "lost")
    assert "Active: active" in status("lost")


def fill(dev, folder, free):
    dev.host.root("sh", "-c", f"cat /dev/zero >{folder}/filler 2>/dev/null; truncate --size=-{free} {folder}/filler")


def test_a_launch_into_a_full_runtime_folder_fails_and_is_retried(dev):
    dev.configure("backoff: {first: 0.2s, max: 0.2s}")
    dev.host.root("mount", "-o", "remount,size=4M", "/run/user/1000")
    dev.agent("api")
    for pages in range(14):
        dev.cli("stop", "api")
        fill(dev, "/run/user/1000", pages * 4096)
        before = len(dev.events("api"))
        dev.cli("start", "api", "--no-wait")
        dev.wait(
            "api", lambda x, before=before: x["state"] in ("idle", "failed") or len(dev.events("api")) > before + 3
        )
        dev.host.root("rm", "/run/user/1000/filler")
        dev.wait("api", state="idle")
    assert dev.events("api", "failed")
    assert dev.prompts("api") == ["the brief"]


def test_a_turn_that_ends_while_the_disk_is_full_is_not_lost(new_dev):
    dev, state = new_dev(), "/home/dev/.local/state"
    dev.run("mkdir", "-p", state)
    dev.host.root("mount", "-t", "tmpfs", "-o", "size=8M,uid=1000", "none", state)
    dev.set_up()
    dev.configure("nudge: {enabled: false}")
    dev.agent("api")
    dev.run(
        "python3",
        "-c",
        f"import sqlite3; sqlite3.connect('{state}/hostagent/store.db').execute('PRAGMA wal_checkpoint(TRUNCATE)')",
    )
    fill(dev, state, 0)
    dev.type("api", "go [[err 529]]")
    until(lambda: len(dev.log("api", "turn-end")) == 2, "the turn to end")
    assert len(dev.run("ls", "/run/user/1000/hostagent/hooks").stdout.split()) >= 2
    dev.host.root("rm", f"{state}/filler")
    dev.event("api", "turn-failed")
    assert "529" in dev.status("api")["debts"][0]["detail"]


def test_a_second_box_with_the_same_home_refuses(dev, new_dev):
    dev.cli("add", "web", "--", "sleep", "1000")
    dev.host.down()
    other = new_dev()
    other.host.put(dev.host.path(f"{dev.home}/.local"), f"{other.home}/.local", user="dev")
    for words in (["ls"], ["doctor"]):
        said = other.cli(*words, check=False)
        assert (said.returncode, "another" in said.stdout + said.stderr) == (1, True)
    assert other.host.root("hostagent", "setup", "--user", "dev", check=False).returncode == 1
    assert other.run("pgrep", "sleep", check=False).stdout == ""
    other.run("rm", f"{other.home}/.local/state/hostagent/machine")
    other.set_up()
    other.wait("web", state="running")
    dev.host.up()
    dev.wait("web", state="running")
