"""One pass over one session: observe, decide, apply."""

import shlex
from collections.abc import Callable

from hostagent import agents
from hostagent.host import files
from hostagent.host.systemd.bus import Manager
from hostagent.model.debts import Alarm
from hostagent.model.errors import HostagentError, NoSuchSessionError, StoreReplacedError
from hostagent.model.record import Record
from hostagent.model.session import Phase
from hostagent.model.worktrees import KEPT
from hostagent.policy import pacing, reconcile
from hostagent.policy.reconcile import AGAIN, Hold, Step
from hostagent.policy.turns import find_channel
from hostagent.service import channels, delegation, endings, terminals, transcripts, turns, views
from hostagent.service.context import Context
from hostagent.store import records
from hostagent.watchdog.delivery import deliver
from hostagent.watchdog.endings import Endings
from hostagent.watchdog.jobs import Jobs
from hostagent.watchdog.log import logger
from hostagent.watchdog.pacing import Pacer
from hostagent.watchdog.pane import Pane
from hostagent.watchdog.runs import Runs
from hostagent.watchdog.units import UnitMirror
from hostagent.watchdog.usage import Meter

# A person at the terminal may change the agent's permission mode, which fires no hook.
ATTACHED_POLL = 1.0


class Reconciler:
    def __init__(self, context: Context, wake: Callable[[int], None]) -> None:
        self._context = context
        self._wake = wake
        manager = Manager(context.paths)
        self._endings = Endings(context, manager)
        self._units = UnitMirror(context.paths, manager)
        self._panes: dict[int, Pane] = {}
        self._parents: dict[int, int] = {}
        self._slot_holders: set[int] = set()
        self._kept: dict[int, object] = {}  # how far each conversation had come when its transcript was last kept
        self.jobs = Jobs(context, wake)
        self.pacer = Pacer(wake)
        self._meter = Meter(context, wake)
        self.programs: dict[int, str] = {}  # the identity of each live program
        self._steps: dict[Step, Callable[[Record], Hold]] = {
            "rest": lambda record: Hold(reconcile.waits_for(record, context.settings, context.now())),
            "launch": Runs(context, manager, self.pacer).launch,
            "forget": self._forget,
            "rename": self._rename,
            "stop": self._endings.stop,
            "close": self._endings.close,
            "restart": lambda record: self._endings.end(record, "restart", self._pane(record)),
            "remove": lambda record: self._endings.end(record, "remove", self._pane(record)),
            "park": lambda record: self._endings.end(record, "park", self._pane(record)),
            "deliver": lambda record: deliver(context, record, self._pane(record), self.pacer),
        }

    def run(self, session_id: int) -> float | None:
        """Make a pass, and return the seconds until the session needs another."""
        context = self._context
        try:
            context.reload_settings()
            return self._pass(session_id)
        except NoSuchSessionError:
            for known in (self._panes, self.programs, self._kept):
                known.pop(session_id, None)
            self.pacer.note(session_id, None, context.settings, context.now())
            self._units.forget(session_id, lambda name: records.id_of(context.db, name))
            self.jobs.forget(session_id)
            self._meter.forget(session_id)
            if parent := self._parents.pop(session_id, None):
                self._wake(parent)
            return None
        except StoreReplacedError:  # the loop is about to end
            return None
        except (HostagentError, OSError) as error:
            logger.error("session %d: %s", session_id, HostagentError.of(error).cause)
            return 2

    def look_at_screens(self) -> None:
        """Wake each session whose permission mode a person may have changed."""
        for session_id, pane in list(self._panes.items()):
            if pane.may_have_new_mode():
                self._wake(session_id)

    def _pass(self, session_id: int) -> float | None:
        context = self._context
        record, phase, trouble = self._observe(session_id)
        before, (record, metered) = record, self._meter.keep_up(record)
        if (record.run and record.run.token) != (before.run and before.run.token):
            return 0
        scheduled = None
        if record.session.schedules:
            from hostagent.service import schedules  # time zones are loaded only for those who use them

            before, (record, scheduled) = record, schedules.keep_up(context, record)
            if record != before:
                return 0
        step = reconcile.next_step(record, phase, context.settings, context.now())
        if step == "forget":  # what has gone wrong last is still announced
            self._announce(record)
        try:
            held = trouble if trouble and step == "rest" else self._steps[step](record)
        except (NoSuchSessionError, StoreReplacedError):
            raise
        except HostagentError as error:
            held = Hold(error.cause, 2)
        if step != "rest":
            record = context.load(session_id)
        if reconcile.hold(record, held, context.settings, context.now()) != record:
            record = context.change(session_id, lambda x: reconcile.hold(x, held, context.settings, context.now()))
        if held is AGAIN and step == "close" and record.run is None:
            return self._pass(session_id)  # it keeps its place in the queue
        if held is not AGAIN or record.run:
            self._announce(record)
            self.jobs.start_due(record)
            self._units.show(record)
        self._share(record)
        self._keep_transcript(record)
        pane = self._panes.get(session_id)
        watched = ATTACHED_POLL if pane and views.attached(context.paths, record.name) else None
        mode_due = pane.next_look() if pane else None
        waits = [
            x
            for x in (
                held.again,
                watched,
                mode_due,
                scheduled,
                metered,
                reconcile.next_look(record, context.settings, context.now()),
            )
            if x is not None
        ]
        return min(waits, default=None)

    def _announce(self, record: Record) -> None:
        """Tell a person, and the session's parent, what they do not know yet."""
        self.jobs.announce(record)
        if record.session.parent is not None:
            self._parents[record.id] = record.session.parent
            delegation.report(self._context, record)
        if record.session.children:
            delegation.count_children(self._context, record)

    def _observe(self, session_id: int) -> tuple[Record, Phase | None, Hold | None]:
        """Bring the record up to date. A screen that cannot be looked at changes nothing, and holds up no stop."""
        context = self._context
        seen = context.current(session_id)
        if seen.damage:
            return seen, None, None
        phase, pid = context.rundir(seen).phase() if seen.run else (None, None)
        self._note_program(seen, pid)
        pane, trouble, own_word = self._pane(seen) if pid else None, None, None
        try:
            own_word = pane.listen(seen) if pane else None
        except HostagentError as error:
            trouble = Hold(error.cause, 5)
            own_word = turns.listen(seen, context.rundir(seen), pid, context.settings, context.now())
        credentials = agents.agent(seen.spec.backend).credentials(seen.conversation.home) if seen.turn.block else ()
        login_wall = max(map(files.changed_wall, credentials), default=0)
        is_native = pane is not None and channels.working(context.paths, seen) is not None

        def update(record: Record) -> Record:
            record = own_word(record) if own_word else record
            same_run = bool(seen.run and record.in_run(seen.run.token))
            if same_run and pane:
                record = find_channel(record, "native" if is_native else "terminal", context.now())
            return reconcile.keep_up(record, same_run and pid is not None, login_wall, context.settings, context.now())

        # Most passes find nothing new, and need not take the write lock.
        record = seen if update(seen) == seen else context.change(session_id, update)
        if (record.run and record.run.token) != (seen.run and seen.run.token):
            return self._observe(session_id)
        try:
            return pane.observe(record) if pane and not trouble else record, phase, trouble
        except (NoSuchSessionError, StoreReplacedError):
            raise
        except HostagentError as error:
            return record, phase, Hold(error.cause, 5)

    def _note_program(self, record: Record, pid: int | None) -> None:
        if pid and (program := self._context.rundir(record).program_identity()):
            self.programs[record.id] = program
            if server := self._context.rundir(record).server():
                terminals.mend_socket(self._context.paths.socket(record.name), server)
        else:
            self.programs.pop(record.id, None)
            self._panes.pop(record.id, None)

    def _pane(self, record: Record) -> Pane | None:
        if not (record.run and record.spec.is_agent):
            return None
        pane = self._panes.get(record.id)
        if pane is None or pane.token != record.run.token:
            server = self._context.rundir(record).server()
            if server is None:
                return None
            pane = self._panes[record.id] = Pane(self._context, record, server)
        return pane

    def _keep_transcript(self, record: Record) -> None:
        if record.run and record.conversation.had_turn and not record.run.busy:
            progress = record.conversation.id, record.run.token, record.run.turns
            if self._kept.get(record.id) != progress:
                self._kept[record.id] = progress
                transcripts.keep(self._context, record)

    def _share(self, record: Record) -> None:
        """Tell the others what they may be waiting for."""
        context, number = self._context, record.id
        self.pacer.note(number, record, context.settings, context.now())
        if pacing.holds_slot(record):
            self._slot_holders.add(number)
        elif number in self._slot_holders:
            self._slot_holders.discard(number)
            for other in records.in_group(context.db, record.spec.group) if record.spec.group else []:
                if other.waiting.for_slot_at is not None:
                    self._wake(other.id)

    def _rename(self, record: Record) -> Hold:
        from hostagent.service import rename

        rename.carry_out(self._context, record.id)
        self._units.forget(record.id, lambda name: records.id_of(self._context.db, name))
        return AGAIN

    def _forget(self, record: Record) -> Hold:
        endings.forget(self._context, record.id)
        endings.after_forgetting(self._context)
        if record.intent.remove == "when-idle" and (kept := endings.kept_worktree(self._context, record)):
            self.jobs.raise_alarm(
                record, Alarm(KEPT, kept, f"git -C {shlex.quote(record.session.worktree.path)} status")
            )
        return AGAIN
