"""Each real agent comes back in the same conversation."""

import pytest

from tests.agents.rig import NAME, PATIENCE, TRANSCRIPTS
from tests.support.waiting import until

pytestmark = pytest.mark.agents


def interrupt_a_turn(rig, prompt, how):
    """It must resume with its history, and get exactly one more nudge."""
    nudged = len(rig.nudges())
    rig.send(f"{prompt} [[hold]]")
    rig.turn(prompt)
    before = rig.wait(state="working")
    how()
    until(lambda: len(rig.nudges()) > nudged, "a nudge", PATIENCE)
    rig.wait(lambda x: x["pid"] != before["pid"], state="idle", owes_work=False, conversation=before["conversation"])
    (nudge,) = rig.nudges()[nudged:]
    assert nudge.mentions("the brief") and nudge.mentions("REPLY-1")
    assert "hostagent lease take" in rig.model.last_request()
    assert len(rig.model.turns("the brief")) == len(rig.model.turns(prompt)) == 1


def test_an_interrupted_turn_is_resumed_with_history_and_one_nudge(rig):
    rig.start()
    interrupt_a_turn(rig, "before the kill", lambda: rig.signal("KILL"))
    interrupt_a_turn(rig, "before the signal", lambda: rig.signal("TERM", rig.processes()[-1:]))
    interrupt_a_turn(rig, "before the reboot", rig.machine.reboot)


def test_a_new_conversation_is_followed_and_a_missing_transcript_fails(rig):
    old = rig.start()
    rig.new_conversation()
    assert not rig.ask("a new subject").mentions("the brief")
    new = rig.wait(lambda status: status["conversation"] != old["conversation"], state="idle")

    rig.machine.power_cut()
    rig.machine.resumed(NAME, new, state="idle", conversation=new["conversation"])
    turn = rig.ask("after the power cut")
    assert turn.mentions("a new subject") and not turn.mentions("the brief")
    assert not rig.nudges()
    rig.send("[[err 401]]")  # what only its transcript tells is still read after a resume
    rig.wait(state="blocked", reason="login")

    rig.machine.cli("stop", NAME)
    for path in rig.machine.home.glob(TRANSCRIPTS[rig.agent]):
        path.unlink()
    assert rig.machine.cli("start", NAME, check=False).returncode == 1
    assert "transcript" in rig.wait(state="failed", conversation=new["conversation"])["detail"]


@pytest.mark.parametrize("agent", ["claude"], indirect=True)
def test_claudes_switch_to_an_older_conversation_is_followed_before_any_turn_in_it(rig):
    older = rig.start()["conversation"]
    rig.machine.cli("rm", NAME)
    rig.add("--prompt", "a new subject")
    assert rig.wait(state="idle")["conversation"] != older
    rig.type(f"/resume {older}")
    rig.press("Enter")
    rig.machine.event(NAME, "conversation", f"is {older}")
    rig.machine.power_cut()
    turn = rig.ask("after the power cut")
    assert turn.mentions("the brief") and not turn.mentions("a new subject")


def test_a_conversation_without_a_turn_starts_afresh_and_another_can_be_adopted(rig):
    rig.add()
    before = rig.wait(state="idle")
    rig.signal("KILL")
    rig.machine.resumed(NAME, before, state="idle")
    rig.ask("the brief")
    conversation = rig.status()["conversation"]
    rig.machine.cli("rm", NAME)

    assert rig.add("--conversation", "00000000-0000-4000-8000-000000000000", check=False).returncode == 2
    rig.add("--conversation", conversation, "--prompt", "adopted")
    assert rig.turn("adopted").mentions("the brief")
    rig.wait(state="idle", conversation=conversation)
    assert not rig.nudges()


def test_it_is_parked_only_without_a_background_task_and_wakes_where_it_was(rig):
    started, go = rig.machine.work / "started", rig.machine.work / "go"
    job = rig.machine.program("job", f"touch {started}; until [ -e {go} ]; do sleep 0.1; done")
    before = rig.start()
    rig.approve(f"[[background {job}]]")
    until(started.exists, "the background task")
    rig.wait(state="idle")
    rig.machine.cli("set", NAME, "--park-after", "2s")
    # Claude Code reports its background tasks. Those of the others are found when the time to park has come.
    until(lambda: rig.record().run.background or "a background task" in (rig.status()["detail"] or ""), "the reason")
    assert rig.status()["pid"] == before["pid"]

    go.touch()
    rig.wait(state="parked", pid=None)
    assert rig.ask("wake up").mentions("the brief")
    assert rig.status()["conversation"] == before["conversation"]
