"""The ledger of requests, its sums by day, and how far each source has been read. The first two outlive a session."""

import json
from collections.abc import Mapping, Sequence
from typing import Literal

from hostagent.model.record import Record
from hostagent.model.usage import Quota, Request, Usage
from hostagent.store.database import Database

_COLUMNS = "input, output, cache_read, cache_write, cost"
_SUMS = "sum(input), sum(output), sum(cache_read), sum(cache_write), sum(cost)"
_BY = {"session": "name", "group": "grp", "day": "day"}


def book(db: Database, record: Record, request: Request, day: str) -> None:
    """Add what the ledger does not know of a request. An agent may record one again, with higher counts."""
    key = f"{record.spec.backend} {request.key}"
    rows = db.query(f"SELECT session, name, grp, day, {_COLUMNS} FROM requests WHERE key = ?", (key,))
    owner = rows[0][:4] if rows else (record.id, record.name, record.spec.group or "", day)
    known = Usage(*rows[0][4:]) if rows else Usage()
    pairs = list(zip(request.usage, known, strict=True))
    more = [None if new is None else max(new - (old or 0), 0) for new, old in pairs]
    if not any(more):
        return
    add = (
        "ON CONFLICT DO UPDATE SET input = input + ?5, output = output + ?6, cache_read = cache_read + ?7, "
        "cache_write = cache_write + ?8, cost = coalesce(cost + ?9, cost, ?9)"
    )
    db.query(f"INSERT INTO requests VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) {add}", (*owner, *more, key, request.wall))
    db.query(f"INSERT INTO usage_days VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) {add}", (*owner, *more))


def sums(
    db: Database,
    by: Literal["session", "group", "day"],
    names: Sequence[str] | None = None,
    group: str | None = None,
    since_wall: float | None = None,
    first_day: str = "",
) -> dict[str, Usage]:
    """Return the sums in the order of their keys. The group of a session that has none is the empty text."""
    conditions = {
        "name IN (SELECT value FROM json_each(?))": None if names is None else json.dumps(names),
        "grp = ?": group,
        "wall >= ?": since_wall,
        "day >= ?": first_day or None,
    }
    given = {condition: value for condition, value in conditions.items() if value is not None}
    table, where = "usage_days" if since_wall is None else "requests", " AND ".join(given) or "1"
    rows = db.query(f"SELECT {_BY[by]}, {_SUMS} FROM {table} WHERE {where} GROUP BY 1 ORDER BY 1", [*given.values()])
    return {row[0]: Usage(*row[1:]) for row in rows}


def lacks_cost(db: Database, session_id: int, since_wall: float) -> bool:
    """Return whether a session's latest request since a time has no cost."""
    latest = "SELECT cost FROM requests WHERE session = ? AND wall >= ? ORDER BY wall DESC LIMIT 1"
    return db.query(latest, (session_id, since_wall)) == [(None,)]


def positions(db: Database, session_id: int) -> dict[str, str]:
    return dict(db.query("SELECT source, position FROM usage_positions WHERE session = ?", (session_id,)))


def move(db: Database, session_id: int, moved: Mapping[str, str]) -> None:
    for source, position in moved.items():
        db.query("INSERT OR REPLACE INTO usage_positions VALUES (?, ?, ?)", (session_id, source, position))


def note_quota(db: Database, backend: str, quota: Quota) -> None:
    newer = "ON CONFLICT DO UPDATE SET used = ?3, resets_wall = ?4, wall = ?5 WHERE wall <= ?5"
    db.query(f"INSERT INTO quotas VALUES (?, ?, ?, ?, ?) {newer}", (backend, *quota))


def quotas(db: Database) -> list[tuple[str, Quota]]:
    """Return each agent's windows that have not reset since the agent told of them."""
    rows = db.query("SELECT * FROM quotas WHERE resets_wall > ? ORDER BY 1, 2", (db.now().wall,))
    return [(row[0], Quota(*row[1:])) for row in rows]
