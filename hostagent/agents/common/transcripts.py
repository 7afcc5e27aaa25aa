"""Reading transcripts that hold one JSON object a line, while their agent may be writing to them."""

import contextlib
import json
import os
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from hostagent.host import files

# A reader from the end takes this much first, and twice as much each time after. `ls` rarely needs more.
_FIRST_BLOCK = 16 * 1024

Entry = dict[str, Any]


def _entries(lines: Iterable[bytes], words: Sequence[bytes]) -> Iterator[Entry]:
    """Parse the lines that hold one of `words`, or all. A line that a kill has cut short is skipped."""
    for line in lines:
        if words and not any(word in line for word in words):
            continue
        try:
            entry = json.loads(line)
        except ValueError:
            continue
        if isinstance(entry, dict):
            yield entry


def oldest_first(path: str, *words: bytes) -> Iterator[Entry]:
    """Yield the entries from the start. With `words`, only the lines that hold one of them are parsed."""
    with contextlib.suppress(FileNotFoundError, NotADirectoryError), open(path, "rb") as file:
        yield from _entries(file, words)


def newest_first(path: str | None, *words: bytes) -> Iterator[Entry]:
    """Yield the entries from the end, and read no further than the caller goes. `words` are as for `oldest_first`."""
    with contextlib.suppress(FileNotFoundError, NotADirectoryError), open(path or "", "rb", buffering=0) as file:
        end, size, rest = os.fstat(file.fileno()).st_size, _FIRST_BLOCK, b""
        while end:
            start = max(end - size, 0)
            lines = (os.pread(file.fileno(), end - start, start) + rest).split(b"\n")
            end, size, rest = start, min(size * 2, 2**22), lines.pop(0) if start else b""
            yield from _entries(reversed(lines), words)


def wall(entry: Entry) -> float:
    """Return when an entry was written, or 0 if the entry does not say."""
    from datetime import datetime

    try:
        return datetime.fromisoformat(entry["timestamp"]).timestamp()
    except (KeyError, TypeError, ValueError):
        return 0


def find(folder: str, pattern: str) -> list[str]:
    import glob

    return sorted(glob.glob(f"{glob.escape(folder)}/{pattern}"))


def last_change(*paths: str) -> float:
    """Return when any of these files, or any file below these folders, was last written, or 0."""
    below = (f"{folder}/{name}" for path in paths for folder, _, names in os.walk(path) for name in names)
    return max(map(files.changed_wall, (*paths, *below)), default=0)
