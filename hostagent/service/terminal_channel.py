"""Interrupting and answering an agent by keys. The verbs call this when the run has no native way."""

from collections.abc import Sequence

from hostagent.model.answers import Answer
from hostagent.model.errors import HostagentError
from hostagent.model.questions import Question
from hostagent.model.record import Record
from hostagent.service.context import Context


def interrupt(context: Context, record: Record) -> None:
    """End the turn, and return once the keys have had their effect. Prompts are held meanwhile."""
    raise HostagentError("its turn cannot be ended by keys", f"run: hostagent attach {record.name}")


def answer(context: Context, record: Record, question: Question, given: Answer) -> bool:
    """Answer a question that is still on the screen, or return False.

    Raise BadInputError, before any key is pressed, if keys cannot give this answer.
    """
    raise HostagentError("its question cannot be answered by keys", f"run: hostagent attach {record.name}")


def press(context: Context, record: Record, question: Question, keys: Sequence[str]) -> bool:
    """Press a person's own keys, by tmux's names, if the question is still on the screen. Otherwise return False."""
    raise HostagentError("its question cannot be answered by keys", f"run: hostagent attach {record.name}")
