"""Debts: the things that a session owes, and whose move each is."""

from typing import Literal, NamedTuple

DebtKind = Literal["interrupted", "background", "failed-turn", "prompt", "lease", "question", "budget"]
# The most pressing comes first.
Move = Literal["person", "agent", "world"]


class Debt(NamedTuple):
    kind: DebtKind
    move: Move
    since_wall: float
    detail: str  # may hold the agent's own words, so it stays out of the journal
    watched: bool = False  # hostagent looks after it, so it needs no nudge and no running agent


class Alarm(NamedTuple):
    """One reason for a person to look at a session."""

    name: str  # one of `settings.ALARMS`
    text: str  # safe for the journal
    advice: str  # a command that helps
    detail: str = ""  # the words of the agent or of a check
    about: str = ""  # tells two alarms of one name apart

    @property
    def episode(self) -> str:
        return f"{self.name} {self.about}".rstrip()
