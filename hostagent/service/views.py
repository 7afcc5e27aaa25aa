"""Sessions as they are this instant, whether or not the watchdog has caught up. Nothing is written or started."""

import os
from collections.abc import Iterable
from typing import NamedTuple

from hostagent.host.paths import Paths
from hostagent.host.systemd import unit_names
from hostagent.model.record import Record
from hostagent.model.session import State
from hostagent.policy import leases, status
from hostagent.service.context import Context
from hostagent.store import records


class View(NamedTuple):
    record: Record
    state: State
    pid: int | None = None


def attached(paths: Paths, name: str) -> bool:
    """tmux marks its socket executable while a client is attached."""
    try:
        return bool(os.stat(paths.socket(name)).st_mode & 0o100)
    except OSError:
        return False


def look(context: Context, found: Iterable[Record]) -> list[View]:
    unheard = records.with_hooks(context.db)
    return [_look(context, record, record.session.id in unheard) for record in found]


def look_at(context: Context, session_id: int) -> View:
    return look(context, [context.load(session_id)])[0]


def _look(context: Context, record: Record, has_hooks: bool) -> View:
    if record.leases:
        record = leases.expire(record, context.now())
    if record.run is None:
        return View(record, status.state(record))
    try:
        rundir = context.rundir(record)
        phase, pid = rundir.phase()
        if record.spec.is_agent:
            record = _heard(context, record, has_hooks, pid)
        elif pid and record.run and record.run.ready_at is None:
            record = record.with_run(ready_at=record.run.started_at)
        if phase == "over" and record.run:
            if _is_being_closed(context, record):
                ending = record.with_session(holding="its run is ending")
                return View(ending, "stopped" if record.session.stopped else "unknown")
            record = _ended(context, record)
    except OSError as error:
        return View(record.with_session(holding=f"its run cannot be looked at: {error}"), "unknown")
    return View(record, "stopped" if phase == "void" and record.session.stopped else status.state(record), pid)


def _heard(context: Context, record: Record, has_hooks: bool, pid: int | None) -> Record:
    from hostagent.service import turns

    if has_hooks:
        with context.db.transaction(write=False):
            record = records.load(context.db, record.session.id) or record
            record = turns.take_in(context, record, records.hooks(context.db, record.session.id))
    return status.stamp(
        record, turns.take_status(context, record, record, turns.read_status(record, pid)), context.now()
    )


def _is_being_closed(context: Context, record: Record) -> bool:
    """Its unit is about to say how it ended. The manager keeps this link for as long as a unit is up."""
    assert record.run
    link = f"{context.paths.runtime_dir}/systemd/units/invocation:{unit_names.of(record.name)}"
    return record.run.boot == context.now().boot and os.path.lexists(link) and not context.rundir(record).has_ending()


def _ended(context: Context, record: Record) -> Record:
    """Its program is gone and nobody has closed the run yet."""
    from hostagent.service import endings

    # Only the state is foreseen. What is written to its leases and receipts is for whoever closes it.
    rundir = context.rundir(record)
    foreseen = status.stamp(record, endings.ending(context, record, rundir.last_dump())(record), context.now())
    latest = records.load(context.db, record.session.id)
    if latest and not latest.in_run(rundir.token):
        return latest
    session = foreseen.session._replace(restarts=record.session.restarts)
    return record._replace(session=session, run=None)
