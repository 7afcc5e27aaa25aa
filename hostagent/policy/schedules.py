"""What an occurrence of a schedule does to its session."""

from collections.abc import Sequence

from hostagent.model.prompts import Receipt
from hostagent.model.record import Record
from hostagent.model.schedules import Schedule
from hostagent.model.settings import Settings
from hostagent.model.time import DAY, Now
from hostagent.policy import debts, intent, prompt_text, prompts


def with_all(record: Record, schedules: Sequence[Schedule]) -> Record:
    return record.with_session(record.session._replace(schedules=tuple(schedules)))


def replacing(record: Record, new: Schedule) -> Record:
    return with_all(record, [new if x.key == new.key else x for x in record.session.schedules])


def terms(schedule: Schedule) -> tuple[str, str, str | None, bool]:
    """Return what the user has asked for."""
    return schedule.key, schedule.on, schedule.prompt, schedule.fresh


def put(record: Record, wanted: Schedule, by: str) -> Record:
    """Add a schedule, or change the one with its key. An unchanged expression keeps its next occurrence."""
    old = next((x for x in record.session.schedules if x.key == wanted.key), None)
    if old is None:
        record = with_all(record, [*record.session.schedules, wanted])
    else:
        kept = old if old.on == wanted.on else wanted._replace(is_open=old.is_open)
        record = replacing(record, kept._replace(prompt=wanted.prompt, fresh=wanted.fresh, declared=wanted.declared))
    is_same = old and terms(old) == terms(wanted)
    return record if is_same else record.noting("schedule", f"{wanted.key} is set to {wanted.on} by {by}")


def remove(record: Record, key: str, by: str) -> Record:
    record = with_all(record, [x for x in record.session.schedules if x.key != key])
    return record.noting("schedule", f"{key} is removed by {by}")


def declare(record: Record, wanted: Sequence[Schedule], by: str) -> Record:
    """Make the declared schedules match a file. One that was added by hand stays, unless the file names it."""
    for gone in {x.key for x in record.session.schedules if x.declared} - {x.key for x in wanted}:
        record = remove(record, gone, by)
    for schedule in wanted:
        record = put(record, schedule._replace(declared=True), by)
    return record


def differ(record: Record, wanted: Sequence[Schedule]) -> bool:
    """Return whether `declare` would change what is sent, or when."""
    keys = {schedule.key for schedule in wanted}
    return {terms(x) for x in record.session.schedules if x.declared or x.key in keys} != set(map(terms, wanted))


def is_due(schedule: Schedule, local: float) -> bool:
    return schedule.since_local is not None and schedule.due_local is not None and schedule.due_local <= local


def next_base(schedule: Schedule, local: float) -> float | None:
    """Return after which reading the next occurrence has to be worked out, or None if the stored one stands.

    All the occurrences up to now count as one. A clock that is set back repeats none, unless it goes back by more than
    two days: the date was then wrong before, and the schedule would stay silent.
    """
    is_lost = schedule.since_local is None or local < schedule.since_local - 2 * DAY
    return local if is_lost or is_due(schedule, local) else None


def is_unfinished(record: Record, schedule: Schedule, settings: Settings, now: Now) -> bool:
    """Return whether the last occurrence is still being worked on. One that waits for a person holds up no other."""
    if schedule.prompt is None:
        return record.run is not None or record.session.rest is None
    own = (x for x in record.receipts if x.schedule == schedule.key)
    if any(x.state in ("queued", "sent") or x.turn == "running" for x in own):
        return True
    owed = debts.of(record, settings, now) if schedule.is_open else []
    return any(x.kind in ("interrupted", "failed-turn") and x.move != "person" for x in owed)


def fire(record: Record, schedule: Schedule, settings: Settings, now: Now) -> tuple[Record, Schedule]:
    """Handle an occurrence. The caller stores the next one in the same transaction."""
    if record.intent.stopped:
        result = "skipped: the session is stopped"
    elif is_unfinished(record, schedule, settings, now):
        result = "skipped: the last one has not finished"
    else:
        result = "fired"
    record = record.noting("schedule", f"an occurrence of {schedule.key} is {result}")
    schedule = schedule._replace(last_wall=now.wall, last_result=result)
    if result != "fired":
        return record, schedule
    if record.session.rest in ("finished", "failed") or schedule.prompt is None:
        record = intent.start(record, f"the schedule {schedule.key}")
    if schedule.prompt is None:
        return record, schedule
    template = Receipt("send", any_run=True, expires_at=now.clock + DAY, schedule=schedule.key, fresh=schedule.fresh)
    receipt = prompt_text.accept(schedule.prompt.encode(), template)
    return prompts.enqueue(record, receipt, False, now), schedule._replace(is_open=True)
