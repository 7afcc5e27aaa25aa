"""What a session owes, and whose move it is."""

import contextlib
import json
import sqlite3

import pytest

from tests.support.terminal import Terminal
from tests.support.waiting import until


def debts(status):
    return [(debt["kind"], debt["move"]) for debt in status["debts"]]


def test_a_turn_that_fails_on_an_overload_is_retried_and_its_cause_shows(machine):
    machine.configure("nudge: {retry_after: 1h}")
    failed = machine.agent("api", prompt="go [[err 529]]")
    assert (debts(failed), failed["move"], failed["needs"]) == ([("failed-turn", "agent")], "agent", [])
    assert all("529" in machine.cli(*words).stdout for words in (["ls"], ["explain", "api"], ["status", "api"]))
    machine.configure("nudge: {retry_after: 0.1s}")
    machine.cli("add", "soon", "--agent", "claude", "--prompt", "go [[err 529]]")
    machine.wait("soon", lambda _: len(machine.prompts("soon")) == 2, state="idle", move=None)
    assert "Your last turn failed" in machine.prompts("soon")[1]


def test_a_turn_that_fails_for_good_is_a_persons_move(machine):
    machine.configure("nudge: {retry_after: 0.01s}")
    failed = machine.agent("api", prompt="go [[err 400]]")
    assert (debts(failed), failed["needs"]) == ([("failed-turn", "person")], ["turn-failed"])
    machine.event("api", "alarm", "turn-failed")
    assert machine.receipts("api", "nudge") == []


@pytest.mark.parametrize("how", ["hangs", "is paused"])
def test_a_hung_turn_is_stalled_and_gives_up_its_place(machine, how):
    machine.configure("stalled_after: 2s\ngroups: {g: {max_active: 1}}")
    machine.cli(
        "add", "hung", "--agent", "claude", "--group", "g", "--prompt", "[[hold]]" if how == "hangs" else "[[slow 999]]"
    )
    machine.cli("add", "next", "--agent", "claude", "--group", "g", "--prompt", "my turn", "--no-wait")
    if how == "is paused":
        machine.kill(machine.status("hung")["pid"], "STOP")
    machine.event("hung", "alarm", "its turn has shown no life")
    assert machine.wait("hung", state="working", needs=["stalled"])["move"] == "person"
    machine.wait("next", state="idle", move=None)
    assert machine.events("next", "alarm") == []


def test_a_long_turn_that_streams_is_not_stalled(machine):
    machine.configure("stalled_after: 3s")
    machine.agent("api")
    machine.cli("send", "api", "--reply", "[[slow 7]]")
    assert machine.events("api", "alarm") == []


@pytest.mark.parametrize("end", ["kill", "reboot", "power cut", "restart"])
def test_background_work_is_a_healthy_wait_until_its_run_takes_it_away(machine, end):
    machine.configure("stalled_after: 0.5s")
    before = machine.agent("api", prompt="[[background sleep 1000]]")
    assert (debts(before), before["owes_work"], before["needs"]) == ([("background", "world")], False, [])
    until(lambda: machine.stored("SELECT json_extract(run, '$.background') FROM sessions") == [(1,)], "the store")
    {
        "kill": lambda: machine.kill(before["pid"]),
        "reboot": machine.reboot,
        "power cut": machine.power_cut,
        "restart": lambda: machine.cli("restart", "api"),
    }[end]()
    machine.wait("api", lambda _: len(machine.prompts("api")) == 2, state="idle", move=None)
    assert "Your background tasks, monitors and timers are gone" in machine.prompts("api")[1]


@pytest.mark.parametrize("outage", ["locked", "no watchdog", "no watchdog, and a power cut"])
def test_no_report_is_lost(machine, outage):
    machine.configure("nudge: {enabled: false}")
    machine.agent("api")
    with contextlib.closing(sqlite3.connect(machine.paths.store, isolation_level=None)) as db:
        if outage == "locked":
            db.execute("BEGIN IMMEDIATE")
        else:
            machine.systemctl("stop", "hostagent-watchdog")
        machine.type("api", "go [[err 529]]")
        until(lambda: len(machine.log("api", "turn-end")) == 2, "the turn to end")
        assert "529" in machine.status("api")["debts"][0]["detail"]
    if "power cut" in outage:
        machine.power_cut()
    else:
        machine.boot()
    machine.event("api", "turn-failed")
    assert debts(machine.wait("api", state="idle")) == [("failed-turn", "person")]
    until(lambda: not list((machine.home / ".local/state/hostagent/hooks").iterdir()), "the hooks' files to go")


def test_a_nudge_that_the_users_hook_rejects_leaves_the_work_owed(machine):
    before = machine.agent("api", prompt="[[hold]]")
    hook = {"type": "command", "command": "echo not during the freeze >&2; exit 2"}
    machine.write(
        machine.home / ".claude/settings.json", json.dumps({"hooks": {"UserPromptSubmit": [{"hooks": [hook]}]}})
    )
    machine.kill(before["pid"])
    machine.event("api", "alarm", "prompt-rejected")
    after = machine.wait("api", state="idle", needs=["prompt rejected"], owes_work=True, move="person")
    assert debts(after) == [("interrupted", "person")]
    assert "not during the freeze" in after["receipts"][0]["detail"]
    assert "freeze" not in machine.journal()


def test_a_prompt_behind_a_stray_key_becomes_a_persons_move(machine):
    machine.agent("api")
    machine.type("api", "x", enter=False)
    until(lambda: "❯ x" in machine.screen("api"), "the draft")
    machine.cli("send", "api", "deploy", "--any-run", "--no-wait")
    machine.event("api", "waiting", "draft")
    machine.configure("prompts: {held_after: 1s}")
    assert "draft" in machine.event("api", "alarm", "prompt-held")
    assert [(debts(x), x["needs"]) for x in machine.json("ls", "--needs-me")] == [
        ([("prompt", "person")], ["prompt held"])
    ]
    machine.press("api", "C-u")
    machine.wait("api", move=None, needs=[])
    assert machine.prompts("api")[-1] == "deploy"


def test_a_usage_limit_belongs_to_the_account(machine):
    machine.behave("api", fail="rate_limit", fail_message="You have hit your limit; it resets in 5h")
    machine.cli("add", "api", "--agent", "claude", "--prompt", "go", env={"ANTHROPIC_AUTH_TOKEN": "first"}, check=False)
    limited = machine.wait("api", reason="limit")
    assert (debts(limited), limited["owes_work"]) == ([("failed-turn", "world")], True)
    machine.behave("api")
    machine.cli("restart", "api")
    assert machine.status("api")["blocked_until"] == limited["blocked_until"]
    machine.cli("set", "api", "--env", "ANTHROPIC_AUTH_TOKEN=second")
    machine.cli("restart", "api")
    machine.wait("api", state="idle", move=None)


def test_attach_and_logs_work_at_once_after_the_socket_was_deleted(machine):
    socket = machine.agent("api", prompt="[[say still here]]")["socket"]
    machine.systemctl("stop", "hostagent-watchdog")
    machine.run("rm", socket)
    assert "still here" in machine.cli("logs", "api").stdout
    machine.run("rm", socket)
    with Terminal(machine) as terminal:
        terminal.attach("api")
        assert terminal.shows("still here")
