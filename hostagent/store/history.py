"""What is no longer part of a record: events, settled receipts and leases, and counters."""

from collections.abc import Iterable
from typing import NamedTuple

from hostagent.model.leases import Lease
from hostagent.model.prompts import Receipt
from hostagent.model.settings import Settings
from hostagent.store.codec import Row, decode
from hostagent.store.database import Database

MOST_EVENTS = 500_000


class Entry(NamedTuple):
    """A stored event."""

    id: int
    name: str
    wall: float
    kind: str
    text: str


def events(db: Database, limit: int, session: int | None = None, after: int = 0) -> list[Entry]:
    """Return the newest `limit` events, oldest first."""
    whose = "" if session is None else f"AND session = {session:d}"
    rows = db.query(
        f"SELECT id, name, wall, kind, text FROM events WHERE id > ? {whose} ORDER BY id DESC LIMIT ?", (after, limit)
    )
    return [Entry(*row) for row in reversed(rows)]


def last_event(db: Database) -> int:
    return int(db.query("SELECT coalesce(max(id), 0) FROM events")[0][0])


def changed_since(db: Database, event: int) -> tuple[int, set[int]]:
    """Return the newest event, and the sessions that have had one since `event`."""
    rows = db.query("SELECT id, session FROM events WHERE id > ? ORDER BY id", (event,))
    return (rows[-1][0] if rows else event), {session for _, session in rows}


def last_named(db: Database, name: str) -> int | None:
    """Return the id of the last session that had this name, if it has left any event."""
    return next(
        (x for (x,) in db.query("SELECT session FROM events WHERE name = ? ORDER BY id DESC LIMIT 1", (name,))), None
    )


def _readable(kind: type[Row], rows: Iterable[tuple[str, int, str]]) -> list[tuple[str, Row]]:
    found = []
    for name, number, fields in rows:
        try:
            found.append((name, decode(kind, fields, id=number)))
        except ValueError:
            continue
    return found


def _everywhere(kind: str, condition: str) -> str:
    """Return SQL for the newest receipts or leases that meet a condition, those of removed sessions included."""
    current = f"SELECT name, x.id AS id, fields FROM {kind}s x JOIN sessions s ON s.id = x.session WHERE {condition}"
    removed = f"SELECT name, id, fields FROM removed x WHERE kind = '{kind}' AND {condition}"
    return f"{current} UNION ALL {removed} ORDER BY id DESC LIMIT ?1"


def receipts(db: Database, limit: int, name: str | None = None) -> list[tuple[str, Receipt]]:
    """Return the newest `limit` receipts, oldest first, each with its session's name."""
    query, values = (
        (_everywhere("receipt", "name = ?2"), (limit, name)) if name else (_everywhere("receipt", "1"), (limit,))
    )
    return _readable(Receipt, reversed(db.query(query, values)))


def receipt(db: Database, number: int) -> Receipt | None:
    return next((x for _, x in _readable(Receipt, db.query(_everywhere("receipt", "x.id = ?2"), (1, number)))), None)


def receipt_by_key(db: Database, session: int, key: str) -> Receipt | None:
    rows = db.query("SELECT '', id, fields FROM receipts WHERE session = ? AND key = ?", (session, key))
    return next((x for _, x in _readable(Receipt, rows)), None)


def last_lease(db: Database, key: str) -> tuple[str, Lease] | None:
    """Return the latest lease of a key, with its session's name."""
    return next(iter(_readable(Lease, db.query(_everywhere("lease", "key = ?2"), (1, key)))), None)


def was_done(db: Database, name: str, key: str | None) -> bool:
    """Return whether a removed session of this name has done a lease of this key, or with None of any key."""
    done = "SELECT 1 FROM removed WHERE kind = 'lease' AND key = coalesce(?, key) AND name = ?"
    return bool(db.query(done, (key, name)))


def counters(db: Database) -> dict[tuple[str, str], int]:
    return {(name, label): value for name, label, value in db.query("SELECT name, label, value FROM counters")}


def prune(db: Database, settings: Settings) -> None:
    """Keep the store bounded. Ages are on the host's clock, so a jump of the date forgets nothing."""
    clock = db.now().clock
    with db.transaction():
        for table in ("receipts", "leases"):
            db.query(f"DELETE FROM {table} WHERE live = 0 AND changed_at < ?", (clock - settings.keep_receipts,))
        for kind, kept_for in (("receipt", settings.keep_receipts), ("lease", settings.keep_events)):
            db.query("DELETE FROM removed WHERE kind = ? AND removed_at < ?", (kind, clock - kept_for))
        # A request has only the agent's own date. The sums by day stay, so a jump of the date loses no total.
        old = "SELECT rowid FROM requests WHERE wall < ? LIMIT 20000"
        db.query(f"DELETE FROM requests WHERE rowid IN ({old})", (db.now().wall - settings.keep_events,))
        first_kept = "coalesce((SELECT id FROM events WHERE clock >= ? ORDER BY id LIMIT 1), max(id) + 1)"
        db.query(
            f"DELETE FROM events WHERE id < (SELECT max({first_kept}, max(id) - ?) FROM events)",
            (clock - settings.keep_events, MOST_EVENTS),
        )
