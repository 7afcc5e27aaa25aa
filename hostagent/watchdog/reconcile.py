"""One pass over one session: observe, decide, apply."""

import os
import sys
from collections.abc import Callable
from signal import SIGUSR1

from hostagent import agents
from hostagent.host import files
from hostagent.host.systemd.bus import Manager
from hostagent.model.errors import HostagentError, NoSuchSessionError
from hostagent.model.observation import Phase
from hostagent.model.record import Record
from hostagent.policy import pacing, reconcile, runs
from hostagent.policy.reconcile import AGAIN, Hold, Step
from hostagent.service import delivery, endings, turns, views
from hostagent.service.context import Context
from hostagent.store import records
from hostagent.watchdog.endings import Ender
from hostagent.watchdog.jobs import Chores
from hostagent.watchdog.pacing import Pacer
from hostagent.watchdog.pane import Pane
from hostagent.watchdog.runs import Launcher


class Tender:
    def __init__(self, context: Context, wake: Callable[[int], None]) -> None:
        self._context = context
        self._wake = wake
        self._manager = Manager(context.paths)
        self._ender = Ender(context, self._manager)
        self._chores = Chores(context, wake)
        self._panes: dict[int, Pane] = {}
        self._slot_holders: set[int] = set()
        self.pacer = Pacer(wake)
        self.programs: dict[int, str] = {}  # the identity of each live program
        self._steps: dict[Step, Callable[[Record], Hold]] = {
            "rest": self._rest,
            "launch": Launcher(context, self._manager, self.pacer).launch,
            "remove": self._remove,
            "stop": self._ender.stop,
            "settle": self._ender.settle,
            "restart": self._restart,
            "retire": self._retire,
            "deliver": self._deliver,
            "park": self._park,
        }

    def tend(self, session_id: int) -> float | None:
        """Returns the seconds until it needs another pass."""
        context = self._context
        try:
            context.reload_settings()
            return self._pass(session_id)
        except NoSuchSessionError:
            self._panes.pop(session_id, None)
            self.programs.pop(session_id, None)
            self.pacer.note(session_id, None, context.settings, context.now())
            return None
        except (HostagentError, OSError) as error:
            print(f"session {session_id}: {HostagentError.of(error).cause}", file=sys.stderr)
            return 2

    def _pass(self, session_id: int) -> float | None:
        context = self._context
        record, phase = self._observe(session_id)
        try:
            if phase == "live" and (pane := self._pane(record)):
                record = pane.observe(record)
        except HostagentError as error:  # "could not look" changes nothing, but it must not hold up a stop
            trouble: Hold | None = Hold(error.cause, 5)
        else:
            trouble = None
        step = reconcile.next_step(record, phase, context.settings, context.now())
        try:
            held = trouble if trouble and step == "rest" else self._steps[step](record)
        except NoSuchSessionError:
            raise
        except HostagentError as error:
            held = Hold(error.cause, 2)
        if step != "rest":
            record = context.load(session_id)
        if reconcile.hold(record, held, context.settings, context.now()) != record:
            record = context.change(session_id, lambda x: reconcile.hold(x, held, context.settings, context.now()))
        if held is AGAIN and step == "settle" and record.run is None:
            return self._pass(session_id)  # it keeps its place in the queue
        if held is not AGAIN or record.run:
            self._chores.start_due(record)
        self._share(record)
        waits = [x for x in (held.again, reconcile.next_look(record, context.settings, context.now())) if x is not None]
        return min(waits, default=None)

    def _observe(self, session_id: int) -> tuple[Record, Phase | None]:
        context = self._context
        seen = context.current(session_id)
        phase, pid = context.rundir(seen).phase() if seen.run else (None, None)
        own_word = turns.listen(context, seen, pid) if pid else None
        login_wall = 0.0
        if seen.session.block == "login":
            credentials = agents.agent(seen.spec.backend).credentials(seen.session.agent_home)
            login_wall = max(map(files.changed_wall, credentials), default=0)

        def update(record: Record) -> Record:
            record = own_word(record) if own_word else record
            same_run = bool(seen.run and record.in_run(seen.run.token))
            return reconcile.keep_up(record, same_run and pid is not None, login_wall, context.settings, context.now())

        # Most passes find nothing new, and need not take the write lock.
        record = seen if update(seen) == seen else context.change(session_id, update)
        if (record.run and record.run.token) != (seen.run and seen.run.token):
            return self._observe(session_id)
        if pid and (program := context.rundir(record).program_identity()):
            self.programs[session_id] = program
            if not os.path.exists(context.paths.socket(record.name)) and (server := context.rundir(record).server()):
                os.kill(server, SIGUSR1)  # tmux makes its socket again
        else:
            self.programs.pop(session_id, None)
            self._panes.pop(session_id, None)
        return record, phase

    def _pane(self, record: Record) -> Pane | None:
        if not (record.run and record.spec.is_agent):
            return None
        pane = self._panes.get(record.session.id)
        if pane is None or pane.token != record.run.token:
            server = self._context.rundir(record).server()
            if server is None:
                return None
            pane = self._panes[record.session.id] = Pane(self._context, record, server)
        return pane

    def _share(self, record: Record) -> None:
        """Tell the others what they may be waiting for."""
        context, number = self._context, record.session.id
        self.pacer.note(number, record, context.settings, context.now())
        if pacing.holds_slot(record):
            self._slot_holders.add(number)
        elif number in self._slot_holders:
            self._slot_holders.discard(number)
            for other in records.in_group(context.db, record.spec.group) if record.spec.group else []:
                if other.session.wants_slot_at is not None:
                    self._wake(other.session.id)

    def _rest(self, record: Record) -> Hold:
        return Hold(reconcile.waits_for(record, self._context.now()))

    def _restart(self, record: Record) -> Hold:
        if record.session.wish == "restart-when-idle" and (pane := self._pane(record)) and pane.look()[0] == "draft":
            return Hold("the restart waits: there is a draft in its input box", 1)
        parks = record.spec.attended and not views.attached(self._context.paths, record.name)
        return self._ender.end(record, "restart-parked" if parks else "restart", "it is being restarted", "restart")

    def _retire(self, record: Record) -> Hold:
        return self._ender.end(record, "remove", "its lease is done, so it is being removed", "retire")

    def _remove(self, record: Record) -> Hold:
        endings.forget(self._context, record.session.id)
        self._context.db.scrub()
        return AGAIN

    def _park(self, record: Record) -> Hold:
        pane = self._pane(record)
        if why_not := pane.keeps_awake(record) if pane else "its tmux server is gone":
            return Hold(f"it is not parked: {why_not}", min(record.spec.park_after or 0, 60))
        return self._ender.end(record, "park", "it has been idle and owes nothing, so it is being parked", "park")

    def _deliver(self, record: Record) -> Hold:
        context, pane = self._context, self._pane(record)
        run, now = record.run, context.now()
        assert run
        what = reconcile.due(record, context.settings, now)
        if obstacle := reconcile.obstacle(record):
            return Hold(None if run.ready_at is None else f"the {what} waits: {obstacle}", 1)
        settles = agents.agent(run.backend).settle_after_resume if run.resumed or record.session.had_turn else 0
        if pane is None or (left := (run.ready_at or 0) + settles - now.clock) > 0:
            return Hold(again=left if pane else 1)
        if obstacle := pane.obstacle():
            return Hold(f"the {what} waits: {obstacle}", reconcile.poll_interval(record, now) / 2)
        if not delivery.has_slot(context, record):
            return reconcile.without_slot(record)
        if what == "nudge" and run.nudge == "unblocked" and not self.pacer.admit_nudge(now):
            return Hold("the nudge waits: other agents are being nudged", 0.5)
        pane.deliver()
        return Hold(again=0.05)

    def stopped_while_down(self, session_id: int, job: bytes) -> None:
        """`systemctl stop` on a unit that is down runs nothing in it, but it means the same as on one that is up."""
        context = self._context
        if not self._manager.asked_for(job) and not self._manager.is_stopping():
            context.change(session_id, lambda x: runs.stop_while_down(x, context.now()))
