"""What an agent's own word means for its session."""

from collections.abc import Callable, Sequence

from hostagent.model.observation import Signal
from hostagent.model.record import Record
from hostagent.model.settings import Settings
from hostagent.model.time import Now
from hostagent.policy import leases, nudges, prompts, pull_requests

# A status file and a hook about the same moment can come in either order.
STATUS_LAG = 1.5
HOOK_LAG = 0.5
# An agent that is drawing a long prompt still looks idle. Only a screen gives no time with its word.
SCREEN_LAG = 120.0

_SHELLS = ("sh", "dash", "bash", "zsh", "ash", "busybox", "fish", "ksh")


def speaker(ancestors: Sequence[tuple[int, str]], believed: int | None) -> int | None:
    """The process that a hook speaks for, or None if that is not the run's top-level agent.

    `ancestors` are the hook's, from the nearest up to the pane's program. The top-level agent speaks before it can
    start a nested one, so the first speaker is believed, and later only a replacement that does not descend from it.
    """
    pids = [pid for pid, _ in ancestors]
    program = pids[-1]
    pid = next(pid for pid, command in ancestors if pid in (program, believed) or command not in _SHELLS)
    return None if pid != believed and believed in pids else pid


def believes_status(record: Record, signal: Signal, now: Now) -> bool:
    """Whether a reading of the status file or transcript is newer than what the hooks have said."""
    run = record.run
    assert run
    written = signal.written_wall
    if signal.kind == "idle" and run.in_turn and written and 0 <= now.wall - written < HOOK_LAG:
        return False  # the hook that tells how the turn ended may be on its way
    if signal.kind == "idle" and written is None:
        return abs(now.wall - run.heard_wall) > SCREEN_LAG
    return (written is not None and written > run.heard_wall) or abs(now.wall - run.heard_wall) > STATUS_LAG


def become_ready(record: Record, now: Now) -> Record:
    assert record.run
    if record.run.ready_at is not None:
        return record
    return record.with_run(ready_at=now.clock, covered=None, strange_at=None, screen="")


def hear(record: Record, signal: Signal, settings: Settings, now: Now) -> Record:
    """Take in a signal of the current run. The same reading twice changes nothing."""
    record = _follow_conversation(record, signal)
    if signal.kind == "note":
        return record
    if signal.kind != "dialog":
        record = become_ready(record, now)
    return _HANDLERS[signal.kind](record, signal, settings, now)


def _follow_conversation(record: Record, signal: Signal) -> Record:
    known = record.session.conversation
    if signal.conversation:
        record = record.with_run(leaving=False)
    if signal.conversation and signal.conversation != known:
        record = record.with_session(conversation=signal.conversation, transcript=None, had_turn=False)
        record = record.noting("conversation", f"is {signal.conversation}" + (f"; it was {known}" if known else ""))
        if known:  # a person has left the old conversation, and with it the old turn
            record = record.with_session(interrupted=False, turn_failed=False)
    if signal.transcript and (signal.kind == "prompt" or not record.session.had_turn):
        record = record.with_session(transcript=signal.transcript)
    return record


def _ready(record: Record, signal: Signal, settings: Settings, now: Now) -> Record:
    return record


def _leaving(record: Record, signal: Signal, settings: Settings, now: Now) -> Record:
    return record.with_run(leaving=True)


def _prompt(record: Record, signal: Signal, settings: Settings, now: Now) -> Record:
    from hostagent.policy.prompt_text import fingerprint  # hashlib is slow to import, and `ls` rarely gets here

    run = record.run
    assert run
    record, receipt = prompts.confirm(record, fingerprint(signal.prompt or ""), now)
    if run.nudge:
        record = record.noting("no-nudge", "it is not nudged: a turn has begun without one")
    record = record.with_session(block=None, block_until_wall=None, holding=None)
    return record.with_run(
        busy=True,
        in_turn=True,
        asking=False,
        covered=None,
        screen="",
        box_seen=True,
        turns=run.turns + (not run.in_turn),
        nudge=None,
        nudge_turn=bool(receipt and receipt.kind == "nudge"),
    )


def _busy(record: Record, signal: Signal, settings: Settings, now: Now) -> Record:
    return record.with_run(busy=True, asking=False)


def _tool(record: Record, signal: Signal, settings: Settings, now: Now) -> Record:
    if settings.leases_pull_requests and signal.command and signal.output:
        for lease in pull_requests.opened(signal.command, signal.output):
            record = leases.take(record, lease, "for the pull request that the agent opened", now)
    return record.with_run(asking=False)


def _dialog(record: Record, signal: Signal, settings: Settings, now: Now) -> Record:
    assert record.run
    return record if record.run.asking else record.with_run(asking=True).noting("blocked", "it waits at a dialog")


def _answered(record: Record, signal: Signal, settings: Settings, now: Now) -> Record:
    return record.with_run(asking=False)


def _at_rest(record: Record) -> Record:
    return record.with_run(busy=False, in_turn=False, asking=False)


def _done(record: Record, signal: Signal, settings: Settings, now: Now) -> Record:
    run = record.run
    assert run
    record = record.with_run(background=bool(signal.background))
    if not run.busy and not record.session.turn_failed:  # a person can have a failed turn tried again, unseen
        return record
    record = _at_rest(prompts.turn_ended(record, "done", signal.reply))
    record = record.with_run(turns=max(run.turns, run.failed_turns + 1))
    return record.with_session(
        interrupted=False, turn_failed=False, nudges_in_a_row=0, block=None, block_until_wall=None, had_turn=True
    )


def _failed(record: Record, signal: Signal, settings: Settings, now: Now) -> Record:
    run = record.run
    assert run
    if not run.busy and (record.session.turn_failed or not run.turns):
        return record
    record = _at_rest(prompts.turn_ended(record, "failed")).with_run(failed_turns=min(run.failed_turns + 1, run.turns))
    resets = signal.resets_wall if signal.resets_wall and signal.resets_wall > now.wall else None
    record = record.with_session(
        turn_failed=True, block=signal.block, block_at=now.clock, block_wall=now.wall, block_until_wall=resets
    )
    cause = {"login": "its login was refused", "limit": "it hit a usage limit"}.get(signal.block or "", "an error")
    return nudges.after_failure(record.noting("turn-failed", f"its turn failed: {cause}"), settings, now)


def _idle(record: Record, signal: Signal, settings: Settings, now: Now) -> Record:
    assert record.run
    if record.run.in_turn:
        record = prompts.turn_ended(record, "cancelled").with_session(interrupted=False, turn_failed=False)
        record = record.noting("turn-cancelled", "its turn was cancelled, and owes nothing")
    return _at_rest(record)


_HANDLERS: dict[str, Callable[[Record, Signal, Settings, Now], Record]] = {
    "ready": _ready,
    "leaving": _leaving,
    "prompt": _prompt,
    "busy": _busy,
    "tool": _tool,
    "dialog": _dialog,
    "answered": _answered,
    "done": _done,
    "failed": _failed,
    "idle": _idle,
    "cancelled": _idle,
    "accepted": _ready,
    "rejected": _idle,
}
