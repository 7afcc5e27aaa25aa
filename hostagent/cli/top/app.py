"""`top`'s keys, and the work that it does beside the screen."""

import asyncio
import contextlib
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from typing import cast

from prompt_toolkit.application import Application, in_terminal
from prompt_toolkit.buffer import Buffer
from prompt_toolkit.filters import Condition
from prompt_toolkit.formatted_text import StyleAndTextTuples
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.layout import BufferControl, ConditionalContainer, FormattedTextControl, HSplit, Layout, Window
from prompt_toolkit.layout.dimension import Dimension
from prompt_toolkit.layout.processors import BeforeInput

from hostagent.cli.summaries import Report
from hostagent.cli.top import drawing, texts
from hostagent.cli.top.board import Board, Line, Page, Shown
from hostagent.host.paths import PACKAGE
from hostagent.model.answers import Answer
from hostagent.model.errors import HostagentError
from hostagent.model.values import as_json
from hostagent.policy import answers
from hostagent.service import interrupts, overview, prompts, questions
from hostagent.service.context import Context
from hostagent.service.views import Selection

POLL = 0.5
# The list is read this often even if the store has not changed, because time alone can raise an alarm.
REREAD = 30.0
# The preview of a session that is at work is read this often.
PREVIEW_EVERY = 2.0
FAR = 10**9


class Top:
    def __init__(self, context: Context, selection: Selection) -> None:
        self._context, self._selection = context, selection
        self._board = Board()
        self._stirred = asyncio.Event()
        self._label = ""
        self._on_text: Callable[[str], None] | None = None
        self._input = Buffer(multiline=False, accept_handler=self._accept)
        self._main = Window(FormattedTextControl(self._draw, focusable=True, show_cursor=False))
        self._typing = Condition(lambda: self._on_text is not None)
        entry = BufferControl(self._input, [BeforeInput(lambda: self._label, "bold")])
        rows = [
            self._main,
            ConditionalContainer(Window(FormattedTextControl(self._footer), dont_extend_height=True), ~self._typing),
            ConditionalContainer(Window(entry, height=Dimension.exact(2), wrap_lines=True), self._typing),
        ]
        self._app: Application[None] = Application(Layout(HSplit(rows)), key_bindings=self._keys(), full_screen=True)
        self._app.ttimeoutlen, self._app.timeoutlen = 0.1, 0.1
        self._app.terminal_size_polling_interval = None

    def run(self) -> None:
        self._board.take(self._list())
        self._app.run(pre_run=self._start)

    def _start(self) -> None:
        self._app.create_background_task(self._keep_up())

    def _footer(self) -> StyleAndTextTuples:
        return _formatted(drawing.footer(self._board, self._app.output.get_size().columns))

    def _draw(self) -> StyleAndTextTuples:
        size = self._app.output.get_size()
        below = 2 if self._typing() else len(drawing.footer(self._board, size.columns))
        return _formatted(drawing.screen(self._board, max(size.columns, 10), size.rows - below))

    def _list(self) -> list[Report]:
        self._context.reload_settings()
        self._board.troubles = overview.troubles(self._context)
        return cast(list[Report], as_json(overview.ls(self._context, self._selection)))

    async def _keep_up(self) -> None:
        """Read the sessions when the store has changed, and the preview when its session may have."""
        board, listed, previewed = self._board, object(), object()
        while True:
            self._stirred.clear()
            try:
                if listed != (stamp := (overview.stamp(self._context), time.monotonic() // REREAD)):
                    board.take(await asyncio.to_thread(self._list))
                    listed = stamp
                    self._app.invalidate()
                report = board.current
                at_work = report and report["state"] in ("working", "running") and time.monotonic() // PREVIEW_EVERY
                if report and previewed != (report, at_work):
                    previewed, preview = (
                        (report, at_work),
                        await asyncio.to_thread(texts.preview, self._context, report),
                    )
                    if board.preview != (report["name"], preview):
                        board.preview = report["name"], preview
                        self._app.invalidate()
            except (HostagentError, OSError) as error:
                board.troubles = [HostagentError.of(error).cause]
                self._app.invalidate()
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(POLL):  # wait_for can swallow the cancellation that ends the loop
                    await self._stirred.wait()

    def _act(self, doing: str, work: Callable[[], str | Page]) -> None:
        """Call a service beside the screen, and show what comes of it."""
        board = self._board
        board.message, name = ("", f"{doing}…"), board.selected

        async def act() -> None:
            try:
                result = await asyncio.to_thread(work)
                board.message = ("ansigreen", result) if isinstance(result, str) else None
                board.page = result if isinstance(result, Page) and board.selected == name else board.page
            except (HostagentError, OSError) as failure:
                error = HostagentError.of(failure)
                board.message = "ansired", f"{error.cause}; {error.hint}"
            self._stirred.set()
            self._app.invalidate()

        self._app.create_background_task(act())

    def _ask(self, label: str, on_text: Callable[[str], None]) -> None:
        self._label, self._on_text = label, on_text
        self._app.layout.focus(self._input)

    def _accept(self, buffer: Buffer) -> bool:
        on_text, text = self._on_text, buffer.text
        self._close_input()
        if on_text and text.strip():
            on_text(text)
        return False

    def _close_input(self) -> None:
        self._on_text = None
        self._input.reset()
        self._app.layout.focus(self._main)

    def _answerable(self, report: Report, in_full: bool) -> Shown | None:
        """Return the question on show if a key may answer it. Consent needs a question that was read whole."""
        board = self._board
        if why_not := board.why_not_answer(time.monotonic()):
            board.message = "ansiyellow", why_not
        elif in_full and board.shown and not board.shown.is_whole:
            board.page = board.page or texts.whole(self._context, report)
            board.message = "ansiyellow", "Read it to its end first: PgDn."
        else:
            return board.shown
        return None

    def _answer(self, shown: Shown, given: Answer | None) -> None:
        def work() -> str:
            questions.answer(self._context, shown.session, given, (), shown.id)
            return f"{shown.id} of {shown.session} is answered."

        self._board.page = None
        self._act("Answering", work)

    def _answer_key(self, key: str) -> None:
        if not ((report := self._board.current) and (shown := self._answerable(report, in_full=key not in "nr"))):
            return
        denies = bool(report["question"]) and report["question"]["kind"] != "choice"
        if key == "r":
            label = f"{'Deny' if denies else 'Reply to'} {shown.id} of {shown.session}: "
            self._ask(label, lambda text: self._answer(shown, answers.given(False, denies, None, text[:100_000], ())))
        else:
            self._answer(shown, answers.given(key == "y", key == "n", int(key) if key.isdigit() else None, None, ()))

    def _send(self, report: Report) -> None:
        context, name = self._context, report["name"]

        def work(text: str) -> str:
            terms = prompts.Terms(any_run=True, wait=False)
            receipt = prompts.send(context, prompts.recipient(context, name), text.encode(errors="replace"), terms)
            return f"Prompt {receipt.id} to {name} is on its way."

        self._ask(f"Send to {name}: ", lambda text: self._act("Sending", lambda: work(text)))

    def _interrupt(self, report: Report) -> None:
        def work() -> str:
            _, ended, errors = interrupts.interrupt(self._context, Selection([report["name"]]))
            for error in errors:
                raise error
            return f"{report['name']} {'is interrupted' if ended else 'has no turn to interrupt'}."

        self._act("Interrupting", work)

    def _attach(self, report: Report) -> None:
        async def attach() -> None:
            argv = [sys.executable, "-E", "-P", f"{PACKAGE}/entry.py", "cli", "attach", "--", report["name"]]
            async with in_terminal():
                status = (await asyncio.to_thread(subprocess.run, argv)).returncode
            self._board.shown = None  # a key that was meant for the session answers nothing here
            if status:
                self._board.message = "ansired", f"The attach to {report['name']} has failed; quit to see why."

        self._app.create_background_task(attach())

    def _keys(self) -> KeyBindings:
        keys, board, context = KeyBindings(), self._board, self._context

        def bind(names: str, action: Callable[[str], object]) -> None:
            def handle(event: KeyPressEvent) -> None:
                board.message = None
                action(event.data)
                self._stirred.set()

            for name in names.split():
                keys.add(name, filter=~self._typing)(handle)

        def on_session(names: str, action: Callable[[Report], object]) -> None:
            bind(names, lambda _: board.current and action(board.current))

        def close(key: str) -> None:
            if board.page:
                board.page = None
            elif key == "q":
                self._app.exit()

        def show_help(_: str) -> None:
            board.page = Page("keys", [("", drawing.HELP)])

        def leaf(way: int) -> None:
            board.step(way * max(self._app.output.get_size().rows - 6, 1))

        bind("up k", lambda _: board.step(-1))
        bind("down j", lambda _: board.step(1))
        bind("pageup b", lambda _: leaf(-1))
        bind("pagedown space", lambda _: leaf(1))
        bind("home g", lambda _: board.step(-FAR))
        bind("end G", lambda _: board.step(FAR))
        bind("q escape", close)
        bind("? h", show_help)
        bind("c-c", lambda _: self._app.exit())
        bind("<bracketed-paste>", lambda _: None)
        bind("y n r 1 2 3 4 5 6 7 8 9", self._answer_key)
        on_session("enter a", self._attach)
        on_session("s", self._send)
        on_session("i", self._interrupt)
        on_session("v", lambda report: self._act("Reading", lambda: texts.whole(context, report)))
        on_session("d", lambda report: self._act("Comparing", lambda: texts.changes(context, report)))
        for name in ("escape", "c-c"):
            keys.add(name, filter=self._typing)(lambda _: self._close_input())
        return keys


def _formatted(rows: Sequence[Line]) -> StyleAndTextTuples:
    return [(style, text if index == 0 else f"\n{text}") for index, (style, text) in enumerate(rows)]
