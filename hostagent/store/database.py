"""One connection to the store, with its transactions and its clock."""

import _thread  # threading takes longer to import than most verbs hold the store
import contextlib
import os
import sqlite3
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any

from hostagent.model.errors import HostagentError, StoreReplacedError
from hostagent.model.time import Now
from hostagent.store import connection, schema

BUSY_TIMEOUT = 10.0


class Database:
    """Threads may share a Database. Each transaction has the connection to itself."""

    backends: Collection[str] = ()  # if given, a session of any other backend cannot be read

    def __init__(self, path: str, boot: str) -> None:
        self.path = path
        self._boot = boot
        self._lock = _thread.RLock()
        self._committed: list[Callable[[], None]] = []
        with self._explaining():
            if not os.path.lexists(path):
                schema.create(path)
            self._db = connection.connect(path, BUSY_TIMEOUT)
            self._file = os.stat(path)
            schema.upgrade(self._db, path)
        self._offset = self._join_boot()

    def _join_boot(self) -> float:
        """Return the offset of the clock. The first process of a boot sets it so that the clock goes on unbroken."""
        boot, offset, clock = self.query("SELECT boot, clock_offset, clock FROM host")[0]
        if boot == self._boot:
            return float(offset)
        offset = clock - time.monotonic()
        with contextlib.suppress(HostagentError):  # a full disk must not stop anyone from reading
            self.query("UPDATE host SET boot = ?1, clock_offset = ?2 WHERE boot != ?1", (self._boot, offset))
            (offset,) = self.query("SELECT clock_offset FROM host")[0]
        return float(offset)

    def now(self) -> Now:
        return Now(time.monotonic() + self._offset, time.time(), self._boot)

    def tick(self) -> None:
        """Record how far the clock has come."""
        self.query("UPDATE host SET clock = max(clock, ?) WHERE boot = ?", (self.now().clock, self._boot))

    @contextlib.contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise connection.explain(self.path, error) from error

    @contextlib.contextmanager
    def transaction(self, write: bool = True) -> Iterator[None]:
        """Open a transaction. Inside another transaction, this is part of that one."""
        with self._lock, self._explaining():
            if self._db.in_transaction:
                yield
                return
            try:
                with self._db:
                    self._db.execute("BEGIN IMMEDIATE" if write else "BEGIN")
                    yield
            finally:
                actions, self._committed = self._committed, []
        for action in actions:
            action()

    def after_commit(self, action: Callable[[], None]) -> None:
        """Run an action once the open transaction is committed, and never if that is rolled back."""
        self._committed.append(action)

    def need_same_file(self) -> None:
        """Refuse to go on with a store that other processes can no longer see."""
        with contextlib.suppress(FileNotFoundError):
            if os.path.samestat(self._file, os.stat(self.path)):
                return
        raise StoreReplacedError(self.path)

    def query(self, statement: str, values: Sequence[object] = ()) -> list[Any]:
        with self._lock:
            try:
                return self._db.execute(statement, values).fetchall()
            except sqlite3.Error as error:
                raise connection.explain(self.path, error) from error

    def insert(self, statement: str, values: Sequence[object]) -> int:
        with self._lock, self._explaining():
            return self._db.execute(statement, values).lastrowid or 0

    def checkpoint(self) -> None:
        """Bring the store's file up to date with its write-ahead log, without waiting for anybody."""
        self.query("PRAGMA wal_checkpoint(PASSIVE)")

    def scrub(self) -> None:
        """Take old copies of deleted values out of the write-ahead log. In the store they are overwritten."""
        deadline = time.monotonic() + BUSY_TIMEOUT
        # SQLite waits for readers and writers, but gives up at once while another process is in a checkpoint.
        while self.query("PRAGMA wal_checkpoint(TRUNCATE)")[0][0] and time.monotonic() < deadline:
            time.sleep(0.005)

    def close(self) -> None:
        self._db.close()
