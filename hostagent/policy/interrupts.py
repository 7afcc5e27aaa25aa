"""A person's request to end a turn."""

from hostagent.model.record import Record
from hostagent.model.session import Turn
from hostagent.model.time import Now

# A request lapses after this time, in case the verb that made it was killed.
LASTS = 45.0


def has_turn(record: Record) -> bool:
    return bool(record.run and record.spec.is_agent and (record.run.busy or record.run.in_turn))


def is_under_way(record: Record, now: Now) -> bool:
    return bool(record.run and now.clock < record.run.interrupting_until)


def begin(record: Record, who: str, now: Now) -> Record:
    """Hold back prompts while the turn is ended. A turn that has failed or was cut off is given up at once."""
    if has_turn(record):
        record = record.with_run(interrupting_until=now.clock + LASTS, halted_at=None)
        return record.noting("interrupt", f"asked for by {who}")
    turn = record.turn
    if not (turn.failed or turn.interrupted):
        return record
    kept = Turn(lost_background=turn.lost_background, since_wall=turn.since_wall)
    kept = kept._replace(block=turn.block, block_until_wall=turn.block_until_wall, failed_at=turn.failed_at)
    record = record.with_session(record.session._replace(turn=kept._replace(failed_wall=turn.failed_wall)))
    return record.noting("turn-cancelled", f"its last turn is given up by {who}, and owes nothing")


def end(record: Record, token: str) -> Record:
    return record.with_run(interrupting_until=0) if record.in_run(token) else record
