"""Reading what an agent has used, from where the last reading stopped."""

import contextlib
import json
import os
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from hostagent.agents.common.conversations import UNKNOWN_SHAPE
from hostagent.agents.common.transcripts import Entry
from hostagent.model.usage import Quota, Request, Usage

_ANCHOR = 256  # this many bytes before a position show whether the file has been rewritten
_MOST = 10**10  # no request has more tokens or dollars, and no time in seconds is later
_LONGEST_KEY = 200

Found = Request | Quota


class Reading:
    """What one session's sources hold beyond their stored positions."""

    def __init__(self, positions: Mapping[str, str]) -> None:
        self.positions = positions
        self.moved: dict[str, str] = {}
        self.requests: list[Request] = []
        self.quotas: dict[str, Quota] = {}
        self.since_wall = 0.0  # an older request is from before the session had the conversation
        self.troubles: list[OSError] = []

    def take(self, found: Iterable[Found]) -> None:
        """Take what a parser yields, up to an entry of a shape that it does not know."""
        with contextlib.suppress(*UNKNOWN_SHAPE, ArithmeticError):
            for item in found:
                if not (self.since_wall <= item.wall < _MOST and _is_key(item[0])):
                    continue
                if isinstance(item, Request):
                    self.requests.append(item)
                elif 0 <= item.used < _MOST and 0 < item.resets_wall < _MOST:
                    self.quotas[item.window] = item

    def lines(self, paths: Iterable[str], parse: Callable[[Entry], Iterator[Found]], *words: bytes) -> None:
        """Read files with one JSON object a line. With `words`, only the lines that hold one of them are parsed."""
        for path in filter(os.path.isfile, paths):
            try:
                self._read(path, parse, words)
            except OSError as error:
                self.troubles.append(error)

    def _read(self, path: str, parse: Callable[[Entry], Iterator[Found]], words: tuple[bytes, ...]) -> None:
        source = ascii(path)
        stored = self.positions.get(source, "0 0")
        with open(path, "rb") as file:

            def position(at: int) -> str:
                return f"{at} {zlib.crc32(os.pread(file.fileno(), min(at, _ANCHOR), max(at - _ANCHOR, 0)))}"

            offset = int(stored.split()[0])
            offset = file.seek(offset if position(offset) == stored else 0)
            for line in file:
                if not line.endswith(b"\n"):
                    break
                offset += len(line)
                if not words or any(map(line.__contains__, words)):
                    with contextlib.suppress(ValueError, RecursionError):
                        self.take(parse(json.loads(line.lstrip(b"\0"))))  # a power cut can leave zeros
            if (reached := position(offset)) != stored:
                self.moved[source] = reached


def _is_key(key: object) -> bool:
    return isinstance(key, str) and 0 < len(key) <= _LONGEST_KEY and key.isprintable()


def amount(value: Any) -> float:
    """Return a count or a cost, which is 0 if it is missing. Raise an error if it cannot be one."""
    if not 0 <= (value or 0) < _MOST:
        raise ValueError(value)
    return float(value or 0)


def usage(given: Any, made: Any, read: Any, written: Any, cost: Any = None, *, cache_in_input: bool = False) -> Usage:
    """Return an agent's counts in hostagent's terms. An agent writes a cost of 0 where it knows no price."""
    given, made, read, written = (int(amount(count)) for count in (given, made, read, written))
    return Usage(max(given - (read + written) * cache_in_input, 0), made, read, written, amount(cost) or None)
