"""A session's state, as its record shows it."""

from hostagent.model.leases import Lease
from hostagent.model.prompts import UNDELIVERED, Receipt
from hostagent.model.record import Record
from hostagent.model.session import Block, State
from hostagent.model.time import Now
from hostagent.policy import questions

CRASH_LOOP = 3


def state(record: Record) -> State:
    run = record.run
    if run is None:
        if record.damage:
            return "unknown"
        if record.intent.stopped:
            return "stopped"
        return record.session.rest or ("failed" if record.backoff.problem else "queued")
    if not record.spec.is_agent:
        return "starting" if run.ready_at is None else "running"
    if block(record):
        return "blocked"
    if run.busy:
        return "working"
    return "starting" if run.ready_at is None else "idle"


def block(record: Record) -> Block | None:
    run = record.run
    if run is None:
        return None
    if run.asking:
        return "dialog"
    if run.busy:
        return None
    return (
        run.covered
        or record.turn.block
        or ("budget" if record.session.over_budget and run.ready_at is not None else None)
    )


def works(record: Record) -> bool:
    """Return whether the program runs, or the agent is in a turn that shows life."""
    return record.run is not None and not record.run.hung and state(record) in ("working", "running")


def resumed_idle(record: Record) -> bool:
    run = record.run
    return bool(run and run.resumed and run.turns <= run.failed_turns and state(record) in ("idle", "blocked"))


def comes_back(record: Record) -> bool:
    """Return whether the session runs, or will run again with nobody's help."""
    return not (record.session.intent.stopped or record.session.rest or record.damage)


def is_parked(record: Record) -> bool:
    return record.session.rest == "parked" and not record.intent.stopped


def crash_looping(record: Record) -> bool:
    return record.backoff.crashes >= CRASH_LOOP and comes_back(record)


def stranded(record: Record) -> list[Lease]:
    return [] if comes_back(record) else [x for x in record.open_leases if not (x.is_watched and is_parked(record))]


def expired(record: Record) -> list[Lease]:
    return [lease for lease in record.leases if lease.state == "expired"]


def undelivered(record: Record) -> list[Receipt]:
    return [receipt for receipt in record.receipts if receipt.state in UNDELIVERED]


def _holds_prompt(record: Record) -> bool:
    """Return whether a prompt waits for anything but a live turn, a limit with a known end, a budget or its group."""
    waits = any(x.state == "queued" or (x.state == "sent" and x.confirm_by is None) for x in record.receipts)
    is_being_made = record.session.worktree.is_pending and not record.backoff.problem
    excused = record.turn.block_until_wall or record.waiting.for_slot_at is not None or is_being_made
    excused = excused or bool(record.session.over_budget)
    return waits and not works(record) and not (excused and comes_back(record))


def stamp(old: Record, new: Record, now: Now) -> Record:
    """Record when the state changed, when the session stopped working, and since when a prompt is held up."""
    new = questions.keep_track(new)
    if (held := _holds_prompt(new)) != (new.waiting.prompt_at is not None):
        new = new.with_waiting(prompt_at=now.clock if held else None)
    if state(old) == state(new):
        return new
    session = new.session._replace(state_wall=now.wall)
    return new.with_session(session._replace(quiet_at=now.clock, quiet_wall=now.wall) if works(old) else session)
