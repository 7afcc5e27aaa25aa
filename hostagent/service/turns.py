"""Taking in an agent's own word: its hooks, and its status file or transcript."""

import json
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from hostagent import agents
from hostagent.agents.common.base import Place
from hostagent.model.observation import Signal
from hostagent.model.record import Record
from hostagent.model.time import Now
from hostagent.policy import status, turns
from hostagent.store.records import Hook

if TYPE_CHECKING:
    from hostagent.service.context import Context


def take_in(context: "Context", record: Record, hooks: Sequence[Hook]) -> Record:
    """Only the current run's top-level agent is believed."""
    for hook in hooks:
        if not record.in_run(hook.run):
            continue
        try:
            heard = _hear(context, record, hook, context.now()._replace(wall=hook.wall))
            context.check_keys(record, heard)
            record = heard
        except Exception as error:  # whatever one payload holds, it must not wedge the session
            cause = getattr(error, "cause", type(error).__name__)
            record = record.noting("hook-ignored", f"a {hook.event} hook could not be taken in: {cause}")
    return record


def _hear(context: "Context", record: Record, hook: Hook, now: Now) -> Record:
    run = record.run
    assert run
    ancestors = [(int(pid), command[1:-1]) for pid, command in (x.split(" ", 1) for x in hook.ancestors.split("\0"))]
    speaker = turns.speaker(ancestors, run.agent_pid)
    if speaker is None:
        return record
    agent, heard = agents.agent(run.backend), record.with_run(agent_pid=speaker)
    signal = agent.read_hook(hook.event, json.loads(hook.payload), hook.wall)
    signal = signal and agent.complete(signal, place(heard))
    if signal is None:
        return heard
    return status.stamp(record, turns.hear(heard.with_run(heard_wall=hook.wall), signal, context.settings, now), now)


def place(record: Record, pid: int | None = None) -> Place:
    session, run = record.session, record.run
    found = Place(session.agent_home, record.spec.directory, session.conversation, session.transcript)
    if run is None:
        return found
    return found._replace(
        pid=run.agent_pid or pid,
        started_wall=run.started_wall,
        heard_wall=run.heard_wall,
        busy=run.busy,
        leaving=run.leaving,
    )


def read_status(record: Record, pid: int | None) -> Signal | None:
    if record.run is None or not record.spec.is_agent:
        return None
    try:
        return agents.agent(record.run.backend).read_status(place(record, pid))
    except OSError:
        return None


def take_status(context: "Context", record: Record, seen: Record, signal: Signal | None) -> Record:
    """`signal` was read when the session was `seen`. A hook that has come since then is newer."""
    run, now = record.run, context.now()
    if not (signal and run and seen.run and (run.token, run.heard_wall) == (seen.run.token, seen.run.heard_wall)):
        return record
    return turns.hear(record, signal, context.settings, now) if turns.believes_status(record, signal, now) else record


def listen(context: "Context", seen: Record, pid: int | None) -> Callable[[Record], Record]:
    """Read what its files say now, and return the change that takes that in."""
    signal, had_turn = read_status(seen, pid), _shows_turn(seen)

    def take(record: Record) -> Record:
        record = take_status(context, record, seen, signal)
        same = record.session.conversation == seen.session.conversation
        return record.with_session(had_turn=True) if had_turn and same else record

    return take


def _shows_turn(record: Record) -> bool:
    """Whether its transcript shows a turn that the record does not know of yet."""
    run, session = record.run, record.session
    if run is None or not run.turns or session.had_turn or session.conversation is None:
        return False
    try:
        return agents.agent(run.backend).has_turns(place(record))
    except OSError:
        return False
