"""Turns: what an agent's own word means for its session."""

from collections.abc import Callable, Sequence

from hostagent.model.observation import Signal
from hostagent.model.record import Record
from hostagent.model.session import ChannelKind, Turn
from hostagent.model.settings import Settings
from hostagent.model.time import Now
from hostagent.policy import interrupts, nudges, prompts, pull_requests, questions

# A status file and a hook about the same moment can come in either order.
STATUS_LAG = 1.5
HOOK_LAG = 0.5
# An agent that is drawing a long prompt still looks idle. Only a screen gives no time with its word.
SCREEN_LAG = 120.0
# An agent may name a new conversation this long after its first request.
SWITCH_LAG = 5.0
LONGEST_ERROR = 300
LONGEST_KEPT_REPLY = 1000
MOST_UNANNOUNCED = 50

_SHELLS = ("sh", "dash", "bash", "zsh", "ash", "busybox", "fish", "ksh")


def speaker(ancestors: Sequence[tuple[int, str]], believed: int | None) -> int | None:
    """Return the process that a hook speaks for, or None if that is not the run's top-level agent.

    `ancestors` are the hook's, from the nearest up to the pane's program. The top-level agent speaks before it can
    start a nested one, so the first speaker is believed, and later only a replacement that does not descend from it.
    """
    pids = [pid for pid, _ in ancestors]
    program = pids[-1]
    pid = next(pid for pid, command in ancestors if pid in (program, believed) or command not in _SHELLS)
    return None if pid != believed and believed in pids else pid


def believes_status(record: Record, signal: Signal, now: Now) -> bool:
    """Return whether a reading of the status file or transcript is newer than what the hooks have said."""
    run = record.run
    assert run
    written = signal.written_wall
    if signal.kind == "note" and not signal.conversation:
        return True
    if written is not None and signal.kind in ("prompt", "accepted", "rejected", "done", "failed", "cancelled"):
        return True  # the agent's module has checked that it is about the latest turn
    if signal.kind == "idle" and run.stopping and (written or 0) >= run.heard_wall:
        return True
    if signal.kind == "idle" and run.in_turn and not run.stopping and written and 0 <= now.wall - written < HOOK_LAG:
        return False  # the hook that tells how the turn ended may be on its way
    if signal.kind == "idle" and written is None:
        return abs(now.wall - run.heard_wall) > (STATUS_LAG if run.stopping else SCREEN_LAG)
    return (written is not None and written > run.heard_wall) or abs(now.wall - run.heard_wall) > STATUS_LAG


def become_ready(record: Record, now: Now) -> Record:
    assert record.run
    if record.run.ready_at is not None:
        return record
    return record.with_run(ready_at=now.clock, covered=None, strange_at=None, screen="")


def find_channel(record: Record, channel: ChannelKind, now: Now) -> Record:
    """Take in which channel the run has now. A native channel opens only once the agent can take a prompt."""
    assert record.run
    if channel == record.run.channel:
        return record
    said = "its native channel is up" if channel == "native" else "its native channel is down, so the terminal is used"
    return become_ready(record.with_run(channel=channel), now).noting("channel", said)


def show_life(record: Record, now: Now) -> Record:
    return record.with_run(progress_at=now.clock, hung=False)


def watch_progress(record: Record, progress_wall: float, settings: Settings, now: Now) -> Record:
    """Take in when the agent's files last showed life, and mark a turn that has shown none for too long as hung.

    A sign is recorded only now and then, so that a turn which streams does not write to the store at every look.
    """
    run = record.run
    if run is None or not run.busy or run.asking:
        return record
    silence = now.clock - run.progress_at
    if progress_wall != run.progress_wall and silence >= settings.stalled_after / 4:
        # After a jump of the date, a file's age means nothing, but the file has still changed since the last sign.
        age = now.wall - progress_wall
        at = now.clock - age if 0 <= age <= silence else now.clock if run.progress_wall or age < 0 else run.progress_at
        record = record.with_run(progress_at=at, progress_wall=progress_wall)
        silence = now.clock - at
    return record.with_run(hung=silence >= settings.stalled_after)


def hear(record: Record, signal: Signal, settings: Settings, now: Now) -> Record:
    """Take in a signal of the current run. The same reading twice changes nothing."""
    record = _take_facts(record, signal, now)
    if signal.kind == "note":
        return record
    if signal.kind != "dialog":
        record = become_ready(record, now)
    if signal.kind in ("tool", "dialog", "done", "failed", "cancelled"):  # each shows that the prompt was taken up
        record = _accepted(record, signal, settings, now)
    return _HANDLERS[signal.kind](record, signal, settings, now)


def _entered_wall(record: Record, signal: Signal, now: Now) -> float:
    """Return from when the requests in a conversation that the agent has just named are the session's own."""
    run = record.run
    assert run
    if record.conversation.id and (signal.kind in ("ready", "prompt") or run.leaving):
        return max(run.started_wall, (signal.written_wall or now.wall) - SWITCH_LAG)
    return max(run.started_wall, run.turn_wall)


def _take_facts(record: Record, signal: Signal, now: Now) -> Record:
    known = record.conversation.id
    if signal.conversation and signal.conversation != known:
        record = record.in_new_conversation(signal.conversation, _entered_wall(record, signal, now))
        record = record.with_conversation(had_turn=False, last_reply=None)
        record = record.noting("conversation", f"is {signal.conversation}" + (f"; it was {known}" if known else ""))
        if known:  # a person has left the old conversation, and with it the old turn
            record = record.with_turn(interrupted=False, lost_background=False, failed=False)
    if signal.conversation:
        record = record.with_run(leaving=False)
    is_settled = record.conversation.had_turn and record.conversation.transcript
    if signal.transcript and (signal.kind == "prompt" or not is_settled):
        record = record.with_conversation(transcript=signal.transcript)
    if (signal.mode or signal.directory) and not (record.run and record.run.redefined):
        was = record.conversation
        record = record.with_conversation(mode=signal.mode or was.mode, directory=signal.directory or was.directory)
    is_ending = record.intent.stopped or (record.run and record.run.ending)
    if signal.background is None or (is_ending and not signal.background):
        return record
    return record.with_run(background=signal.background)


def _ready(record: Record, signal: Signal, settings: Settings, now: Now) -> Record:
    return record


def _leaving(record: Record, signal: Signal, settings: Settings, now: Now) -> Record:
    return record.with_run(leaving=True)


def _prompt(record: Record, signal: Signal, settings: Settings, now: Now) -> Record:
    from hostagent.policy.prompt_text import fingerprint  # hashlib is slow to import, and `ls` rarely gets here

    assert record.run
    if record.run.stopping:
        record = _complete(record, None, settings)
    record = show_life(record, now).with_run(
        offered=fingerprint(signal.prompt or ""),
        automatic=signal.automatic,
        turn_wall=signal.written_wall or now.wall,
        busy=True,
        unreported=False,
        asking=False,
        covered=None,
        screen="",
        box_seen=True,
    )
    return record if signal.tentative else _accepted(record, signal, settings, now)


def _accepted(record: Record, signal: Signal, settings: Settings, now: Now) -> Record:
    run = record.run
    assert run
    if run.offered is None:
        return record
    record, receipt = prompts.confirm(record, run.offered, now)
    if run.nudge:
        record = record.noting("no-nudge", "it is not nudged: a turn has begun without one")
    record = record.with_turn(block=None, block_until_wall=None).with_waiting(reason=None)
    record = record.with_conversation(last_reply=None)
    return record.with_run(
        offered=None,
        busy=True,
        in_turn=True,
        turns=run.turns + (not run.in_turn),
        typed=(run.typed and run.in_turn) if run.automatic else receipt is None,
        halted_at=None,
        nudge=None,
        nudge_turn=bool(receipt and receipt.kind == "nudge"),
    )


def _rejected(record: Record, signal: Signal, settings: Settings, now: Now) -> Record:
    """No turn has begun, so whatever the session owed is still owed."""
    run = record.run
    assert run
    if run.offered is None:
        return record
    record = prompts.reject(record, run.offered, _one_line(signal.error), now)
    return record.with_run(offered=None, busy=run.in_turn, hung=False)


def _busy(record: Record, signal: Signal, settings: Settings, now: Now) -> Record:
    """The status says `busy` throughout a hang too, so only a change to it is a sign of life."""
    assert record.run
    if record.run.busy and not record.run.asking:
        return record
    return show_life(record, now).with_run(busy=True, asking=False)


def _tool(record: Record, signal: Signal, settings: Settings, now: Now) -> Record:
    record = pull_requests.notice(record, signal, settings, now)
    return show_life(record, now).with_run(asking=False, stopping=False)


def _dialog(record: Record, signal: Signal, settings: Settings, now: Now) -> Record:
    assert record.run
    if not record.run.asking:
        if record.run.in_turn:  # each question within a turn is announced, however soon it follows the last
            record = questions.announce_again(questions.keep_track(record))
        record = show_life(record, now).with_run(asking=True, stopping=False).noting("blocked", "it waits at a dialog")
    return questions.pose(record, signal.question) if signal.question else record


def _answered(record: Record, signal: Signal, settings: Settings, now: Now) -> Record:
    assert record.run
    return show_life(record, now).with_run(asking=False) if record.run.asking else record


def _at_rest(record: Record) -> Record:
    return record.with_run(
        busy=False, in_turn=False, asking=False, offered=None, stopping=False, unreported=False, hung=False
    )


def _ends_a_turn(record: Record, signal: Signal) -> bool:
    """Return whether a turn is open, or the transcript shows the end of one that no hook has reported."""
    run, turn = record.run, record.turn
    assert run
    known_wall = max(run.started_wall, run.heard_wall, turn.failed_wall, record.session.quiet_wall)
    return run.busy or run.unreported or (signal.written_wall or 0) > known_wall


def _done(record: Record, signal: Signal, settings: Settings, now: Now) -> Record:
    if signal.output:  # of tools that fire no hook
        record = pull_requests.notice(record, signal, settings, now)
    # A person can have a failed turn tried again, unseen.
    if not (_ends_a_turn(record, signal) or (record.turn.failed and signal.written_wall is None)):
        return record
    if signal.tentative:
        record = _keep_reply(show_life(record, now), signal.reply)
        return record.with_run(busy=True, stopping=True, asking=False)
    return _complete(record, signal.reply, settings)


def _keep_reply(record: Record, reply: str | None) -> Record:
    kept = (reply or "").strip()[:LONGEST_KEPT_REPLY] or None
    return prompts.keep_reply(record, reply).with_conversation(last_reply=kept)


def _complete(record: Record, reply: str | None, settings: Settings) -> Record:
    run = record.run
    assert run
    record = prompts.turn_ended(record if reply is None else _keep_reply(record, reply), "done")
    record = _at_rest(record).with_run(turns=max(run.turns, run.failed_turns + 1))
    record = record.with_session(record.session._replace(turn=Turn()))
    if "turn-done" in settings.notify_events:
        waiting = (*record.session.unannounced, record.conversation.last_reply or "")
        record = record.with_session(record.session._replace(unannounced=waiting[-MOST_UNANNOUNCED:]))
    return record.with_nudges(in_a_row=0).with_backoff(crashes=0).with_conversation(had_turn=True)


def _failed(record: Record, signal: Signal, settings: Settings, now: Now) -> Record:
    run = record.run
    assert run
    comes_late = run.turns and not record.turn.failed and signal.written_wall is None
    if not (_ends_a_turn(record, signal) or comes_late):
        return record
    record = _at_rest(prompts.turn_ended(record, "failed")).with_run(failed_turns=min(run.failed_turns + 1, run.turns))
    record = record.with_turn(
        interrupted=record.turn.interrupted and not run.unreported,
        failed=True,
        error=_one_line(signal.error),
        transient=signal.transient,
        block=signal.block,
        block_until_wall=signal.resets_wall if signal.resets_wall and signal.resets_wall > now.wall else None,
        failed_at=now.clock,
        failed_wall=max(now.wall, signal.written_wall or 0),
    )
    cause = {"login": "its login was refused", "limit": "it hit a usage limit"}.get(signal.block or "", "an error")
    return nudges.after_failure(record.noting("turn-failed", f"its turn failed: {cause}"), settings, now)


def _cancelled(record: Record, signal: Signal, settings: Settings, now: Now) -> Record:
    assert record.run
    if record.run.in_turn and record.run.halted_at is not None:
        return _halted(record, now)
    if record.run.in_turn or record.run.unreported:
        record = prompts.turn_ended(record, "cancelled").with_session(record.session._replace(turn=Turn()))
        record = record.noting("turn-cancelled", "a person cancelled its turn, which owes nothing")
    return _at_rest(record)


def _halted(record: Record, now: Now) -> Record:
    """Keep the work of a turn that was interrupted for a budget. A nudge that began the turn has not failed."""
    assert record.run
    record = record.with_nudges(in_a_row=max(record.nudges.in_a_row - record.run.nudge_turn, 0))
    record = _at_rest(prompts.turn_ended(record, "interrupted")).with_turn(interrupted=True, since_wall=now.wall)
    record = record.noting("turn-halted", "its turn was interrupted for the budget, and the work stays owed")
    return nudges.arm(record, "budget", now.clock)


def _idle(record: Record, signal: Signal, settings: Settings, now: Now) -> Record:
    """Silence is no evidence that a turn was completed or cancelled, so a turn without a report stays owed."""
    run = record.run
    assert run
    if run.stopping:
        return _complete(record, None, settings)
    if interrupts.is_under_way(record, now):
        return _cancelled(record, signal, settings, now)
    if not run.in_turn and run.offered is None:
        return _at_rest(record).with_run(unreported=run.unreported)
    record = _at_rest(prompts.turn_ended(record, "interrupted")).with_run(unreported=True)
    record = record.with_turn(interrupted=True, since_wall=now.wall)
    record = record.noting("turn-unreported", "its turn is over and nothing says how it ended, so the work stays owed")
    return nudges.retry(record, settings, now)


def _one_line(text: str) -> str:
    return " ".join(text[: 10 * LONGEST_ERROR].split())[:LONGEST_ERROR]


_HANDLERS: dict[str, Callable[[Record, Signal, Settings, Now], Record]] = {
    "ready": _ready,
    "leaving": _leaving,
    "prompt": _prompt,
    "accepted": _accepted,
    "rejected": _rejected,
    "busy": _busy,
    "tool": _tool,
    "dialog": _dialog,
    "answered": _answered,
    "done": _done,
    "failed": _failed,
    "cancelled": _cancelled,
    "idle": _idle,
}
