"""Work that each real agent owes does not go quiet, and a healthy turn or wait raises nothing."""

import time
from datetime import UTC, datetime, timedelta

import pytest

from hostagent.service import reports
from tests.agents.rig import NAME, OWN_HOOKS, PATIENCE
from tests.support import agent_clis
from tests.support.waiting import until

pytestmark = pytest.mark.agents


def only(*agents):
    return pytest.mark.parametrize("agent", agents, indirect=True)


def waiting_job(rig):
    """Return a command that runs until a file exists, and that file."""
    go = rig.machine.work / "go"
    return rig.machine.program("job", f"until [ -e {go} ]; do sleep 0.1; done"), go


# Gemini and Qwen Code retry a 529 by themselves for minutes.
@only("claude", "codex", "copilot", "opencode", "pi")
def test_an_overloaded_api_is_retried_with_its_cause_shown(rig):
    rig.machine.configure("nudge: {retry_after: 3s}\n")
    rig.start()
    rig.model.fail_with(529, "Overloaded today", {"retry-after": 0, "retry-after-ms": 1})
    rig.send("go")
    status = rig.debts(("failed-turn", "agent"), state="idle")
    rig.model.recover()
    assert "Overloaded today" in status["debts"][0]["detail"]
    until(rig.nudges, "the retry", PATIENCE)
    rig.debts(state="idle")
    assert len(rig.nudges()) == 1


@only("claude")
def test_a_limit_that_names_a_weekday_is_waited_for(rig):
    rig.start()
    day = (datetime.now(UTC) + timedelta(days=3)).replace(hour=0, minute=0, second=59, microsecond=0)
    rig.model.fail_with(429, f"You've hit your weekly limit · resets {day:%a} 12:00am (UTC)")
    rig.send("go")
    status = rig.debts(("failed-turn", "world"), state="blocked", reason="limit")
    assert reports.wall_of(status["blocked_until"]) == pytest.approx(day.timestamp(), abs=10)


def test_a_hung_turn_is_stalled_and_lost_hooks_are_made_up_from_the_transcript(rig):
    rig.machine.configure("stalled_after: 4s\n")
    rig.start()
    if rig.agent in ("claude", "opencode", "qwen", "pi"):  # the others give no sign while a reply streams
        rig.send("[[slow 20 0.4]]")
        while (status := rig.status())["state"] == "working":
            assert status["needs"] == []
        assert "tick 19" in rig.screen()

    rig.lose_hooks()
    rig.ask("unheard")
    assert rig.machine.cli("send", NAME, "--reply", "[[err 400]]", check=False).returncode == 1
    assert "mock 400" in rig.debts(("failed-turn", "person"), state="idle")["debts"][0]["detail"]
    rig.ask("mended")

    rig.send("[[hold]]")
    rig.wait(state="working", needs=["stalled"], move="person")
    rig.interrupt()
    rig.machine.event(NAME, "turn-cancelled")
    rig.debts(state="idle", needs=[])
    assert [x["turn"] for x in rig.machine.receipts(NAME, "send")[-4:]] == ["done", "failed", "done", "cancelled"]
    assert not rig.nudges()


@only("claude")
def test_a_frozen_agent_is_stalled_until_it_streams_again(rig):
    rig.machine.configure("stalled_after: 3s\n")
    rig.start()
    rig.send("[[slow 300 0.2]]")
    rig.sees("tick 2")
    rig.signal("STOP")
    rig.wait(state="working", needs=["stalled"])
    rig.signal("CONT")
    rig.wait(state="working", needs=[])


def test_esc_before_the_first_word_owes_nothing(rig):
    rig.start()
    rig.send("thinking [[mute]]")
    rig.turn("thinking")
    rig.interrupt()
    rig.machine.event(NAME, "turn-cancelled")
    rig.debts(state="idle")
    rig.press("C-u")  # some put the prompt back in the input box
    rig.ask("something else")
    rig.debts(state="idle")


@only(*OWN_HOOKS)
def test_the_users_own_hooks_prolong_a_turn_and_reject_a_nudge(rig):
    once, go, refuse = (rig.machine.work / name for name in ("once", "go", "refuse"))
    block = """echo '{"decision": "block", "reason": "%s"}'"""
    refusal = block % "not now" if rig.agent == "copilot" else "echo not now >&2; exit 2"  # Copilot ignores exit 2
    prolonging = f"rm {once} 2>/dev/null || exit 0; {waiting_job(rig)[0]}; {block % 'again'}"
    rig.give_own_hooks(
        rig.machine.program("at-prompt", f"cat >/dev/null; [ -e {refuse} ] || exit 0; {refusal}"),
        rig.machine.program("at-stop", f"cat >/dev/null; {prolonging}"),
    )
    rig.start()

    once.touch()
    sender = rig.machine.spawn("hostagent", "send", NAME, "--reply", "go")
    until(lambda: not once.exists(), "the first answer", PATIENCE)
    rig.model.hold()
    go.touch()
    (last,) = until(lambda: rig.model.turns()[2:], "the second request", PATIENCE)
    prolonged = time.monotonic()
    while time.monotonic() < prolonged + 2.5:  # longer than any reading lags
        assert (rig.status()["state"], sender.poll()) == ("working", None)
    rig.model.recover()
    assert sender.communicate(timeout=PATIENCE)[0].strip() == last.reply
    rig.debts(state="idle")

    rig.send("interrupted [[hold]]")
    rig.turn("interrupted")
    refuse.touch()
    rig.signal("KILL")
    status = rig.wait(lambda x: "prompt rejected" in x["needs"], state="idle", owes_work=True)
    assert [x["kind"] for x in status["debts"]] == ["interrupted"]
    rig.machine.event(NAME, "nudge", "is rejected")  # `status` can read that before the watchdog has stored it
    (nudge,) = rig.machine.receipts(NAME, "nudge")
    assert nudge["state"] == "rejected" and not rig.nudges()
    assert rig.agent == "codex" or "not now" in nudge["detail"]  # Codex shows the reason only on its screen


@only(*(agent for agent in agent_clis.AGENTS if agent != "pi"))  # pi leaves nothing running
def test_background_work_is_a_healthy_wait_until_a_kill_takes_it_away(rig):
    job, go = waiting_job(rig)
    rig.env["OPENCODE_EXPERIMENTAL_BACKGROUND_SUBAGENTS"] = "1"
    rig.start()

    def leave_running():
        if rig.agent == "opencode":  # it has no background commands
            rig.send("[[delegate background hold]]")
        else:
            rig.approve(f"[[background {job}]]")
        rig.debts(("background", "world"), state="idle", owes_work=False)

    leave_running()
    go.touch()
    rig.model.release()
    rig.debts(state="idle")
    go.unlink()

    for count, end_the_run in enumerate((lambda: rig.signal("KILL"), rig.machine.reboot), 1):
        leave_running()
        end_the_run()
        until(lambda count=count: len(rig.nudges()) == count, "a nudge", PATIENCE)
        assert "background tasks" in rig.nudges()[-1].prompt
        rig.debts(state="idle")


@only("claude", "codex", "copilot")
def test_a_background_subagent_does_not_hold_up_the_reply(rig):
    rig.start()
    assert rig.send("[[delegate background hold]]", "--reply") == "TOOL-DONE-1"
    rig.turn("subtask")
    rig.debts(("background", "world"), state="idle")
    rig.ask("meanwhile")
    rig.debts(("background", "world"), state="idle")
    rig.model.release()
    rig.debts(state="idle")


@only("claude")
def test_claude_is_idle_after_esc_beside_a_shell_that_a_person_then_kills(rig):
    rig.start()
    rig.approve(f"[[background {waiting_job(rig)[0]}]]")
    rig.debts(("background", "world"), state="idle")
    rig.send("cancelled [[hold]]")
    rig.turn("cancelled")
    rig.interrupt()
    rig.machine.event(NAME, "turn-cancelled")
    rig.debts(("background", "world"), state="idle")

    rig.command("/tasks")
    rig.sees("x to stop")
    rig.press("x")
    rig.debts(state="idle")

    rig.send('[[call CronCreate {"cron": "1 1 1 1 *", "prompt": "tick"}]]', "--reply")
    rig.debts(("background", "world"), state="idle")


@only("claude", "opencode", "qwen")
def test_only_the_lease_verb_needs_no_permission(rig):
    rig.start()
    rig.send("[[tool hostagent lease take mine --note 'a note']]", "--reply")
    assert [lease["key"] for lease in rig.status()["leases"]] == ["mine"]
    for command in ("hostagent lease done mine; hostagent stop real", "hostagent lease ls >notes.txt"):
        rig.send(f"[[tool {command}]]")
        rig.wait(state="blocked", reason="dialog")
        rig.shows("dialog")
        rig.press("Escape")
        rig.debts(("lease", "agent"), state="idle")
