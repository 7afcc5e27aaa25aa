"""Ending a run, and closing one that has ended."""

import os
import time

from hostagent.host import processes
from hostagent.host.systemd import unit_names
from hostagent.host.systemd.bus import Manager
from hostagent.model.errors import HostagentError
from hostagent.model.observation import Evidence
from hostagent.model.record import Record
from hostagent.model.session import Ending
from hostagent.policy import reconcile
from hostagent.policy.reconcile import AGAIN, Hold, Step
from hostagent.service import endings
from hostagent.service.context import Context

# How long a tmux server may outlive its program before the unit is stopped for it.
LINGER = 10.0


class Ender:
    def __init__(self, context: Context, manager: Manager) -> None:
        self._context = context
        self._manager = manager
        self._lingering: dict[str, float] = {}

    def settle(self, record: Record) -> Hold:
        """Its program is not running. Only systemd can say that the run is over."""
        context, unit = self._context, unit_names.of(record.name)
        assert record.run
        rundir = context.rundir(record)
        phase, _ = rundir.phase()
        if phase in ("starting", "live"):
            return Hold(again=min(max((context.now().clock - record.run.started_at) / 4, 0.02), 1))
        if record.run.boot != context.now().boot or self._manager.is_down(unit):
            self._lingering.pop(rundir.token, None)
            self._explain_stop(record)
            failure = HostagentError("its unit did not start", f"see: systemctl --user status {unit}")
            endings.settle(context, record, *(("it was called off",) if phase == "void" else (failure.cause, failure)))
            return AGAIN
        if record.session.stopped or record.run.ending:
            return self.stop(record)
        if (
            phase == "over"
            and rundir.server()
            and time.monotonic() - self._lingering.setdefault(rundir.token, time.monotonic()) > LINGER
        ):
            return self.end(record, "lost", "its tmux server has outlived its program")
        return Hold(again=1)

    def _explain_stop(self, record: Record) -> None:
        """This manager has taken the unit down and left it so, and the unit's last step has failed to say why."""
        rundir = self._context.rundir(record)
        known = record.session.stopped or (record.run and record.run.ending) or rundir.has_ending()
        stopped = processes.read(self._context.paths.last_stop(record.name)).split()
        if not known and stopped == [str(os.getppid()), rundir.token]:
            rundir.record_ending(Evidence(job="stop", shutdown=self._manager.is_shutting_down()))

    def stop(self, record: Record) -> Hold:
        if record.run and record.run.ending != "shutdown":  # or the watchdog may not be there to close it
            endings.expect_end(self._context, record)
        self._manager.stop(unit_names.of(record.name))
        return Hold(again=5)

    def end(self, seen: Record, ending: Ending, why: str, step: Step | None = None) -> Hold:
        """`step` has to be the right one still, now that the look at the session is a moment old."""
        context = self._context
        assert seen.run
        token = seen.run.token

        def end(record: Record) -> Record:
            still = step is None or reconcile.next_step(record, "live", context.settings, context.now()) == step
            return reconcile.end_run(record, ending, why) if still and record.in_run(token) else record

        record = context.change(seen.session.id, end)
        return self.stop(record) if record.run and record.run.ending else AGAIN
