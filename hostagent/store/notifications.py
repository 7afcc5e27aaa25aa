"""The outbox: notifications that have not been delivered yet, one row for each target."""

from collections.abc import Sequence

from hostagent.model.notifications import Pending
from hostagent.model.values import printable
from hostagent.store.database import Database


def pending(db: Database) -> int:
    return int(db.query("SELECT count(*) FROM notifications")[0][0])


def waiting(db: Database, target: str | None = None) -> list[Pending]:
    """Return the rows of one target or of all, oldest first."""
    rows = db.query(
        f"SELECT {', '.join(Pending._fields)} FROM notifications WHERE ?1 IS NULL OR target = ?1 ORDER BY id", (target,)
    )
    return [row._replace(audience=str(row.audience).split()) for row in map(Pending._make, rows)]


def body(db: Database, row: Pending) -> str | None:
    """Return a notification's JSON, or None if the row has gone."""
    return next((text for (text,) in db.query("SELECT body FROM notifications WHERE id = ?", (row.id,))), None)


def add(db: Database, row: Pending, text: str, targets: Sequence[str]) -> None:
    """Add a notification for these targets, which join its audience."""
    audience = " ".join([*row.audience, *targets])
    db.query("UPDATE notifications SET audience = ? WHERE notification = ?", (audience, row.notification))
    for target in targets:
        db.query(
            "INSERT INTO notifications (notification, target, audience, session, name, event, body) "
            "VALUES (?, ?, ?, ?, ?, ?, ?)",
            (row.notification, target, audience, row.session, row.name, row.event, text),
        )


def remove(db: Database, row: Pending) -> None:
    db.query("DELETE FROM notifications WHERE id = ?", (row.id,))


def note_failure(db: Database, row: Pending, cause: str, said: str) -> None:
    db.query(
        "UPDATE notifications SET failures = failures + 1, tried_at = ?, cause = ?, said = ? WHERE id = ?",
        (db.now().clock, cause, said, row.id),
    )
    db.tick()  # or the clock would be behind `tried_at` after a power cut


def retry_now(db: Database, target: str) -> None:
    db.query("UPDATE notifications SET tried_at = NULL WHERE target = ?", (target,))


def add_event(db: Database, session: int, name: str, kind: str, text: str) -> None:
    """Add an event without the session's record, which may be gone or unreadable."""
    now = db.now()
    event = (session, name, now.clock, now.wall, kind, printable(text))
    db.query("INSERT INTO events (session, name, clock, wall, kind, text) VALUES (?, ?, ?, ?, ?, ?)", event)


def is_last_event(db: Database, session: int, kind: str, text: str) -> bool:
    """Return whether nothing but failures to notify has happened to a session since this event."""
    last = "SELECT kind, text FROM events WHERE session = ? AND kind != 'notify-failed' ORDER BY id DESC LIMIT 1"
    return db.query(last, (session,)) == [(kind, printable(text))]
