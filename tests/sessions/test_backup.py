"""backup and restore, with the stand-in agent."""

import gzip
import io
import json
import os
import shutil
import sqlite3
import tarfile
from pathlib import Path

import pytest

from tests.support.machine import Machine
from tests.support.terminal import Terminal, printed
from tests.support.waiting import until

MANIFEST = "hostagent-backup.json"


def transcript(machine):
    (path,) = machine.home.glob(".claude/projects/*/*.jsonl")
    return path


def history(machine, name):
    """What the latest run found in its conversation."""
    return [text.strip() for text in machine.log(name, "start")[-1]["history"]]


def rewritten(archive, change):
    """Return an archive after `change` has had its files. A TarInfo among them is added as it is."""
    with tarfile.open(archive) as tar:
        members = {member.name: tar.extractfile(member).read() for member in tar}
    change(members)
    with tarfile.open(fileobj=(made := io.BytesIO()), mode="w:gz") as tar:
        for name, content in members.items():
            if isinstance(content, tarfile.TarInfo):
                tar.addfile(content)
            else:
                member = tarfile.TarInfo(name)
                member.size = len(content)
                tar.addfile(member, io.BytesIO(content))
    return made.getvalue()


def test_a_backup_is_private_and_replaces_only_a_backup(machine):
    before = machine.agent("api", env={"ANTHROPIC_AUTH_TOKEN": "hidden-token"})
    for _ in range(2):
        said = machine.run("sh", "-c", "umask 0; hostagent backup saved --json").stdout
    saved = machine.work / "saved"
    assert json.loads(said) == {
        "path": str(saved),
        "bytes": saved.stat().st_size,
        "sessions": ["api"],
        "conversations": ["api"],
        "missing": [],
    }
    assert (saved.stat().st_mode & 0o777, os.listdir(machine.work)) == (0o600, ["saved"])
    assert machine.status("api")["pid"] == before["pid"]

    os.mkfifo(machine.work / "fifo")
    machine.write(machine.work / "notes", "my notes")
    for path in ("notes", "fifo", machine.paths.store, machine.work, "gone/saved", "-"):
        refused = machine.cli("backup", path, check=False)
        assert (refused.returncode, str(path) in refused.stderr) == (2, True)
    assert machine.read(machine.work / "notes") == "my notes"

    machine.cli("rm", "api")
    state = [path for path in Path(machine.paths.state).rglob("*") if path.is_file()]
    assert [path for path in state if b"hidden-token" in path.read_bytes()] == []


def test_a_lost_transcript_costs_one_conversation_and_a_lost_store_no_backup(machine):
    machine.agent("api")
    machine.cli("stop", "api")
    transcript(machine).unlink()
    shutil.rmtree(f"{machine.paths.state}/sessions")
    machine.agent("web")
    made = machine.json("backup", "saved")
    assert (made["conversations"], made["missing"]) == (["web"], ["api"])

    saved = (machine.work / "saved").read_bytes()
    os.unlink(machine.paths.store)
    refused = machine.cli("backup", "saved", check=False)
    assert (refused.returncode, "hostagent restore" in refused.stderr) == (1, True)
    assert (machine.work / "saved").read_bytes() == saved
    assert machine.json("restore", "saved")["sessions"] == ["api", "web"]
    assert machine.json("backup", "saved")["sessions"] == ["api", "web"]


def test_a_restore_under_running_sessions_launches_nothing_and_sends_nothing_twice(machine):
    before = machine.agent("api", "--lease", "pr-1")
    machine.behave("api", hold=True)
    machine.cli("send", "api", "first")
    machine.cli("send", "api", "--any-run", "--no-wait", "--then", f"echo >>{machine.root}/then", "second")
    machine.cli("backup", "saved")
    machine.behave("api")
    until(lambda: machine.read(machine.root / "then"), "the follow-up")
    machine.wait("api", state="idle")
    later = machine.json("add", "later", "--", "sleep", "1000")

    restored = machine.json("restore", "saved")

    assert [restored[key] for key in ("sessions", "dropped", "unconfirmed")] == [["api"], ["later"], {"api": 1}]
    assert [(x["name"], x["state"]) for x in machine.json("ls")] == [("api", "stopped")]
    assert [pid for pid in (before["pid"], later["pid"]) if os.path.exists(f"/proc/{pid}")] == []
    with sqlite3.connect(f"{restored['replaced']}/store.db") as replaced:
        assert replaced.execute("SELECT name FROM sessions ORDER BY name").fetchall() == [("api",), ("later",)]
    assert machine.failures() == {}
    machine.reboot()
    assert (machine.status("api")["state"], len(machine.log("api", "start"))) == ("stopped", 1)

    machine.cli("start", "--all")
    machine.cli("send", "api", "third", "--reply")
    assert history(machine, "api") == ["the brief", "first", "second"]
    assert [x for x in machine.prompts("api") if "pr-1" not in x] == ["the brief", "first", "second", "third"]
    assert [x["state"] for x in machine.receipts("api", "send")] == ["confirmed", "unconfirmed", "confirmed"]
    assert (machine.read(machine.root / "then"), machine.status("api")["leases"][0]["state"]) == ("\n", "open")


@pytest.mark.parametrize("loss", ["deleted", "damaged", "all"])
def test_a_lost_store_is_restored_and_a_shortened_transcript_with_it(machine, loss):
    before = machine.agent("api")
    machine.cli("backup", "saved")
    transcript(machine).write_text("")
    machine.systemctl("stop", "hostagent-watchdog")
    for path in Path(machine.paths.state).glob("store.db*"):
        path.unlink()
    if loss == "damaged":
        Path(machine.paths.store).write_bytes(b"not a database" * 100)
    if loss == "all":
        shutil.rmtree(machine.paths.state)

    replaced = machine.json("restore", "saved")["replaced"]

    assert not os.path.exists(f"/proc/{before['pid']}")
    assert loss != "damaged" or machine.read(f"{replaced}/store.db").startswith("not a database")
    machine.cli("start", "--all")
    assert machine.wait("api", state="idle")["conversation"] == before["conversation"]
    assert (history(machine, "api"), machine.failures()) == (["the brief"], {})


def test_a_fresh_box_with_another_home_gets_the_sessions_and_their_scrollback(machine):
    for name in ("project", "site"):
        (machine.home / name).mkdir()
    machine.agent("api", "-C", machine.home / "project", env={"CLAUDE_CONFIG_DIR": f"{machine.home}/config"})
    machine.cli("add", "web", "-C", machine.home / "site", "--", "sh", "-c", "echo old text; sleep 1000")
    printed(machine, "web", "old text")
    machine.cli("backup", "saved")

    with Machine() as other:
        (other.home / "project").mkdir()
        restored = other.json("restore", machine.work / "saved")  # even before setup
        assert (restored["replaced"], list(restored["problems"])) == (None, ["web"])
        assert f"{other.home}/site does not exist" in restored["problems"]["web"]
        other.boot()
        assert "old text" in other.cli("logs", "web").stdout
        other.cli("set", "api", "--env", "PATH")
        other.cli("start", "api")
        (start,) = other.log("api", "start")
        assert (start["cwd"], start["env"]["CLAUDE_CONFIG_DIR"]) == (f"{other.home}/project", f"{other.home}/config")
        assert history(other, "api") == ["the brief"]


def test_an_archive_that_is_not_whole_or_not_ours_is_refused_and_changes_nothing(machine):
    before = machine.agent("api")
    machine.cli("backup", "saved")
    saved, watchdog = machine.work / "saved", machine.watchdog_pid()
    whole = saved.read_bytes()
    link = tarfile.TarInfo("sessions/1/terminal.link")
    link.type, link.linkname = tarfile.SYMTYPE, str(machine.root)

    def having(name, content):
        return rewritten(saved, lambda members: members.update({name: content}))

    def newer_store(members):
        members["store.db"] = members["store.db"][:60] + (99).to_bytes(4) + members["store.db"][64:]

    cases = [
        *((whole[:size], "is truncated") for size in (20, len(whole) // 2, len(whole) - 1)),
        (rewritten(saved, lambda members: members.popitem()), "is truncated"),
        (whole[:-8] + bytes(4) + whole[-4:], "is damaged"),
        (b"", "is not a hostagent backup"),
        (Path(machine.paths.store).read_bytes(), "is not a hostagent backup"),
        (gzip.compress(b"some text" * 1000), "is not a hostagent backup"),
        (rewritten(saved, lambda members: members.pop(MANIFEST)), "is not a hostagent backup"),
        (having(MANIFEST, b'{"format": 1}'), "is damaged"),
        (having(MANIFEST, b'{"format": 99, "version": "9.0"}'), "newer hostagent 9.0"),
        (rewritten(saved, newer_store), "schema version 99"),
        (rewritten(saved, lambda members: members.pop("store.db")), "holds no store"),
        (having("store.db", b"not a database" * 100), "damaged"),
        (having("../../../../escaped", b""), "not a file that hostagent backup writes"),
        (having(f"{machine.root}/escaped", b""), "not a file that hostagent backup writes"),
        (having("conversations/1/settings.json", b"{}"), "not a file that hostagent backup writes"),
        (having(link.name, link), "not a file that hostagent backup writes"),
    ]
    for content, cause in cases:
        (machine.work / "bad").write_bytes(content)
        refused = machine.cli("restore", "bad", "--yes", check=False)
        assert (refused.returncode, cause in refused.stderr) == (2, True), refused.stderr
    assert (machine.status("api")["pid"], machine.watchdog_pid()) == (before["pid"], watchdog)
    assert [x for pattern in ("escaped", "replaced-*", "scratch-*") for x in machine.root.rglob(pattern)] == []


def test_a_person_is_asked_first_and_a_session_cannot_restore_itself_away(machine):
    before = machine.json("add", "shell")
    machine.cli("backup", "saved")
    with Terminal(machine) as terminal:
        terminal.type("hostagent restore saved")
        terminal.shows("[y/N]")
        terminal.type("n")
        terminal.shows("nothing was changed")
    machine.type("shell", f"{machine.bin}/hostagent restore --yes saved")
    until(lambda: "inside the session shell" in machine.screen("shell"), lambda: machine.screen("shell"))
    assert machine.status("shell")["pid"] == before["pid"]
