"""Laying out a session's next run, and having its unit started."""

import threading

from hostagent.host import files
from hostagent.host.systemd import unit_names
from hostagent.host.systemd.bus import Manager
from hostagent.model.errors import HostagentError
from hostagent.model.record import Record
from hostagent.policy import reconcile
from hostagent.policy.reconcile import AGAIN, Hold
from hostagent.service import delivery, endings, runs
from hostagent.service.context import Context
from hostagent.watchdog.pacing import Pacer


class Runs:
    def __init__(self, context: Context, manager: Manager, pacer: Pacer) -> None:
        self._context = context
        self._manager = manager
        self._pacer = pacer
        self._slots = threading.Lock()
        self._preparing: set[int] = set()  # the sessions whose worktree is being made

    def launch(self, record: Record) -> Hold:
        if record.session.worktree.is_pending:
            from hostagent.watchdog.worktrees import Worktrees  # a restore seldom needs it

            return Worktrees(self._context, self._preparing).prepare(record)
        if record.spec.group in self._context.settings.groups and reconcile.needs_slot(
            record, self._context.settings, self._context.now()
        ):
            with self._slots:
                return (
                    self._start(record) if delivery.has_slot(self._context, record) else reconcile.without_slot(record)
                )
        return self._start(record)

    def _start(self, record: Record) -> Hold:
        context, unit = self._context, unit_names.of(record.name)
        if record.backoff.boot in ("", context.now().boot):
            if record.history.outcome == "shutdown" and self._manager.is_shutting_down():
                return Hold(again=5)
            if not self._manager.is_down(unit):
                return Hold(again=1)  # its last run is still being cleared away, or it is being started by hand
        if record.spec.is_agent and (held := self._pacer.admit(record, context.settings, context.now())):
            return held
        try:
            token = runs.prepare(context, record)
        except HostagentError:  # it is on record, with its backoff
            return Hold(again=context.settings.backoff_first)
        if token is None:
            return AGAIN
        try:
            files.write(context.paths.next_run(record.name), token + "\n")
            self._manager.start(unit)
        except (HostagentError, OSError) as error:
            self._abandon(record, token, HostagentError.of(error))
        return Hold(again=2)

    def _abandon(self, record: Record, token: str, error: HostagentError) -> None:
        """Give up a run whose start has failed, unless the request has got through and the unit has claimed the run."""
        latest = self._context.load(record.id)
        if latest.in_run(token) and self._context.rundir(latest).void():
            endings.close(self._context, latest, error.cause, failure=error)
