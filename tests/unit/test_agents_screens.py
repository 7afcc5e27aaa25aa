"""The patterns against screens that were captured from the real agents, and what a look at a screen changes."""

import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hostagent import agents
from hostagent.model.observation import Patterns, Screen
from hostagent.model.record import Record
from hostagent.model.session import Run, Session, Spec
from hostagent.model.styled import unstyle
from hostagent.model.time import Now
from hostagent.policy import questions, screens, status


def captured():
    """Each file has a line "#### KIND: WHAT" above each screen, and keeps of its styles only the faint one."""
    for path in sorted((Path(__file__).parent / "screens").iterdir()):
        parts = re.split(r"(?m)^#### (\w+): (.*)\n", path.read_text())[1:]
        for kind, what, styled in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
            yield agents.agent(path.stem), kind, what, styled


CAPTURED = list(captured())


def classify(agent, styled):
    return screens.classify(Screen(*unstyle(styled)), agent.patterns)


@pytest.mark.parametrize(
    ("agent", "kind", "what", "styled"), CAPTURED, ids=[f"{x[0].name} {x[1]} {x[2]}" for x in CAPTURED]
)
def test_a_captured_screen_is_recognised(agent, kind, what, styled):
    assert classify(agent, styled) == kind


def test_the_mode_is_read_beside_the_input_box_and_not_in_what_the_model_wrote():
    quoted = "  ⏵⏵ bypass permissions on\n YOLO Ctrl+Y\n  ┃  Plan auto · mock\n Autopilot · Allow All · x\n\n\n\n"
    shown = {
        (agent.name, agent.read_mode(Screen(*unstyle(above + styled))) or "")
        for agent, kind, _, styled in CAPTURED
        for above in ("", quoted)
        if kind == "empty"
    }
    modes = {"claude": "default", "copilot": "Interactive, Manual Approval", "gemini": "default", "opencode": "build"}
    modes["qwen"] = "default"
    assert shown == {(name, modes.get(name, "")) for name in agents.AGENTS}


@pytest.mark.parametrize("name", agents.AGENTS)
@settings(max_examples=60)
@given(data=st.data())
def test_nothing_above_a_dialog_makes_it_an_input_box(name, data):
    """Enter would approve it. What is above may be a quoted screen, or an old one."""
    own = [x for x in CAPTURED if x[0].name == name]
    agent, _, _, above = data.draw(st.sampled_from(own))
    _, _, _, dialog = data.draw(st.sampled_from([x for x in own if x[1] == "dialog"]))
    lines = above.split("\n")[data.draw(st.integers(0, 23)) :]
    assert classify(agent, "\n".join(lines) + dialog) not in ("empty", "draft")


def test_geminis_usage_limit_is_read_from_its_dialog_only():
    gemini = agents.agent("gemini")
    (styled,) = (x[3] for x in CAPTURED if x[2] == "usage limit")
    signal = gemini.read_screen(Screen(*unstyle(styled)), "dialog", 0)
    assert (signal.kind, signal.block, bool(signal.resets_wall)) == ("failed", "limit", True)
    assert gemini.read_screen(Screen(*unstyle(styled)), "empty", 0).kind == "answered"


@pytest.mark.parametrize(
    ("looks", "state"),
    [
        ("unknown", "starting"),
        ("unknown unknown", "blocked"),
        ("loading loading loading", "starting"),
        ("unknown loading unknown", "starting"),
        ("dialog", "blocked"),
        ("dialog empty", "idle"),
    ],
)
def test_only_a_screen_that_stays_strange_counts_as_a_dialog(looks, state):
    record = Record(Session(1, "api"), Spec("codex", "/", "codex"), run=Run("token", "boot", 0, 0, "codex"))
    for number, kind in enumerate(looks.split()):
        at = number * (screens.STARTING_GRACE + 1)
        record = screens.see(record, kind, Screen("", ""), True, Now(clock=at, wall=at, boot="boot"))
    assert status.state(record) == state


@pytest.mark.parametrize(
    ("drawn", "kind"),
    [
        ("old\n» |\n\n  footer", "empty"),
        ("» |\x1b[2mAsk anything\x1b[0m\n───", "empty"),
        ("» 日本|", "draft"),
        ("> one\n\n  three|\n───", "draft"),
        ("» |a draft", "unknown"),
        ("» 日|本", "unknown"),
        ("»\nRun it?|", "unknown"),
        ("» \n\n|", "unknown"),
        ("Run it?\n› 1. Yes|", "unknown"),
        ("Run it?\n|› Yes", "unknown"),
        ("│ > |", "unknown"),
        ("$ |", "unknown"),
        ("> |\n\nesc to cancel", "dialog"),
    ],
)
def test_the_cursor_finds_a_box_of_any_design_once_the_agent_has_spoken(drawn, kind):
    before = unstyle(drawn.partition("|")[0] + "|")[0].split("\n")
    column = sum(1 + (character in "日本") for character in before[-1]) - 1
    screen = Screen(*unstyle(drawn.replace("|", "")), cursor=(column, len(before) - 1))
    patterns = Patterns(dialog="esc to cancel")
    assert screens.classify(screen, patterns, has_spoken=True) == kind
    assert screens.classify(screen, patterns) in ("unknown", "dialog")


def test_another_screen_is_another_question_and_a_spinner_is_not():
    record = Record(Session(1, "api"), Spec("codex", "/", "codex"), run=Run("token", "boot", 0, 0, "codex"))
    numbers = []
    for text in ("⠋ Trust it? 1s", "⠙ Trust it? 2s", "Delete it?"):
        record = questions.keep_track(screens.see(record, "dialog", Screen(text, text), True, Now(0, 0, "boot")))
        numbers.append(questions.current(record).number)
    assert numbers == [1, 1, 2]
