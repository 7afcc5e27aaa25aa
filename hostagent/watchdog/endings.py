"""Ending a run, and closing one that has ended."""

import os
import time

from hostagent.host import cgroups, processes
from hostagent.host import endings as host_endings
from hostagent.host.systemd import unit_names
from hostagent.host.systemd.bus import Manager
from hostagent.model.errors import HostagentError
from hostagent.model.record import Record
from hostagent.model.session import Ending
from hostagent.policy import endings as policy
from hostagent.policy import reconcile, screens
from hostagent.policy.endings import Presence, Purpose
from hostagent.policy.reconcile import AGAIN, Hold
from hostagent.service import endings, views
from hostagent.service.context import Context
from hostagent.watchdog.pane import Pane

# How long a tmux server may outlive its program before the unit is stopped for it.
LINGER = 10.0

_WHY = {
    "restart": "it is being restarted",
    "remove": "its lease is done, so it is being removed",
    "park": "it has been idle and owes nothing, so it is being parked",
}


class Endings:
    def __init__(self, context: Context, manager: Manager) -> None:
        self._context = context
        self._manager = manager
        self._lingering: dict[str, float] = {}

    def close(self, record: Record) -> Hold:
        """Close a run whose program is not running, once systemd says that its unit is down."""
        context, unit = self._context, unit_names.of(record.name)
        assert record.run
        rundir = context.rundir(record)
        phase, _ = rundir.phase()
        # A unit that had no room to write its claim has left an empty one, which looks like a start for ever.
        if phase == "live" or (phase == "starting" and (rundir.server() or not self._manager.is_down(unit))):
            return Hold(again=min(max((context.now().clock - record.run.started_at) / 4, 0.02), 1))
        if record.run.boot != context.now().boot or self._manager.is_down(unit):
            self._lingering.pop(rundir.token, None)
            is_explained = record.intent.stopped or record.run.ending or rundir.has_ending() or not rundir.exists()
            if not is_explained and (known := endings.ask_systemd(context, record, os.getppid())).job:
                host_endings.record(rundir, known)
            failure = HostagentError("its unit did not start", f"see: systemctl --user status {unit}")
            if phase == "void":
                endings.close(context, record, "it was called off")
            else:
                endings.close(context, record, failure.cause, failure=failure)
            return AGAIN
        if record.intent.stopped or record.run.ending:
            return self.stop(record)
        since = (
            self._lingering.setdefault(rundir.token, time.monotonic()) if phase == "over" and rundir.server() else None
        )
        if since is not None and time.monotonic() - since > LINGER:
            return self._end(record, "lost", "its tmux server has outlived its program")
        return Hold(again=1)

    def stop(self, record: Record) -> Hold:
        # At a shutdown the watchdog may not be there to close the run.
        if record.run and (record.run.ending == "shutdown" or endings.expect(self._context, record)):
            self._manager.stop(unit_names.of(record.name))
        return Hold(again=5)

    def end(self, record: Record, purpose: Purpose, pane: Pane | None) -> Hold:
        """End a run in order to park, remove or restart the session, if nothing is lost by that."""
        context = self._context
        attached = views.attached(context.paths, record.name)
        if not (purpose == "restart" and record.intent.restart == "now"):
            shown = screens.OBSTACLES.get(pane.look()[0]) if pane else None
            seen = Presence(attached, self._has_other_processes(record), shown)
            if why := policy.obstacle(record, purpose, seen, context.settings, context.now()):
                again = min(record.spec.park_after or 0, 60) if purpose == "park" else 1
                return Hold(reconcile.ending_waits(purpose, why), again)
        parks = purpose == "restart" and record.spec.attended and not attached
        return self._end(record, "restart-parked" if parks else purpose, _WHY[purpose], purpose)

    def _has_other_processes(self, record: Record) -> bool:
        """Return whether a tool or another pane is running. Each runs in a process session of its own."""
        rundir = self._context.rundir(record)
        server, program = rundir.server(), rundir.program()
        own = {None, *(processes.session_of(pid) for pid in (server, program) if pid)}
        members = cgroups.members(cgroups.of(server) or "") if server else []
        return any(processes.session_of(pid) not in own for pid in members)

    def _end(self, seen: Record, ending: Ending, why: str, step: Purpose | None = None) -> Hold:
        """Commit the ending if `step` is still the right one, and stop the unit."""
        context = self._context
        assert seen.run
        token = seen.run.token

        def end(record: Record) -> Record:
            still = step is None or reconcile.next_step(record, "live", context.settings, context.now()) == step
            return policy.request(record, ending, why) if still and record.in_run(token) else record

        record = context.change(seen.id, end)
        return self.stop(record) if record.run and record.run.ending else AGAIN
