"""The store and the machine can disagree."""

import contextlib
import json
import os
import sqlite3
from pathlib import Path

import pytest

from tests.support.waiting import until


def edit(machine, *statements):
    with contextlib.closing(sqlite3.connect(machine.paths.store, timeout=30)) as db, db:
        for statement in statements:
            db.execute(statement)


@pytest.mark.parametrize("watchdog", ["stopped", "after a boot"])
def test_an_older_store_sends_nothing_twice_and_every_unit_is_accounted_for(machine, watchdog):
    machine.agent("api", prompt="[[hold]]")
    machine.cli("send", "api", "deploy", "--any-run", "--no-wait", "--then", "echo once >>followed")
    with (
        contextlib.closing(sqlite3.connect(machine.paths.store)) as db,
        contextlib.closing(sqlite3.connect(machine.root / "old.db")) as copy,
    ):
        db.backup(copy)
    machine.press("api", "Escape")
    machine.event("api", "follow-up", "exited with status 0")
    machine.cli("restart", "api")
    machine.cli("add", "later", "--env", "KEPT=value", "--lease", "job", "--", "sleep", "1000")
    pids = {x["name"]: x["pid"] for x in machine.json("ls")}

    if watchdog == "stopped":
        machine.systemctl("stop", "hostagent-watchdog")
    else:
        machine.shut_down()
    Path(machine.paths.store).write_bytes((machine.root / "old.db").read_bytes())
    if watchdog == "stopped":
        assert "later" in machine.cli("ls").stderr
        assert {"store", "runs"} <= machine.failures().keys()
    machine.boot()

    machine.wait("api", state="idle")
    machine.cli("send", "api", "afterwards", "--reply")
    doubted = machine.receipts("api", "send")[0]
    assert (doubted["state"], doubted["follow_up"]) == ("unconfirmed", "may have run")
    assert (machine.prompts("api").count("deploy"), (machine.work / "followed").read_text()) == (1, "once\n")
    if watchdog == "stopped":
        assert {x["name"]: x["pid"] for x in machine.json("ls")} == pids
        assert [x["key"] for x in machine.status("later")["leases"]] == ["job"]
    assert machine.failures() == {}


@pytest.mark.parametrize("pattern", ["store.db", "store.db*", "*"])
def test_a_deleted_store_is_reported_and_running_sessions_are_taken_in(machine, pattern):
    before = machine.agent("api", "--lease", "pr-1", env={"ANTHROPIC_AUTH_TOKEN": "made-up"})
    machine.run("sh", "-c", f"rm -r {machine.paths.state}/{pattern}")
    found = machine.failures()
    assert "deleted" in found["store"] or "found missing" in found["store"]
    machine.cli("ls")
    until(lambda: machine.json("ls"), "the session to be taken in")
    after = machine.wait("api", state="idle", pid=before["pid"], conversation=before["conversation"])
    assert [x["key"] for x in after["leases"]] == ["pr-1"]
    assert "the store was lost" in machine.cli("ls").stderr
    assert "found missing" in machine.failures()["store"]
    assert machine.cli("send", "api", "--reply", "[[say heard]]").stdout == "heard\n"
    machine.cli("restart", "api")
    assert machine.log("api", "start")[-1]["env"]["ANTHROPIC_AUTH_TOKEN"] == "made-up"
    os.unlink(machine.paths.loss)
    assert machine.failures() == {}


def test_a_damaged_store_still_accounts_for_the_running_units(machine):
    machine.cli("add", "web", "--", "sleep", "1000")
    machine.systemctl("stop", "hostagent-watchdog")
    Path(machine.paths.store).write_bytes(b"junk" * 999)
    found = machine.failures()
    assert ("is damaged" in found["store"], "web is running" in found["runs"]) == (True, True)


def test_fields_from_a_newer_version_are_kept_unread(machine):
    machine.agent("api", "--lease", "pr-1")
    edit(
        machine,
        "UPDATE sessions SET session = json_set(session, '$.later', 1, '$.intent.later', 2), "
        "spec = json_set(spec, '$.later', 3), run = json_set(run, '$.later', 4)",
        "UPDATE leases SET fields = json_set(fields, '$.later', 5)",
    )
    machine.cli("send", "api", "--reply", "hello")
    machine.cli("set", "api", "--group", "g")
    machine.cli("lease", "renew", "pr-1")
    session, spec, run, lease = map(
        json.loads, machine.stored("SELECT s.session, spec, run, fields FROM sessions s, leases")[0]
    )
    assert [x["later"] for x in (session, session["intent"], spec, run, lease)] == [1, 2, 3, 4, 5]


@pytest.mark.parametrize(
    "damage",
    [
        "session = '{not json'",
        "run = '[]'",
        "spec = json_set(spec, '$.backend', 'later')",
        "spec = json_remove(spec, '$.program')",
        "session = json_set(session, '$.backoff.crashes', 'many')",
        "session = json_set(session, '$.rest', 'hibernating')",
    ],
)
def test_a_bad_row_costs_that_session_alone(machine, damage):
    machine.configure("groups: {g: {max_active: 5}}")
    for name in ("bad", "good"):
        machine.cli("add", name, "--group", "g", "--", "sleep", "1000")
    pid, before = machine.status("bad")["pid"], machine.status("good")
    edit(machine, f"UPDATE sessions SET {damage} WHERE name = 'bad'")
    machine.systemctl("restart", "hostagent-watchdog")
    machine.kill(before["pid"])
    machine.resumed("good", before)
    assert [(x["name"], x["state"], x["needs"]) for x in machine.json("ls", "--needs-me")] == [
        ("bad", "unknown", ["store"])
    ]
    assert "the stored record of bad cannot be read" in machine.failures()["store"]
    assert machine.metric("session_state", session="good", state="running") == 1
    assert "rm --force bad" in machine.cli("restart", "bad", check=False).stderr
    machine.cli("rm", "--force", "bad")
    assert (os.path.exists(f"/proc/{pid}"), machine.failures()) == (False, {})


def test_a_second_machine_refuses_while_the_first_ones_watchdog_runs(machine):
    machine.cli("add", "web", "--", "sleep", "1000")
    elsewhere = f"echo {'f' * 32} >id && mount --bind id /etc/machine-id && exec hostagent ls"
    refused = machine.run("unshare", "--mount", "sh", "-c", elsewhere, check=False)
    assert (refused.returncode, "belong to another machine" in refused.stderr) == (1, True)
    machine.shut_down()
    assert "web" in machine.run("unshare", "--mount", "sh", "-c", elsewhere).stdout  # as a container that is made anew
