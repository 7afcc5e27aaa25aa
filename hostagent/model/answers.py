"""A person's answer to a question."""

from typing import Literal, NamedTuple


class Answer(NamedTuple):
    verdict: Literal["allow", "deny", "choice", "text"]
    text: str = ""  # the reason for a denial, the label of a choice, or the reply
    choice: int = 0  # counted from 1
