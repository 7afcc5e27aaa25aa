"""Prompts arrive once, or say that they did not."""

import json
import os
import signal

import pytest

from tests.support.waiting import until

TRUST = "Trust this folder?\n❯ No, exit\nenter to confirm · esc to cancel"


def receipt(machine, name, key, state):
    def found():
        return next((x for x in machine.receipts(name) if (x["id"], x["state"]) == (key, state)), None)

    return until(found, lambda: f"prompt {key} to be {state}\n{machine.cli('events', name).stdout}")


def typed(machine, name, where=None):
    return "".join(entry["text"] for entry in machine.log(name, "input") if where in (None, entry["where"]))


def test_each_text_is_one_whole_turn(machine):
    machine.agent("api")
    texts = ["one line", "\n".join(f"line {n}" for n in range(200)), "-x", "a;", "Enter", "#{pid} é 漢"]
    for text in texts:
        assert machine.json("send", "api", "--", text)["state"] == "confirmed"
    machine.cli("send", "api", "-", input="\ufeffsaved\r\non Windows\r\n")
    machine.cli("send", "api", "/clear")
    machine.cli("send", "api", "!touch MARK")
    machine.cli("send", "api", "end\x1b[201~\r!touch MARK\x03")
    odd = ["saved\non Windows", "Message: /clear", "Message: !touch MARK", "end␛[201~\n!touch MARK␃"]
    assert machine.prompts("api") == ["the brief", *texts, *odd]
    assert not (machine.work / "MARK").exists()


def test_the_largest_prompt_arrives_and_a_larger_or_empty_one_is_refused(machine):
    machine.agent("api")
    largest = ("word " * 19 + "line\n") * 10485 + "x" * 76
    assert len(largest) == 2**20
    machine.cli("send", "api", "-", input=largest)
    for bad, cause in ((largest + "x", "larger than 1 MiB"), (" \n", "empty"), ("\udcff", "not UTF-8")):
        refused = machine.cli("send", "api", "-", input=bad, check=False)
        assert (refused.returncode, cause in refused.stderr) == (2, True)
    assert machine.prompts("api") == ["the brief", largest]


def test_prompts_wait_for_a_busy_agent_and_go_in_order(machine):
    machine.agent("api", prompt="[[hold]]")
    late = machine.cli("send", "api", "first", "--timeout", "0.2s", "--json", check=False)
    assert (late.returncode, json.loads(late.stdout)["state"]) == (3, "queued")
    for text in ("second", "third"):
        machine.cli("send", "api", text, "--no-wait")
    assert typed(machine, "api", "turn") == ""
    machine.press("api", "Escape")
    machine.cli("wait", "api", "--until", "idle", "--timeout", "60s")
    assert machine.prompts("api")[1:] == ["first", "second", "third"]


def test_an_id_makes_a_retry_safe_and_the_follow_up_runs_once(machine):
    machine.agent("api")
    words = ["hostagent", "send", "api", "deploy", "--id", "hook-1", "--then", 'echo "$HOSTAGENT_SESSION" >>followed']
    assert [process.wait() for process in [machine.spawn(*words) for _ in range(4)]] == [0] * 4
    machine.event("api", "follow-up", "status 0")
    machine.power_cut()
    machine.run(*words)
    other = machine.cli("send", "api", "other text", "--id", "hook-1", check=False)
    assert other.returncode == 2
    machine.cli("send", "api", "last")
    assert machine.prompts("api") == ["the brief", "deploy", "last"]
    assert machine.read(machine.work / "followed") == "api\n"


def test_reply_prints_the_answer_to_that_prompt(machine):
    machine.agent("api")
    machine.cli("send", "api", "[[say not this]]", "--no-wait")
    assert machine.cli("send", "api", "[[say forty\ntwo]]", "--reply").stdout == "forty\ntwo\n"
    machine.behave("api", fail="server_error")
    failed = machine.cli("send", "api", "again", "--reply", check=False)
    assert (failed.returncode, failed.stdout) == (1, "")
    assert "its turn failed" in failed.stderr


def test_a_prompt_dies_with_its_run_unless_it_is_for_any_run(machine):
    machine.configure("nudge: {enabled: false}")
    machine.agent("api", prompt="[[hold]]")
    machine.cli("send", "api", "for this run", "--id", "bound", "--no-wait", "--then", "touch MARK")
    machine.cli(
        "send", "api", "too late", "--id", "late", "--no-wait", "--any-run", "--expires", "0.1s", "--then", "touch MARK"
    )
    receipt(machine, "api", "late", "expired")
    assert machine.cli("send", "api", "too late", "--id", "late", check=False).returncode == 3
    machine.systemctl("stop", "hostagent-watchdog")
    machine.cli("send", "api", "a webhook's event", "--id", "free", "--no-wait", "--any-run")
    machine.power_cut()
    receipt(machine, "api", "free", "confirmed")
    receipt(machine, "api", "bound", "cancelled")
    assert machine.prompts("api") == ["[[hold]]", "a webhook's event"]
    assert not (machine.work / "MARK").exists()
    assert machine.metric("receipts_total", state="cancelled") == 1


@pytest.mark.parametrize("fault", [{"never_submits": True}, {"discard_for": 10}])
def test_a_prompt_that_starts_no_turn_is_unconfirmed_and_not_retried(machine, fault):
    machine.configure("prompts: {confirm_within: 2s}")
    machine.behave("api", **fault)
    machine.cli("add", "api", "--agent", "claude")
    sent = machine.cli("send", "api", "hello", "--then", "touch MARK", check=False)
    assert (sent.returncode, "unconfirmed" in sent.stderr) == (3, True)
    assert (typed(machine, "api").count("hello"), machine.prompts("api")) == (1, [])
    assert "prompt unconfirmed" in machine.status("api")["needs"]
    assert machine.metric("session_prompts", session="api", state="unconfirmed") == 1
    assert not (machine.work / "MARK").exists()


@pytest.mark.parametrize("watchdog_killed", [False, True])
def test_an_agent_that_accepts_in_silence_gets_one_copy_and_no_keys(machine, watchdog_killed):
    machine.configure("prompts: {confirm_within: 5s}")
    machine.agent("api")
    machine.behave("api", silent=True)
    machine.cli("send", "api", "hello", "--id", "one", "--no-wait")
    until(lambda: "hello" in machine.prompts("api"), "the agent to take it")
    if watchdog_killed:
        machine.kill(machine.watchdog_pid())
    receipt(machine, "api", "one", "unconfirmed")
    machine.behave("api")
    receipt(machine, "api", "one", "confirmed")
    assert machine.prompts("api") == ["the brief", "hello"]
    assert typed(machine, "api", "silence") == ""


# A wrapper around tmux cannot stand in the way, as clients use the server's own binary. So each step is caught by
# what it leaves behind: the receipt, the pasted bytes, the turn.
STEPS = {
    "queued": lambda machine: True,
    "attempted": lambda machine: "prompt 2 is sent" in machine.journal(),
    "pasted": lambda machine: "hello" in typed(machine, "api"),
    "submitted": lambda machine: "hello" in machine.prompts("api"),
    "followed-up": lambda machine: (machine.work / "followed").exists(),
}


@pytest.mark.parametrize("step", STEPS)
@pytest.mark.parametrize("victim", ["sender", "watchdog", "host"])
def test_a_kill_at_any_step_never_doubles_or_invents(machine, victim, step):
    machine.configure("prompts: {confirm_within: 2s}\nnudge: {enabled: false}")
    machine.agent("api")
    watchdog = machine.watchdog_pid()
    words = ["hostagent", "send", "api", "hello", "--id", "one", "--any-run", "--then", "echo >>followed"]
    sender = machine.spawn(*words)
    until(
        lambda: machine.stored("SELECT id FROM receipts WHERE key = 'one'") and STEPS[step](machine), step, poll=0.001
    )
    if victim == "host":
        machine.power_cut()
    else:
        os.kill(watchdog if victim == "watchdog" else sender.pid, signal.SIGKILL)
    state = machine.json(*words[1:], check=False)["state"]
    sender.communicate()
    copies, follow_ups = machine.prompts("api").count("hello"), machine.read(machine.work / "followed").count("\n")
    assert state in (("confirmed",) if victim == "sender" else ("confirmed", "unconfirmed"))
    assert typed(machine, "api").count("hello") <= 1
    assert copies == 1 if state == "confirmed" else copies <= 1
    assert follow_ups <= (state == "confirmed")


def test_text_never_reaches_a_shell(machine):
    machine.cli("add", "shell", "--lease", "held", "--note", "$(touch MARK)")
    before = machine.agent("api", "--lease", "pr-1", "--note", "$(touch MARK)")
    assert machine.cli("send", "shell", "touch MARK", check=False).returncode == 2
    machine.behave("api", exit_after_paste=True)
    assert machine.cli("send", "api", "touch MARK", check=False).returncode == 3
    machine.behave("api")
    machine.resumed("api", before)
    machine.power_cut()
    until(lambda: any("$(touch MARK)" in x for x in machine.prompts("api")), "a nudge")
    machine.wait("shell", state="running")
    assert machine.receipts("shell") == []
    assert not (machine.work / "MARK").exists()


def test_a_permission_dialog_gets_no_byte(machine):
    machine.cli("add", "api", "--agent", "claude")
    machine.cli("send", "api", "[[dialog]]")
    machine.wait("api", state="blocked", reason="dialog")
    machine.cli("send", "api", "next", "--id", "next", "--no-wait")
    machine.event("api", "waiting", "a dialog is open")
    assert typed(machine, "api", "dialog") == ""
    machine.type("api", "y", enter=False)
    receipt(machine, "api", "next", "confirmed")


def test_the_opening_prompt_outlasts_a_start_up_dialog_that_nobody_answers(machine):
    machine.behave("api", first_screen=TRUST)
    added = machine.cli("add", "api", "--agent", "claude", "--prompt", "the brief", check=False)
    assert (added.returncode, "blocked" in added.stderr) == (3, True)
    machine.behave("api")
    machine.cli("restart", "api")
    assert machine.prompts("api") == ["the brief"]


def test_a_trusted_agent_gets_its_prompt_at_launch_and_never_in_argv(machine):
    machine.write(machine.home / ".claude.json", '{"hasCompletedOnboarding": true, "mine": 1}')
    machine.agent("api", "--trust", prompt="/secret brief")
    (start,) = machine.log("api", "start")
    assert (start["stdin"], "secret" in str(start["argv"]), typed(machine, "api")) == ("/secret brief", False, "")
    assert json.loads(machine.read(machine.home / ".claude.json"))["mine"] == 1
    assert "secret" not in machine.journal() + machine.scrape() + machine.cli("events").stdout


def test_an_agent_behind_a_wrapper_that_drops_its_launch_prompt_still_takes_the_next(machine):
    machine.configure("prompts: {confirm_within: 2s}")
    machine.write(machine.home / ".claude.json", '{"hasCompletedOnboarding": true}')
    (machine.bin / "claude").rename(machine.bin / "wrapped")
    machine.program("claude", 'wrapped "$@"; exit')  # so its status file is under a pid that only a hook would tell
    machine.behave("api", never_submits=True)
    added = machine.cli("add", "api", "--agent", "claude", "--trust", "--prompt", "the brief", check=False)
    assert (added.returncode, "unconfirmed" in added.stderr) == (3, True)
    machine.behave("api")
    machine.configure("")
    machine.cli("send", "api", "hello")
    assert machine.prompts("api") == ["hello"]


def test_send_refuses_a_stopped_session_and_if_absent_changes_nothing(machine):
    machine.agent("api")
    again = machine.json("add", "api", "--agent", "claude", "--prompt", "twice", "--if-absent")
    assert again["created"] is False
    machine.cli("stop", "api")
    assert machine.cli("send", "api", "hello", check=False).returncode == 3
    assert [x["kind"] for x in machine.receipts("api")] == ["opening"]
