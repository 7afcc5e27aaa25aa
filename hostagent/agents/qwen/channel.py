"""Qwen Code's native channel: it reads orders from one file, twice a second, and writes its events to another."""

import contextlib
import errno
import hashlib
import json
import os
import time
from collections.abc import Callable, Iterator
from typing import Any

from hostagent.agents.common.base import Place
from hostagent.agents.common.channel import PATIENCE, Channel
from hostagent.agents.common.generic import fields
from hostagent.model.answers import Answer
from hostagent.model.errors import HostagentError
from hostagent.model.questions import Question

# The events hold every streamed word, and the run's folder is in memory. They are dropped beyond this size.
_LARGEST_EVENTS = 2**20
# Qwen has read an order within this time, and has written the request that a hook has reported.
_LAG = 2.0


def handle_of(call: str) -> str:
    """Return a handle for a tool's name and input. The hook has those, but not the id of the request."""
    return hashlib.sha256(call.encode(errors="replace")).hexdigest()[:16]


class QwenChannel(Channel):
    interrupts = False

    def __init__(self, place: Place, folder: str, as_text: Callable[[str], str]) -> None:
        self._place, self._as_text = place, as_text
        self._input, self._events = f"{folder}/input.jsonl", f"{folder}/events.jsonl"

    def trouble(self) -> str | None:
        """Return why Qwen would miss an order. It skips what the file holds before it has begun to report."""
        with contextlib.suppress(OSError):
            found = os.stat(self._events)
            if found.st_blocks * 512 > _LARGEST_EVENTS and not self._place.busy:
                os.truncate(self._events, 1)  # Qwen writes on at its old position, and the gap takes no space
            if found.st_size and self._place.heard_wall:
                return None
        return "Qwen Code has not reported through its --json-file"

    def is_coming(self) -> bool:
        return True

    def as_text(self, prompt: str) -> str:
        return self._as_text(prompt).strip(" ")

    def prompt(self, text: str) -> None:
        self._order(type="submit", text=text)

    def takes(self, answer: Answer) -> bool:
        return answer.verdict in ("allow", "deny") and not answer.text

    def answer(self, question: Question, answer: Answer) -> bool:
        request = next(filter(None, (self._open_request(question.handle) for _ in _moments(_LAG))), None)
        if request is None:
            return False
        allowed = answer.verdict == "allow"
        self._order(type="confirmation_response", request_id=request, allowed=allowed)
        for _ in _moments(PATIENCE if allowed else _LAG):
            for reply in (x.get("response", {}) for x in self._control_events()):
                if reply.get("request_id") == request:
                    return bool(reply.get("response", {}).get("allowed") == allowed)
        if allowed:
            raise HostagentError("its native channel did not answer", "look at it with: hostagent attach")
        return True  # a denial that ends the turn may get no response, but one that comes too late gets an error

    def _open_request(self, handle: str) -> str | None:
        """Return the id of the newest request with this handle, unless that has a response."""
        events = self._control_events()
        answered = {x["response"].get("request_id") for x in events if "response" in x}
        fitting = (
            x for x in events[::-1] if handle_of(fields.text(x, "{request.tool_name} {request.input}")) == handle
        )
        newest = next((x["request_id"] for x in fitting), None)
        return None if newest in answered else newest

    def _control_events(self) -> list[dict[str, Any]]:
        found = []
        try:
            with open(self._events, "rb") as file:
                # What follows the first block may be the gap that dropped events have left.
                gap = os.lseek(file.fileno(), 0, os.SEEK_HOLE)
                file.seek(os.lseek(file.fileno(), gap, os.SEEK_DATA) if gap < os.fstat(file.fileno()).st_size else 0)
                for line in (x for x in file if b'"control_re' in x):
                    with contextlib.suppress(ValueError):
                        found.append(json.loads(line.rpartition(b"\0")[2]))
        except OSError as error:
            if error.errno != errno.ENXIO:  # the file is empty
                raise HostagentError.of(error) from None
        return [x for x in found if x.get("type") in ("control_request", "control_response")]

    def _order(self, **order: object) -> None:
        """Append an order. Qwen reads only whole lines, and the first newline ends any that a kill has cut short."""
        try:
            with open(self._input, "a") as file:
                file.write(f"\n{json.dumps(order)}\n")
        except OSError as error:
            raise HostagentError.of(error) from None


def _moments(seconds: float) -> Iterator[None]:
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        yield
        time.sleep(0.05)
