"""Adding, listing and removing schedules, and firing those that are due."""

import re
import time
from collections.abc import Sequence
from typing import NamedTuple

from hostagent.host.systemd import calendar
from hostagent.model import values
from hostagent.model.errors import BadInputError
from hostagent.model.prompts import Receipt
from hostagent.model.record import Record
from hostagent.model.schedules import Schedule
from hostagent.model.session import Spec
from hostagent.model.time import HOUR, MINUTE
from hostagent.policy import prompt_text, schedules
from hostagent.service import callers, reports
from hostagent.service.context import Context, need_readable
from hostagent.store import records
from hostagent.store.schedules import holders

LARGEST_PROMPT = 64 * 1024
MOST = 100  # for one session
_EXAMPLES = "write it as systemd does, such as daily, 03:00, 'Mon..Fri 07:30' or '*:0/15'"
_CRON = r"@[a-z]+|[\d*/,-]+( +[\w*/,?-]+){4,5}"


class ScheduleReport(NamedTuple):
    id: str
    session: str
    on: str
    fresh: bool
    bytes: int | None  # of its prompt; None if it starts a command
    next_at: str | None
    last_at: str | None
    last_result: str | None


def checked(spec: Spec, wanted: Schedule, stored: Schedule | None = None) -> Schedule:
    """Check a schedule for a session, and work out its first occurrence. A `stored` expression may have run out."""
    try:
        values.name(wanted.key)
        values.line(wanted.on)
    except ValueError as rule:
        raise BadInputError(f"the schedule's id or expression is not valid: {rule}", _EXAMPLES) from None
    if spec.backend == "shell":
        raise BadInputError("a shell cannot have a schedule", "make it a command session: hostagent add NAME -- CMD")
    if not spec.is_agent and (wanted.prompt is not None or wanted.fresh):
        raise BadInputError("a command is started again, and takes no prompt and no --fresh", "leave them out")
    if spec.is_agent:
        if wanted.prompt is None:
            raise BadInputError("an agent's schedule needs a prompt", "give the text, or - for standard input")
        if len(data := wanted.prompt.encode(errors="surrogatepass")) > LARGEST_PROMPT:
            raise BadInputError("a schedule's prompt is larger than 64 KiB", "ask the agent to read a file")
        wanted = wanted._replace(prompt=prompt_text.accept(data, Receipt("send")).text)
    if stored and stored.on == wanted.on:
        return stored._replace(prompt=wanted.prompt, fresh=wanted.fresh)
    if re.fullmatch(_CRON, wanted.on.strip()):
        raise BadInputError(f"{wanted.on} is in cron's syntax; {_EXAMPLES}", "see: man systemd.time")
    if not (parsed := calendar.parse(wanted.on.strip())):
        raise BadInputError(f"{wanted.on} is not a calendar expression; {_EXAMPLES}", "see: man systemd.time")
    local = calendar.reading(time.time(), parsed[1])
    if (due := calendar.after(parsed[0], local)) is None:
        raise BadInputError(f"{wanted.on} is never due; {_EXAMPLES}", "see: man systemd.time")
    return wanted._replace(calendar=parsed[0], zone=parsed[1], due_local=due, since_local=local)


def need_own_keys(context: Context, record: Record) -> None:
    """Refuse a session's schedules if they are too many, or another session has one of their ids."""
    keys = {schedule.key for schedule in record.session.schedules}
    if len(keys) > MOST:
        raise BadInputError(f"{record.name} would have more than {MOST} schedules", "remove one first")
    for other in holders(context.db):
        for key in keys & {x.key for x in other.session.schedules} if other.id != record.id else ():
            raise BadInputError(f"the schedule {key} belongs to {other.name}", "choose another id, or remove that one")


def add(context: Context, session: str, wanted: Schedule) -> ScheduleReport:
    """Add a schedule to a session, or change the one that the session has under that id."""
    record, by = records.named(context.db, session), callers.name(context, "schedule add")
    need_readable(record)
    schedule = checked(record.spec, wanted)
    with context.db.transaction():
        record = context.change(record.id, lambda x: schedules.put(x, schedule, by))
        need_own_keys(context, record)
    context.wake(record.id)
    if record.intent.stopped:
        context.observer.warn(f"{session} is stopped, so each occurrence is skipped until you start it")
    return next(x for x in _reports([record]) if x.id == wanted.key)


def remove(context: Context, key: str) -> ScheduleReport:
    by = callers.name(context, "schedule rm")
    with context.db.transaction():
        for report in _reports(holders(context.db)):
            if report.id == key:
                context.change(records.named(context.db, report.session).id, lambda x: schedules.remove(x, key, by))
                return report
    raise BadInputError(f"there is no schedule {key}", "list the schedules with: hostagent schedule ls")


def ls(context: Context, session: str | None = None) -> list[ScheduleReport]:
    return _reports([records.named(context.db, session)] if session else holders(context.db))


def _reports(found: Sequence[Record]) -> list[ScheduleReport]:
    return [
        ScheduleReport(
            x.key,
            record.name,
            x.on,
            x.fresh,
            None if x.prompt is None else len(x.prompt.encode()),
            None if x.due_local is None else reports.timestamp(calendar.moment(x.due_local, x.zone)),
            None if x.last_wall is None else reports.timestamp(x.last_wall),
            x.last_result,
        )
        for record in found
        for x in record.session.schedules
    ]


def keep_up(context: Context, record: Record) -> tuple[Record, float | None]:
    """Fire what is due, and return the session with the seconds until its schedules need another look."""
    waits = []
    for schedule in record.session.schedules:
        record, wait = _keep_up(context, record, schedule)
        waits += [] if wait is None else [wait]
    return record, min(waits, default=None)


def _keep_up(context: Context, record: Record, seen: Schedule) -> tuple[Record, float | None]:
    local = calendar.reading(context.now().wall, seen.zone)
    base = schedules.next_base(seen, local)
    due = seen.due_local if base is None else calendar.after(seen.calendar, base)

    def update(record: Record) -> Record:
        if seen not in record.session.schedules:
            return record
        schedule, now = seen, context.now()
        if schedules.is_due(seen, local):
            record, schedule = schedules.fire(record, seen, context.settings, now)
        elif seen.is_open:
            schedule = seen._replace(is_open=schedules.is_unfinished(record, seen, context.settings, now))
        since = seen.since_local if base is None else base
        return schedules.replacing(record, schedule._replace(due_local=due, since_local=since))

    if update(record) != record:
        record = context.change(record.id, update)
    # The clock may jump. The watchdog's round of every ten minutes comes close enough to an occurrence that is far off.
    return record, None if due is None or due - local > 2 * HOUR else min(max(due - local, 0) + 0.01, MINUTE)
