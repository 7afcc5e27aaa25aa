"""Codex's native channel: the app-server that start.sh runs for one run, and that its terminal interface uses too."""

import contextlib
import functools
import os
import time
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING

from hostagent.agents.codex import reports, requests
from hostagent.agents.common import owners
from hostagent.agents.common.base import Place
from hostagent.agents.common.channel import Channel
from hostagent.host import processes
from hostagent.model.answers import Answer
from hostagent.model.errors import HostagentError
from hostagent.model.questions import Question

if TYPE_CHECKING:
    from hostagent.agents.codex.server import Connection, Message

# The app-server lists a conversation within this time of locking it.
LOADING = 5.0


class AppServer(Channel):
    """A subagent's dialog is left to keys. The terminal interface would keep showing it after any other answer."""

    def __init__(self, folder: str) -> None:
        self._folder = folder

    def _connect(self) -> AbstractContextManager["Connection"]:
        from hostagent.agents.codex import server  # the library is slow to import, and `trouble` does without it

        return server.connect(f"{self._folder}/server.sock")

    def trouble(self) -> str | None:
        """The app-server locks each conversation that it has loaded, which it does after the start-up dialogs."""
        if reason := processes.read(f"{self._folder}/no-channel"):
            return reason
        pid = processes.read(f"{self._folder}/server.pid").strip()
        if not (pid and os.path.exists(f"{self._folder}/server.sock")):
            return "Codex's app-server has no socket"
        held = (path for member in reports.own_processes(int(pid)) for path in owners.open_files(member))
        return None if any("/thread-writer-locks/" in x for x in held) else "Codex has no conversation open"

    def is_coming(self) -> bool:
        return not os.path.exists(f"{self._folder}/no-channel")

    def typing_reason(self) -> str | None:
        try:
            with self._connect() as server:
                _shown(server)
        except HostagentError as error:
            return error.cause
        return None

    def prompt(self, text: str) -> None:
        with self._connect() as server:
            server.call("turn/start", threadId=_shown(server), input=[{"type": "text", "text": text}])

    def interrupt(self) -> None:
        from hostagent.agents.codex.server import RefusedError

        with self._connect() as server:
            for thread in server.conversations():
                if turn := server.open_turn(thread):
                    with contextlib.suppress(RefusedError):  # the turn has just ended
                        server.call("turn/interrupt", threadId=thread["id"], turnId=turn["id"])

    def question(self) -> Question | None:
        """Return the oldest open question, which is the one on the screen, unless a subagent asks one."""
        with self._connect() as server:
            for request in [] if server.subagent_asks() else server.requests()[:1]:
                edited = _edited(server, request["params"]) if request["method"] == requests.EDIT else ""
                return requests.question(request, edited)
        return None

    def answer(self, question: Question, answer: Answer) -> bool:
        from hostagent.agents.codex.server import RefusedError

        with self._connect() as server:
            request = next((x for x in server.requests() if str(x["id"]) == question.handle), None)
            if request is None:
                return False
            result, asked = requests.result(request, answer), request["params"]
            if answer.verdict == "deny" and answer.text:
                # A denial has no room for a reason. Input that waits reaches the model together with the denial.
                reason = [{"type": "text", "text": answer.text}]
                with contextlib.suppress(RefusedError):  # the turn has just ended
                    server.call("turn/steer", threadId=asked["threadId"], expectedTurnId=asked["turnId"], input=reason)
            server.respond(request, result)
        return True


def read_question(place: Place, screen: str) -> Question | None:
    """Return the question behind a dialog on the screen, if the run has an app-server. No hook names a request."""
    folder = processes.environment(place.pid).get("HOSTAGENT_RUN") if place.pid else None
    if folder and os.path.exists(f"{folder}/connected"):
        with contextlib.suppress(HostagentError):  # the screen is then read instead
            return _question(folder, screen, reports.last_progress(place), place.heard_wall)
    return None


@functools.lru_cache(maxsize=64)
def _question(folder: str, *_state: object) -> Question | None:
    """Ask once for each state of the screen, the transcript and the hooks. A dialog can stay open for days."""
    return AppServer(folder).question()


def _shown(server: "Connection") -> str:
    """Return the conversation that the terminal shows. One that it has left is unloaded as soon as that is idle."""
    deadline = time.monotonic() + LOADING
    while not (found := [thread["id"] for thread in server.conversations()]) and time.monotonic() < deadline:
        time.sleep(0.05)
    if len(found) != 1:
        raise HostagentError(f"Codex has {len(found)} conversations open", "send the prompt again")
    return str(found[0])


def _edited(server: "Connection", asked: "Message") -> str:
    """Return the files of the edit that a request is about. Only the turn in progress names them."""
    page = {"limit": 1, "itemsView": "full"}
    resumed = server.call("thread/resume", threadId=asked["threadId"], excludeTurns=True, initialTurnsPage=page)
    items = (x for turn in resumed["initialTurnsPage"]["data"] for x in turn["items"] if x["id"] == asked["itemId"])
    changes = (change for item in items for change in item["changes"])
    return ", ".join(" to ".join(filter(None, (x["path"], x["kind"].get("move_path")))) for x in changes)
