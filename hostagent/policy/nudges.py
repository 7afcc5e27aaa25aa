"""When a session that owes work is prompted to get on with it."""

from hostagent.model.record import Record
from hostagent.model.session import NudgeCause
from hostagent.model.settings import Settings
from hostagent.model.time import DAY, Now
from hostagent.model.values import printable
from hostagent.model.work import Receipt
from hostagent.policy import leases, prompts, status

# A provider's clock and ours need not agree on the moment at which a limit resets.
RESET_MARGIN = 5.0

_WHAT_HAPPENED = {
    "shutdown": "The machine was shut down, and the session has been resumed.",
    "vanished": "The session was cut off, perhaps by a power cut, and has been resumed.",
    "oom": "The session ran out of memory and was killed, and has been resumed.",
    "died": "The session crashed and has been resumed.",
    "resumed": "The session was restarted.",
    "retry": "Your last turn failed.",
    "unblocked": "Your last turn failed on a usage limit or a login, which should be over now.",
    "stalled": "You have been idle for a while.",
}


def arm(record: Record, cause: NudgeCause, at: float) -> Record:
    return record.with_run(nudge=cause, nudge_at=at)


def _today(record: Record, now: Now) -> list[float]:
    return [at for at in record.session.nudged_at if at + DAY > now.clock]


def refusal(record: Record, settings: Settings, now: Now) -> str | None:
    """Why it gets no nudge at all."""
    if not status.owes_work(record):
        return "it owes no work"
    if not settings.nudge_enabled:
        return "nudges are turned off in the settings"
    if record.session.nudges_in_a_row >= settings.nudge_max_in_a_row:
        return f"{record.session.nudges_in_a_row} nudges in a row have brought no completed turn"
    if len(_today(record, now)) >= settings.nudge_max_per_day:
        return f"it has had {settings.nudge_max_per_day} nudges within a day"
    return None


def unblocks_at(record: Record, settings: Settings, now: Now) -> float | None:
    session = record.session
    if session.block != "limit":
        return None
    if session.block_until_wall is None:
        return session.block_at + settings.nudge_limit_wait
    return now.clock + session.block_until_wall + RESET_MARGIN - now.wall


def stall_nudge_at(record: Record, settings: Settings, now: Now) -> float | None:
    at = status.stalls_at(record, settings)
    if at is None or not settings.nudge_stalled or status.state(record) != "idle" or refusal(record, settings, now):
        return None
    return max([at, *(last + settings.stalled_after for last in record.session.nudged_at)])


def review(record: Record, login_wall: float, settings: Settings, now: Now) -> Record:
    """Lift a block that is over, and arm or drop the nudge. `login_wall` is when the credentials last changed."""
    session = record.session
    reset = unblocks_at(record, settings, now)
    restored = session.block == "login" and login_wall > session.block_wall
    if restored or (reset is not None and reset <= now.clock):
        why = "its credentials have changed" if restored else "its usage limit should have reset"
        record = record.with_session(block=None, block_until_wall=None).noting("unblocked", why)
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
    """A turn has failed. If hostagent was getting it back to work, it tries again, later each time."""
    run, session = record.run, record.session
    assert run
    if session.block:  # the end of the block brings its own nudge, and this one was not the agent's fault
        return record.with_session(nudges_in_a_row=max(session.nudges_in_a_row - run.nudge_turn, 0))
    if run.nudge_turn or status.resumed_idle(record):
        return arm(
            record, "retry", now.clock + settings.nudge_retry_after * 4 ** min(max(session.nudges_in_a_row - 1, 0), 5)
        )
    return record


def wait(record: Record, now: Now) -> str | None:
    """What an armed nudge waits for, apart from the agent being ready for input."""
    assert record.run
    if record.session.block:
        return f"it is blocked on {record.session.block}"
    if record.run.nudge_at > now.clock:
        return "its last turn failed a moment ago"
    if pending := leases.unchecked(record, now):
        return f"the check of lease {pending[0].key} runs first"
    return None


def is_due(record: Record, settings: Settings, now: Now) -> bool:
    run = record.run
    armed = run and run.nudge and not run.ending and not prompts.having(record, "sent")
    return bool(armed) and not refusal(record, settings, now) and not wait(record, now)


def text(record: Record, settings: Settings) -> str:
    assert record.run and record.run.nudge
    what = _WHAT_HAPPENED[record.run.nudge]
    if record.run.nudge == "resumed":
        what = _WHAT_HAPPENED.get((record.session.last_outcome or "").partition(":")[0], what)
    if record.session.interrupted:
        what += " A turn was interrupted, so its last step may not have finished."
    held = [printable(x.key + (f" ({x.note[:200]})" if x.note else "")) for x in record.open_leases[:20]]
    owed = (
        f"Open leases: {'; '.join(held)}. End one with `hostagent lease done KEY` once it is finished." if held else ""
    )
    return settings.nudge_text.format(what=what, leases=owed, session=record.name).replace("  ", " ").strip()


def spend(record: Record, now: Now) -> tuple[Record, Receipt]:
    """Turn the armed nudge into a receipt, which the caller attempts in the same transaction."""
    assert record.run and record.run.nudge
    cause = record.run.nudge
    receipt = Receipt("nudge", created_wall=now.wall)
    record = record.with_run(nudge=None).with_session(
        nudges_in_a_row=record.session.nudges_in_a_row + 1, nudged_at=(*_today(record, now), now.clock)
    )
    record = record.counting("nudges", cause).noting("nudge", f"it owes work and is nudged ({cause})")
    return record._replace(receipts=(*record.receipts, receipt)), receipt
