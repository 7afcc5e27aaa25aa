"""What OpenCode reports, through hostagent's plugin and in its database."""

import contextlib
import json
import os
import re
import time
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from hostagent.agents.common import forms, marks, transcripts
from hostagent.agents.common.base import Place
from hostagent.agents.common.failures import failure
from hostagent.host import files, processes
from hostagent.model.observation import Signal, SignalKind
from hostagent.model.questions import Question

_PLAIN: tuple[SignalKind, ...] = ("note", "busy", "answered", "idle", "cancelled")
_MESSAGES = "SELECT id, data FROM message WHERE session_id = ? ORDER BY time_created DESC, id DESC LIMIT 200"
_PARTS = "SELECT data FROM part WHERE message_id = ? ORDER BY id"
_REFUSED = r"The user (rejected|dismissed)"


def read_hook(event: str, payload: Mapping[str, Any], wall: float) -> Signal | None:
    if event == "prompt":
        signal = Signal("prompt", payload["conversation"], prompt=payload["prompt"])
    elif event == "tool":
        signal = Signal("tool", command=payload.get("command"), output=payload.get("output"))
    elif event == "dialog":
        signal = Signal("dialog", question=_question(payload) if payload else None)
    elif event == "done":
        signal = Signal("done", reply=payload["reply"])
    elif event == "failed":
        signal = _failure(payload.get("status"), payload.get("message"), payload.get("retryable"), wall)
        signal = signal._replace(resets_wall=payload.get("resets") or signal.resets_wall)
    elif kind := next((x for x in _PLAIN if x == event), None):
        signal = Signal(kind)
    else:
        return None
    return signal._replace(background=payload.get("background"))


def _question(payload: Mapping[str, Any]) -> Question:
    """Return what a request asks. `input` has the arguments of the tool that the request is about."""
    request, arguments = payload["request"], payload.get("input") or {}
    handle = request["id"] if payload["native"] else ""
    if asked := request.get("questions"):
        return forms.question([(x["question"], [y["label"] for y in x["options"]]) for x in asked], handle)
    name, about = request["permission"], request.get("metadata") or {}
    patterns = " ".join(x for x in request.get("patterns", ()) if x != "*")
    command = arguments.get("command") or about.get("command")
    if name == "bash":
        return Question("permission", command or patterns, handle=handle)
    detail = about.get("diff") or command or (json.dumps(arguments, ensure_ascii=False) if arguments else "")
    return Question("permission", f"{f'{name} {patterns}'.strip()}\n{detail}".strip(), handle=handle)


def _failure(status: int | None, message: str | None, retryable: bool | None, wall: float) -> Signal:
    return failure(status or (503 if retryable else None), message or "", wall)


def read_status(place: Place) -> Signal | None:
    """Return what the database has and no hook has brought. The plugin knows more, so it gets time first."""
    changed = max(files.changed_wall(place.home), files.changed_wall(f"{place.home}-wal"))
    if not (place.conversation and marks.is_open(place, changed)):
        return None
    news = marks.news(_marks(place), place)
    if not news or news.kind == "busy" or (marks.is_end(news) and marks.wall(news) > time.time() - marks.LAG):
        return None
    # A signal aborts the turn as Esc does, but it also ends the process.
    return None if news.kind == "cancelled" and not (place.pid and processes.identity(place.pid)) else news


def _marks(place: Place) -> Iterator[Signal]:
    """Yield a mark for each of the conversation's latest messages, newest first."""
    for key, data in query(place.home, _MESSAGES, place.conversation):
        message = json.loads(data)
        times, error = message.get("time", {}), message.get("error") or {}
        written = times.get("completed", times.get("created", 0)) / 1000
        parts = [json.loads(part) for (part,) in query(place.home, _PARTS, key)]
        text = "\n".join(x["text"] for x in parts if x.get("type") == "text" and not x.get("synthetic"))
        if message.get("role") == "user":
            mark = Signal("prompt", prompt=text) if text else Signal("busy")
        elif error.get("name") == "MessageAbortedError":
            mark = Signal("cancelled")
        elif error:
            about = error.get("data", {})
            status = 401 if error.get("name") == "ProviderAuthError" else about.get("statusCode")
            mark = _failure(status, about.get("message") or error.get("name"), about.get("isRetryable"), written)
        elif "completed" not in times:
            mark = Signal("busy")
        elif message.get("finish") == "tool-calls":
            refused = any(re.match(_REFUSED, x.get("state", {}).get("error", "")) for x in parts)
            mark = Signal("cancelled" if refused else "busy")
        else:
            mark = Signal("done", reply=text) if message.get("finish") else Signal("idle")
        yield mark._replace(written_wall=written)


def last_progress(place: Place) -> float:
    """Return when a part of the conversation was last written. The plugin touches `alive` for all else."""
    latest = f"SELECT max(time_updated) FROM part WHERE message_id IN (SELECT id FROM ({_MESSAGES}) LIMIT 2)"
    return max((found / 1000 for (found,) in query(place.home, latest, place.conversation) if found), default=0)


def query(home: str, statement: str, *values: object) -> list[Any]:
    """Return the rows from all databases. A build from another release channel has its own, beside the usual one."""
    databases = {home, *transcripts.find(os.path.dirname(home), "opencode-*.db")}
    return [found for database in databases for found in _rows(database, statement, values)]


def _rows(database: str, statement: str, values: Sequence[object]) -> list[Any]:
    import sqlite3
    from urllib.parse import quote

    try:
        os.stat(database)
        with contextlib.closing(sqlite3.connect(f"file:{quote(database)}?mode=ro", timeout=2, uri=True)) as connection:
            return connection.execute(statement, values).fetchall()
    except FileNotFoundError:
        return []
    except sqlite3.Error as error:
        raise OSError(0, str(error), database) from None
