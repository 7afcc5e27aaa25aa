"""The right conversation comes back, and only once."""

import json
import sqlite3
from pathlib import Path

import pytest

from tests.support.waiting import until


def transcripts(machine):
    return list((machine.home / ".claude/projects").glob("*/*.jsonl"))


def test_clear_is_followed_with_the_watchdog_down(machine):
    first = machine.agent("api")["conversation"]
    machine.systemctl("stop", "hostagent-watchdog")
    machine.type("api", "/clear")
    machine.type("api", "in the second")
    until(lambda: len(machine.log("api", "turn-end")) == 2, "the second turn")
    second = machine.log("api", "clear")[0]["conversation"]
    assert machine.status("api")["conversation"] == second
    machine.power_cut()
    machine.wait("api", state="idle", conversation=second)
    assert machine.log("api", "start")[-1]["history"] == ["in the second"]
    assert first in machine.event("api", "conversation")


@pytest.mark.parametrize("options", [["--prompt", "hello"], []], ids=["prompted at launch", "not prompted"])
def test_a_switch_to_an_older_conversation_is_followed_before_any_turn_in_it(machine, options):
    older = machine.agent("old")["conversation"]
    machine.cli("rm", "old")
    machine.write(machine.home / ".claude.json", '{"hasCompletedOnboarding": true}')
    machine.cli("add", "api", "--agent", "claude", "--trust", *options)
    machine.wait("api", state="idle")
    assert bool(machine.log("api", "start")[0]["stdin"]) == bool(options)
    machine.type("api", f"/resume {older}")
    machine.event("api", "conversation", f"is {older}")
    machine.power_cut()
    machine.wait("api", state="idle", conversation=older)
    assert [text.strip() for text in machine.log("api", "start")[-1]["history"]] == ["the brief"]


def test_a_child_agent_changes_neither_the_id_nor_the_state(machine):
    before = machine.agent("api", prompt="[[child]] [[hold]]")
    until(lambda: machine.log("api", "child-ended"), "the child")
    now = machine.status("api")
    assert (now["state"], now["conversation"]) == ("working", before["conversation"])
    machine.power_cut()
    assert machine.resumed("api", before)["conversation"] == before["conversation"]


def test_a_deleted_transcript_is_a_visible_failure_until_it_is_back(machine):
    before = machine.agent("api")
    (path,) = transcripts(machine)
    machine.shut_down()
    saved = path.read_bytes()
    path.unlink()
    machine.boot()
    failed = machine.wait("api", state="failed")
    assert before["conversation"] in failed["detail"]
    assert failed["conversation"] == before["conversation"]
    assert len(machine.log("api", "start")) == 1
    path.write_bytes(saved)
    assert machine.wait("api", state="idle")["conversation"] == before["conversation"]


def test_restart_fresh_gets_past_a_lost_transcript_without_the_brief(machine):
    before = machine.agent("api")
    transcripts(machine)[0].write_bytes(b"")
    machine.kill(before["pid"])
    machine.wait("api", state="failed")
    machine.cli("restart", "api", "--fresh")
    assert machine.status("api")["conversation"] != before["conversation"]
    assert machine.prompts("api") == ["the brief"]


def test_a_session_that_never_had_a_turn_starts_fresh_under_a_new_id(machine):
    before = machine.json("add", "api", "--agent", "claude")
    machine.power_cut()
    after = machine.wait("api", state="idle")
    assert after["conversation"] != before["conversation"]
    assert after["resumed_idle"] is False
    assert [start["resumed"] for start in machine.log("api", "start")] == [False, False]


def test_racing_verbs_at_boot_never_give_two_processes(machine):
    conversation = machine.agent("api")["conversation"]
    machine.power_cut()
    racing = [
        machine.spawn(*words)
        for _ in range(10)
        for words in (
            ["hostagent", "start", "api"],
            ["hostagent", "restart", "api"],
            ["systemctl", "--user", "start", "hostagent-session@api"],
        )
    ]
    attached = [
        machine.spawn("script", "-qec", "hostagent attach api", "/dev/null", env={"TERM": "xterm"}) for _ in range(10)
    ]
    for process in racing:
        process.communicate(timeout=120)
    machine.wait("api", state="idle")
    for process in attached:
        process.kill()
        process.communicate()
    starts = machine.log("api", "start")
    assert {start["conversation"] for start in starts} == {conversation}
    assert [start["rivals"] for start in starts] == [False] * len(starts)
    second = machine.cli("add", "twin", "--agent", "claude", "--conversation", conversation, check=False)
    assert second.returncode == 2
    assert "api" in second.stderr


def test_a_conversation_can_be_adopted_by_its_exact_id(machine):
    conversation = machine.agent("old")["conversation"]
    machine.cli("rm", "old")
    assert len(transcripts(machine)) == 1
    unknown = machine.cli("add", "new", "--agent", "claude", "--conversation", conversation[:8], check=False)
    assert unknown.returncode == 2
    assert (
        machine.json("add", "new", "--agent", "claude", "--conversation", conversation)["conversation"] == conversation
    )
    assert [text.strip() for text in machine.log("new", "start")[0]["history"]] == ["the brief"]


def test_a_pid_from_before_the_reboot_is_not_mistaken_or_signalled(machine):
    before = machine.agent("api")
    machine.power_cut(boot=False)
    bystander = machine.spawn("sleep", "1000")
    with sqlite3.connect(machine.paths.store) as db:
        run = json.loads(db.execute("SELECT run FROM sessions").fetchone()[0])
        db.execute("UPDATE sessions SET run = ?", (json.dumps(run | {"agent_pid": bystander.pid}),))
    program = Path(machine.paths.runs, run["token"], "program")
    program.write_text(program.read_text().replace(str(before["pid"]), str(bystander.pid), 1))
    assert machine.status("api")["pid"] is None
    machine.boot()
    assert machine.resumed("api", before, state="idle")["pid"] != bystander.pid
    assert bystander.poll() is None


def test_a_reused_name_inherits_nothing(machine):
    old = machine.agent("api", "--lease", "pr-1")
    assert machine.cli("rm", "api", check=False).returncode == 1
    machine.cli("rm", "api", "--force")
    assert machine.cli("status", "api", check=False).returncode == 4
    new = machine.json("add", "api", "--agent", "claude")
    assert (new["leases"], new["conversation"] == old["conversation"]) == ([], False)
    assert machine.receipts("api") == []
    assert len(machine.events("api", "added")) == 1
