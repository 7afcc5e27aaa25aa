"""What Codex reports, in its hooks and its transcript, which it calls a rollout."""

import json
import os
import re
from collections.abc import Iterator, Mapping
from typing import Any

from hostagent.agents.common import marks, owners, transcripts
from hostagent.agents.common.base import UUID, Place
from hostagent.agents.common.failures import failure
from hostagent.host import files, processes
from hostagent.model.observation import Signal

_EVENTS = (b'"event_msg"',)
_STATUSES = {"unauthorized": 401, "_limit": 429, "internal_server_error": 500, "server_overloaded": 503}
# These items can be written after their turn has ended.
_LATE_ITEMS = ("CommandExecution", "SubAgentActivity")


def read_hook(event: str, payload: Mapping[str, Any]) -> Signal | None:
    """Return what a hook says. The user's own hooks run beside ours, and may yet reject a prompt or prolong a turn."""
    if event == "PostToolUse":
        given = payload.get("tool_input")
        command = given.get("command") if payload.get("tool_name") == "Bash" and isinstance(given, dict) else None
        return Signal("tool", command=command, output=_output(payload.get("tool_response")))
    if payload.get("agent_id"):  # a subagent's turns are part of its parent's
        return None
    about = Signal("note", payload.get("session_id"), payload.get("transcript_path"))
    about = about._replace(mode=payload.get("permission_mode"), directory=payload.get("cwd"))
    return {
        "SessionStart": about,
        "UserPromptSubmit": about._replace(kind="prompt", prompt=payload.get("prompt"), tentative=True),
        "PermissionRequest": Signal("dialog"),
        "Stop": Signal("done", reply=payload.get("last_assistant_message"), tentative=True),
        "Interrupt": Signal("cancelled"),
    }.get(event)


def _output(result: object) -> str | None:
    """Return the text of a tool's result. That of an MCP server comes in parts."""
    if isinstance(result, str) or result is None:
        return result
    if isinstance(result, dict) and isinstance(parts := result.get("content"), list):
        texts = [part["text"] for part in parts if isinstance(part, dict) and isinstance(part.get("text"), str)]
        return "\n".join([*texts, *([json.dumps(data)] if (data := result.get("structuredContent")) else [])])
    return json.dumps(result)


def failed_calls(transcript: str | None) -> str | None:
    """Return the output of the latest turn's MCP calls that have failed. No hook tells of those."""
    outputs = []
    for entry in transcripts.newest_first(transcript, b'"task_started"', b'"McpToolCall"'):
        event = entry.get("payload", {})
        if event.get("type") == "task_started":
            break
        if (item := event.get("item", {})).get("type") == "McpToolCall" and item.get("status") == "failed":
            outputs.append(_output(item.get("result") or item.get("error")) or "")
    return "\n".join(reversed(outputs)) or None


def read_status(place: Place) -> Signal | None:
    """Return the transcript's news. No hook tells of an error, a rejected prompt or a turn that begins by itself."""
    if not place.transcript:  # no hook has named it, but Codex holds it open from the first prompt on
        path, about = shown(place.pid) if place.pid else ("", {})
        return Signal("note", about["id"], path) if about else None
    is_open = marks.is_open(place, files.changed_wall(place.transcript))
    news = marks.news(_marks(place.transcript), place) if is_open else None
    if marks.is_end(news) or (place.background and not place.busy):
        return marks.with_background(news, _has_tasks(place))
    return news


def _marks(path: str) -> Iterator[Signal]:
    """Yield the transcript's marks, newest first. A turn starts before its prompt's hooks run, and the prompt follows
    them. So a turn that completes with nothing in it was rejected."""
    end, prompt = None, None
    for entry in transcripts.newest_first(path, *_EVENTS):
        event, written = entry.get("payload", {}), transcripts.wall(entry)
        kind, item = event.get("type"), event.get("item", {})
        if kind in ("task_complete", "turn_aborted"):
            end = _end(event, written)._replace(written_wall=written)
            if end.kind != "done" or end.reply is not None:
                yield end
                end = None
        elif kind == "task_started":
            if end:
                yield Signal("rejected", error="see its screen for the reason", written_wall=end.written_wall)
            yield Signal("busy" if prompt is None else "prompt", prompt=prompt, written_wall=written)
            end, prompt = None, None
        elif kind == "user_message" or (kind == "item_completed" and item.get("type") not in _LATE_ITEMS):
            if is_prompt(entry):
                prompt = event.get("message") or "".join(x.get("text", "") for x in item.get("content", ()))
            yield from [end] if end else []
            yield Signal("busy", written_wall=written)
            end = None


def _end(event: Mapping[str, Any], written: float) -> Signal:
    if event["type"] == "turn_aborted":
        return Signal("cancelled" if event.get("reason") == "interrupted" else "idle")
    if not (error := event.get("error")):
        return Signal("done", reply=event.get("last_agent_message"))
    kind = json.dumps(error.get("codex_error_info"))
    named = re.search(r"\b[45]\d\d\b", kind)
    status = int(named[0]) if named else next((code for word, code in _STATUSES.items() if word in kind), None)
    return failure(status, error.get("message", "").partition(", url: ")[0], written)


def _has_tasks(place: Place) -> bool | None:
    """Return whether a command or a subagent is still running, or None if Codex has ended."""
    subagents = (x for x in _held(place.pid) if x != place.transcript and "subagent" in _heading(x).get("source", ()))
    working = any(not marks.is_end(next(_marks(path), None)) for path in subagents)
    return working or owners.runs_command(place.pid, "CODEX_THREAD_ID")


def last_progress(place: Place) -> float:
    """Return when the transcript, or one of a subagent, was last written."""
    return max(map(files.changed_wall, [place.transcript or "", *_held(place.pid)]))


def _held(pid: int | None) -> list[str]:
    """Return the transcripts that a process has open: each conversation that it has shown, and their subagents'."""
    return [path for member in own_processes(pid) for path in owners.open_files(member) if "/rollout-" in path]


def own_processes(pid: int | None) -> list[int]:
    """Return a process and its descendants, without tools, which lead sessions. The app-server may be among them."""
    return (
        [
            pid,
            *(
                x
                for child in owners.family(pid)[1:]
                if processes.session_of(child) != child
                for x in own_processes(child)
            ),
        ]
        if pid
        else []
    )


def shown(pid: int) -> tuple[str, dict[str, Any]]:
    """Return the path and the heading of the conversation that a process wrote to last."""
    newest_first = sorted(_held(pid), key=files.changed_wall, reverse=True)
    return next(((path, found) for path in newest_first if (found := about(path))), ("", {}))


def _heading(path: str) -> dict[str, Any]:
    return dict(next(transcripts.oldest_first(path), {}).get("payload", {}))


def about(path: str) -> dict[str, Any]:
    """Return a transcript's heading, or nothing for a transcript of a subagent or of `codex exec`."""
    heading = _heading(path)
    return heading if heading.get("source") in ("cli", "vscode") and "id" in heading else {}


def rollouts(home: str, conversation: str) -> list[str]:
    """Return the transcripts of one conversation, or of all for "*"."""
    whole = conversation == "*" or re.fullmatch(UUID, conversation)
    return transcripts.find(home, f"sessions/*/*/*/rollout-*-{conversation}.jsonl*") if whole else []


def has_turns(place: Place) -> bool:
    known = place.transcript
    here = known and known.startswith(place.home) and os.path.exists(known)
    paths = [known] if known and here else rollouts(place.home, place.conversation or "")
    # Codex compresses old transcripts.
    return any(path.endswith(".zst") or any(map(is_prompt, transcripts.oldest_first(path))) for path in paths)


def is_prompt(entry: transcripts.Entry) -> bool:
    event = entry.get("payload", {}) if entry.get("type") == "event_msg" else {}
    return bool(event.get("type") == "user_message" or event.get("item", {}).get("type") == "UserMessage")
