"""What `top` knows and shows. This has no terminal and no store."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from hostagent.cli import summaries
from hostagent.cli.summaries import Report

Line = tuple[str, str]  # a style and a text

# A question can be answered once it has been on show for this long. An earlier key was meant for something else.
READING_TIME = 0.7


@dataclass
class Page:
    """A text that fills the screen."""

    title: str
    lines: Sequence[Line]
    top: int = 0  # the first row on show; the drawing keeps this within the text
    question: Report | None = None  # if the text is a question
    wrapped: tuple[int, Sequence[Line]] = (0, ())  # a width, and the rows at that width


@dataclass(frozen=True)
class Shown:
    """The question that the screen has shown since a moment."""

    session: str
    id: str
    since: float
    is_whole: bool


@dataclass
class Board:
    sessions: list[Report] = field(default_factory=list)  # by move
    troubles: Sequence[str] = ()
    selected: str | None = None
    preview: tuple[str | None, Sequence[Line]] = (None, ())  # a session's name, and the end of what it has said
    page: Page | None = None
    message: Line | None = None
    shown: Shown | None = None

    @property
    def current(self) -> Report | None:
        return next((report for report in self.sessions if report["name"] == self.selected), None)

    def take(self, found: list[Report]) -> None:
        """Take in a new list. The selection stays with its session, wherever that moves."""
        place = self._place()
        self.sessions = summaries.by_move(found)
        if self.current is None:
            self._select(place)

    def step(self, rows: int) -> None:
        if self.page:
            self.page.top = max(self.page.top + rows, 0)
        else:
            self._select(self._place() + rows)

    def _place(self) -> int:
        return next((index for index, report in enumerate(self.sessions) if report["name"] == self.selected), 0)

    def _select(self, place: int) -> None:
        self.selected = self.sessions[max(min(place, len(self.sessions) - 1), 0)]["name"] if self.sessions else None

    def note_shown(self, question: Report | None, is_whole: bool, now: float) -> None:
        """Record which question of the selected session has just been drawn, and whether its end has been."""
        before = self.shown
        if question is None or self.selected is None:
            self.shown = None
        elif before and (before.session, before.id) == (self.selected, question["id"]):
            self.shown = Shown(before.session, before.id, before.since, is_whole or before.is_whole)
        else:
            self.shown = Shown(self.selected, question["id"], now, is_whole)

    def why_not_answer(self, now: float) -> str | None:
        if self.shown is None or self.shown.session != self.selected:
            return "No question is on show."
        if now - self.shown.since < READING_TIME:
            return "That question has only just appeared. Read it, and press again."
        return None
