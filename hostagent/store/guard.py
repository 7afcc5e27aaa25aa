"""Marks outside the store, which tell when the store has been deleted or an older one has been put in its place.

The store counts the prompts and --then commands that it has attempted. A mark holds a copy of that count, written after
each commit and before the attempt itself. So a store whose count is below a mark has forgotten an attempt.
"""

import contextlib
import fcntl
import os

from hostagent.store.database import Database

_WIDTH = 20  # a mark is rewritten in place, which works on a full disk too


def attempts(db: Database) -> int:
    return int(db.query("SELECT attempts FROM host")[0][0])


def count_attempt(db: Database) -> int:
    db.query("UPDATE host SET attempts = attempts + 1")
    return attempts(db)


def catch_up(db: Database, count: int) -> None:
    db.query("UPDATE host SET attempts = max(attempts, ?)", (count,))


def _count_in(descriptor: int) -> int:
    text = os.pread(descriptor, _WIDTH, 0)
    return int(text) if text.isdigit() else 0


class Marks:
    """One mark is beside the store, and one in the runtime folder, in case the whole state folder is put back."""

    def __init__(self, *folders: str) -> None:
        self._paths = [f"{folder}/store.mark" for folder in folders]

    def exist(self) -> bool:
        return any(map(os.path.exists, self._paths))

    def count(self) -> int:
        counts = [0]
        for path in self._paths:
            with contextlib.suppress(FileNotFoundError), open(path, "rb", buffering=0) as mark:
                counts.append(_count_in(mark.fileno()))
        return max(counts)

    def raise_to(self, count: int) -> None:
        """Write a count to the marks. A mark that cannot be written must not hold up a prompt."""
        for path in self._paths:
            with contextlib.suppress(OSError), open(os.open(path, os.O_RDWR | os.O_CREAT, 0o600), "r+b", 0) as mark:
                fcntl.flock(mark, fcntl.LOCK_EX)
                os.pwrite(mark.fileno(), b"%0*d" % (_WIDTH, max(count, _count_in(mark.fileno()))), 0)
                fcntl.flock(mark, fcntl.LOCK_UN)
                os.fdatasync(mark.fileno())
