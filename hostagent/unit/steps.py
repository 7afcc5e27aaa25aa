"""Starting and finishing a run from inside its unit, so that systemctl's verbs mean the same as hostagent's."""

import contextlib
import os

from hostagent.host import cgroups, processes
from hostagent.host.systemd import journal
from hostagent.model.errors import HostagentError
from hostagent.model.record import Record
from hostagent.policy import intent, status
from hostagent.service import endings
from hostagent.service.context import Context
from hostagent.store import records


def run(step: str, name: str) -> int:
    try:
        context = Context(log=journal.write)
        with contextlib.closing(context.db):  # the last process to close the store leaves it as one file
            return {"launch": launch, "finish": finish, "fail": fail, "standby": standby}[step](context, name)
    except (HostagentError, OSError) as failure:
        error = HostagentError.of(failure)
        doing = "start" if step in ("launch", "fail") else "record the end of its run"
        journal.write(journal.ERROR, f"cannot {doing}: {error.cause}; {error.hint}", name)
        return 1


def launch(context: Context, name: str) -> int:
    """Lay out a run for a start by hand, and print its token."""
    from hostagent.service import runs

    record = records.named(context.db, name)
    number = record.id
    # A run that was voided marks a start that was on its way when the user said stop. It must not undo the stop.
    was_on_its_way = record.run is not None and context.rundir(record).phase()[0] == "void"
    try:
        for _ in range(3):
            record = context.load(number)
            if record.run and not record.intent.stopped and context.rundir(record).phase()[0] == "prepared":
                print(record.run.token)  # the watchdog has laid one out meanwhile
                return 0
            record = endings.close(context, record, "it was called off")
            if not was_on_its_way:
                record = context.change(number, lambda x: intent.start(x, "systemctl"))
            if token := runs.prepare(context, record):
                print(token)
                return 0
            if not context.load(number).run:
                break
        raise HostagentError("it has been stopped", f"start it with: hostagent start {name}")
    finally:
        context.wake(number)


def finish(context: Context, name: str) -> int:
    """Close the run, as ExecStopPost. The exit status fails the unit if the session has crashed."""
    record = records.find(context.db, name)
    if record is None or record.damage:
        return 0
    try:
        seen = endings.ask_systemd(context, record)
        if not (record.run and context.rundir(record).invocation() == os.environ.get("INVOCATION_ID")):
            if seen.job == "stop" and not seen.shutdown:  # the start was stopped before it had claimed a run
                context.change(record.id, lambda x: x if x.run and x.run.ending else _stop(context, x))
            return 0
        cgroup = cgroups.of(os.getpid())
        others = [processes.identity(pid) for pid in cgroups.members(cgroup) if pid != os.getpid()] if cgroup else []
        killed = context.rundir(record).status() in (None, 137)
        oom = bool(cgroup and killed and cgroups.counter(cgroup, "memory.events", "oom_kill"))
        seen = seen._replace(oom=oom, leftovers=[who for who in others if who])
        record = endings.close(context, record, "its unit ended first", seen)
    finally:
        context.wake(record.id)
    crashed = record.backoff.crashes and (record.history.outcome or "").startswith(("died", "oom", "vanished"))
    return int(not seen.shutdown and not record.intent.stopped and bool(crashed or status.state(record) == "failed"))


def fail(context: Context, name: str) -> int:
    """Fail the unit of a session that has failed, and say why.

    The line names its unit, because journald cannot find the unit of a process that has already exited.
    """
    journal.write(journal.ERROR, f"it has failed: {records.named(context.db, name).backoff.problem}", name)
    return 1


def _stop(context: Context, record: Record) -> Record:
    return intent.stop(record, "systemctl", context.now())


def standby(context: Context, name: str) -> int:
    """Record a `systemctl stop` of a session whose own unit is down."""
    record = records.find(context.db, name)
    if record and not record.damage and not record.intent.stopped:
        seen = endings.ask_systemd(context, record)
        if seen.job == "stop" and not seen.shutdown:
            context.change(record.id, lambda x: intent.stop_while_down(x, context.now()))
            context.wake(record.id)
    return 0
