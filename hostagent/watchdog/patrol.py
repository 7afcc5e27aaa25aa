"""The slow round that catches what no wake-up told of, and does the housekeeping."""

import os
import time
from collections.abc import Callable
from typing import TYPE_CHECKING

from hostagent.host import files, processes, rundir, ssh_agent
from hostagent.host.systemd import systemctl, unit_names
from hostagent.model.debts import Alarm
from hostagent.model.errors import HostagentError
from hostagent.model.settings import Settings
from hostagent.model.time import HOUR, MINUTE
from hostagent.policy import alarms, pacing
from hostagent.service import environment, recovery, scrollback, transcripts, trust
from hostagent.service.context import Context
from hostagent.store import history, records
from hostagent.watchdog.log import logger
from hostagent.watchdog.reconcile import Reconciler
from hostagent.watchdog.scrollback import Snapshotter

if TYPE_CHECKING:
    from hostagent.watchdog.metrics import Exporter

EVERY = 15.0


class _Round:
    def __init__(self, work: Callable[[], None], every: float, due: float) -> None:
        self.work, self.every, self.due = work, every, due


class Patrol:
    def __init__(self, context: Context, reconciler: Reconciler, wake: Callable[[int], None]) -> None:
        self._context = context
        self._reconciler = reconciler
        self._wake = wake
        self._settings: Settings | None = None
        self._complaint: str | None = None
        self._last_event = history.last_event(context.db)
        self._exporter: Exporter | None = None
        self._orphans: set[str] = set()
        self._damaged: set[int] = set()
        self._snapshotter = Snapshotter(context, reconciler.programs)
        started = time.monotonic()
        self._rounds = [
            _Round(self._check_programs, MINUTE, started + MINUTE),
            _Round(self.wake_all, 10 * MINUTE, started + 10 * MINUTE),
            _Round(self._tidy, HOUR, started + MINUTE),
        ]

    def wake_all(self) -> None:
        """Have every session looked at, debtors first. The pacer has to know of them all before it lets any start."""
        context = self._context
        found = sorted(records.select(context.db), key=lambda x: pacing.rank(x, context.settings, context.now()))
        if self._settings is None:
            for record in found:
                self._reconciler.pacer.note(record.id, record, context.settings, context.now())
        for record in found:
            self._wake(record.id)
            if record.damage and record.id not in self._damaged:
                self._damaged.add(record.id)
                (alarm,) = alarms.of(record, context.settings, context.now())
                logger.error("%s", alarm.text, extra={"session": record.name})
                self._reconciler.jobs.raise_alarm(record, alarm)

    def take_stock(self) -> None:
        """Make sure that the store knows every run and all that has been sent, before anything is launched."""
        context = self._context
        recovery.start_watching(context)
        self._adopt_strays()
        if (loss := recovery.loss(context.paths)) and not recovery.loss_is_announced(context.paths):
            logger.error("%s; %s", loss.cause, loss.hint)
            self._reconciler.jobs.raise_alarm(None, Alarm("store", loss.cause, "hostagent doctor"))
            recovery.mark_loss_announced(context.paths)
        for record in records.select(context.db):  # an earlier version may have stored a path that a boot takes away
            if not record.damage and environment.durable(record.spec) != record.spec:
                context.change(record.id, lambda x: x._replace(spec=environment.durable(x.spec)))
        trust.withdraw_unneeded(context)

    def _adopt_strays(self) -> None:
        for record in recovery.adopt_strays(self._context):
            self._wake(record.id)

    def run(self) -> float:
        try:
            self._follow_settings()
            unheard = self._context.spool.runs()
            # A verb or a hook may be killed between its commit and its wake-up.
            self._last_event, changed = history.changed_since(self._context.db, self._last_event)
            for session_id in {*changed, *(records.in_runs(self._context.db, unheard) if unheard else ())}:
                self._wake(session_id)
            if changed:
                self._context.db.checkpoint()
            for slow in self._rounds:
                if slow.due <= time.monotonic():
                    slow.due = time.monotonic() + slow.every
                    slow.work()
            self._export()
            self._reconciler.look_at_screens()
            for token in self._run_folders():
                ssh_agent.mend(f"{self._context.paths.runs}/{token}")
        except (HostagentError, OSError) as error:
            logger.error("%s", HostagentError.of(error).cause)
        return min(EVERY, self._snapshotter.start_if_due())

    def _run_folders(self) -> set[str]:
        runs = self._context.paths.runs
        return set(os.listdir(runs)) if os.path.isdir(runs) else set()

    def _follow_settings(self) -> None:
        context = self._context
        context.reload_settings()
        complaint = context.settings_error.cause if context.settings_error else None
        if complaint and complaint != self._complaint:
            logger.error("the settings are not valid, so the last valid ones stay in force: %s", complaint)
        self._complaint = complaint
        old, self._settings = self._settings, context.settings
        if old != context.settings:
            if old:
                self.wake_all()
            if not context.settings.scrollback_enabled:
                scrollback.discard_all(context)
            systemctl.set_limits(
                context.paths, unit_names.SLICE, context.settings.slice_memory_max, context.settings.slice_cpu_quota
            )

    def _check_programs(self) -> None:
        self._context.db.tick()
        for session_id, program in list(self._reconciler.programs.items()):
            if not processes.living(program):
                self._wake(session_id)
        claimed = sum(name.endswith(".run") for name in os.listdir(self._context.paths.runtime))
        if claimed != len(self._reconciler.programs):
            self._adopt_strays()

    def _tidy(self) -> None:
        """Prune the store, keep the transcripts, and remove what has had no run twice in a row."""
        context = self._context
        history.prune(context.db, context.settings)
        found = records.select(context.db)
        for record in found:
            if record.spec.is_agent:
                transcripts.keep(context, record)
        owned = {record.run.token for record in found if record.run} | {
            x.token for x in rundir.live(context.paths).values()
        }
        orphans = (self._run_folders() | context.spool.runs()) - owned
        context.spool.discard(orphans & self._orphans)
        for token in orphans & self._orphans:
            files.remove_tree(f"{context.paths.runs}/{token}")
        self._orphans = orphans

    def _export(self) -> None:
        if self._exporter is None:
            from hostagent.watchdog.metrics import Exporter  # a slow import, which no launch should wait for

            self._exporter = Exporter(self._context.paths)
        self._exporter.passed(self._context.settings)
