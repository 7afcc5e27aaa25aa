"""Starting and finishing a run from inside its unit, so that systemctl's verbs mean the same as hostagent's."""

import contextlib
import os
import sys

from hostagent.host import cgroups, processes
from hostagent.host.systemd import systemctl, unit_names
from hostagent.model.errors import HostagentError
from hostagent.model.observation import Evidence
from hostagent.model.record import Record
from hostagent.policy import runs
from hostagent.service import endings
from hostagent.service.context import Context
from hostagent.store import records


def run(step: str, name: str) -> int:
    try:
        {"launch": launch, "finish": finish}[step](Context(log=True), name)
    except (HostagentError, OSError) as failure:
        error = HostagentError.of(failure)
        print(
            f"cannot {'start' if step == 'launch' else 'finish'} {name}: {error.cause}; {error.hint}", file=sys.stderr
        )
        return 1
    return 0


def launch(context: Context, name: str) -> None:
    """No run was laid out for this start. Lay one out, and print its token."""
    from hostagent.service import runs as run_service

    record = records.named(context.db, name)
    number = record.session.id
    # A run that was voided marks a start that was on its way when the user said stop. It must not undo that.
    was_on_its_way = record.run is not None and context.rundir(record).phase()[0] == "void"
    try:
        for _ in range(3):
            record = context.load(number)
            if record.run and not record.session.stopped and context.rundir(record).phase()[0] == "prepared":
                print(record.run.token)  # the watchdog has laid one out meanwhile
                return
            record = endings.settle(context, record, "it was called off")
            if not was_on_its_way:
                record = context.change(number, lambda x: runs.start(x, "systemctl"))
            if token := run_service.prepare(context, record):
                print(token)
                return
            if not context.load(number).run:
                break
        raise HostagentError("it has been stopped", f"start it with: hostagent start {name}")
    finally:
        context.wake(number)


def finish(context: Context, name: str) -> None:
    record = records.find(context.db, name)
    if record is None:
        return
    number = record.session.id
    try:
        job, shutdown = _ask_manager(context, record)
        if record.run and context.rundir(record).invocation() == os.environ.get("INVOCATION_ID"):
            _close(context, record, job, shutdown)
        elif job == "stop" and not shutdown:
            context.change(number, lambda x: x if x.run and x.run.ending else runs.stop(x, "systemctl", context.now()))
    finally:
        context.wake(number)


def _ask_manager(context: Context, record: Record) -> tuple[str | None, bool]:
    """The unit's job, and whether this is a shutdown. Many last steps at once starve the manager, until it no longer
    answers in time, so the first that learns of a shutdown records it for all."""
    if record.run and record.run.ending == "shutdown" and record.run.boot == context.now().boot:
        return "stop", True
    unit = unit_names.of(record.name)
    jobs = systemctl.jobs(context.paths, unit, "shutdown.target")
    if shutdown := jobs.get("shutdown.target") == "start":
        with contextlib.suppress(HostagentError):
            records.note_shutdown(context.db, context.now().boot)
    return jobs.get(unit) if jobs.get(unit) in ("stop", "restart") else None, shutdown


def _close(context: Context, record: Record, job: str | None, shutdown: bool) -> None:
    rundir = context.rundir(record)
    cgroup = cgroups.of(os.getpid())
    others = [processes.identity(pid) for pid in cgroups.members(cgroup) if pid != os.getpid()] if cgroup else []
    evidence = Evidence(
        job=job,
        shutdown=shutdown or (not job and systemctl.machine_is_stopping(context.paths)),
        oom=bool(cgroup and rundir.status() in (None, 137) and cgroups.counter(cgroup, "memory.events", "oom_kill")),
        leftovers=[who for who in others if who],
    )
    rundir.record_ending(evidence)  # if the store cannot be written now, whoever closes the run later still knows
    endings.close(context, record)
