"""The question that an agent has open: which one it is, and that it is answered only once."""

from hostagent.model.questions import Question
from hostagent.model.record import Record
from hostagent.model.time import Now

LONGEST = 20_000
# A question that is still open this long after its answer counts as asked again.
ANSWER_LAG = 20.0
_NONE = Question()


def current(record: Record) -> Question | None:
    """Return the open question. A screen that covers the input box is one too."""
    run = record.run
    if run is None or not (run.asking or (run.covered and not run.busy)):
        return None
    return run.question if run.question.text or not run.screen else run.question._replace(text=run.screen.strip("\n"))


def label(question: Question) -> str:
    return f"q{question.number}"


def summary(question: Question) -> str:
    """Return the question and its choices on one line."""
    choices = "".join(f" [{number}] {choice}" for number, choice in enumerate(question.choices, 1))
    return " ".join(f"{question.text}{choices}".split())


def advice(name: str, question: Question) -> str:
    """Return the command with which a person answers."""
    if question.kind == "screen":
        return f"hostagent attach {name}"
    how = "--allow (or --deny)" if question.kind != "choice" else "--choice N" if question.choices else "--text TEXT"
    return f"hostagent answer {name} --question {label(question)} {how}"


def is_same(one: Question, other: Question) -> bool:
    """Return whether two readings show one question. A pane's width changes only where the lines break."""
    words = ("".join(summary(x).split()) for x in (one, other))
    return (one.kind, one.handle, next(words)) == (other.kind, other.handle, next(words))


def renumber(record: Record, question: Question) -> Record:
    number = record.history.questions + 1
    return record.with_history(questions=number).with_run(question=question._replace(number=number, answered_at=None))


def announce_again(record: Record) -> Record:
    alarms = tuple(episode for episode in record.session.alarms if episode != "blocked")
    return record.with_session(record.session._replace(alarms=alarms))


def pose(record: Record, question: Question) -> Record:
    """Take in what the open dialog asks. The agent's own report goes before a reading of its screen."""
    assert record.run
    known = record.run.question
    if len(question.text) > LONGEST:
        question = question._replace(text=f"{question.text[:LONGEST]}… (the rest is on its screen)")
    if is_same(known, question) or (known.handle and not question.handle):
        return record
    is_another = "screen" not in (known.kind, question.kind) and bool(known.handle) == bool(question.handle)
    return renumber(announce_again(record) if is_another else record, question)


def keep_track(record: Record) -> Record:
    """Number a question that has opened, and forget one that has closed."""
    run = record.run
    if run is None:
        return record
    if current(record) is None:
        return record if run.question == _NONE else record.with_run(question=_NONE)
    return record if run.question.number else renumber(record, run.question)


def age(record: Record, now: Now) -> Record:
    """Ask again if an answer has had no effect. Whoever gave the answer may have been killed on the way."""
    question = current(record)
    if question is None or question.answered_at is None or now.clock < question.answered_at + ANSWER_LAG:
        return record
    record = record.noting("question", f"{label(question)} is still open after its answer, so it is asked again")
    return renumber(announce_again(record), question)
