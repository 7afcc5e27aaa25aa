"""Which answers fit a question, and taking one so that no second is given."""

from collections.abc import Sequence

from hostagent.model.answers import Answer
from hostagent.model.errors import BadInputError, NotYetError
from hostagent.model.questions import Question
from hostagent.model.record import Record
from hostagent.model.time import Now
from hostagent.policy import prompt_text, questions

LONGEST_TEXT = 100_000


def given(allow: bool, deny: bool, choice: int | None, text: str | None, keys: Sequence[str]) -> Answer | None:
    """Return the answer that the options of `answer` describe, or None if that is keys."""
    if [allow, deny, choice is not None, text is not None and not deny, bool(keys)].count(True) != 1:
        raise BadInputError("expected one answer", "give --allow, --deny [--text WHY], --choice N, --text or --keys")
    if text is not None and not 0 < len(text.strip()) <= LONGEST_TEXT:
        raise BadInputError(f"--text takes 1 to {LONGEST_TEXT} characters", "correct the text")
    if keys:
        return None
    said = prompt_text.inert((text or "").replace("\r\n", "\n").encode(errors="replace").decode())
    return Answer("allow" if allow else "deny" if deny else "text" if choice is None else "choice", said, choice or 0)


def open_question(record: Record, seen: str | None) -> Question:
    """Return the question that may be answered. `seen` is the id of the one that the person has read."""
    question, hint = questions.current(record), f"see what it asks with: hostagent status {record.name}"
    if question is None:
        raise NotYetError(f"{record.name} asks nothing now", hint)
    label = questions.label(question)
    if seen is not None and seen.lower() != label:
        raise NotYetError(f"the open question of {record.name} is {label}, so nothing is answered", hint)
    if question.answered_at is not None:
        raise NotYetError(f"the question {label} of {record.name} has been answered already", hint)
    return question


def fitted(name: str, question: Question, answer: Answer | None) -> Answer | None:
    """Return the answer with the label of its choice. Raise BadInputError if the question takes no such answer."""
    verdicts = {"permission": ["allow", "deny"], "plan": ["allow", "deny"], "choice": ["text", "deny"], "screen": []}
    fitting = verdicts[question.kind] + ["choice"] * bool(question.choices) + ["keys"] * (not question.handle)
    if (verdict := answer.verdict if answer else "keys") not in fitting:
        raise BadInputError(
            f"--{verdict} does not answer the question {questions.label(question)} of {name}",
            f"give {' or '.join(f'--{x}' for x in fitting)}",
        )
    if answer is None or answer.verdict != "choice":
        return answer
    if not 1 <= answer.choice <= len(question.choices):
        raise BadInputError(f"there is no choice {answer.choice}", f"give one from 1 to {len(question.choices)}")
    return answer._replace(text=question.choices[answer.choice - 1])


def take(record: Record, question: Question, answer: Answer | None, who: str, now: Now) -> Record:
    """Mark the question as answered. This is committed before the answer is given."""
    verdict = answer.verdict if answer else "keys"
    how = {"allow": "allowed", "deny": "denied", "choice": f"answered with choice {answer and answer.choice}"}
    text = f"{questions.label(question)} ({question.kind}) is {how.get(verdict, f'answered with {verdict}')} by {who}"
    return record.with_run(question=question._replace(answered_at=now.clock)).noting("answer", text)


def reopen(record: Record, question: Question, why: str | None) -> Record:
    """Let a question be answered again, under a new id, if it is still the open one."""
    label, now_open = questions.label(question), questions.current(record)
    record = record.noting("answer", f"the answer to {label} had no effect: {why}") if why else record
    return questions.renumber(record, now_open) if now_open and now_open.number == question.number else record
