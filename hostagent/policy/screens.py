"""Reading an agent's screen. The screen can forbid typing, and shows what fires no hook."""

import re

from hostagent.model.observation import Patterns, Screen, ScreenKind
from hostagent.model.questions import Question
from hostagent.model.record import Record
from hostagent.model.session import Block
from hostagent.model.time import Now
from hostagent.policy import questions, turns

# How long a screen may go unrecognised before it counts as a dialog: while starting, and once the agent is up.
STARTING_GRACE = 20.0
READY_GRACE = 3.0

# A screen that was saved as text has no cursor. `{cursor}` then matches anywhere.
NO_CURSOR = (-1, -1)

# An input box of any design: a prompt sign at the left, and the cursor after all that has been typed.
_SIGN = r"^ {0,2}[>❯›»]"
_ANY_EMPTY = _SIGN + r"{cursor}(?:\Z|\n[ ─━▀]*$(?!\n {2,}\S.*\n {2,}\S))"
_ANY_DRAFT = _SIGN + r"[ \xa0](?! *\d+\. ).*(?:\n(?:  .*)?)*{cursor}$"
_WORD = r"[^\W\d]{3,}"

OBSTACLES: dict[ScreenKind, str] = {
    "draft": "there is a draft in its input box",
    "scrolled": "somebody is scrolling in its pane (copy mode)",
    "dialog": "a dialog is open",
    "login": "it shows a login screen",
    "loading": "it is still loading",
    "blank": "its screen is blank",
    "unknown": "its screen is not recognised",
}


def classify(screen: Screen, patterns: Patterns, has_spoken: bool = False) -> ScreenKind:
    """Return the kind of a screen.

    `has_spoken` says that the agent has reported being past its start-up dialogs. The cursor alone then finds an input
    box that no pattern knows.
    """
    if screen.scrolled:
        return "scrolled"
    if not screen.text.strip():
        return "blank"
    candidates: tuple[tuple[ScreenKind, str, str], ...] = (
        ("empty", patterns.empty, screen.solid),
        ("draft", patterns.draft, screen.text),
        ("login", patterns.login, screen.text),
        ("dialog", patterns.dialog, screen.text),
        ("loading", patterns.loading, screen.text),
    )
    found = [kind for kind, pattern, text in candidates if _search(pattern, text, screen)]
    if _search(patterns.overlay, screen.text, screen):
        return "login" if "login" in found else "dialog"
    if found or not has_spoken or screen.cursor == NO_CURSOR:
        return found[0] if found else "unknown"
    if _search(_ANY_EMPTY, screen.solid, screen):
        return "empty"
    return "draft" if _search(_ANY_DRAFT, screen.text, screen) else "unknown"


def _search(pattern: str, text: str, screen: Screen) -> bool:
    """Return whether a pattern is in the text. `{cursor}` matches no character, and only where the cursor is."""
    if "{cursor}" in pattern:
        place = "" if screen.cursor == NO_CURSOR else rf"(?<=\A(?s:.){{{_offset(text, screen)}}})"
        pattern = pattern.replace("{cursor}", f"(?:{place})")
    return bool(pattern and re.search(pattern, text, re.MULTILINE))


def _offset(text: str, screen: Screen) -> int:
    """Return the cursor's index in the text. A line has lost its trailing spaces, so its end stands for them."""
    import unicodedata

    (column, row), lines = screen.cursor, text.split("\n")
    if row >= len(lines):
        return len(text) + 1
    index = 0
    for character in screen.text.split("\n")[row]:
        is_mark = unicodedata.category(character) in ("Mn", "Me", "Cf")
        column -= 0 if is_mark else 2 if unicodedata.east_asian_width(character) in "WF" else 1
        index += column >= 0
    return sum(len(line) + 1 for line in lines[:row]) + min(index, len(lines[row]))


def same_words(one: str, other: str) -> bool:
    """Return whether two screens say the same. A spinner, a clock or the mark of a selection makes no difference."""
    return re.findall(_WORD, one) == re.findall(_WORD, other)


def see(record: Record, kind: ScreenKind, screen: Screen, box_means_ready: bool, now: Now) -> Record:
    """Take in a look at the screen of an agent that is not in a turn."""
    run = record.run
    assert run
    if run.busy or kind in ("scrolled", "blank"):
        return record
    if kind == "loading":
        return record.with_run(covered=None, strange_at=None, screen="")
    if kind in ("empty", "draft"):
        if run.covered:
            record = record.noting("unblocked", "its input box is showing")
        record = record.with_run(covered=None, strange_at=None, screen="", box_seen=True)
        return turns.become_ready(record, now) if box_means_ready else record
    if kind == "unknown" and run.channel == "native":  # the agent takes prompts, whatever it draws
        return record.with_run(covered=None, strange_at=None, screen="", box_seen=True)
    if kind == "unknown" and not run.covered:
        if run.strange_at is None:
            return record.with_run(strange_at=now.clock)
        if now.clock - run.strange_at < (STARTING_GRACE if run.ready_at is None else READY_GRACE):
            return record
    covered: Block = "login" if kind == "login" else "dialog"
    if covered == run.covered and same_words(run.screen, screen.text):
        return record
    record = record.with_run(covered=covered, screen=screen.text)
    if run.covered and not run.question.text:  # an answer that was meant for the last screen must not reach this one
        record = questions.renumber(record, Question())
    return record if covered == run.covered else record.noting("blocked", OBSTACLES[kind])
