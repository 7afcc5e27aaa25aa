"""Bringing the ledger up to date with what a session's agent has recorded."""

from hostagent.agents import usage as sources
from hostagent.agents.common.base import Place
from hostagent.agents.common.conversations import UNKNOWN_SHAPE
from hostagent.agents.common.usage import Reading
from hostagent.model.errors import HostagentError
from hostagent.model.record import Record
from hostagent.policy import budgets
from hostagent.service import transcripts
from hostagent.service.context import Context
from hostagent.store import records, usage

# A long backlog is booked in several transactions, so that it holds up nobody.
BATCH = 500


def read(context: Context, record: Record) -> str | None:
    """Book the session's new requests. Return what could not be read or stored; the next reading tries that again."""
    if record.damage or not (record.spec.is_agent and record.conversation.home):
        return None
    try:
        reading = _read(context, record)
        if not _book(context, record, reading):
            _book(context, record, _read(context, record))
    except HostagentError as error:
        return error.cause
    return HostagentError.of(reading.troubles[0]).cause if reading.troubles else None


def _read(context: Context, record: Record) -> Reading:
    current, reading = record.conversation, Reading(usage.positions(context.db, record.id))
    since = current.since_wall or (record.run.started_wall if record.run else 0)
    conversations = {current.id or "": since, **record.session.unmetered}
    for conversation, since in conversations.items():
        reading.since_wall = since
        if since and transcripts.is_id(conversation):
            named = current.transcript if conversation == current.id else None
            place = Place(current.home, record.spec.directory, conversation, named)
            try:
                sources.read(record.spec.backend, place, context.paths.session_state(record.id), reading)
            except OSError as error:
                reading.troubles.append(error)
            except UNKNOWN_SHAPE:
                reading.troubles.append(OSError(0, "its agent's files have an unknown shape", current.home))
    return reading


def _book(context: Context, record: Record, reading: Reading) -> bool:
    """Store a reading. Return False if another reader has moved the positions meanwhile."""
    db, left = context.db, {} if reading.troubles else record.session.unmetered

    def forget_left(record: Record) -> Record:
        rest = {key: since for key, since in record.session.unmetered.items() if left.get(key) != since}
        return record.with_session(record.session._replace(unmetered=rest))

    for start in range(0, len(reading.requests) or bool(reading.moved or left), BATCH):
        with db.transaction():
            latest = records.load(db, record.id)
            if latest is None or latest.damage or usage.positions(db, record.id) != reading.positions:
                return False
            for request in reading.requests[start : start + BATCH]:
                usage.book(db, latest, request, budgets.day(request.wall))
            if start + BATCH >= len(reading.requests):
                usage.move(db, record.id, reading.moved)
                for quota in reading.quotas.values():
                    usage.note_quota(db, record.spec.backend, quota)
                if left:
                    context.change(record.id, forget_left)
    return True
