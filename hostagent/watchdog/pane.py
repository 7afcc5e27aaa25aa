"""Looking at an agent's pane, and typing a prompt into it."""

import contextlib
import time
from collections.abc import Iterator

from hostagent import agents
from hostagent.host import processes
from hostagent.host.tmux.server import Tmux
from hostagent.model.errors import HostagentError
from hostagent.model.observation import Screen, ScreenKind, Signal
from hostagent.model.record import Record
from hostagent.policy import prompts, reconcile, screens
from hostagent.service import modes, turns
from hostagent.service.context import Context

CURSOR_PAUSE = 0.03
# Terminal programs take an Enter that follows a paste too closely for part of it.
BEFORE_ENTER = 0.16
# One that is drawing everything again for a new size notices later that the paste is over.
AFTER_RESIZE = 1.0
_SHAPE = "#{?session_last_attached,#{session_last_attached} #{session_attached} #{pane_width}x#{pane_height},}"
# An agent has drawn what a key does within this time.
REDRAW = 2.0


class Pane:
    """The pane of one live run."""

    def __init__(self, context: Context, record: Record, server: int) -> None:
        self._context = context
        self._id = record.id
        self._rundir = context.rundir(record)
        self._server = server
        self._agent = agents.agent(record.spec.backend)
        self._tmux = Tmux(context.paths.socket(record.name), server)
        self._last: tuple[int | None, Screen] | None = None
        # Only the screen shows that a person has changed the permission mode, and only after a key.
        self._written = processes.bytes_written(server)
        self._key_seen = time.monotonic() if record.run and record.run.box_seen else None
        self._mode_read: int | None = None  # how much output there had been when the mode was last read
        self._awaits_pause = False
        self._awaited_question = 0
        self._shape = ""  # the pane's clients and size at the last paste; empty until a client has come
        self._run = record.run
        self._home = record.conversation.home
        self.token = self._rundir.token

    def look(self, afresh: bool = False) -> tuple[ScreenKind, Screen]:
        """Return the screen and its kind. A pane without new output is not captured again."""
        output = processes.bytes_read(self._server)
        if afresh or output is None or self._last is None or self._last[0] != output or self._last[1].scrolled:
            with self._own_command():
                self._last = output, self._tmux.screen()
        return turns.classify(self._last[1], self._agent, self._context.settings, self._run), self._last[1]

    def _see(self, kind: ScreenKind, screen: Screen) -> Record:
        def see(record: Record) -> Record:
            if not record.in_run(self.token):
                return record
            # One that was handed a prompt speaks first when it takes that, which it may fail to do.
            box_means_ready = not self._agent.says_when_ready or bool(prompts.having(record, "sent"))
            return screens.see(record, kind, screen, box_means_ready, self._context.now())

        return self._context.change(self._id, see)

    def listen(self, seen: Record) -> turns.Intake:
        """Read all that the agent says without a hook, and return the change that takes that in."""
        context, run, shown = self._context, seen.run, list[Signal | None]()
        in_turn = bool(run and (run.busy or run.asking))
        is_marked = modes.is_marked(context, seen)
        self._awaits_pause = False
        if is_marked:
            with self._own_command():
                self._awaits_pause = modes.read(context, seen, self._tmux, lambda: self.look()[1])
        self._run, needs_question = run, bool(run and run.asking and not run.question.handle)
        if self.may_have_new_mode() or needs_question or (self._agent.status_on_screen and in_turn):
            self._mode_read = processes.bytes_read(self._server)
            if self._key_seen is not None and time.monotonic() > self._key_seen + REDRAW:
                self._key_seen = None
            kind, screen = self.look()
            said = self._agent.read_screen(screen, kind, context.now().wall) if self._agent.status_on_screen else None
            if run and not run.question.handle and (said.kind == "dialog" if said else run.asking and kind == "dialog"):
                said = Signal("dialog", question=turns.question_shown(screen, self._agent, run.question))
                said = said if said.question or not run.asking else None
            shown.append(said if in_turn else None)
            if not is_marked and kind in ("empty", "draft"):
                shown.append(Signal("note", mode=self._agent.read_mode(screen)))
        pid, signals = self._rundir.program(), [signal for signal in shown if signal]
        return turns.listen(seen, self._rundir, pid, context.settings, context.now(), self.look, signals)

    def next_look(self) -> float | None:
        """Return the seconds until the permission mode is to be read again, while a person's keys have not paused."""
        return modes.PAUSE / 2 + 0.05 if self._awaits_pause else None

    def observe(self, record: Record) -> Record:
        """Look at the screen of an agent that has not shown its input box yet, or shows something else."""
        run = record.run
        if run and run.asking and not run.question.text and run.question.number != self._awaited_question:
            self._awaited_question = run.question.number
            return self._await_question()
        return self._see(*self.look()) if reconcile.wants_screen(record, self._context.now()) else record

    def _await_question(self) -> Record:
        """Read a dialog that the agent has reported before drawing it, so that a notification can say what is asked."""
        deadline = time.monotonic() + REDRAW / 2
        while not self._agent.read_question(self.look()[1]) and time.monotonic() < deadline:
            time.sleep(0.05)
        return self._own_word()

    def _notice_keys(self) -> None:
        if (written := processes.bytes_written(self._server)) != self._written:
            self._written, self._key_seen = written, time.monotonic()

    @contextlib.contextmanager
    def _own_command(self) -> Iterator[None]:
        """Keep what the tmux server writes for the watchdog from counting as a person's keys."""
        self._notice_keys()
        yield
        self._written = processes.bytes_written(self._server)

    def may_have_new_mode(self) -> bool:
        """Return whether the pane has had a key, and output since the permission mode was last read from it."""
        self._notice_keys()
        return self._key_seen is not None and self._mode_read != processes.bytes_read(self._server)

    def obstacle(self) -> str | None:
        """Return why the screen forbids typing. The screen has to show an empty input box, and stay so."""
        kind, screen = self.look()
        if kind == "empty":
            time.sleep(CURSOR_PAUSE)
            before, (kind, screen) = screen, self.look(afresh=True)
            if kind == "empty" and screen.cursor != before.cursor:
                return "its screen has not settled"
        record = self._see(kind, screen)
        if kind == "empty" and self._agent.is_loading(turns.place(record)):
            return "it has not reported that it is ready"
        shown = self._agent.read_screen(screen, kind, self._context.now().wall)
        return "it is working" if shown and shown.kind == "busy" else screens.OBSTACLES.get(kind)

    def _own_word(self) -> Record:
        """Return the record with all that the agent has said up to this moment."""
        return self._context.change(self._id, self.listen(self._context.current(self._id)))

    def takes_input(self, record: Record) -> bool:
        return (
            record.in_run(self.token)
            and not record.intent.stopped
            and not reconcile.obstacle(record, self._context.now())
        )

    def submit(self, text: str, deadline: float, is_command: bool) -> str | None:
        """Paste, look again, and press Enter. Return why the text may not have arrived.

        Enter is pressed once, and only on an input box that has shown the text for a moment.
        """
        with self._own_command():
            self._tmux.paste(text)
            shape, self._shape = self._shape, self._tmux.ask(_SHAPE)
        shown, pause, before_enter = False, 0.005, BEFORE_ENTER if shape == self._shape else AFTER_RESIZE
        while time.monotonic() < deadline and self._rundir.program():
            takes_input = shown and self.takes_input(self._own_word())
            kind, _ = self.look(afresh=shown)
            if takes_input and kind == "draft":
                with self._own_command():
                    if is_command:
                        self._tmux.mark_keys()
                    self._tmux.press(self._agent.submit_keys(self._home))
                return self._await_command(deadline) if is_command else None
            shown, pause = kind == "draft", min(pause * 1.5, 0.5)
            time.sleep(before_enter if shown else pause)
        return "Enter was not pressed, because the text was not seen waiting in an idle input box"

    def _await_command(self, deadline: float) -> str | None:
        """Wait until the input box has given up a slash command, which no hook reports.

        The first Enter may only complete the command from a menu. Enter is then pressed once more.
        """
        again_at: float | None = time.monotonic() + REDRAW
        while time.monotonic() < deadline:
            time.sleep(0.05)
            try:
                kind, _ = self.look()
            except HostagentError:
                if self._rundir.program():
                    raise
                return None  # the command has ended the agent
            if kind not in ("draft", "scrolled"):
                return None
            is_due = again_at and time.monotonic() > again_at and self.takes_input(self._own_word())
            if is_due and self.look(afresh=True)[0] == "draft":
                with self._own_command():
                    self._tmux.press(self._agent.submit_keys(self._home))
                again_at = None
        return "the command has stayed in the input box"
