"""Reading a conversation from a transcript of any size, while its agent may be writing to it."""

import contextlib
import json
import os
from collections import OrderedDict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import IO, Any

from hostagent.agents.common.transcripts import Entry
from hostagent.model.conversations import Message

# What a parser raises at an entry of a shape that it does not know.
UNKNOWN_SHAPE = (AttributeError, LookupError, RecursionError, TypeError, ValueError)

_BLOCK = 64 * 1024
_HEAD = 512  # the start of a line, which names its type
_ANCHOR = 256  # this many bytes before the reader's position show whether the file has been rewritten
_REMEMBERED_KEYS = 2000
_LONGEST_CALL = 200
# The argument that says most about a tool call, by the names that the agents use.
_SUBJECTS = "command cmd file_path filePath pattern url query path dir_path prompt message question description".split()


class Transcript:
    """One conversation and a position in it, which is its start at first. A missing transcript reads as empty."""

    def __init__(self) -> None:
        self._seen: OrderedDict[str, None] = OrderedDict()

    def exists(self) -> bool:
        raise NotImplementedError

    def seek(self, wanted: Callable[[Message], bool]) -> None:
        """Move to the newest message that is `wanted`, or to the start. The search begins at the end."""
        raise NotImplementedError

    def read(self) -> Iterator[Message]:
        """Yield the messages from the position to the end. The next call yields those that were added since."""
        for message in self._advance():
            if message.key in self._seen:
                continue
            if message.key:
                self._seen[message.key] = None
                if len(self._seen) > _REMEMBERED_KEYS:
                    self._seen.popitem(last=False)
            yield message

    def _advance(self) -> Iterator[Message]:
        raise NotImplementedError


class Lines(Transcript):
    """A transcript with one JSON object a line."""

    def __init__(
        self,
        find: Callable[[], str | None],
        parse: Callable[[Entry], Iterable[Message]],
        words: Sequence[bytes] = (),
        skip: Sequence[bytes] = (),
    ) -> None:
        """Describe the transcript. `find` returns its path, and is called again when the file has moved.

        For speed, only a line with one of `words` is parsed, and a line that has one of `skip` near its start is not
        even held in memory. `parse` may raise at an entry that it does not know, and may yield messages without text.
        """
        super().__init__()
        self._find, self._parse, self._words, self._skip = find, parse, words, skip
        self._path: str | None = None
        self._unpacked: IO[bytes] | None = None
        self._position, self._anchor, self._latest = 0, b"", 0.0

    def exists(self) -> bool:
        if not (self._path and os.path.isfile(self._path)):
            self._path, self._unpacked = self._find(), None
        return bool(self._path and os.path.isfile(self._path))

    def seek(self, wanted: Callable[[Message], bool]) -> None:
        with self._opened() as file:
            if file:
                self._move(file, self._search(file, wanted))

    def _advance(self) -> Iterator[Message]:
        with self._opened() as file:
            if not file:
                return
            shown = -1.0
            if self._before(file, self._position) != self._anchor:  # such as by a rewind, which cuts turns out
                shown = self._latest
                self._move(file, self._search(file, lambda x: x.wall <= shown))
            file.seek(self._position)
            for _, messages in self._scan(file, os.fstat(file.fileno()).st_size):
                for message in messages:
                    if message.wall > shown:
                        self._latest = message.wall
                        yield message
            self._move(file, file.tell())

    @contextlib.contextmanager
    def _opened(self) -> Iterator[IO[bytes] | None]:
        if not (self.exists() and self._path):
            yield None
        elif self._path.endswith(".zst"):
            self._unpacked = self._unpacked or _unpack(self._path)
            yield self._unpacked
        else:
            with open(self._path, "rb", _BLOCK) as file:
                yield file

    def _move(self, file: IO[bytes], position: int) -> None:
        self._position, self._anchor = position, self._before(file, position)

    def _before(self, file: IO[bytes], position: int) -> bytes:
        return os.pread(file.fileno(), min(position, _ANCHOR), max(position - _ANCHOR, 0))

    def _search(self, file: IO[bytes], wanted: Callable[[Message], bool]) -> int:
        """Return where the last line with a wanted message starts. Each stretch is twice as long as the last."""
        end, size = os.fstat(file.fileno()).st_size, _BLOCK
        while end:
            start = max(end - size, 0)
            file.seek(max(start - 1, 0))
            if start:
                _pass_line(file)
            found = max((at for at, messages in self._scan(file, end) if any(map(wanted, messages))), default=None)
            if found is not None:
                return found
            end, size = start, size * 2
        return 0

    def _scan(self, file: IO[bytes], end: int) -> Iterator[tuple[int, list[Message]]]:
        """Yield the place and the messages of each line that starts before `end`. Stop before an unfinished line."""
        start = file.tell()
        while start < end and (line := file.readline(_BLOCK)):
            size, whole, messages = len(line), line.endswith(b"\n"), None
            if any(map(line[:_HEAD].__contains__, self._skip)):
                whole = whole or _pass_line(file)
                size = size if line.endswith(b"\n") else file.tell() - start
            else:
                line += b"" if whole else file.readline()
                size, whole = len(line), line.endswith(b"\n")
                if not self._words or any(map(line.__contains__, self._words)):
                    messages = self._messages(line)
            if messages:
                yield start, messages
            elif not whole:
                file.seek(start)
                return
            start += size

    def _messages(self, line: bytes) -> list[Message]:
        try:
            # A power cut can leave zeros where a file had grown.
            return trimmed(self._parse(json.loads(line.lstrip(b"\0"))))
        except UNKNOWN_SHAPE:
            return []


def trimmed(messages: Iterable[Message]) -> list[Message]:
    """Return the messages that have text, without the space around that."""
    return [Message(x.kind, text, x.wall, x.key) for x in messages if (text := x.text.strip(" \t\r\n\u200b"))]


def text_of(content: Any) -> str:
    """Return the text of a message's content, which is a string or a list of parts."""
    if isinstance(content, str):
        return content
    return "\n".join(x["text"] for x in content or () if "text" in x and not x.get("thought"))


def call(name: str, arguments: Any) -> str:
    """Return one line for a tool call: the tool's name, and its main argument or else all of them."""
    if isinstance(arguments, str):
        with contextlib.suppress(ValueError):
            arguments = json.loads(arguments)
    if isinstance(arguments, dict):
        arguments = next((arguments[key] for key in _SUBJECTS if arguments.get(key)), arguments)
    if isinstance(arguments, list) and all(isinstance(word, str) for word in arguments):
        arguments = " ".join(arguments)
    text = arguments if isinstance(arguments, str) else json.dumps(arguments, ensure_ascii=False) if arguments else ""
    line = " ".join(f"{name}: {text[: 10 * _LONGEST_CALL]}".split()) if text else " ".join(name.split())
    return line if len(line) <= _LONGEST_CALL else f"{line[: _LONGEST_CALL - 1]}…"


def _pass_line(file: IO[bytes]) -> bool:
    """Move past the next newline. Return False if there is none."""
    while piece := file.readline(_BLOCK):
        if piece.endswith(b"\n"):
            return True
    return False


def _unpack(path: str) -> IO[bytes]:
    """Return the content of a compressed transcript in a private file that has no name."""
    import tempfile

    import zstandard

    unpacked = tempfile.TemporaryFile(buffering=_BLOCK)  # noqa: SIM115
    with open(path, "rb") as packed:
        try:
            zstandard.ZstdDecompressor().copy_stream(packed, unpacked)
        except zstandard.ZstdError as error:
            raise OSError(0, str(error), path) from None
    unpacked.flush()
    return unpacked
