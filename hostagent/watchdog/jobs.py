"""The user's commands that the watchdog runs: lease checks, follow-ups and notifications. Each has its own thread."""

import json
import os
import sys
import threading
from collections.abc import Callable

from hostagent.host import files, programs
from hostagent.model.errors import HostagentError, NoSuchSessionError
from hostagent.model.record import Record
from hostagent.model.work import Lease, Receipt
from hostagent.policy import leases, prompts, status
from hostagent.service import environment, reports, views
from hostagent.service.context import Context

NOTIFY_TIMEOUT = 60.0


class Chores:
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
        self._announce(record)
        if (
            run
            and run.ready_at is not None
            and record.spec.is_agent
            and self._version_known.get(record.session.id) != run.token
        ):
            self._version_known[record.session.id] = run.token
            self._spawn(record, self._ask_version, record)

    def _spawn(self, record: Record, chore: Callable[..., None], *arguments: object) -> None:
        def work() -> None:
            try:
                chore(*arguments)
            except NoSuchSessionError:
                return
            except HostagentError as error:
                print(f"{record.name}: {error.cause}", file=sys.stderr)
                return
            self._wake(record.session.id)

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
                record.session.id, lambda x: leases.checked(x, lease, result.ok, result.verdict, context.now())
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

        self._context.change(record.session.id, take)
        return bool(taken)

    def _follow_up(self, record: Record, receipt: Receipt) -> None:
        timeout = self._context.settings.prompts_then_timeout
        result = self._in_session(record, receipt.then or "", timeout, HOSTAGENT_RECEIPT=receipt.key or str(receipt.id))
        self._context.change(record.session.id, lambda x: prompts.followed_up(x, receipt.id, result.verdict))

    def _announce(self, record: Record) -> None:
        """Once for each episode: the announcement is committed, and then made."""
        context = self._context
        if status.alarms(record, context.settings, context.now()) == list(record.session.alarms):
            return
        begun: list[str] = []

        def update(latest: Record) -> Record:
            alarms = status.alarms(latest, context.settings, context.now())
            begun.extend(alarm for alarm in alarms if alarm not in latest.session.alarms)
            for alarm in begun:
                latest = latest.noting("alarm", reports.alarm_text(latest, alarm))
            return latest.with_session(alarms=tuple(alarms))

        record = context.change(record.session.id, update)
        if command := context.settings.notify:
            for alarm in begun:
                self._spawn(record, self._notify, record, command, alarm)

    def _notify(self, record: Record, command: str, alarm: str) -> None:
        context = self._context
        event = {
            "event": alarm,
            "message": f"{record.name} on {os.uname().nodename}: {reports.alarm_text(record, alarm)}",
            "at": reports.timestamp(context.now().wall),
            "session": reports.session(context, views.look(context, [record])[0]),
        }
        with self._few:
            data = json.dumps(event).encode() + b"\n"
            result = programs.run(["/bin/sh", "-c", command], NOTIFY_TIMEOUT, data=data, capture=False)
        if not result.ok:
            context.change(
                record.session.id, lambda x: x.noting("notify-failed", f"the notify command {result.verdict}")
            )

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
        self._context.change(record.session.id, lambda x: x.with_session(agent_version=self._versions[key]))
