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


class Launcher:
    def __init__(self, context: Context, manager: Manager, pacer: Pacer) -> None:
        self._context = context
        self._manager = manager
        self._pacer = pacer
        self._slots = threading.Lock()

    def launch(self, record: Record) -> Hold:
        if record.spec.group in self._context.settings.groups and reconcile.needs_slot(record, self._context.settings):
            with self._slots:
                return (
                    self._start(record) if delivery.has_slot(self._context, record) else reconcile.without_slot(record)
                )
        return self._start(record)

    def _start(self, record: Record) -> Hold:
        context, unit = self._context, unit_names.of(record.name)
        if record.session.boot in ("", context.now().boot):
            if record.session.last_outcome == "shutdown" and self._manager.is_shutting_down():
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
        files.write(context.paths.next_run(record.name), token + "\n")
        try:
            self._manager.start(unit)
        except HostagentError as error:
            self._abandon(record, token, error)
        return Hold(again=2)

    def _abandon(self, record: Record, token: str, error: HostagentError) -> None:
        """The request may have got through all the same; then the unit has the run, and it stands."""
        latest = self._context.load(record.session.id)
        if latest.in_run(token) and self._context.rundir(latest).void():
            endings.settle(self._context, latest, error.cause, error)
