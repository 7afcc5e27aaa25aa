"""When a session that owes work is prompted to get on with it."""

from hostagent.model.modes import UNSEEN
from hostagent.model.prompts import Receipt
from hostagent.model.record import Record
from hostagent.model.session import NudgeCause
from hostagent.model.settings import Settings
from hostagent.model.time import Now
from hostagent.model.values import printable, show_duration
from hostagent.policy import debts, leases, prompts, status

# A provider's clock and ours need not agree on the moment at which a limit resets.
RESET_MARGIN = 5.0
# The waits before retries, as multiples of nudge.retry_after: by default 30 seconds, 6 minutes and an hour.
RETRY_WAITS = (1, 12, 120)

_WHAT_HAPPENED = {
    "shutdown": "The machine was shut down, and the session has been resumed.",
    "vanished": "The session was cut off, perhaps by a power cut, and has been resumed.",
    "oom": "The session ran out of memory and was killed, and has been resumed.",
    "died": "The session crashed and has been resumed.",
    "resumed": "The session was restarted.",
    "retry": "Your last turn failed.",
    "unblocked": "Your last turn failed on a usage limit or a login, which should be over now.",
    "budget": "You were paused because a daily budget was spent, and may go on now.",
    "stalled": "You have been idle for a while.",
}


def arm(record: Record, cause: NudgeCause, at: float) -> Record:
    return record.with_run(nudge=cause, nudge_at=at)


def refusal(record: Record, settings: Settings, now: Now) -> str | None:
    """Return why the session gets no nudge at all."""
    if not debts.unfinished(record, settings, now):
        return "it owes no work"
    if debts.nudges_left(record, settings, now):
        return None
    if not settings.nudge_enabled:
        return "nudges are turned off in the settings"
    if record.nudges.in_a_row >= settings.nudge_max_in_a_row:
        return f"{record.nudges.in_a_row} nudges in a row have brought no completed turn"
    return f"it has had {settings.nudge_max_per_day} nudges within a day"


def unblocks_at(record: Record, settings: Settings, now: Now) -> float | None:
    turn = record.turn
    if turn.block != "limit":
        return None
    if turn.block_until_wall is None:
        return turn.failed_at + settings.nudge_limit_wait
    return now.clock + turn.block_until_wall + RESET_MARGIN - now.wall


def stall_nudge_at(record: Record, settings: Settings, now: Now) -> float | None:
    if not settings.nudge_stalled or status.state(record) != "idle" or refusal(record, settings, now):
        return None
    at = debts.stalls_at(record, settings, now)
    return at and max([at, *(last + settings.stalled_after for last in record.nudges.sent_at)])


def review(record: Record, login_wall: float, settings: Settings, now: Now) -> Record:
    """Lift a block that is over, and arm or drop the nudge. `login_wall` is when the credentials last changed."""
    reset = unblocks_at(record, settings, now)
    restored = record.turn.block and login_wall > record.turn.failed_wall
    if restored or (reset is not None and reset <= now.clock):
        why = "its credentials have changed" if restored else "its usage limit should have reset"
        record = record.with_turn(block=None, block_until_wall=None).noting("unblocked", why)
        if record.run:
            record = arm(record, "unblocked", now.clock)
    if record.run is None:
        return record
    if record.run.nudge is None:
        at = stall_nudge_at(record, settings, now)
        return arm(record, "stalled", now.clock) if at is not None and at <= now.clock else record
    if why_not := refusal(record, settings, now):
        return record.with_run(nudge=None).noting("no-nudge", f"it is not nudged: {why_not}")
    return record


def after_failure(record: Record, settings: Settings, now: Now) -> Record:
    """Arm a retry for a turn that has failed on something that passes."""
    assert record.run
    if record.turn.block:  # the end of the block brings its own nudge, and this one was not the agent's fault
        return record.with_nudges(in_a_row=max(record.nudges.in_a_row - record.run.nudge_turn, 0))
    return retry(record, settings, now) if record.turn.transient else record.with_run(nudge=None)


def retry(record: Record, settings: Settings, now: Now) -> Record:
    """Arm the next retry. The last one that the caps allow waits longest, so that it outlasts an outage."""
    tries = record.turn.retries
    is_last = tries and debts.nudges_left(record, settings, now) <= 1
    wait = settings.nudge_retry_after * RETRY_WAITS[-1 if is_last else min(tries, len(RETRY_WAITS) - 1)]
    return arm(record, "retry", now.clock + wait)


def wait(record: Record, now: Now) -> str | None:
    """Return what an armed nudge waits for, apart from the agent being ready for input."""
    assert record.run
    if record.turn.block:
        return f"it is blocked on {record.turn.block}"
    if record.session.over_budget:
        return "it is blocked on budget"
    if record.run.nudge_at > now.clock:
        pause = record.run.nudge_at - max(record.turn.failed_at, record.session.quiet_at)
        return f"its last turn is tried again after {show_duration(pause)}"
    if pending := leases.unchecked(record, now):
        return f"the check of lease {pending[0].key} runs first"
    return None


def is_due(record: Record, settings: Settings, now: Now) -> bool:
    run = record.run
    armed = run and run.nudge and not run.ending and not prompts.having(record, "sent")
    return bool(armed) and not refusal(record, settings, now) and not wait(record, now)


def text(record: Record, settings: Settings) -> str:
    run, turn = record.run, record.turn
    assert run and run.nudge
    what = [_WHAT_HAPPENED[run.nudge]]
    if run.nudge == "resumed":
        what = [_WHAT_HAPPENED.get((record.history.outcome or "").partition(":")[0], what[0])]
    elif run.unreported:
        what = ["Your last turn ended without a report."]
    if turn.interrupted:
        what.append("A turn was interrupted, so its last step may not have finished.")
    if turn.lost_background:
        what.append("Your background tasks, monitors and timers are gone; start again those that you still need.")
    if run.lost_mode and not run.turns:
        what.append(
            "The permission mode could not be read before the run ended, so you have come back in the narrowest one."
            if record.conversation.mode == UNSEEN
            else "The permission mode is no longer the one that was set during the session."
        )
    held = [printable(x.key + (f" ({x.note[:200]})" if x.note else "")) for x in debts.unwatched(record)[:20]]
    owed = (
        f"Open leases: {'; '.join(held)}. End one with `hostagent lease done KEY` once it is finished." if held else ""
    )
    return settings.nudge_text.format(what=" ".join(what), leases=owed, session=record.name).replace("  ", " ").strip()


def spend(record: Record, now: Now) -> tuple[Record, Receipt]:
    """Turn the armed nudge into a receipt, which the caller attempts in the same transaction."""
    assert record.run and record.run.nudge
    cause = record.run.nudge
    receipt = Receipt("nudge", created_wall=now.wall)
    record = record.with_run(nudge=None).with_turn(retries=record.turn.retries + (cause == "retry"))
    record = record.with_nudges(
        in_a_row=record.nudges.in_a_row + 1, sent_at=(*debts.nudges_today(record, now), now.clock)
    )
    record = record.counting("nudges", cause).noting("nudge", f"it owes work and is nudged ({cause})")
    return record._replace(receipts=(*record.receipts, receipt)), receipt
