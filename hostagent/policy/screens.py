"""Reading an agent's screen. The screen can forbid typing, and shows what fires no hook."""

import re

from hostagent.model.observation import Patterns, Screen, ScreenKind
from hostagent.model.record import Record
from hostagent.model.session import Block
from hostagent.model.time import Now
from hostagent.policy import turns

# How long a screen may go unrecognised before it counts as a dialog: while starting, and once the agent is up.
STARTING_GRACE = 20.0
READY_GRACE = 3.0

OBSTACLES: dict[ScreenKind, str] = {
    "draft": "there is a draft in its input box",
    "scrolled": "somebody is scrolling in its pane (copy mode)",
    "dialog": "a dialog is open",
    "login": "it shows a login screen",
    "loading": "it is still loading",
    "blank": "its screen is blank",
    "unknown": "its screen is not recognised",
}


def classify(screen: Screen, patterns: Patterns) -> ScreenKind:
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
    found = [kind for kind, pattern, text in candidates if pattern and re.search(pattern, text, re.M)]
    if patterns.overlay and re.search(patterns.overlay, screen.text, re.M):
        return "login" if "login" in found else "dialog"
    return found[0] if found else "unknown"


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
    if kind == "unknown" and not run.covered:
        if run.strange_at is None:
            return record.with_run(strange_at=now.clock)
        if now.clock - run.strange_at < (STARTING_GRACE if run.ready_at is None else READY_GRACE):
            return record
    covered: Block = "login" if kind == "login" else "dialog"
    if covered == run.covered:
        return record
    return record.with_run(covered=covered, screen=screen.text).noting("blocked", OBSTACLES[kind])
