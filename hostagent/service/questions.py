"""Answering an agent's question: once, and only the question that was seen."""

from collections.abc import Sequence
from typing import NamedTuple

from hostagent.model.answers import Answer
from hostagent.model.errors import BadInputError, HostagentError, NotYetError
from hostagent.model.questions import Question
from hostagent.model.record import Record
from hostagent.policy import answers, questions
from hostagent.service import callers, channels, reports, terminal_channel, views, waiting
from hostagent.service.context import Context, need_readable
from hostagent.service.reports import QuestionReport

# How long the verb waits for the dialog to close, so that a `status` straight after it shows what follows.
CLOSE_PATIENCE = 3.0


class Answered(NamedTuple):
    session: str
    question: QuestionReport
    answer: str  # allow, deny, choice, text or keys


def answer(context: Context, name: str, given: Answer | None, keys: Sequence[str], seen: str | None) -> Answered:
    """Give an answer, or press `keys` if there is none. With `seen`, only the question with that id is answered."""
    callers.need_user(context, "answer a question")
    if given is None and seen is None:
        raise BadInputError("--keys needs --question", f"read the question and its id with: hostagent status {name}")
    record = views.named(context, name).record
    need_readable(record)
    question = answers.open_question(record, seen)
    given, who = answers.fitted(name, question, given), callers.name(context, "answer")

    def take(record: Record) -> Record:
        return answers.take(record, answers.open_question(record, questions.label(question)), given, who, context.now())

    record = context.change(record.id, take)
    try:
        if not _give(context, record, question, given, keys):
            raise NotYetError(
                f"the question {questions.label(question)} of {name} was no longer open",
                f"see what it does now with: hostagent status {name}",
            )
    except HostagentError as error:
        cause = error.cause
        context.change(record.id, lambda x: answers.reopen(x, question, cause))
        raise
    finally:
        context.wake(record.id)
    if given is None:  # a key may only move a selection
        context.change(record.id, lambda x: answers.reopen(x, question, None))
    for _ in waiting.Wait(CLOSE_PATIENCE):
        now_open = questions.current(views.look_at(context, record.id).record)
        if now_open is None or now_open.number != question.number:
            break
    return Answered(name, reports.question(question), given.verdict if given else "keys")


def _give(context: Context, record: Record, question: Question, given: Answer | None, keys: Sequence[str]) -> bool:
    if given is None:
        return terminal_channel.press(context, record, question, keys)
    if question.handle and (channel := channels.native(context.paths, record)) and channel.takes(given):
        return channel.answer(question, given)
    return terminal_channel.answer(context, record, question, given)
