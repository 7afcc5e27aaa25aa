"""Reading transcripts that hold one JSON object a line, while their agent may be writing to them."""

import contextlib
import json
import os
from collections.abc import Iterable, Iterator
from typing import Any

# Enough for the end of a turn with its reply. `ls` reads this much of every agent's transcript.
TAIL = 256 * 1024

Entry = dict[str, Any]


def _entries(lines: Iterable[bytes]) -> Iterator[Entry]:
    """A kill can cut a line short, and the agent then carries on below it."""
    for line in lines:
        try:
            entry = json.loads(line)
        except ValueError:
            continue
        if isinstance(entry, dict):
            yield entry


def oldest_first(path: str) -> Iterator[Entry]:
    with contextlib.suppress(FileNotFoundError, NotADirectoryError), open(path, "rb") as file:
        yield from _entries(file)


def newest_first(path: str | None) -> Iterator[Entry]:
    """Only the tail."""
    with contextlib.suppress(FileNotFoundError), open(path or "", "rb") as file:
        file.seek(max(os.fstat(file.fileno()).st_size - TAIL, 0))
        yield from _entries(reversed(file.read(TAIL).split(b"\n")))


def wall(entry: Entry) -> float:
    """When an entry was written, or 0 if it does not say."""
    from datetime import datetime

    try:
        return datetime.fromisoformat(entry["timestamp"]).timestamp()
    except (KeyError, TypeError, ValueError):
        return 0


def find(folder: str, pattern: str) -> list[str]:
    import glob

    return sorted(glob.glob(f"{glob.escape(folder)}/{pattern}"))
