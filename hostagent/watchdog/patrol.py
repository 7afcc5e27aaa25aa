"""The slow round that catches what no wake-up told of, and does the housekeeping."""

import os
import sys
import time
from collections.abc import Callable
from typing import TYPE_CHECKING

from hostagent.host import files, processes, ssh_agent
from hostagent.host.systemd import systemctl, unit_names
from hostagent.model.errors import HostagentError
from hostagent.model.settings import Settings
from hostagent.model.time import HOUR, MINUTE
from hostagent.policy import pacing
from hostagent.service import scrollback
from hostagent.service.context import Context
from hostagent.store import history, records
from hostagent.watchdog.reconcile import Tender
from hostagent.watchdog.scrollback import Snapshotter

if TYPE_CHECKING:
    from hostagent.watchdog.metrics import Exporter

EVERY = 15.0


class _Round:
    def __init__(self, work: Callable[[], None], every: float, due: float) -> None:
        self.work, self.every, self.due = work, every, due


class Patrol:
    def __init__(self, context: Context, tender: Tender, wake: Callable[[int], None]) -> None:
        self._context = context
        self._tender = tender
        self._wake = wake
        self._settings: Settings | None = None
        self._complaint: str | None = None
        self._last_event = history.last_event(context.db)
        self._exporter: Exporter | None = None
        self._orphans: set[str] = set()
        self._snapshotter = Snapshotter(context, tender.programs)
        started = time.monotonic()
        self._rounds = [
            _Round(self._check_programs, MINUTE, started + MINUTE),
            _Round(self.tend_all, 10 * MINUTE, started + 10 * MINUTE),
            _Round(self._tidy, HOUR, started + MINUTE),
        ]

    def tend_all(self) -> None:
        """Those that owe work first. The pacer has to know of them all before it lets any start."""
        context = self._context
        found = sorted(records.select(context.db), key=pacing.rank)
        if self._settings is None:
            for record in found:
                self._tender.pacer.note(record.session.id, record, context.settings, context.now())
        for record in found:
            self._wake(record.session.id)

    def run(self) -> float:
        try:
            self._follow_settings()
            # A verb or a hook may be killed between its commit and its wake-up.
            self._last_event, changed = history.changed_since(self._context.db, self._last_event)
            for session_id in changed | records.with_hooks(self._context.db):
                self._wake(session_id)
            for slow in self._rounds:
                if slow.due <= time.monotonic():
                    slow.due = time.monotonic() + slow.every
                    slow.work()
            self._export()
            for token in self._run_folders():
                ssh_agent.mend(f"{self._context.paths.runs}/{token}")
        except (HostagentError, OSError) as error:
            print(HostagentError.of(error).cause, file=sys.stderr)
        return min(EVERY, self._snapshotter.start_if_due())

    def _run_folders(self) -> set[str]:
        runs = self._context.paths.runs
        return set(os.listdir(runs)) if os.path.isdir(runs) else set()

    def _follow_settings(self) -> None:
        context = self._context
        context.reload_settings()
        complaint = context.settings_error.cause if context.settings_error else None
        if complaint and complaint != self._complaint:
            print(f"the settings are not valid, so the last valid ones stay in force: {complaint}", file=sys.stderr)
        self._complaint = complaint
        old, self._settings = self._settings, context.settings
        if old != context.settings:
            if old:
                self.tend_all()
            if not context.settings.scrollback_enabled:
                scrollback.discard_all(context)
            systemctl.set_limits(
                context.paths, unit_names.SLICE, context.settings.slice_memory_max, context.settings.slice_cpu_quota
            )

    def _check_programs(self) -> None:
        self._context.db.tick()
        for session_id, program in list(self._tender.programs.items()):
            if not processes.living(program):
                self._wake(session_id)

    def _tidy(self) -> None:
        """A run's folder that no run owns twice in a row was left by a launch that was killed."""
        context = self._context
        history.prune(context.db, context.settings)
        orphans = self._run_folders() - {record.run.token for record in records.select(context.db) if record.run}
        for token in orphans & self._orphans:
            files.remove_tree(f"{context.paths.runs}/{token}")
        self._orphans = orphans

    def _export(self) -> None:
        if self._exporter is None:
            from hostagent.watchdog.metrics import Exporter  # a slow import, which no launch should wait for

            self._exporter = Exporter(self._context.paths)
        self._exporter.passed(self._context.settings)
