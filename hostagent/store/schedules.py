"""Finding the sessions that have schedules, which are part of a session's record."""

from hostagent.model.record import Record
from hostagent.store import records
from hostagent.store.database import Database


def holders(db: Database) -> list[Record]:
    return records.select(db, "iif(json_valid(session), json_array_length(session, '$.schedules'), 0) > 0")
