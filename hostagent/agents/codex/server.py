"""A short connection to a run's own app-server, which speaks JSON-RPC over WebSocket on a Unix socket."""

import contextlib
import json
import os
import socket
from collections.abc import Iterator
from typing import Any

import websocket

from hostagent import __version__
from hostagent.model.errors import HostagentError

Message = dict[str, Any]
PATIENCE = 10.0
_HINT = "look at it with: hostagent attach"


class RefusedError(HostagentError):
    """The app-server has answered a call with an error."""

    def __init__(self, said: str) -> None:
        super().__init__("Codex's app-server has refused it", _HINT)
        self.output = said


class Connection:
    def __init__(self, link: Any) -> None:
        self._link = link
        self._calls = 0
        self._requests: dict[str, Message] = {}  # those that wait for a person's answer, by their ids

    def send(self, **message: object) -> None:
        self._link.send(json.dumps(message))

    def _receive(self) -> Message:
        message: Message = json.loads(self._link.recv())
        if message.get("method") == "serverRequest/resolved":
            self._requests.pop(str(message["params"]["requestId"]), None)
        elif "method" in message and "id" in message:
            self._requests[str(message["id"])] = message
        return message

    def call(self, method: str, **params: object) -> Message:
        self._calls += 1
        self.send(id=self._calls, method=method, params=params)
        while "method" in (message := self._receive()) or message.get("id") != self._calls:
            pass
        if "error" in message:
            raise RefusedError(str(message["error"].get("message")))
        return dict(message["result"])

    def threads(self) -> list[Message]:
        """Return the threads that are loaded."""
        found = []
        for thread in self.call("thread/loaded/list")["data"]:
            with contextlib.suppress(RefusedError):  # it has just been unloaded
                found.append(self.call("thread/read", threadId=thread)["thread"])
        return found

    def conversations(self) -> list[Message]:
        return list(filter(_is_conversation, self.threads()))

    def subagent_asks(self) -> bool:
        return any(x["status"].get("activeFlags") and not _is_conversation(x) for x in self.threads())

    def open_turn(self, thread: Message) -> Message | None:
        if thread["status"]["type"] != "active":
            return None
        turns = self.call("thread/turns/list", threadId=thread["id"], limit=1, itemsView="notLoaded")["data"]
        return next((turn for turn in turns if turn["status"] == "inProgress"), None)

    def requests(self) -> list[Message]:
        """Return the requests that wait for a person, oldest first. A new subscriber to a thread is sent them again."""
        for thread in self.conversations():
            # The requests follow the answer to a subscription, and precede the answer to the next one.
            for _ in range(2 if thread["status"].get("activeFlags") else 0):
                self.call("thread/resume", threadId=thread["id"], excludeTurns=True)
        return sorted(self._requests.values(), key=lambda request: request["id"])

    def respond(self, request: Message, result: object) -> None:
        """Answer a request, and return once it is closed. The app-server ignores any answer but the first."""
        self.send(id=request["id"], result=result)
        while str(request["id"]) in self._requests:
            self._receive()


def _is_conversation(thread: Message) -> bool:
    """Return whether a thread is a person's, and not a subagent's or one that makes up a title."""
    return thread["source"] in ("cli", "vscode") and not thread["ephemeral"] and not thread.get("parentThreadId")


@contextlib.contextmanager
def connect(path: str) -> Iterator[Connection]:
    """Open a connection. Whatever goes wrong with it is raised as a HostagentError."""
    try:
        with socket.socket(socket.AF_UNIX) as plain:
            plain.settimeout(PATIENCE)
            plain.connect(os.path.realpath(path))
            connection = Connection(websocket.create_connection("ws://localhost/", PATIENCE, socket=plain))
            client = {"name": "hostagent", "version": __version__}
            connection.call("initialize", clientInfo=client, capabilities={"experimentalApi": True})
            connection.send(method="initialized")
            yield connection
    except (OSError, websocket.WebSocketException) as error:
        raise HostagentError(f"Codex's app-server does not answer: {error}", _HINT) from None
    except (ValueError, LookupError, TypeError) as error:
        raise HostagentError(f"Codex's app-server gave an unknown answer: {type(error).__name__}", _HINT) from None
