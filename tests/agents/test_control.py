"""Each real agent is answered and interrupted without attaching, on each channel that it has."""

import pytest

from hostagent.service import modes
from tests.agents.rig import NAME
from tests.support import agent_clis
from tests.support.waiting import until

pytestmark = pytest.mark.agents

NATIVE = [agent for agent in agent_clis.AGENTS if agent in ("claude", "codex", "copilot", "opencode", "qwen", "pi")]
CHANNELS = [*((agent, "native") for agent in NATIVE), *((agent, "terminal") for agent in agent_clis.AGENTS)]


def each(pairs):
    return pytest.mark.parametrize(("agent", "channel"), pairs, indirect=["agent"])


def start(rig):
    rig.start()
    rig.wait(channel=rig.channel)


def asked(rig, kind):
    status = rig.wait(lambda status: status["question"] and status["question"]["kind"] == kind, state="blocked")
    return status["question"]


def answer(rig, question, *how):
    return rig.machine.cli("answer", NAME, "--question", question["id"], *how, check=False)


@each([pair for pair in CHANNELS if pair[0] != "pi"])  # pi asks nothing
def test_a_question_is_shown_and_answered_once(rig):
    start(rig)
    machine = rig.machine
    rig.send("[[tool touch allowed]]")
    first = asked(rig, "permission")
    assert "touch allowed" in first["text"]
    rig.shows("dialog")
    assert answer(rig, first, "--allow").returncode == 0
    until((machine.work / "allowed").exists, "the command that was allowed")
    rig.wait(state="idle")

    rig.send("[[tool touch denied]]")
    second = asked(rig, "permission")
    assert (answer(rig, first, "--allow").returncode, rig.status()["question"]) == (3, second)
    assert answer(rig, second, "--deny").returncode == 0
    rig.wait(state="idle", question=None, owes_work=False)
    assert not (machine.work / "denied").exists()

    results = len(rig.model.tool_results())
    rig.send("[[ask]]")
    third = asked(rig, "choice")
    assert "Which colour?" in third["text"]
    assert [choice.split()[0] for choice in third["choices"][:2]] == ["red", "blue"]
    assert answer(rig, third, "--choice", "2").returncode == 0
    until(lambda: any("blue" in x.prompt for x in rig.model.tool_results()[results:]), "the choice to reach the model")
    rig.wait(state="idle", owes_work=False)
    assert len(machine.events(NAME, "answer")) == 3


@each([pair for pair in CHANNELS if pair[0] != "pi"])
def test_a_person_at_the_screen_can_answer_first_and_a_dialog_can_be_interrupted(rig):
    start(rig)
    rig.send("[[tool touch first]]")
    first = asked(rig, "permission")
    rig.shows("dialog")
    rig.press("Enter")
    rig.wait(state="idle")
    assert (rig.machine.work / "first").exists()

    rig.send("[[tool touch second]]")
    asked(rig, "permission")
    assert answer(rig, first, "--allow").returncode == 3
    rig.machine.cli("interrupt", NAME)
    rig.wait(state="idle", question=None, owes_work=False)
    assert rig.ask("next").prompt.strip() == "next"
    assert not (rig.machine.work / "second").exists()


@each(CHANNELS)
def test_a_turn_is_interrupted_and_owes_nothing(rig):
    start(rig)
    for directive in ("hold", "mute"):  # after and before the first word of the reply
        rig.send(f"wait [[{directive}]]")
        rig.turn(f"[[{directive}]]")
        assert rig.machine.json("interrupt", NAME)[0]["interrupted"]
        rig.wait(state="idle", owes_work=False)
    assert not rig.machine.json("interrupt", NAME)[0]["interrupted"]

    rig.send("again [[hold]]")
    rig.turn("again [[hold]]")
    rig.send("later", "--no-wait")
    rig.send("at once", "--now")
    rig.turn("later")
    assert [turn.prompt.strip().splitlines()[-1].strip() for turn in rig.model.turns()[-2:]] == ["at once", "later"]
    before = rig.wait(state="idle", owes_work=False)
    assert not rig.nudges()

    rig.send("/new" if rig.agent in ("opencode", "pi") else "/clear", "--command")
    assert not rig.ask("afresh").mentions("the brief")
    rig.wait(state="idle", pid=before["pid"], needs=[])


@each([(agent, "native") for agent in NATIVE])
def test_a_native_prompt_passes_a_draft_and_comes_back_after_a_power_cut(rig):
    start(rig)
    rig.type("half a line")
    with rig.nothing_typed():
        assert rig.ask("past the draft").prompt.strip() == "past the draft"
    rig.wait(state="idle")
    rig.shows("draft")
    assert "half a line" in rig.screen()
    until(lambda: not modes.is_marked(rig._context, rig.record()), "the permission mode to be read after the keys")
    rig.machine.power_cut()
    rig.wait(state="idle", channel="native")
    with rig.nothing_typed():
        assert rig.ask("after the boot").mentions("past the draft")
