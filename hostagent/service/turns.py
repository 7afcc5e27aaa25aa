"""Taking in an agent's own word on its turns: its hooks, and its status file or transcript."""

import contextlib
import json
from collections.abc import Callable, Sequence

from hostagent import agents
from hostagent.agents.common.base import Agent, Place
from hostagent.host import files
from hostagent.host.rundir import RunDir
from hostagent.model.observation import Screen, ScreenKind, Signal
from hostagent.model.questions import Question
from hostagent.model.record import Record
from hostagent.model.session import Run
from hostagent.model.settings import Settings
from hostagent.model.time import Now
from hostagent.policy import screens, status, turns
from hostagent.store.hooks import Hook

Intake = Callable[[Record], Record]
# The files are the agent's, and a new version of it may give their entries another shape.
_UNREADABLE = (OSError, ValueError, LookupError, TypeError, AttributeError)


def take_hooks(
    record: Record, hooks: Sequence[Hook], check: Callable[[Record, Record], None], settings: Settings, now: Now
) -> Record:
    """Take in the hooks of the current run that it has not heard yet. `check` may refuse what a hook changes."""
    assert record.run
    for hook in [hook for hook in hooks if hook.name not in record.run.heard]:
        try:
            heard = _hear(record, hook, settings, now._replace(wall=hook.wall))
            check(record, heard)
            record = heard
        except Exception as error:  # whatever one payload holds, it must not wedge the session
            cause = getattr(error, "cause", type(error).__name__)
            record = record.noting("hook-ignored", f"a {hook.event} hook could not be taken in: {cause}")
    return record.with_run(heard=tuple(hook.name for hook in hooks))


def _hear(record: Record, hook: Hook, settings: Settings, now: Now) -> Record:
    """Only the run's top-level agent is believed."""
    run = record.run
    assert run
    speaker = turns.speaker(hook.ancestors, run.agent_pid)
    if speaker is None:
        return record
    agent, heard = agents.agent(run.backend), record.with_run(agent_pid=speaker)
    signal = agent.read_hook(hook.event, json.loads(hook.payload), hook.wall)
    signal = signal and agent.complete(signal, place(heard))
    if signal is None:
        return turns.show_life(heard, now)
    return status.stamp(record, turns.hear(heard.with_run(heard_wall=hook.wall), signal, settings, now), now)


def place(record: Record, pid: int | None = None) -> Place:
    conversation, run = record.conversation, record.run
    found = Place(conversation.home, record.spec.directory, conversation.id, conversation.transcript)
    if run is None:
        return found
    return found._replace(
        pid=run.agent_pid or pid,
        started_wall=run.started_wall,
        heard_wall=run.heard_wall,
        busy=run.busy,
        leaving=run.leaving,
        in_turn=run.in_turn or run.unreported or run.offered is not None,
        turn_wall=run.turn_wall,
        offered=run.offered is not None,
        stopping=run.stopping,
        background=run.background,
    )


def classify(screen: Screen, agent: Agent, settings: Settings, run: Run | None = None) -> ScreenKind:
    """Return the kind of a screen. Where the user has given patterns, only patterns decide."""
    own = settings.screens.get(agent.name, {})
    has_spoken = bool(run and (run.turns or (agent.says_when_ready and run.ready_at is not None)))
    return screens.classify(screen, agent.patterns._replace(**own), has_spoken and not own)


def question_shown(screen: Screen, agent: Agent, known: Question) -> Question | None:
    """Return what the dialog on the screen asks, unless that is the question which is known already."""
    from hostagent.agents.common import dialogs

    if shown := agent.read_question(screen):
        return None if dialogs.fits(known, shown) else shown
    is_new = not known.text or (known.kind == "screen" and not screens.same_words(known.text, screen.text))
    return Question("screen", screen.text.strip("\n")) if is_new else None


def listen(
    seen: Record,
    rundir: RunDir,
    pid: int | None,
    settings: Settings,
    now: Now,
    look: Callable[[], tuple[ScreenKind, Screen]] | None = None,
    on_screen: Sequence[Signal] = (),
) -> Intake:
    """Read what the agent's files say now, and return the change that takes that in.

    The reading is slow and the change is pure, so the reading stays out of the transaction. `look` captures the screen,
    and `on_screen` is what the screen showed a moment ago.
    """
    run = seen.run
    if run is None or not seen.spec.is_agent:
        return lambda record: record
    agent, at = agents.agent(run.backend), place(seen, pid)
    signals, had_turn, progress = list[Signal](), False, run.progress_wall
    with contextlib.suppress(*_UNREADABLE):  # "could not look" changes nothing
        # The transcript may show the beginning of a turn, and at the next reading its end.
        foreseen = seen
        while len(signals) < 3 and (signal := agent.read_status(place(foreseen, pid)._replace(look=look))):
            # An agent that is told to end takes its background work down first. That work is lost, not finished.
            signals.append(signal if pid else signal._replace(background=signal.background or None))
            if signal.kind not in ("prompt", "accepted"):
                break
            foreseen = _believe(foreseen, signal, settings, now)
        had_turn = bool(run.turns and at.conversation and not seen.conversation.had_turn and agent.has_turns(at))
        if run.busy:
            progress = max(agent.last_progress(at), files.changed_wall(f"{rundir.path}/alive"))

    def take(record: Record) -> Record:
        # A hook that has come since the reading is newer.
        if not (record.run and (record.run.token, record.run.heard_wall) == (run.token, run.heard_wall)):
            return record
        before = record
        for signal in signals:
            record = _believe(record, signal, settings, now)
        for signal in on_screen:
            if signal.question and record.run and record.run.asking and not record.run.question.text:
                record = turns.hear(record, signal, settings, now)
            elif signal.kind == "note" or (record.run and (record.run.busy or record.run.asking)):
                record = _believe(record, signal, settings, now)
        if had_turn and record.conversation.id == seen.conversation.id:
            record = record.with_conversation(had_turn=True)
        if run.busy:
            record = turns.watch_progress(record, progress, settings, now)
        return status.stamp(before, record, now)

    return take


def _believe(record: Record, signal: Signal, settings: Settings, now: Now) -> Record:
    if turns.believes_status(record, signal, now):
        return turns.hear(record, signal, settings, now)
    # A newer hook overrules the state, but no hook says where the conversation runs.
    return turns.hear(record, Signal("note", directory=signal.directory), settings, now)
