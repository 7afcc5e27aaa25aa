"""What an agent asks a person."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

QuestionKind = Literal["permission", "choice", "plan", "screen"]


class Question(NamedTuple):
    kind: QuestionKind = "screen"
    text: str = ""  # the agent's own words, which stay out of the journal; empty while they are not known
    choices: Sequence[str] = ()
    handle: str = ""  # the agent's own name for the request; empty if only keys can answer
    # hostagent fills in these two.
    number: int = 0  # no other question of the session has it
    answered_at: float | None = None
