"""Closing a run. Whoever sees its end first does it: its unit, the next launch or the watchdog."""

import contextlib
from collections.abc import Callable

from hostagent import agents
from hostagent.host import files
from hostagent.model.errors import HostagentError
from hostagent.model.record import Record
from hostagent.model.terminal import Snapshot
from hostagent.policy import endings, runs
from hostagent.service import scrollback, turns
from hostagent.service.context import Context
from hostagent.store import records


def ending(context: Context, seen: Record, dump: Snapshot | None) -> Callable[[Record], Record]:
    """Look at what a run has left behind, and return the change that closes it."""
    rundir = context.rundir(seen)
    evidence = rundir.evidence(dump)
    last_word = turns.listen(context, seen, None)
    quiet = seen.spec.is_agent and agents.agent(seen.spec.backend).exits_quietly

    def close_run(record: Record) -> Record:
        if not record.in_run(rundir.token):
            return record
        return endings.close(last_word(record), evidence, context.settings, context.now(), quiet)

    return close_run


def close(context: Context, seen: Record) -> Record:
    rundir = context.rundir(seen)
    with contextlib.ExitStack() as stack:
        # Two may see the end at once. The store decides between them; this only saves keeping the terminal twice.
        with contextlib.suppress(OSError):
            stack.enter_context(files.locked(rundir.path))
        if dump := rundir.last_dump():
            scrollback.keep_last(context, seen, dump)  # first, so that the next run finds it
        closed = context.change(seen.session.id, ending(context, seen, dump))
        rundir.remove()
    return closed


def expect_end(context: Context, record: Record) -> None:
    """Its end is committed, and the caller will close the run. That spares the unit's last step a Python start."""
    with contextlib.suppress(OSError):
        context.rundir(record).write("expected", "")


def settle(context: Context, seen: Record, why: str, failure: HostagentError | None = None) -> Record:
    """Dispose of a run that no unit is behind. If it never started, `why` says why, and `failure` earns it backoff."""
    if seen.run is None:
        return seen
    rundir = context.rundir(seen)
    if not rundir.void():
        if pid := rundir.program() or rundir.server():
            raise HostagentError(f"process {pid} of its last run is alive outside its unit", "end that process")
        return close(context, seen)

    def abandon(record: Record) -> Record:
        if not record.in_run(rundir.token):
            return record
        record = runs.abandon_run(record, why)
        return runs.fail(record, failure, context.settings, context.now()) if failure else record

    abandoned = context.change(seen.session.id, abandon)
    rundir.remove()
    return abandoned


def forget(context: Context, session_id: int) -> bool:
    """Remove a session that is down, and erase what it stored. False if it runs again."""
    with context.db.transaction():
        record = context.load(session_id)
        if record.run or record.session.wish != "remove-when-idle":
            return False
        context.change(session_id, lambda x: x.noting("removed", "it is forgotten"))
        records.delete(context.db, session_id)
    files.remove(context.paths.next_run(record.name))
    files.remove(context.paths.last_stop(record.name))
    files.remove_tree(context.paths.session_state(session_id))
    context.wake(session_id)
    return True
