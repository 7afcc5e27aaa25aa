"""The user's commands that the watchdog runs: lease checks, follow-ups and notifications. Each has its own thread."""

import json
import os
import threading
from collections.abc import Callable

from hostagent.host import files, programs
from hostagent.model import values
from hostagent.model.debts import Alarm
from hostagent.model.errors import HostagentError, NoSuchSessionError
from hostagent.model.leases import Lease
from hostagent.model.prompts import Receipt
from hostagent.model.record import Record
from hostagent.policy import alarms, leases, prompts
from hostagent.service import environment, reports, views
from hostagent.service.context import Context

NOTIFY_TIMEOUT = 60.0


class Jobs:
    def __init__(self, context: Context, wake: Callable[[int], None]) -> None:
        self._context = context
        self._wake = wake
        self._checking: set[int] = set()
        self._few = threading.Semaphore(8)
        self._asking = threading.Lock()
        self._versions: dict[tuple[str, float], str | None] = {}
        self._version_known: dict[int, str] = {}

    def start_due(self, record: Record) -> None:
        settings, now = self._context.settings, self._context.now()
        run = record.run
        before_nudge = leases.unchecked(record, now) if run and run.nudge and run.nudge_at <= now.clock else []
        for lease in record.leases:
            at = leases.next_check(lease, settings)
            if at is not None and (at <= now.clock or lease in before_nudge) and lease.id not in self._checking:
                self._checking.add(lease.id)
                self._spawn(record, self._check, record, lease)
        for receipt in prompts.follow_ups(record):
            if self._take_follow_up(record, receipt):
                self._spawn(record, self._follow_up, record, receipt)
        if (
            run
            and run.ready_at is not None
            and record.spec.is_agent
            and self._version_known.get(record.id) != run.token
        ):
            self._version_known[record.id] = run.token
            self._spawn(record, self._ask_version, record)

    def _spawn(self, record: Record, chore: Callable[..., None], *arguments: object) -> None:
        def work() -> None:
            try:
                chore(*arguments)
            except NoSuchSessionError:
                return
            except HostagentError as error:
                self._context.warn(record.name, error.cause)
                return
            self._wake(record.id)

        threading.Thread(target=work, daemon=True).start()

    def _in_session(self, record: Record, command: str, timeout: float, **more: str) -> programs.Result:
        try:
            env = environment.resolve(record.name, record.spec).whole() | more
        except HostagentError as error:
            return programs.Result(None, errors=f"could not be run: {error.cause}")
        return programs.run(
            ["/bin/sh", "-c", command], timeout, env=env, directory=record.spec.directory, capture=False
        )

    def _check(self, record: Record, lease: Lease) -> None:
        context = self._context
        try:
            with self._few:
                result = self._in_session(
                    record, lease.done_when or "", context.settings.leases_check_timeout, HOSTAGENT_LEASE=lease.key
                )
            context.change(
                record.id, lambda x: leases.checked(x, lease, result.status, result.verdict, "", context.now())
            )
        finally:
            self._checking.discard(lease.id)

    def _take_follow_up(self, record: Record, receipt: Receipt) -> bool:
        """It is marked as taken before it runs, so a crash can lose it but never repeat it."""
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

    def _follow_up(self, record: Record, receipt: Receipt) -> None:
        timeout = self._context.settings.prompts_then_timeout
        result = self._in_session(record, receipt.then or "", timeout, HOSTAGENT_RECEIPT=receipt.key or str(receipt.id))
        self._context.change(record.id, lambda x: prompts.followed_up(x, receipt.id, result.verdict))

    def forget(self, session_id: int) -> None:
        self._version_known.pop(session_id, None)

    def announce(self, record: Record) -> None:
        """Announce each alarm once for each episode."""
        context = self._context
        if record.damage or alarms.announce(record, context.settings, context.now())[0] == record:
            return
        begun: list[Alarm] = []

        def update(latest: Record) -> Record:
            latest, begun[:] = alarms.announce(latest, context.settings, context.now())
            return latest

        record = context.change(record.id, update)
        for alarm in begun:
            self.raise_alarm(record, alarm)

    def raise_alarm(self, record: Record | None, alarm: Alarm) -> None:
        """Announce an alarm of a session, or of the store as a whole."""
        if record and (command := self._context.settings.notify):
            self._spawn(record, self._notify, record, command, alarm)

    def _notify(self, record: Record, command: str, alarm: Alarm) -> None:
        context = self._context
        event = {
            "event": alarm.name,
            "message": f"{record.name} on {os.uname().nodename}: {alarm.name}: {alarm.text}",
            "at": reports.timestamp(context.now().wall),
            "session": values.as_json(reports.session(context, views.look(context, [record])[0])),
        }
        programs.run(["/bin/sh", "-c", command], NOTIFY_TIMEOUT, data=json.dumps(event).encode() + b"\n", capture=False)

    def _ask_version(self, record: Record) -> None:
        """Each installed program is asked once."""
        env = environment.resolve(record.name, record.spec).whole()
        program = programs.find(record.spec.program, env.get("PATH", os.defpath), record.spec.directory)
        if program is None:
            return
        key = os.path.realpath(program), files.changed_wall(program)
        with self._asking:
            if key not in self._versions:
                self._versions[key] = programs.version(program, env)
        self._context.change(record.id, lambda x: x.with_conversation(version=self._versions[key]))
