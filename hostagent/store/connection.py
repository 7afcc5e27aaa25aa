"""Opening the store's file, and explaining what goes wrong with it."""

import os
import sqlite3

from hostagent.model.errors import HostagentError

_HEADER = 100


def connect(path: str, timeout: float) -> sqlite3.Connection:
    """Open an existing store. It is never created here, and an emptied one is not mistaken for a new one."""
    if os.path.getsize(path) < _HEADER:  # SQLite would take it for a new database, and delete its write-ahead log
        raise damaged(path, "it has been truncated")
    db = sqlite3.connect(path, timeout=timeout, isolation_level=None, check_same_thread=False)
    db.executescript("PRAGMA synchronous=FULL; PRAGMA secure_delete=ON; PRAGMA foreign_keys=ON; PRAGMA cache_size=-512")
    return db


def version(db: sqlite3.Connection) -> int:
    return int(db.execute("PRAGMA user_version").fetchone()[0])


def damaged(path: str, why: str) -> HostagentError:
    return HostagentError(
        f"the store {path} is damaged: {why}",
        "it is left as it is; run: hostagent restore FILE; or move it aside, and running sessions are taken in again",
    )


def explain(path: str, error: sqlite3.Error) -> HostagentError:
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
        return damaged(path, str(error))
    hint = f"check the free space and the permissions of {os.path.dirname(path)}"
    if code == sqlite3.SQLITE_BUSY:
        hint = f"a paused or hung process holds it; find that with: fuser -v {path}"
    return HostagentError(f"cannot use the store {path}: {error}", hint)
