"""Changing a session's name, which is a column of its own beside the record."""

from hostagent.store.database import Database


def change(db: Database, session_id: int, name: str) -> None:
    db.query("UPDATE sessions SET name = ? WHERE id = ?", (name, session_id))
    for table in ("requests", "usage_days"):
        db.query(f"UPDATE {table} SET name = ? WHERE session = ?", (name, session_id))
