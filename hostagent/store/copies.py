"""Copies of the store, for a backup."""

import json
import os
from collections.abc import Callable

from hostagent.store.database import Database

_RECORDS = (("sessions", "session"), ("sessions", "spec"), ("leases", "fields"), ("receipts", "fields"))


def write(db: Database, path: str) -> None:
    """Write the store as it is at one moment into a private file. Nothing that has been deleted is in it."""
    os.close(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600))
    db.query("VACUUM INTO ?", (path,))


def make_shared(db: Database) -> None:
    """Give a copy the write-ahead log that lets many processes use it."""
    db.query("PRAGMA journal_mode=WAL")


def rewrite(db: Database, change: Callable[[object], object]) -> None:
    """Change the JSON of each record, whether this version can read the record or not."""
    with db.transaction():
        for table, column in _RECORDS:
            for number, text in db.query(f"SELECT id, {column} FROM {table} WHERE json_valid({column})"):
                if (changed := change(fields := json.loads(text))) != fields:
                    db.query(f"UPDATE {table} SET {column} = ? WHERE id = ?", (json.dumps(changed), number))
