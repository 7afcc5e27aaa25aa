"""Loading and saving whole records."""

import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, TypeVar

from hostagent.model.errors import NoSuchSessionError
from hostagent.model.record import Record
from hostagent.model.session import Run, Session, Spec
from hostagent.model.values import printable
from hostagent.model.work import Lease, Receipt
from hostagent.store.database import Database

Row = TypeVar("Row", bound=NamedTuple)


class Hook(NamedTuple):
    run: str
    event: str
    ancestors: str
    wall: float
    payload: bytes


def encode(value: NamedTuple) -> str:
    defaults = value._field_defaults
    fields = value._asdict().items()
    return json.dumps({k: v for k, v in fields if k not in ("id", "text") and (k not in defaults or v != defaults[k])})


def decode(kind: type[Row], fields: str, **more: Any) -> Row:
    found = {k: tuple(v) if type(v) is list else v for k, v in json.loads(fields).items()}
    row: Any = kind
    return row(**found, **more)  # type: ignore[no-any-return]


def select(db: Database, where: str = "1", values: Sequence[object] = ()) -> list[Record]:
    """The records whose row in `sessions` meets a condition, by name."""
    leases: dict[int, list[Lease]] = defaultdict(list)
    receipts: dict[int, list[Receipt]] = defaultdict(list)
    theirs = f"WHERE session IN (SELECT id FROM sessions WHERE {where}) AND live = 1 ORDER BY id"
    with db.transaction(write=False):
        rows = db.query(f"SELECT id, session, spec, run FROM sessions WHERE {where} ORDER BY name", values)
        for number, session, fields in db.query(f"SELECT id, session, fields FROM leases {theirs}", values):
            leases[session].append(decode(Lease, fields, id=number))
        for number, session, fields in db.query(f"SELECT id, session, fields FROM receipts {theirs}", values):
            receipts[session].append(decode(Receipt, fields, id=number))
    return [
        Record(
            decode(Session, session, id=number),
            decode(Spec, spec),
            decode(Run, run) if run else None,
            tuple(leases[number]),
            tuple(receipts[number]),
        )
        for number, session, spec, run in rows
    ]


def load(db: Database, session_id: int) -> Record | None:
    return next(iter(select(db, "id = ?", (session_id,))), None)


def reload(db: Database, found: Iterable[Record]) -> list[Record]:
    """In the same order, without those that have been removed."""
    ids = [record.session.id for record in found]
    latest = {x.session.id: x for x in select(db, "id IN (SELECT value FROM json_each(?))", (json.dumps(ids),))}
    return [latest[number] for number in ids if number in latest]


def find(db: Database, name: str) -> Record | None:
    return next(iter(select(db, "name = ?", (printable(name),))), None)


def named(db: Database, name: str) -> Record:
    if record := find(db, name):
        return record
    raise NoSuchSessionError(name)


def in_group(db: Database, group: str) -> list[Record]:
    return select(db, "json_extract(spec, '$.group') = ?", (group,))


def in_conversation(db: Database, conversation: str) -> list[Record]:
    return select(db, "json_extract(session, '$.conversation') = ?", (conversation,))


def holding(db: Database, key: str) -> Record | None:
    """The session that has a key open, or else the last whose lease of it expired."""
    latest = "SELECT session FROM leases WHERE key = ? AND state IN ('open', 'expired') ORDER BY state DESC, id DESC"
    return next(iter(select(db, f"id = ({latest} LIMIT 1)", (key,))), None)


def create(db: Database, session: Session, spec: Spec) -> Record:
    row = (session.name, encode(session), encode(spec))
    return Record(
        session._replace(id=db.insert("INSERT INTO sessions (name, session, spec) VALUES (?, ?, ?)", row)), spec
    )


def save(db: Database, old: Record, new: Record) -> Record:
    """Write the difference. What comes back has its ids, and has shed its events."""
    if new == old:
        return old
    number, now = new.session.id, db.now()
    if new[:3] != old[:3]:
        row = (encode(new.session), encode(new.spec), new.run and encode(new.run), number)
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
    row = (item.state, item.live, item.changed_at, encode(item))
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
        db.query("INSERT INTO prompts VALUES (?, ?)", (number, receipt.text))
    return receipt._replace(id=number, text="")


def prompt_text(db: Database, receipt: Receipt) -> str:
    return str(db.query("SELECT text FROM prompts WHERE receipt = ?", (receipt.id,))[0][0])


def note_shutdown(db: Database, boot: str) -> None:
    """For every run of this boot that has no other reason to end. One statement: there is no time to load them all."""
    db.query(
        "UPDATE sessions SET run = json_set(run, '$.ending', 'shutdown') "
        "WHERE json_extract(run, '$.boot') = ? AND json_extract(run, '$.ending') IS NULL",
        (boot,),
    )


def delete(db: Database, session_id: int) -> None:
    db.query("DELETE FROM sessions WHERE id = ?", (session_id,))


def hooks(db: Database, session_id: int) -> list[Hook]:
    found = db.query(
        "SELECT run, event, ancestors, wall, payload FROM hooks WHERE session = ? ORDER BY id", (session_id,)
    )
    return [Hook(*row) for row in found]


def has_hooks(db: Database, session_id: int) -> bool:
    return bool(db.query("SELECT 1 FROM hooks WHERE session = ? LIMIT 1", (session_id,)))


def drop_hooks(db: Database, session_id: int) -> None:
    db.query("DELETE FROM hooks WHERE session = ?", (session_id,))


def with_hooks(db: Database) -> set[int]:
    """The sessions that have hooks waiting."""
    return {session for (session,) in db.query("SELECT DISTINCT session FROM hooks")}


def ids(db: Database) -> dict[str, int]:
    return dict(db.query("SELECT name, id FROM sessions"))


def id_of(db: Database, name: str) -> int | None:
    return next((number for (number,) in db.query("SELECT id FROM sessions WHERE name = ?", (name,))), None)
