"""Sessions as they are this instant, whether or not the watchdog has caught up. Nothing is written or started."""

import os
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from hostagent.host.paths import Paths
from hostagent.host.systemd import unit_names
from hostagent.model.errors import BadInputError
from hostagent.model.record import Record
from hostagent.model.session import State
from hostagent.policy import leases, status
from hostagent.service.context import Context, need_readable
from hostagent.store import records


class View(NamedTuple):
    record: Record
    state: State
    pid: int | None = None


class Selection(NamedTuple):
    """Some sessions. Each field that is given narrows the others."""

    names: Sequence[str] = ()
    all: bool = False
    group: str | None = None
    agent: str | None = None
    states: Sequence[str] = ()

    @property
    def is_filtered(self) -> bool:
        return bool(self.group is not None or self.agent or self.states)


def attached(paths: Paths, name: str) -> bool:
    """Return whether a client is attached. tmux marks its socket executable while one is."""
    try:
        return bool(os.stat(paths.socket(name)).st_mode & 0o100)
    except OSError:
        return False


def select(context: Context, selection: Selection) -> list[View]:
    names, _, group, agent, states = selection
    if not (names or selection.all or selection.is_filtered):
        raise BadInputError("no session is selected", "give names, or one of --all, --group, --agent and --state")
    found = [records.named(context.db, name) for name in dict.fromkeys(names)] or records.select(context.db)
    found = [x for x in found if group in (None, x.spec.group) and agent in (None, x.spec.backend)]
    return [view for view in look(context, found) if not states or view.state in states]


def select_for_change(context: Context, selection: Selection) -> list[View]:
    """Select sessions to act on. A record that cannot be read is an error if it is named, and is otherwise skipped."""
    found = select(context, selection)
    for view in found:
        if selection.names:
            need_readable(view.record)
        elif view.record.damage:
            context.observer.warn(f"skipping {view.record.name}: its record cannot be read")
    return [view for view in found if not view.record.damage]


def confirm(context: Context, verb: str, selection: Selection, found: Sequence[View]) -> None:
    """Ask before acting on sessions that the user has not named."""
    if found and not selection.names:
        names = [view.record.name for view in found]
        listed = ", ".join(names[:10]) + (f" and {len(names) - 10} more" if len(names) > 10 else "")
        context.observer.confirm(f"{verb} {listed}?")


def named(context: Context, name: str) -> View:
    return look(context, [records.named(context.db, name)])[0]


def look_at(context: Context, session_id: int) -> View:
    return look(context, [context.load(session_id)])[0]


def look_again(context: Context, found: Iterable[Record]) -> list[View]:
    """Look at sessions as they are now, leaving out those that have been removed."""
    return look(context, records.reload(context.db, found))


def look(context: Context, found: Iterable[Record]) -> list[View]:
    unheard = context.spool.runs()
    return [_look(context, record, bool(record.run and record.run.token in unheard)) for record in found]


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
                ending = record.with_waiting(reason="its run is ending")
                return View(ending, "stopped" if record.intent.stopped else "unknown")
            record = _ended(context, record)
    except OSError as error:
        return View(record.with_waiting(reason=f"its run cannot be looked at: {error}"), "unknown")
    return View(record, "stopped" if phase == "void" and record.intent.stopped else status.state(record), pid)


def _heard(context: Context, record: Record, has_hooks: bool, pid: int | None) -> Record:
    """Apply all that the agent has said, without writing. The watchdog may take some of its hooks in meanwhile."""
    from hostagent.service import turns

    rundir = context.rundir(record)
    if has_hooks:
        before, hooks = records.load(context.db, record.id), context.spool.of(rundir.token)
        if (latest := records.load(context.db, record.id)) and latest.in_run(rundir.token):
            record = latest
            if latest == before:
                record = turns.take_hooks(record, hooks, context.check_keys, context.settings, context.now())
    return turns.listen(record, rundir, pid, context.settings, context.now())(record)


def _is_being_closed(context: Context, record: Record) -> bool:
    """Return whether ExecStopPost is about to say how the run ended. The manager keeps this link while a unit is up."""
    assert record.run
    link = f"{context.paths.runtime_dir}/systemd/units/invocation:{unit_names.of(record.name)}"
    return record.run.boot == context.now().boot and os.path.lexists(link) and not context.rundir(record).has_ending()


def _ended(context: Context, record: Record) -> Record:
    """Foresee the state of a session whose program is gone and whose run nobody has closed yet."""
    from hostagent.host.endings import last_dump
    from hostagent.service import endings

    # What is written to its leases and receipts is for whoever closes the run.
    rundir = context.rundir(record)
    foreseen = status.stamp(record, endings.foresee(context, record, last_dump(rundir))(record), context.now())
    latest = records.load(context.db, record.id)
    if latest and not latest.in_run(rundir.token):
        return latest
    return record._replace(session=foreseen.session, run=None).with_history(restarts=record.history.restarts)
