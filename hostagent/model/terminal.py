"""A session's terminal at one moment: its windows, their panes, and the text in them."""

import re
from collections.abc import Sequence
from typing import NamedTuple

# Opens the line between a run's text and the text from before it.
SEAM = "── hostagent: run "

_COLOUR = r"\x1b\[[0-9;:]*m"
# Any other escape sequence, and control characters but for tab and newline. Opening with one class makes it fast.
_UNSAFE = (
    r"[\0-\x08\x0b-\x1f\x7f-\x9f](?!(?<=\x1b)\[[0-9;:]*m)"
    r"(?:(?<=\x1b)(?:\][^\x07\x1b\n]*(?:\x07|\x1b\\)|\[[0-?]*[ -/]*[@-~]))?"
)
# tmux gives line-drawing characters as letters between shift-out and shift-in.
_DRAWING = str.maketrans("jklmnqtuvwx", "┘┐┌└┼─├┤┴┬│")


class Pane(NamedTuple):
    number: int  # tmux's id for it
    active: bool
    directory: str  # empty if it is not known
    text: str  # with colours

    @property
    def main(self) -> bool:
        """Whether it is the program's."""
        return self.number == 0


class Window(NamedTuple):
    position: int  # its index in tmux
    name: str  # empty if tmux names it after what runs in it
    active: bool
    zoomed: bool
    layout: str
    panes: Sequence[Pane]


class Snapshot(NamedTuple):
    home: str  # the session's own directory at the time
    windows: Sequence[Window]

    @property
    def panes(self) -> list[Pane]:
        return [pane for window in self.windows for pane in window.panes]

    @property
    def main(self) -> Pane:
        return next(pane for pane in self.panes if pane.main)

    def with_panes(self, *changed: Pane) -> "Snapshot":
        new = {pane.number: pane for pane in changed}
        return self._replace(windows=[x._replace(panes=[new.get(y.number, y) for y in x.panes]) for x in self.windows])


def inert(text: str) -> str:
    """Keep text and its colours, and drop all that could move a cursor, change a mode or make a terminal answer."""
    if "\x0e" in text:
        text = re.sub(r"\x0e[^\x0f]*", lambda run: _drawn(run[0]), text)
    return re.sub(_UNSAFE, "", text)


def _drawn(text: str) -> str:
    return "".join(x if x[:1] == "\x1b" else x.translate(_DRAWING) for x in re.split(f"({_COLOUR})", text))


def plain_lines(text: str) -> list[str]:
    """Return the lines without their colours, and without the empty rest of the screen."""
    plain = re.sub(_COLOUR, "", inert(text)).rstrip(" \n")
    return [line.rstrip(" ") for line in plain.split("\n")] if plain else []


def last_run(text: str, most: int) -> list[str]:
    """Return the last lines that the latest run has printed."""
    lines = plain_lines("\n".join(text.rstrip(" \n").rsplit("\n", 10 * most)[-10 * most :]))[-most:]
    start = max((row + 1 for row, line in enumerate(lines) if line.startswith(SEAM)), default=0)
    return "\n".join(lines[start:]).lstrip("\n").splitlines()
