"""The prompts, answers and tool calls in OpenCode's database."""

import contextlib
import itertools
import json
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from hostagent.agents.common.base import Place
from hostagent.agents.common.conversations import UNKNOWN_SHAPE, Transcript, call, trimmed
from hostagent.agents.opencode import reports
from hostagent.model.conversations import Message

# A message's time and id, by which messages sort.
Position = tuple[int, str]

_START, _END = (0, ""), (2**62, "")
# Each page is a query of its own, so that a reader who pauses holds no lock. Diffs and tool results are left behind.
_PAGE = """
SELECT m.time_created, m.id, m.data, p.id, p.time_created, iif(
    json_valid(p.data), json_remove(p.data, '$.state.output', '$.state.metadata', '$.state.attachments', '$.url'), NULL
)
FROM (
    SELECT time_created, id, iif(json_valid(data), json_remove(data, '$.summary.diffs'), NULL) AS data FROM message
    WHERE session_id = ? AND (time_created, id) {beyond} (?, ?) ORDER BY time_created {order}, id {order} LIMIT 100
) m LEFT JOIN part p ON p.message_id = m.id ORDER BY m.time_created {order}, m.id {order}, p.id
"""


def transcript(place: Place, kept: str) -> Transcript:
    return _Rows(place)


class _Rows(Transcript):
    def __init__(self, place: Place) -> None:
        super().__init__()
        self._place, self._after = place, _START

    def exists(self) -> bool:
        statement = "SELECT 1 FROM message WHERE session_id = ? LIMIT 1"
        return bool(reports.query(self._place.home, statement, self._place.conversation))

    def seek(self, wanted: Callable[[Message], bool]) -> None:
        older = itertools.dropwhile(lambda row: not any(map(wanted, row[2])), self._rows(_END, "<", "DESC"))
        self._after = next((position for position, _, _ in itertools.islice(older, 1, None)), _START)

    def _advance(self) -> Iterator[Message]:
        """Yield the messages, and stay before the model's latest, which OpenCode may still add to."""
        previous = self._after
        for position, is_models, messages in self._rows(self._after, ">", "ASC"):
            self._after, previous = previous if is_models else self._after, position
            yield from messages

    def _rows(self, position: Position, beyond: str, order: str) -> Iterator[tuple[Position, bool, list[Message]]]:
        """Yield each row beyond a position, with whether it is the model's, and what it says."""
        statement = _PAGE.format(beyond=beyond, order=order)
        while page := reports.query(self._place.home, statement, self._place.conversation, *position):
            for (created, key, data), parts in itertools.groupby(page, lambda row: row[:3]):
                position, found, is_models = (created, key), [], False
                with contextlib.suppress(*UNKNOWN_SHAPE):
                    message = json.loads(data)
                    is_models = message["role"] == "assistant"
                    for *_, part_key, written, part in parts:
                        with contextlib.suppress(*UNKNOWN_SHAPE):
                            found += trimmed(_part(message, json.loads(part), written / 1000, part_key))
                    found += trimmed(_error(message, created, key))
                yield position, is_models, found


def _part(message: Mapping[str, Any], part: Mapping[str, Any], wall: float, key: str) -> Iterator[Message]:
    if part.get("synthetic") or message.get("summary") is True:  # a reminder, or the summary of a compaction
        return
    if part["type"] == "tool" and part["state"]["status"] != "pending":
        yield Message("tool", call(part["tool"], part["state"].get("input")), wall, key)
    elif part["type"] == "text" and message["role"] == "user":
        yield Message("prompt", part["text"], wall, key)
    elif part["type"] == "text" and ("end" in part.get("time", ()) or "completed" in message["time"]):
        yield Message("answer", part["text"], wall, key)


def _error(message: Mapping[str, Any], created: int, key: str) -> Iterator[Message]:
    if (error := message.get("error")) and error["name"] != "MessageAbortedError":
        text = error.get("data", {}).get("message") or error["name"]
        yield Message("error", text, message["time"].get("completed", created) / 1000, key)
