"""Copying one conversation out of OpenCode's database and into it. The database also holds logins and other work."""

import contextlib
import os
import sqlite3
from collections.abc import Iterator

from hostagent.agents.common import transcripts
from hostagent.agents.common.base import Place
from hostagent.host import files

# The conversation and those of its subagents.
_FAMILY = (
    "WITH RECURSIVE family(id) AS (SELECT :id UNION SELECT s.id FROM source.session s JOIN family f "
    "ON s.parent_id = f.id) SELECT id FROM family"
)
_PROJECTS = f"SELECT project_id FROM source.session WHERE id IN ({_FAMILY})"
_MIGRATIONS = ("migration", "data_migration", "__drizzle_migrations")


def export(place: Place, path: str) -> bool:
    """Write a database with OpenCode's tables and only this conversation. Return False if there is none."""
    for database in _databases(place):
        files.write(path, "")
        with _opened(path, database, "BEGIN") as db:
            for (statement,) in db.execute(
                "SELECT sql FROM source.sqlite_master WHERE type IN ('table', 'index') AND name NOT LIKE 'sqlite_%' "
                "ORDER BY type DESC"
            ).fetchall():
                db.execute(statement)
            for table in _tables(db, "main"):
                if condition := _condition(table, _columns(db, "main", table)):
                    statement = f'INSERT INTO main."{table}" SELECT * FROM source."{table}" WHERE {condition}'
                    db.execute(statement, {"id": place.conversation})
            if _updated(db, "main", place):
                return True
    files.remove(path)
    return False


def merge(place: Place, path: str, old_directory: str) -> bool:
    """Put the rows of an exported conversation into OpenCode's database. Return False if those there are as new."""
    database = next((x for x in _databases(place) if _has(x, place)), place.home)
    if not os.path.exists(database):
        os.makedirs(os.path.dirname(database), 0o700, exist_ok=True)
        with open(path, "rb") as exported:
            files.replace(database, exported.read())
    with _opened(database, path, "BEGIN IMMEDIATE") as db:
        newer = _updated(db, "main", place) <= _updated(db, "source", place)
        for table in set(_tables(db, "main")) & set(_tables(db, "source")) - set(_MIGRATIONS) if newer else ():
            shared = [x for x in _columns(db, "source", table) if x in _columns(db, "main", table)]
            if _condition(table, shared):
                how, columns = "IGNORE" if table == "project" else "REPLACE", ", ".join(f'"{x}"' for x in shared)
                db.execute(f'INSERT OR {how} INTO main."{table}" ({columns}) SELECT {columns} FROM source."{table}"')
        db.execute(
            f"UPDATE main.session SET directory = :new WHERE directory = :old AND id IN ({_FAMILY})",
            {"id": place.conversation, "old": old_directory, "new": os.path.realpath(place.directory)},
        )
    return newer


def _databases(place: Place) -> list[str]:
    """Return those that exist. A build from another release channel has its own beside the usual one."""
    others = transcripts.find(os.path.dirname(place.home), "opencode-*.db")
    return [path for path in dict.fromkeys([place.home, *others]) if os.path.exists(path)]


def _has(database: str, place: Place) -> bool:
    with _opened(":memory:", database, "BEGIN") as db:
        return bool(_updated(db, "source", place))


@contextlib.contextmanager
def _opened(main: str, source: str, begin: str) -> Iterator[sqlite3.Connection]:
    try:
        with contextlib.closing(sqlite3.connect(main, timeout=10, isolation_level=None)) as db, db:
            db.execute("ATTACH ? AS source", (source,))
            db.execute(begin)
            yield db
    except sqlite3.Error as error:
        raise OSError(0, f"cannot copy a conversation from it to {main}: {error}", source) from None


def _tables(db: sqlite3.Connection, schema: str) -> list[str]:
    return [name for (name,) in db.execute(f"SELECT name FROM {schema}.sqlite_master WHERE type = 'table'")]


def _columns(db: sqlite3.Connection, schema: str, table: str) -> list[str]:
    return [name for (name,) in db.execute("SELECT name FROM pragma_table_info(?, ?)", (table, schema))]


def _condition(table: str, columns: list[str]) -> str | None:
    """Return which rows of a table belong to the conversation, or None if none do."""
    if column := "id" if table == "session" else next((x for x in ("session_id", "aggregate_id") if x in columns), ""):
        return f"{column} IN ({_FAMILY})"
    return f"id IN ({_PROJECTS})" if table == "project" else "1" if table in _MIGRATIONS else None


def _updated(db: sqlite3.Connection, schema: str, place: Place) -> int:
    """Return when the conversation last had a message written, or 0 if it has none."""
    statement = f"SELECT coalesce(max(time_updated), 0) FROM {schema}.message WHERE session_id = ?"
    return int(db.execute(statement, (place.conversation,)).fetchone()[0])
