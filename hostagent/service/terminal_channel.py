"""Interrupting and answering an agent by keys. The verbs call this when the run has no native way."""

import re
import time
from collections.abc import Callable, Sequence
from functools import partial

from hostagent import agents
from hostagent.agents.common import dialogs
from hostagent.agents.common.dialogs import Shown, Step
from hostagent.host.tmux.server import KEY_GAP
from hostagent.model import keys as key_names
from hostagent.model.answers import Answer
from hostagent.model.errors import BadInputError, HostagentError, NotYetError
from hostagent.model.observation import Screen, ScreenKind
from hostagent.model.prompts import Receipt
from hostagent.model.questions import Question
from hostagent.model.record import Record
from hostagent.model.time import DAY
from hostagent.policy import prompt_text, prompts, screens
from hostagent.service import terminals, turns
from hostagent.service.context import Context

# An agent has drawn what a key does within this time.
REDRAW = 3.0
# Most agents ignore keys for a moment after a dialog has opened, and take an Enter just after a paste for part of it.
SETTLE = 0.25
# Two Escapes within this time may clear a person's draft, or open a menu.
DOUBLE_ESCAPE = 0.9
MOST_INTERRUPTS = 3
MOST_CLEARED_LINES = 200


class _Terminal:
    """The pane of one live run, looked at afresh before every key."""

    def __init__(self, context: Context, record: Record) -> None:
        self.context, self.record = context, record
        self.agent = agents.agent(record.spec.backend)
        self.attach = f"look at it with: hostagent attach {record.name}"
        server = terminals.server(context, record)
        if server is None:
            raise NotYetError(f"the run of {record.name} has ended", f"see why with: hostagent explain {record.name}")
        self.tmux = terminals.connect(context, record, server)

    def look(self) -> tuple[ScreenKind, Screen]:
        screen = self.tmux.screen()
        if screen.scrolled:
            raise NotYetError(screens.OBSTACLES["scrolled"], "try again when they have finished")
        return turns.classify(screen, self.agent, self.context.settings, self.record.run), screen

    def differs(self, before: Screen) -> bool:
        return self.tmux.screen() != before

    def text(self) -> str:
        return self.look()[1].text

    def dialog(self) -> Shown | None:
        kind, screen = self.look()
        return None if kind in ("empty", "draft") else dialogs.read(self.agent.dialogs, screen.text)

    def shows(self, question: Question) -> bool:
        kind, screen = self.look()
        if kind in ("empty", "draft"):
            return False
        if question.kind == "screen":
            return screens.same_words(question.text, screen.text)
        if shown := dialogs.read(self.agent.dialogs, screen.text):
            return dialogs.fits(question, shown.question)
        return dialogs.mentions(self.agent.dialogs, screen.text, question)

    def keeps_showing(self, question: Question) -> bool:
        """Return whether the question is there, and stays. A person's answer may be on its way to the agent."""
        if not _within(REDRAW, lambda: self.shows(question)):  # a hook can come before its dialog is drawn
            return False
        time.sleep(SETTLE)
        asked, now = self.record.run, self.own_word().run
        is_open = asked and now and (now.token, now.question.number) == (asked.token, asked.question.number)
        return bool(is_open) and self.shows(question)

    def own_word(self) -> Record:
        """Return the record with all that the agent has said up to this moment."""
        context = self.context
        seen = context.current(self.record.id)
        if not (self.record.run and seen.in_run(self.record.run.token)):
            return seen._replace(run=None)
        rundir = context.rundir(seen)
        take = turns.listen(seen, rundir, rundir.program(), context.settings, context.now(), self.look)
        return seen if take(seen) == seen else context.change(seen.id, take)

    def is_in_turn(self) -> bool:
        run = self.own_word().run
        return bool(run and (run.busy or run.asking))

    def take(self, step: Step) -> None:
        """Press a key or paste text, and wait until the agent has drawn the effect."""
        before = self.tmux.screen()
        if step.kind == "key":
            self.tmux.press([step.value])
        else:
            self.tmux.paste(prompt_text.inert(step.value))
        _within(REDRAW / 3, partial(self.differs, before))
        time.sleep(KEY_GAP if step.kind == "key" else SETTLE)

    def follow(self, steps: Sequence[Step], shown: Shown) -> None:
        """Take the steps of an answer, each only while the dialog is there, or what the last `{see}` has named."""
        awaited = None

        def is_there(selected: int | None = None) -> bool:
            if awaited and selected is None:
                kind, screen = self.look()
                return kind not in ("empty", "draft") and bool(re.search(awaited, screen.text, re.MULTILINE))
            now = self.dialog()
            if now is None or now.question[:2] != shown.question[:2]:
                return False
            return selected is None or any(row.selected for row in now.rows[selected : selected + 1])

        for step in steps:
            awaited = step.value if step.kind == "see" else awaited
            row = int(step.value) if step.kind == "selected" else None
            if not _within(REDRAW if step.kind in ("see", "selected") else 0, partial(is_there, row)):
                raise self.changed()
            if step.kind in ("key", "text"):
                self.take(step)

    def changed(self) -> HostagentError:
        return HostagentError("its dialog changed before the answer was complete", self.attach)


def _within(seconds: float, condition: Callable[[], object]) -> bool:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() >= deadline:
            return False
        time.sleep(0.05)
    return True


def interrupt(context: Context, record: Record) -> None:
    """End the turn, and return once the keys have had their effect. Prompts are held meanwhile."""
    terminal = _Terminal(context, record)
    data, tmux = terminal.agent.dialogs, terminal.tmux
    kind, _ = terminal.look()
    last_key = tmux.ask("#{session_activity}")

    def is_inserting() -> bool:
        return "insert_mode" in data and bool(re.search(data["insert_mode"], terminal.text(), re.MULTILINE))

    if was_inserting := is_inserting() and terminal.is_in_turn():
        tmux.press(["Escape"])
        _within(REDRAW, lambda: not is_inserting())
        time.sleep(DOUBLE_ESCAPE)
    # The first keys may only close a dialog or a menu. Nothing is pressed once the agent says that the turn is over.
    for _attempt in range(MOST_INTERRUPTS):
        if terminal.is_in_turn():
            tmux.press(data.get("interrupt", ["Escape"]))
        if _within(REDRAW, lambda: not terminal.is_in_turn()):
            break
    else:
        raise HostagentError("its turn has not ended on the keys that interrupt it", terminal.attach)
    if kind == "empty" and "clear" in data:
        _clear_returned_prompt(terminal, last_key)
    if was_inserting and terminal.look()[0] in ("empty", "draft") and not is_inserting():
        tmux.press(data.get("to_insert", []))
        _within(REDRAW / 3, is_inserting)


def _clear_returned_prompt(terminal: _Terminal, last_key: str) -> None:
    """Clear a draft that has appeared in the input box, unless somebody has pressed a key since `last_key`."""
    _within(REDRAW / 3, lambda: terminal.look()[0] == "draft")
    for _ in range(MOST_CLEARED_LINES):
        kind, before = terminal.look()
        if kind != "draft" or terminal.tmux.ask("#{session_activity}") != last_key:
            return
        terminal.tmux.press(terminal.agent.dialogs["clear"])
        if not _within(REDRAW, partial(terminal.differs, before)):
            return
        time.sleep(KEY_GAP)


def answer(context: Context, record: Record, question: Question, given: Answer) -> bool:
    """Answer a question that is still on the screen, or return False.

    Raise BadInputError, before any key is pressed, if keys cannot give this answer.
    """
    terminal = _Terminal(context, record)
    if not terminal.keeps_showing(question):
        return False
    shown = terminal.dialog()
    if shown is None and terminal.shows(question):
        raise BadInputError("its dialog is not one that hostagent knows", "press your own keys with --keys, or attach")
    if shown is None or not dialogs.fits(question, shown.question):
        return False
    if given.verdict == "text" and shown.several and not question.choices:
        _answer_pages(terminal, question, shown, given.text.splitlines())
    elif given.verdict == "deny" and given.text and "deny_with_text" not in shown.data:
        terminal.follow(dialogs.steps(shown, Answer("deny")), shown)
        _say_why(context, record, given.text)
    else:
        given = dialogs.line_as_answer(shown, given.text) if given.verdict == "text" else given
        terminal.follow(dialogs.steps(shown, given), shown)
    return True


def _answer_pages(terminal: _Terminal, question: Question, first: Shown, lines: Sequence[str]) -> None:
    """Answer several questions with one line for each, and then submit the page that reviews them."""
    review, shown = terminal.agent.dialogs.get("review"), first

    def next_page() -> Shown | None:
        page = terminal.dialog()
        return page if page and page.question != shown.question and dialogs.fits(question, page.question) else None

    def is_reviewing() -> bool:
        return bool(review and re.search(review, terminal.text(), re.MULTILINE))

    for index, line in enumerate(lines):
        if index:
            page = next_page() if _within(REDRAW, next_page) else None
            if page is None:
                raise terminal.changed()
            shown = page
        terminal.follow(dialogs.steps(shown, dialogs.line_as_answer(shown, line)), shown)
    if review and _within(REDRAW, is_reviewing):
        terminal.tmux.press(terminal.agent.dialogs.get("submit", ["Enter"]))
    elif terminal.shows(question):
        raise HostagentError("its dialog has more questions than the answer has lines", terminal.attach)


def _say_why(context: Context, record: Record, reason: str) -> None:
    """Queue the reason for a denial as the next prompt, because the dialog has no place for it."""
    template = Receipt("send", any_run=True, urgent=True, expires_at=context.now().clock + DAY)
    receipt = prompt_text.accept(reason.encode(errors="replace"), template)
    context.change(record.id, lambda x: prompts.enqueue(x, receipt, True, context.now()))
    context.wake(record.id)


def press(context: Context, record: Record, question: Question, keys: Sequence[str]) -> bool:
    """Press a person's own keys, by tmux's names, if the question is still on the screen. Otherwise return False."""
    for key in keys:
        key_names.sequence(key)
    terminal = _Terminal(context, record)
    if not terminal.keeps_showing(question):
        return False
    terminal.tmux.mark_keys()
    for index, key in enumerate(keys):
        if not terminal.shows(question):
            raise HostagentError(f"its dialog changed after {index} of the {len(keys)} keys", terminal.attach)
        terminal.take(Step("key", key))
        # A character that is typed into a field changes one line of the screen.
        if (
            question.kind == "screen"
            and len({*(now := terminal.text()).split("\n")} - {*question.text.split("\n")}) == 1
        ):
            question = question._replace(text=now) if len(key) == 1 or key in ("Space", "BSpace") else question
    return True
