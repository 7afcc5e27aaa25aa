"""Closing a run, and forgetting a session.

Whoever sees the end of a run first closes it: the unit, the next launch, a verb or the watchdog. All call `close`.
"""

import contextlib
from collections.abc import Callable

from hostagent import agents
from hostagent.host import endings as host_endings
from hostagent.host import files, processes
from hostagent.host.systemd import systemctl, unit_names
from hostagent.model.errors import HostagentError
from hostagent.model.observation import Evidence
from hostagent.model.record import Record
from hostagent.model.terminal import Snapshot
from hostagent.model.worktrees import KEPT
from hostagent.policy import endings, reconcile, runs
from hostagent.service import modes, scrollback, turns
from hostagent.service.context import Context
from hostagent.store import history, records


def ask_systemd(context: Context, record: Record, manager: int | None = None) -> Evidence:
    """Find out whether systemd is stopping or restarting a session's unit, and whether this is a shutdown.

    ExecStopPost asks while the job is still there. Many of those at once starve the manager, so the first that learns
    of a shutdown records it for all. If ExecStopPost has failed, the watchdog asks later and gives its `manager`'s pid.
    The job is gone by then, but a unit that this manager took down and did not start again has been stopped.
    """
    run, unit = record.run, unit_names.of(record.name)
    if run and run.ending == "shutdown" and run.boot == context.now().boot:
        return Evidence(job="stop", shutdown=True)
    taken_down = run and processes.read(context.paths.last_stop(record.name)).split() == [str(manager), run.token]
    if manager and not taken_down:
        return Evidence()
    jobs = systemctl.jobs(context.paths, unit, unit_names.SLICE, "shutdown.target")
    if shutdown := jobs.get("shutdown.target") == "start":
        with contextlib.suppress(HostagentError):
            records.note_shutdown(context.db, context.now().boot)
    job = "stop" if taken_down else jobs.get(unit) or (None if run else jobs.get(unit_names.SLICE))
    if job not in ("stop", "restart") or taken_down:
        shutdown = shutdown or systemctl.machine_is_stopping(context.paths)
    return Evidence(job=job if job in ("stop", "restart") else None, shutdown=shutdown)


def foresee(
    context: Context, seen: Record, dump: Snapshot | None, known: Evidence | None = None
) -> Callable[[Record], Record]:
    """Look at what a run has left behind, and return the change that closes the run."""
    rundir = context.rundir(seen)
    evidence = host_endings.evidence(rundir, dump, known)
    shown = modes.last(context, seen, dump)
    last_word = turns.listen(seen, rundir, None, context.settings, context.now(), on_screen=shown)
    quiet = seen.spec.is_agent and agents.agent(seen.spec.backend).exits_quietly

    def close_run(record: Record) -> Record:
        if not record.in_run(rundir.token):
            return record
        return endings.close(last_word(record), evidence, context.settings, context.now(), quiet)

    return close_run


def close(
    context: Context, seen: Record, why: str, known: Evidence | None = None, failure: HostagentError | None = None
) -> Record:
    """Close a run that no unit is behind any more. `known` is what systemd has said of its end.

    If the program never started, `why` says why, and `failure` earns the session a backoff.
    """
    if seen.run is None:
        return seen
    rundir = context.rundir(seen)
    if rundir.void():
        return _abandon(context, seen, why, failure)
    if known is None and (pid := rundir.program() or rundir.server()):
        raise HostagentError(f"process {pid} of its last run is alive outside its unit", "end that process")
    asked_for = seen.intent.stopped or seen.run.ending or (known and (known.job or known.shutdown))
    if rundir.never_ran() and not asked_for and not rundir.has_ending():
        hint = f"check the free space in {context.paths.runtime_dir}"
        return _abandon(context, seen, why, HostagentError("its unit ended before the program had started", hint))
    if known:
        with contextlib.suppress(OSError):  # if the store cannot be written now, whoever closes the run later knows
            host_endings.record(rundir, known)
    if seen.spec.is_agent and (latest := context.current(seen.id)).in_run(rundir.token):
        seen = latest  # its files are read after its last hooks, and so can complete what those left open
    with contextlib.ExitStack() as stack:
        # Two may see the end at once. The store decides between them; this only saves keeping the terminal twice.
        with contextlib.suppress(OSError):
            stack.enter_context(files.locked(rundir.path))
        if dump := host_endings.last_dump(rundir):
            scrollback.keep_last(context, seen, dump)  # first, so that the next run finds it
        closed = context.change(seen.id, foresee(context, seen, dump, known))
        rundir.remove()
    if closed.spec.is_agent:
        from hostagent.service import transcripts

        context.spool.discard({rundir.token})
        transcripts.keep(context, closed)
    return closed


def _abandon(context: Context, seen: Record, why: str, failure: HostagentError | None) -> Record:
    rundir = context.rundir(seen)

    def abandon(record: Record) -> Record:
        if not record.in_run(rundir.token):
            return record
        record = runs.abandon_run(record, why)
        return runs.fail(record, failure, context.settings, context.now()) if failure else record

    abandoned = context.change(seen.id, abandon)
    rundir.remove()
    return abandoned


def expect(context: Context, record: Record) -> bool:
    """Tell ExecStopPost that the caller will close the run, which spares it a Python start.

    Return False if the run has been closed already.
    """
    try:
        context.rundir(record).write("expected", "")
    except OSError as error:
        return not isinstance(error, FileNotFoundError)
    return True


def forget(context: Context, session_id: int) -> bool:
    """Remove a session that is down, and erase what it stored. Return False if the session is needed again."""
    if (record := context.load(session_id)).spec.is_agent:
        from hostagent.service import meter

        meter.read(context, record)
    if not record.session.worktree.path:
        return _erase(context, session_id)
    from hostagent.policy import worktrees
    from hostagent.service import worktree_removal
    from hostagent.service.worktrees import stop_setup

    def give_up(record: Record) -> Record:
        """Refuse prompts and leases from here on. A `start` that still gets in has the worktree made again."""
        may_go = reconcile.may_forget(record, context.settings, context.now())
        return worktrees.unmade(record).with_intent(stopped=True) if may_go else record

    if (record := context.change(session_id, give_up)).intent.stopped:
        stop_setup(context, record)
    with worktree_removal.alone(context, session_id):
        record = context.change(session_id, give_up)
        if not reconcile.may_forget(record, context.settings, context.now()):
            return False
        fate = worktree_removal.dispose(context, record)
        context.change(session_id, lambda x: x.noting(*fate))
        return _erase(context, session_id)


def kept_worktree(context: Context, record: Record) -> str | None:
    """Return where the worktree of a forgotten session is kept, and why. None means that nothing is kept."""
    last = history.events(context.db, 10, record.id) if record.session.worktree.path else []
    fates = [x for x in last if x.kind in ("worktree", KEPT)]
    return fates[-1].text if fates and fates[-1].kind == KEPT else None


def _erase(context: Context, session_id: int) -> bool:
    with context.db.transaction():
        record = context.load(session_id)
        if not record.damage:
            if not reconcile.may_forget(record, context.settings, context.now()):
                return False
            context.change(session_id, lambda x: x.noting("removed", "it is forgotten"))
        # Nobody has seen a session go that hostagent removes by itself, so its receipts stay readable.
        records.delete(context.db, record, keep_receipts=record.intent.remove == "when-idle")
    files.remove(context.paths.next_run(record.name))
    files.remove(context.paths.last_stop(record.name))
    files.remove_tree(context.paths.session_state(session_id))
    context.wake(session_id)
    return True


def after_forgetting(context: Context) -> None:
    """Erase what forgotten sessions have left in the store's log and in the agents' own files."""
    from hostagent.service import trust

    context.db.scrub()
    trust.withdraw_unneeded(context)
