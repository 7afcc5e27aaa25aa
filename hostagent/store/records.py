"""Loading and saving whole records."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import Any

from hostagent.model.errors import NoSuchSessionError
from hostagent.model.leases import Lease
from hostagent.model.prompts import Receipt
from hostagent.model.record import Record
from hostagent.model.session import Run, Session, Spec
from hostagent.model.values import printable
from hostagent.store.codec import decode, encode
from hostagent.store.database import Database

Rows = list[tuple[int, str]]


def _record(row: Sequence[Any], leases: Rows, receipts: Rows, backends: Collection[str]) -> Record:
    """Read one session's rows. A row that cannot be read costs its own session, and no other."""
    number, name, session, spec, run = row
    try:
        record = Record(
            decode(Session, session, id=number, name=name),
            decode(Spec, spec),
            decode(Run, run) if run else None,
            tuple(decode(Lease, fields, id=key) for key, fields in leases),
            tuple(decode(Receipt, fields, id=key) for key, fields in receipts),
        )
        if backends and record.spec.backend not in backends:
            raise ValueError("its backend is not one that this version knows")
    except ValueError as error:
        return Record(Session(number, name), Spec("command", "", ""), damage=str(error))
    return record


def select(db: Database, where: str = "1", values: Sequence[object] = ()) -> list[Record]:
    """Return the records whose row in `sessions` meets a condition, sorted by name."""
    leases: dict[int, Rows] = defaultdict(list)
    receipts: dict[int, Rows] = defaultdict(list)
    theirs = f"WHERE session IN (SELECT id FROM sessions WHERE {where}) AND live = 1 ORDER BY id"
    with db.transaction(write=False):
        rows = db.query(f"SELECT id, name, session, spec, run FROM sessions WHERE {where} ORDER BY name", values)
        for number, session, fields in db.query(f"SELECT id, session, fields FROM leases {theirs}", values):
            leases[session].append((number, fields))
        for number, session, fields in db.query(f"SELECT id, session, fields FROM receipts {theirs}", values):
            receipts[session].append((number, fields))
    return [_record(row, leases[row[0]], receipts[row[0]], db.backends) for row in rows]


def _field(column: str, path: str) -> str:
    """Return SQL for a field. SQLite would fail the whole query on one row that is not JSON."""
    return f"iif(json_valid({column}), json_extract({column}, '$.{path}'), NULL)"


def load(db: Database, session_id: int) -> Record | None:
    return next(iter(select(db, "id = ?", (session_id,))), None)


def reload(db: Database, found: Iterable[Record]) -> list[Record]:
    """Load records again, in the same order, without those that have been removed."""
    ids = [record.id for record in found]
    latest = {x.id: x for x in select(db, "id IN (SELECT value FROM json_each(?))", (json.dumps(ids),))}
    return [latest[number] for number in ids if number in latest]


def find(db: Database, name: str) -> Record | None:
    return next(iter(select(db, "name = ?", (printable(name),))), None)


def named(db: Database, name: str) -> Record:
    if record := find(db, name):
        return record
    raise NoSuchSessionError(name)


def in_group(db: Database, group: str) -> list[Record]:
    return select(db, f"{_field('spec', 'group')} = ?", (group,))


def in_conversation(db: Database, conversation: str) -> list[Record]:
    return select(db, f"{_field('session', 'conversation.id')} = ?", (conversation,))


def with_leases(db: Database) -> list[Record]:
    return select(db, "id IN (SELECT session FROM leases WHERE live = 1)")


def with_watches(db: Database) -> list[Record]:
    """Return the sessions that watch a pull request or have sighted one."""
    watching = f"SELECT session FROM leases WHERE live = 1 AND {_field('fields', 'watch.pr')} IS NOT NULL"
    return select(db, f"id IN ({watching}) OR {_field('session', 'sightings[0]')} IS NOT NULL")


def holding(db: Database, key: str) -> Record | None:
    """Return the session that has a key open, or else the last whose lease of it expired."""
    latest = "SELECT session FROM leases WHERE key = ? AND state IN ('open', 'expired') ORDER BY state DESC, id DESC"
    return next(iter(select(db, f"id = ({latest} LIMIT 1)", (key,))), None)


def create(db: Database, session: Session, spec: Spec) -> Record:
    """Store a new session. It gets a new id unless it has one."""
    row = (session.id or None, session.name, encode(session), encode(spec))
    number = db.insert("INSERT INTO sessions (id, name, session, spec) VALUES (?, ?, ?, ?)", row)
    return Record(session._replace(id=number), spec)


def skip_ids(db: Database, last: int) -> None:
    """Give no new session an id up to `last`."""
    used = db.query("SELECT coalesce(max(seq), 0) FROM sqlite_sequence WHERE name = 'sessions'")[0][0]
    db.query("DELETE FROM sqlite_sequence WHERE name = 'sessions'")
    db.query("INSERT INTO sqlite_sequence VALUES ('sessions', ?)", (max(used, last),))


def save(db: Database, old: Record, new: Record) -> Record:
    """Write the difference between two records. The record that comes back has its ids, and no events."""
    if new == old:
        return old
    number, now = new.id, db.now()
    if new[:3] != old[:3]:
        session, spec, run = db.query("SELECT session, spec, run FROM sessions WHERE id = ?", (number,))[0]
        run = new.run and encode(new.run, run if old.in_run(new.run.token) else None)
        row = (encode(new.session, session), encode(new.spec, spec), run, number)
        db.query("UPDATE sessions SET session = ?, spec = ?, run = ? WHERE id = ?", row)
    leases = tuple(x if x in old.leases else x._replace(id=_put(db, "leases", number, x)) for x in new.leases)
    receipts = tuple(x if x in old.receipts else _put_receipt(db, number, x) for x in new.receipts)
    for kind, text in new.events:
        event = (number, new.name, now.clock, now.wall, kind, printable(text))
        db.query("INSERT INTO events (session, name, clock, wall, kind, text) VALUES (?, ?, ?, ?, ?, ?)", event)
    for count in new.counts:
        db.query("INSERT INTO counters VALUES (?, ?, 1) ON CONFLICT DO UPDATE SET value = value + 1", count)
    db.tick()
    return Record(new.session, new.spec, new.run, leases, receipts)


def _put(db: Database, table: str, session: int, item: Lease | Receipt) -> int:
    stored = db.query(f"SELECT fields FROM {table} WHERE id = ?", (item.id,))[0][0] if item.id else None
    row = (item.state, item.live, item.changed_at, encode(item, stored))
    if item.id:
        db.query(f"UPDATE {table} SET state = ?, live = ?, changed_at = ?, fields = ? WHERE id = ?", (*row, item.id))
        return item.id
    columns = "state, live, changed_at, fields, session, key"
    return db.insert(f"INSERT INTO {table} ({columns}) VALUES (?, ?, ?, ?, ?, ?)", (*row, session, item.key))


def _put_receipt(db: Database, session: int, receipt: Receipt) -> Receipt:
    number = _put(db, "receipts", session, receipt)
    if receipt.state not in ("queued", "sent"):
        db.query("DELETE FROM prompts WHERE receipt = ?", (number,))
    elif receipt.text:
        db.query("INSERT OR REPLACE INTO prompts VALUES (?, ?)", (number, receipt.text))
    return receipt._replace(id=number, text="")


def prompt_text(db: Database, receipt: Receipt) -> str:
    return str(db.query("SELECT text FROM prompts WHERE receipt = ?", (receipt.id,))[0][0])


def note_shutdown(db: Database, boot: str) -> None:
    """Mark each run of this boot that has no other reason to end. A shutdown leaves no time to load them all."""
    db.query(
        "UPDATE sessions SET run = json_set(run, '$.ending', 'shutdown') "
        f"WHERE {_field('run', 'boot')} = ? AND {_field('run', 'ending')} IS NULL",
        (boot,),
    )


def delete(db: Database, record: Record, keep_receipts: bool) -> None:
    """Delete a session. Its leases that were done are remembered, so that their work is not started again."""
    kept = "INSERT OR REPLACE INTO removed SELECT ?, id, ?, key, ?, {} FROM {} WHERE session = ? AND json_valid(fields)"
    about = (record.name, db.now().clock, record.id)
    bare = "json_remove(fields, '$.note', '$.done_when', '$.check_error', '$.watch.command', '$.watch.error')"
    db.query(kept.format(bare, "leases") + " AND state = 'done'", ("lease", *about))
    if keep_receipts:
        db.query(kept.format("fields", "receipts"), ("receipt", *about))
    db.query("DELETE FROM sessions WHERE id = ?", (record.id,))


def in_runs(db: Database, tokens: Collection[str]) -> list[int]:
    """Return the ids of the sessions whose current run is one of these."""
    among = f"{_field('run', 'token')} IN (SELECT value FROM json_each(?))"
    return [number for (number,) in db.query(f"SELECT id FROM sessions WHERE {among}", (json.dumps([*tokens]),))]


def ids(db: Database) -> dict[str, int]:
    return dict(db.query("SELECT name, id FROM sessions"))


def id_of(db: Database, name: str) -> int | None:
    return next((number for (number,) in db.query("SELECT id FROM sessions WHERE name = ?", (name,))), None)
