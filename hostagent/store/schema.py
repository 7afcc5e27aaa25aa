"""The tables, and the steps from each schema version to the next."""

import contextlib
import fcntl
import os
import sqlite3
from collections.abc import Callable, Sequence

from hostagent.model.errors import HostagentError
from hostagent.store import connection

Step = str | Callable[[sqlite3.Connection], None]


def _version_2(db: sqlite3.Connection) -> None:
    from hostagent.store import version_2

    version_2.migrate(db)


def _version_3(db: sqlite3.Connection) -> None:
    from hostagent.store import version_3

    version_3.migrate(db)


# Step N takes a store from version N to N + 1. A released step never changes: add another.
MIGRATIONS: tuple[Step, ...] = (
    """
    CREATE TABLE host (boot TEXT NOT NULL, clock_offset REAL NOT NULL, clock REAL NOT NULL, settings TEXT);
    INSERT INTO host VALUES ('', 0, 0, NULL);

    CREATE TABLE sessions (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        name TEXT NOT NULL UNIQUE,
        session TEXT NOT NULL,
        spec TEXT NOT NULL,
        run TEXT
    );

    CREATE TABLE leases (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        session INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE,
        key TEXT NOT NULL,
        state TEXT NOT NULL,
        live INTEGER NOT NULL,
        changed_at REAL NOT NULL,
        fields TEXT NOT NULL
    );
    CREATE INDEX leases_by_session ON leases (session, live);
    CREATE INDEX leases_by_key ON leases (key);
    CREATE UNIQUE INDEX one_holder ON leases (key) WHERE state = 'open';

    CREATE TABLE receipts (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        session INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE,
        key TEXT,
        state TEXT NOT NULL,
        live INTEGER NOT NULL,
        changed_at REAL NOT NULL,
        fields TEXT NOT NULL,
        UNIQUE (session, key)
    );
    CREATE INDEX receipts_by_session ON receipts (session, live);
    CREATE TABLE prompts (receipt INTEGER PRIMARY KEY REFERENCES receipts ON DELETE CASCADE, text TEXT NOT NULL);

    CREATE TABLE hooks (
        id INTEGER PRIMARY KEY,
        session INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE,
        run TEXT NOT NULL,
        event TEXT NOT NULL,
        ancestors TEXT NOT NULL,
        wall REAL NOT NULL,
        payload BLOB NOT NULL
    );

    CREATE TABLE events (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        session INTEGER NOT NULL,
        name TEXT NOT NULL,
        clock REAL NOT NULL,
        wall REAL NOT NULL,
        kind TEXT NOT NULL,
        text TEXT NOT NULL
    );
    CREATE INDEX events_by_session ON events (session);

    CREATE TABLE counters (name TEXT, label TEXT, value INTEGER NOT NULL, PRIMARY KEY (name, label)) WITHOUT ROWID;
    """,
    _version_2,
    _version_3,
)


def create(path: str) -> None:
    """Make a new store appear whole, so that a file without a schema is always a damaged one."""
    draft = f"{path}.{os.urandom(6).hex()}.new"
    os.close(os.open(draft, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
    folder = os.open(os.path.dirname(path), os.O_RDONLY)
    try:
        with contextlib.closing(sqlite3.connect(draft, isolation_level=None)) as db:
            db.execute("PRAGMA journal_mode=WAL")
            migrate(db, MIGRATIONS)
        fcntl.flock(folder, fcntl.LOCK_EX)
        if not os.path.lexists(path):
            for leftover in (f"{path}-wal", f"{path}-shm"):  # of a deleted store; SQLite would apply them to this one
                with contextlib.suppress(FileNotFoundError):
                    os.unlink(leftover)
            os.link(draft, path)
            os.fsync(folder)
    finally:
        os.unlink(draft)
        os.close(folder)


def upgrade(db: sqlite3.Connection, path: str, steps: Sequence[Step] = MIGRATIONS) -> None:
    found = connection.version(db)
    if found > len(steps):
        raise HostagentError(
            f"the store {path} has schema version {found}, and this hostagent knows only up to {len(steps)}",
            "install the newer hostagent that wrote it",
        )
    if found == 0:
        raise connection.damaged(path, "it holds no hostagent schema")
    if found < len(steps):
        migrate(db, steps)


def migrate(db: sqlite3.Connection, steps: Sequence[Step]) -> None:
    """Run all the missing steps, or none."""
    with db:
        db.execute("BEGIN IMMEDIATE")
        for step in steps[connection.version(db) :]:
            if isinstance(step, str):
                for statement in step.split(";\n"):  # executescript would commit
                    db.execute(statement)
            else:
                step(db)
        db.execute(f"PRAGMA user_version = {len(steps)}")
