"""What the watchdog runs beside its passes: checks, watches, --then commands, notifications and asking for a version.

Each job has its own thread. The limits are for each session, so that no session waits for another's jobs.
"""

import contextlib
import os
import threading
import time
from collections.abc import Callable
from typing import TYPE_CHECKING

from hostagent.host import files, programs
from hostagent.host.systemd import scopes
from hostagent.model.debts import Alarm
from hostagent.model.errors import HostagentError, NoSuchSessionError
from hostagent.model.leases import Lease
from hostagent.model.prompts import Receipt
from hostagent.model.record import Record
from hostagent.policy import leases, prompts
from hostagent.service import environment, notifications
from hostagent.service.context import Context
from hostagent.store import records
from hostagent.watchdog.notifications import AFTER_ERROR, Notifier, persist

if TYPE_CHECKING:
    from hostagent.watchdog.watches import Watcher

CHECKS_AT_ONCE = 4  # of one session, apart from those that a nudge waits for
FOLLOW_UPS_AT_ONCE = 4  # of one session
# Routine checks start this far apart, so that sessions which were added together do not all run theirs at one moment.
CHECK_SPACING = 0.1
# A --then command may remove its own session, and `rm` has more to do after the session has gone.
GRACE = 3.0

# A running job's session, kind, and lease or receipt.
Key = tuple[int, str, int]


class Jobs:
    def __init__(self, context: Context, wake: Callable[[int], None]) -> None:
        """Take over the outbox, and the jobs that the last watchdog has left."""
        self._context = context
        self._wake = wake
        self._lock = threading.Lock()
        self._running: dict[Key, threading.Event] = {}  # a check's event says that a nudge waits for it
        self._with_jobs: set[int] = set()
        self._next_check = 0.0
        self._asking = threading.Lock()
        self._versions: dict[tuple[str, float], str | None] = {}
        self._version_known: dict[int, str] = {}
        self._watcher: Watcher | None = None
        left = scopes.left_over(context.paths)
        self._notifier = Notifier(context, [job for job in left if job.label.kind == "notify"])
        for job in left:
            session_id, kind, item = job.label
            if kind == "then" and records.load(context.db, session_id):
                self._spawn((session_id, kind, int(item)), self._finish_follow_up, job)
            elif kind != "notify":  # a check or a look is simply made again
                threading.Thread(target=_abandon, args=(job,), daemon=True).start()

    def announce(self, record: Record) -> None:
        """Announce each alarm once for each episode."""
        if notifications.announce(self._context, record):
            self._notifier.wake()

    def raise_alarm(self, record: Record | None, alarm: Alarm) -> None:
        """Announce an alarm of a session whose record cannot be read, or of the store as a whole."""
        if notifications.raise_alarm(self._context, record, alarm):
            self._notifier.wake()

    def start_due(self, record: Record) -> None:
        if record.leases:
            self._start_checks(record)
        if record.session.sightings or any(lease.is_watched for lease in record.leases):
            self._start_looks(record)
        if record.receipts:
            self._start_follow_ups(record)
        run = record.run
        is_up = run and run.ready_at is not None and record.spec.is_agent
        if run and is_up and self._version_known.get(record.id) != run.token:
            self._version_known[record.id] = run.token
            threading.Thread(target=self._ask_version, args=(record,), daemon=True).start()

    def forget(self, session_id: int) -> None:
        """End the jobs of a session that has been removed. Its notifications are still sent."""
        self._version_known.pop(session_id, None)
        if session_id in self._with_jobs:
            self._with_jobs.discard(session_id)
            timer = threading.Timer(GRACE, scopes.stop_all, (self._context.paths, session_id))
            timer.daemon = True
            timer.start()

    def _items(self, session_id: int, kind: str) -> dict[int, threading.Event]:
        """Return the leases or receipts for which a session has a job of this kind."""
        with self._lock:
            return {key[2]: event for key, event in self._running.items() if key[:2] == (session_id, kind)}

    def _spawn(self, key: Key, work: Callable[..., None], *arguments: object) -> None:
        def run() -> None:
            try:
                work(*arguments)
            finally:
                with self._lock:
                    del self._running[key]
            self._wake(key[0])

        with self._lock:
            self._running[key] = threading.Event()
            self._with_jobs.add(key[0])
        threading.Thread(target=run, daemon=True).start()

    def _prepare(self, record: Record, kind: str, item: int, command: str, timeout: float, **more: str) -> scopes.Job:
        env = environment.resolve(record.name, record.spec).whole() | more
        label = scopes.Label(record.id, kind, str(item))
        return scopes.prepare(self._context.paths, label, command, timeout, env, record.spec.directory)

    def _record(self, session_id: int, decide: Callable[[Record], Record]) -> None:
        def write() -> None:
            with contextlib.suppress(NoSuchSessionError):
                if not self._context.load(session_id).damage:
                    self._context.change(session_id, decide)

        persist(write)

    def _start_looks(self, record: Record) -> None:
        from hostagent.watchdog.watches import Watcher  # a watchdog with nothing to watch never loads this

        with self._lock:
            watcher = self._watcher = self._watcher or Watcher(self._context, self._wake)
            if any(lease.watch.command for lease in record.leases):
                self._with_jobs.add(record.id)
        watcher.start_due(record)

    def _start_checks(self, record: Record) -> None:
        now, run = self._context.now(), record.run
        running = self._items(record.id, "check")
        before_nudge = leases.unchecked(record, now) if run and run.nudge and run.nudge_at <= now.clock else []
        for lease in before_nudge:
            if lease.id in running:
                running[lease.id].set()
            else:
                self._spawn((record.id, "check", lease.id), self._check, record.id, lease, 0)
        busy = {*running, *(lease.id for lease in before_nudge)}
        due = [x for x in leases.due_for_check(record, self._context.settings, now) if x.id not in busy]
        for lease in due[: max(CHECKS_AT_ONCE - len(busy), 0)]:
            with self._lock:
                self._next_check = max(self._next_check + CHECK_SPACING, now.clock)
                wait = self._next_check - now.clock
            self._spawn((record.id, "check", lease.id), self._check, record.id, lease, wait)

    def _check(self, session_id: int, lease: Lease, wait: float) -> None:
        context = self._context
        self._running[session_id, "check", lease.id].wait(wait)
        try:
            record = context.load(session_id)
            if leases.find(record, lease.key) != lease:  # the last check has ended since the pass read the lease
                return
            command, timeout = lease.done_when or "", context.settings.leases_check_timeout
            job = self._prepare(record, "check", lease.id, command, timeout, HOSTAGENT_LEASE=lease.key)
        except NoSuchSessionError:
            return
        except HostagentError as error:
            result, said = scopes.could_not_run(error), ""
        else:
            job.begin()
            result, said = job.wait()
            _abandon(job)
        self._record(session_id, lambda x: leases.checked(x, lease, result.status, result.verdict, said, context.now()))

    def _start_follow_ups(self, record: Record) -> None:
        running = self._items(record.id, "then")
        for receipt in record.receipts:
            if receipt.then_result == "started" and receipt.id not in running:
                self._context.change(record.id, _followed_up(receipt.id, "was cut off, and is not run again"))
        waiting = [x for x in prompts.follow_ups(record) if x.id not in running]
        for receipt in waiting[: max(FOLLOW_UPS_AT_ONCE - len(running), 0)]:
            self._start_follow_up(record, receipt)

    def _start_follow_up(self, record: Record, receipt: Receipt) -> None:
        """Start a --then command. This is part of the pass, which a clean stop of the watchdog waits for."""
        context, key = self._context, (record.id, "then", receipt.id)
        command, timeout = f"exec 2>/dev/null; {receipt.then}", context.settings.prompts_then_timeout
        try:
            job = self._prepare(
                record, "then", receipt.id, command, timeout, HOSTAGENT_RECEIPT=receipt.key or str(receipt.id)
            )
        except scopes.ManagerError as error:  # as during a shutdown; the command has not been taken
            context.warn(record.name, f"the follow-up of {prompts.label(receipt)} waits: {error.cause}")
            self._spawn(key, time.sleep, AFTER_ERROR)
        except HostagentError as error:
            if self._take_follow_up(record, receipt):
                self._spawn(key, self._record, record.id, _followed_up(receipt.id, scopes.could_not_run(error).verdict))
        else:
            with contextlib.ExitStack() as undo:
                undo.callback(job.close)
                if self._take_follow_up(record, receipt):
                    job.begin()
                    self._spawn(key, self._finish_follow_up, job)
                    undo.pop_all()

    def _take_follow_up(self, record: Record, receipt: Receipt) -> bool:
        """Mark a --then command as taken before it runs, so that a crash can lose it but never repeat it."""
        taken = []

        def take(latest: Record) -> Record:
            for waiting in prompts.follow_ups(latest):
                if waiting.id == receipt.id:
                    taken.append(waiting)
                    latest = latest.with_receipt(waiting, then_result="started")
                    return latest.noting("follow-up", f"the follow-up of {prompts.label(receipt)} is started")
            return latest

        self._context.change(record.id, take)
        return bool(taken)

    def _finish_follow_up(self, job: scopes.Job) -> None:
        with contextlib.closing(job):
            result, _ = job.wait()
            self._record(job.label.session, _followed_up(int(job.label.item), result.verdict))

    def _ask_version(self, record: Record) -> None:
        """Record the agent's version. Each installed program is asked once."""
        try:
            env = environment.resolve(record.name, record.spec).whole()
        except HostagentError as error:
            return self._context.warn(record.name, error.cause)
        program = programs.find(record.spec.program, env.get("PATH", os.defpath), record.spec.directory)
        if program is None:
            return None
        key = os.path.realpath(program), files.changed_wall(program)
        with self._asking:
            if programs.is_shim(program):  # it picks a version by the directory, and no upgrade changes it
                self._versions[key] = programs.version(program, env, directory=record.spec.directory)
            elif key not in self._versions:
                self._versions[key] = programs.version(program, env)
            version = self._versions[key]
        self._record(record.id, lambda x: x.with_conversation(version=version))
        return self._wake(record.id)


def _followed_up(receipt_id: int, result: str) -> Callable[[Record], Record]:
    """Return the change that records the result of a --then command, unless the command has a result already."""

    def decide(record: Record) -> Record:
        is_open = any((x.id, x.then_result) == (receipt_id, "started") for x in record.receipts)
        return prompts.followed_up(record, receipt_id, result) if is_open else record

    return decide


def _abandon(job: scopes.Job) -> None:
    """End whatever is left of a job, and forget it."""
    with contextlib.closing(job):
        job.stop()
