"""Bringing the store and the machine together again, after the store was deleted, or an older one was put back."""

import contextlib
import os
from collections.abc import Sequence

from hostagent.host import processes, rundir
from hostagent.host.paths import Paths
from hostagent.host.rundir import RunDir
from hostagent.model.errors import BadInputError, HostagentError
from hostagent.model.leases import Lease
from hostagent.model.observation import Evidence
from hostagent.model.record import Record
from hostagent.model.session import Backoff, Run, Session
from hostagent.policy import endings, intent, leases
from hostagent.service import run_copies
from hostagent.service.context import Context
from hostagent.store import guard, records


def loss(paths: Paths) -> HostagentError | None:
    """Return what to tell the user if a store has been lost and they have not dealt with that yet."""
    if not os.path.exists(paths.loss):
        return None
    when = processes.read(paths.loss).partition("\n")[0]
    return HostagentError(
        f"the store was found missing on {when}, and a new one was made; running "
        "sessions are taken into it, but queued prompts, history and the sessions that were down are lost",
        f"bring them back with: hostagent restore FILE; or accept the loss with: rm {paths.loss}",
    )


def loss_is_announced(paths: Paths) -> bool:
    return "\nannounced" in processes.read(paths.loss)


def mark_loss_announced(paths: Paths) -> None:
    with open(paths.loss, "a") as file:
        file.write("announced\n")


def strays(paths: Paths, known: Sequence[Record]) -> dict[str, RunDir]:
    """Return the live runs that are the current run of none of these records, by name."""
    current = {record.name: record for record in known}
    return {
        name: run
        for name, run in rundir.live(paths).items()
        if name not in current or not (current[name].damage or current[name].in_run(run.token))
    }


def start_watching(context: Context) -> None:
    """Leave the signs by which a later loss of the store is noticed and mended."""
    with context.db.transaction():
        if os.path.exists(context.paths.loss) and not records.ids(context.db):
            context.doubt_history("the store was lost")
        context.check_store()
    context.marks.raise_to(guard.attempts(context.db))
    for folder in context.spool.folders:
        with contextlib.suppress(OSError):
            os.makedirs(folder, 0o700, exist_ok=True)
    for record in records.select(context.db, "run IS NOT NULL"):
        if record.run and not os.path.exists(f"{context.rundir(record).path}/record"):
            run_copies.write(context.rundir(record), record)


def adopt_strays(context: Context) -> list[Record]:
    """Take each live run that the store does not know into the store, and return the sessions of those runs."""
    from hostagent.service import runs

    adopted = []
    for name, run in strays(context.paths, records.select(context.db)).items():
        with context.db.transaction():
            record, copy = records.find(context.db, name), run_copies.read(run)
            if not (copy and run.program()) or (record and record.in_run(run.token)):
                continue
            if record and record.spec.backend != copy.spec.backend:
                continue  # it is another session of the same name; doctor reports the run
            if record is None:
                number = 0 if records.load(context.db, copy.id) else copy.id
                record = records.create(context.db, Session(number, name, copy.session.declared_in), copy.spec)
            record = _adopt(context, record, copy)
        if record.spec.is_agent:
            runs.write_hook(context, record.id, run)
        adopted.append(record)
    return adopted


def _adopt(context: Context, stored: Record, copy: Record) -> Record:
    now = context.now()

    def take_run(record: Record) -> Record:
        was = copy.run
        assert was
        if record.run:
            record = endings.close(record, Evidence(job="restart"), context.settings, now)
        run = Run(was.token, now.boot, now.clock, was.started_wall, was.backend, ready_at=now.clock)
        session = record.session._replace(
            conversation=copy.conversation, history=copy.history, backoff=Backoff(boot=now.boot), rest=None
        )
        record = record._replace(session=session, run=run).with_intent(stopped=False, remove=None)
        return record.noting("adopted", "its unit was running without the store's knowledge, and has been taken in")

    def take_lease(lease: Lease) -> None:
        fresh = Lease(
            lease.key,
            note=lease.note,
            ttl=lease.ttl,
            done_when=lease.done_when,
            rm_when_done=lease.rm_when_done,
            watch=lease.watch,
        )
        with contextlib.suppress(BadInputError):  # by this store, another session holds the key
            context.change(stored.id, lambda x: leases.take(x, fresh, "from the running session", now))

    context.change(stored.id, take_run)
    for lease in copy.leases:
        take_lease(lease)
    return context.load(stored.id)


def after_restore(context: Context) -> None:
    """Stop every session of a store that has just been restored, and give up what may have been sent since."""
    now = context.now()

    def put_down(record: Record) -> Record:
        if record.run:
            record = endings.close(record.with_intent(stopped=True), Evidence(), context.settings, now)
        record = intent.stop(record, "hostagent restore", now).with_history(leftovers=())
        return record.noting("restored", "it has been restored from a backup, and stays down until it is started")

    with context.db.transaction():
        context.doubt_history("the store has been restored from a backup, and it may have been sent since")
        for record in records.select(context.db):
            if not record.damage:
                context.change(record.id, put_down)
    with contextlib.suppress(FileNotFoundError):
        os.unlink(context.paths.loss)
