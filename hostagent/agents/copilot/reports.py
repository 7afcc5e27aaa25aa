"""What Copilot reports, in its hooks, its transcript and its list of open sessions."""

import json
import os
import re
import time
from collections.abc import Iterator, Mapping
from typing import Any

from hostagent.agents.common import marks, transcripts
from hostagent.agents.common.base import Place
from hostagent.agents.common.failures import failure, one_line
from hostagent.host import files
from hostagent.model.observation import Signal
from hostagent.model.questions import Question

_STATUSES = {"authentication": 401, "rate_limit": 429, "quota": 429}
# What Copilot puts before a prompt in plan mode, at length for the first that is typed.
_PLAN_PREAMBLE = r"(?s)\A\[\[PLAN\]\] (?:I want to create an implementation plan\..*?\nMy request: )?"
_WORK = ("user.message", "system.notification", "assistant.turn_start", "assistant.message")


def folder(home: str, conversation: str | None) -> str:
    return f"{home}/session-state/{conversation}"


def transcript(home: str, conversation: str | None) -> str:
    return f"{folder(home, conversation)}/events.jsonl"


def read_hook(event: str, payload: Mapping[str, Any]) -> Signal | None:
    """Return what a hook says. agentStop only wakes the watchdog: how the turn ended is in the transcript."""
    if event == "notification":
        asks = payload.get("notification_type") in ("permission_prompt", "elicitation_dialog")
        # There is no handle: an extension may answer a permission only after a person's consent at each start.
        command = re.fullmatch(r"(?s)Run command: (.+)", payload.get("message") or "")
        return Signal("dialog", question=Question("permission", command[1]) if command else None) if asks else None
    if event == "preToolUse" and payload["toolName"] == "ask_user":
        from hostagent.agents.copilot import questions

        arguments = payload["toolArgs"]
        return Signal(
            "dialog", question=questions.form(json.loads(arguments) if isinstance(arguments, str) else arguments)
        )
    if event in ("postToolUse", "postToolUseFailure"):
        command = payload["toolArgs"].get("command") if payload.get("toolName") == "bash" else None
        output = payload.get("toolResult", {}).get("textResultForLlm") or payload.get("error")
        return Signal("tool", command=command, output=output)
    # A subagent has an id of its own, but its turns are part of its parent's.
    if event != "userPromptSubmitted" or payload.get("agentId"):
        return None
    text = re.sub(_PLAN_PREAMBLE, "", payload["prompt"])
    prompt = Signal("prompt", payload["sessionId"], prompt=text, tentative=True)
    return prompt._replace(directory=payload.get("cwd"))


def with_whole_prompt(signal: Signal, place: Place) -> Signal:
    """Return the signal with a large paste in place of the name of the file to which Copilot has saved that."""
    saved = re.fullmatch(r'\s*<pasted_content file="[^"]*/files/([\w.-]+)"[^>]*>\s*', signal.prompt or "")
    conversation = signal.conversation or place.conversation
    if saved and os.path.isfile(path := f"{folder(place.home, conversation)}/files/{saved[1]}"):
        with open(path, encoding="utf-8", errors="replace") as file:
            return signal._replace(prompt=file.read())
    return signal


def read_status(place: Place) -> Signal | None:
    """Return the transcript's news. Copilot stays `working` after a turn for as long as it has a background task."""
    path = transcript(place.home, place.conversation)
    changed = files.changed_wall(path)
    news = marks.news(_marks(path, place), place) if marks.is_open(place, changed) else None
    if news and not marks.is_end(news):
        return with_whole_prompt(news, place)
    if not (news or place.in_turn or place.background):
        return None
    working, since = _working(place)
    if news and news.kind in ("done", "failed") and working:
        lagging = time.time() - marks.wall(news) < marks.LAG / 2
        return None if lagging else news._replace(background=True)
    if working is not False:
        return news
    if not news and place.in_turn and place.turn_wall < since and max(since, changed) < time.time() - marks.LAG:
        news = Signal("idle", written_wall=since)
    return marks.with_background(news, False if news or not place.in_turn else None)


def _working(place: Place) -> tuple[bool | None, float]:
    """Return whether Copilot lists the conversation as working, and when it wrote that."""
    try:
        with open(f"{place.home}/open-sessions-state.json", "rb") as file:
            state = json.load(file)[place.conversation]
    except (OSError, ValueError, KeyError):
        return None, 0
    since = transcripts.wall({"timestamp": state.get("refreshedAt")})
    return (state.get("working"), since) if since >= place.started_wall else (None, 0)


def _marks(path: str, place: Place) -> Iterator[Signal]:
    """Yield the marks. Esc before the reply's first word cuts the turn out of the transcript, and notes a rewind."""
    found = _entry_marks(path)
    newest = next(found, None)
    if newest and newest.kind == "note":
        rewound, newest = newest._replace(kind="cancelled"), next((x for x in found if x.kind != "note"), None)
        if marks.wall(newest) < place.turn_wall:
            yield rewound
    yield from [newest] if newest else []
    yield from (mark for mark in found if mark.kind != "note")


def _entry_marks(path: str) -> Iterator[Signal]:
    """Yield the marks of the top-level agent's entries, newest first. A rewind is a note."""
    done, prompt = None, None
    for entry in transcripts.newest_first(path):
        kind, data, written = entry.get("type"), entry.get("data", {}), transcripts.wall(entry)
        hook, output = (kind, data.get("hookType")), data.get("output") or {}
        blocks = isinstance(output, dict) and output.get("decision") == "block"
        if entry.get("agentId"):
            continue
        if kind in _WORK:
            if done:
                yield done._replace(reply=data.get("content") if kind == "assistant.message" else None)
            done, prompt = None, data.get("content") if kind in _WORK[:2] else prompt
            yield Signal("busy", written_wall=written)
        elif hook == ("hook.start", "userPromptSubmitted") and prompt is not None:
            yield Signal("prompt", prompt=prompt, written_wall=written)
            prompt = None
        elif hook == ("hook.end", "userPromptSubmitted") and blocks:
            yield Signal("rejected", error=one_line(output.get("reason", "")), written_wall=written)
        elif hook == ("hook.end", "agentStop") and not blocks:
            done = Signal("done", written_wall=written)
        elif kind == "abort":
            yield Signal("cancelled" if data.get("reason", "").startswith("user") else "idle", written_wall=written)
        elif kind == "session.error" and data.keys() & {"originatingMessageId", "statusCode"}:
            yield _failure(data, written)._replace(written_wall=written)
        elif kind == "session.usage_checkpoint" and any(
            "rewind" in (x.get("pendingRewriteSources") or ()) for x in data.get("promptCacheBreakState") or ()
        ):
            yield Signal("note", written_wall=written)


def _failure(error: Mapping[str, Any], written: float) -> Signal:
    """Return the failure. Copilot retries only what may pass, and then puts a long preamble before the cause."""
    _, retried, cause = error.get("message", "").rpartition("Last error: ")
    status = _STATUSES.get(error.get("errorType", ""), error.get("statusCode"))
    return failure(status or (503 if retried else None), cause, written)
