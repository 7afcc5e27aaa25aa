"""The outbox: notifications that have not been delivered yet, one row for each target."""

from hostagent.store.database import Database


def pending(db: Database) -> int:
    return int(db.query("SELECT count(*) FROM notifications")[0][0])
