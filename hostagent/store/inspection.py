"""Looking at the store without creating, upgrading or writing to it."""

import contextlib
import os
import sqlite3
import threading
from urllib.parse import quote

from hostagent.store import connection, schema
from hostagent.store.database import BUSY_TIMEOUT, Database


class ReadOnly(Database):
    """It has no clock. Only what merely queries can use it."""

    def __init__(self, path: str) -> None:
        self.path = path
        self._lock = threading.RLock()
        # Even a read-only connection would create the write-ahead log, or recover an emptied store from it.
        how = "mode=ro" if os.path.exists(f"{path}-wal") and os.path.getsize(path) else "immutable=1"
        with self._explaining():
            self._db = sqlite3.connect(
                f"file:{quote(os.fsencode(path))}?{how}", timeout=BUSY_TIMEOUT, isolation_level=None, uri=True
            )

    def verify(self) -> None:
        """Raises if hostagent could not use it."""
        self.query("PRAGMA cache_size=-65536")  # or checking the indexes reads each page many times
        (verdict,) = self.query("PRAGMA integrity_check(1)")[0]
        if verdict != "ok":
            raise connection.damaged(self.path, verdict.rpartition("\n")[2])
        if not 0 < connection.version(self._db) <= connection.SCHEMA_VERSION:
            schema.upgrade(self._db, self.path)  # which refuses it, and says why


def opened(path: str) -> contextlib.AbstractContextManager[ReadOnly]:
    return contextlib.closing(ReadOnly(path))
