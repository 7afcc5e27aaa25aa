"""Looking at the store without creating, upgrading or writing to it."""

import contextlib
import os
import sqlite3
import threading
from urllib.parse import quote

from hostagent.store import connection, schema
from hostagent.store.database import BUSY_TIMEOUT, Database


class ReadOnly(Database):
    """A store that can only be queried. It has no clock."""

    def __init__(self, path: str) -> None:
        os.stat(path)  # SQLite would create it
        self.path = path
        self._lock = threading.RLock()
        self._committed = []
        # Even a read-only connection would create the write-ahead log, or recover an emptied store from it.
        how = "mode=ro" if os.path.exists(f"{path}-wal") and os.path.getsize(path) else "immutable=1"
        with self._explaining():
            self._db = sqlite3.connect(
                f"file:{quote(os.fsencode(path))}?{how}", timeout=BUSY_TIMEOUT, isolation_level=None, uri=True
            )

    def verify(self) -> None:
        """Raise an error if hostagent could not use the store."""
        self.query("PRAGMA cache_size=-65536")  # or checking the indexes reads each page many times
        (verdict,) = self.query("PRAGMA integrity_check(1)")[0]
        if verdict != "ok":
            raise connection.damaged(self.path, verdict.rpartition("\n")[2])
        if not 0 < connection.version(self._db) <= len(schema.MIGRATIONS):
            schema.upgrade(self._db, self.path)  # which refuses it, and says why

    def upgrade_in_memory(self) -> None:
        """Make a store of an earlier version readable, by migrating a copy."""
        if 0 < connection.version(self._db) < len(schema.MIGRATIONS):
            copy = sqlite3.connect(":memory:", isolation_level=None)
            with self._explaining(), contextlib.closing(self._db):
                self._db.backup(copy)
                copy.execute("DELETE FROM hooks")  # the migration would write them to files
                schema.migrate(copy, schema.MIGRATIONS)
            self._db = copy


def opened(path: str) -> contextlib.AbstractContextManager[ReadOnly]:
    return contextlib.closing(ReadOnly(path))
