"""What Claude Code reports, in its hooks, its status file and its transcript."""

import contextlib
import itertools
import json
import math
import os
import re
import time
from collections.abc import Iterator, Mapping
from typing import Any

from hostagent.agents.common import marks, transcripts
from hostagent.agents.common.base import Place
from hostagent.agents.common.failures import failure, one_line
from hostagent.host import files
from hostagent.model.observation import Signal, SignalKind
from hostagent.model.questions import Question

_OF_THE_MOD: Mapping[str, SignalKind] = {
    "Mode": "note",
    "DialogClosed": "answered",
    "Aborted": "cancelled",
}
_AT_REST = ("idle", "shell")  # `shell` is idle with a background shell or a monitor
_STATES = (*_AT_REST, "busy", "waiting")
_STATUSES = {
    "rate_limit": 429,
    "billing_error": 402,
    "authentication_failed": 401,
    "server_error": 500,
    "overloaded": 529,
}
# Only the Stop hook lists timers, so the status file cannot say that none is pending.
_TIMERS = (b'"name":"CronCreate","input":', b'"name":"ScheduleWakeup","input":')
# Other lines, such as the copies of whole requests, are large and say nothing of the turn.
_MESSAGES = (b'"user"', b'"assistant"', b'"subtype"')


def read_hook(event: str, payload: Mapping[str, Any], wall: float) -> Signal | None:
    """Return what a hook says. The user's own hooks run beside ours, and may yet reject a prompt or prolong a turn."""
    inner = payload.get("agent_id")  # a subagent's turns are part of its parent's, and it may have its own mode
    mode = None if inner else payload.get("permission_mode")
    said = payload.get("last_assistant_message")
    if event == "SessionEnd":
        return Signal("leaving")
    if event in ("PermissionRequest", "Dialog"):
        return Signal("dialog", mode=mode, question=_question(payload))
    if event in _OF_THE_MOD:
        return Signal(_OF_THE_MOD[event], mode=mode)
    if event in ("PostToolUse", "PostToolUseFailure"):
        command = payload["tool_input"].get("command") if payload.get("tool_name", "Bash") == "Bash" else None
        return Signal(
            "tool", command=command, output=_output(payload.get("tool_response", payload.get("error"))), mode=mode
        )
    if event == "SessionStart":
        signal = Signal("ready")
    elif inner:
        return None
    elif event == "UserPromptSubmit":
        signal = _prompt(payload["prompt"])._replace(tentative=True)
    elif event == "Stop":
        pending = payload.get("background_tasks") or payload.get("session_crons")
        signal = Signal("done", reply=said, tentative=True, background=bool(pending))
    elif event == "StopFailure":
        signal = _failure(payload.get("error"), said or "", wall)
    else:
        return None
    return signal._replace(conversation=payload.get("session_id"), transcript=payload.get("transcript_path"), mode=mode)


def _question(request: Mapping[str, Any]) -> Question | None:
    """Return what a request asks. Keys answer one without a handle, so that has to be recognised on the screen."""
    from hostagent.agents.claude import questions

    tool, arguments, handle = request.get("tool_name", ""), request.get("tool_input"), request.get("handle", "")
    return (
        questions.of_request(tool, arguments, handle)
        if arguments is not None and (handle or tool in questions.RECOGNISED)
        else None
    )


def _output(response: object) -> str:
    """Return the text of a tool's result: a command's two streams, an MCP server's blocks, or an error."""
    if isinstance(response, list):
        return "\n".join(filter(None, map(_output, response)))
    if isinstance(response, dict):
        parts = [response[key] for key in ("stdout", "stderr", "content", "text") if key in response]
        return _output(parts) if parts or "type" in response else json.dumps(response)
    return response if isinstance(response, str) else ""


def _prompt(text: str) -> Signal:
    return Signal("prompt", prompt=_unwrapped(text), automatic=text.lstrip().startswith("<task-notification>"))


def _unwrapped(prompt: str) -> str:
    return re.sub(r'</?pasted_content(?: id="[^"]*")?>', "", prompt)


def _failure(error: str | None, text: str, wall: float) -> Signal:
    named = re.match(r"API Error: (?:Repeated )?([45]\d\d)\b", text)
    return failure(_STATUSES.get(error or "") or (int(named[1]) if named else None), text or error or "", wall)


def status_file(home: str, pid: int | None) -> tuple[dict[str, Any], float]:
    """Return a process's status and when it was written."""
    try:
        with open(f"{home}/sessions/{pid}.json", "rb") as file:
            return json.load(file), os.fstat(file.fileno()).st_mtime
    except (OSError, ValueError):  # it is rewritten in place
        return {}, 0


def read_status(place: Place) -> Signal | None:
    """Return the transcript's news of the turn, or else the status. No hook tells of Esc or of a dialog's answer."""
    status, written = status_file(place.home, place.pid)
    # After a reboot, a status file with this pid may be an old one, or belong to another process.
    if status.get("status") not in _STATES or written < place.started_wall - 1:
        status = {}
    elif status.get("sessionId") != place.conversation:
        ours = status.get("startedAt", math.inf) / 1000 <= place.heard_wall
        moved = ours and (place.leaving or written > place.heard_wall + marks.LAG)
        return Signal("note", status.get("sessionId"), written_wall=written) if moved else None
    signal = _read_turn(place, status, written)
    return signal and signal._replace(directory=status.get("cwd"))  # `cd` in the shell tool does not change this


def _read_turn(place: Place, status: Mapping[str, Any], written: float) -> Signal | None:
    state, path = status.get("status"), transcript(place)
    changed = files.changed_wall(path or "")
    found = _marks(path, place) if state == "busy" or marks.is_open(place, changed) else iter(())
    newest = next(found, None)
    if newest and newest.kind == "rejected" and state in ("busy", "waiting"):
        earlier = next(found, None)  # a prompt that a person types during a turn can be rejected without ending it
        newest = earlier if marks.wall(earlier) >= place.started_wall and not marks.is_end(earlier) else newest
    # Between turns, such as in /compact, only the status says whether Claude Code is working.
    news = marks.news(itertools.chain([newest] if newest else [], found), place._replace(busy=place.stopping))
    if news and news.kind != "busy":
        return marks.with_background(news, _background(place, path, state) if marks.is_end(news) else None)
    # A prompt is stamped before its hooks run, and written once they have all let it pass.
    submitted = max(place.started_wall, status.get("promptedAt", 0) / 1000 - marks.LAG / 4)
    is_taken_up = marks.wall(newest) >= submitted and not marks.is_end(newest)
    if place.offered and is_taken_up and changed >= place.turn_wall - marks.TICK:
        return Signal("accepted", written_wall=changed)
    if state in _AT_REST:
        rest = _unmarked_end(place, newest, written) if place.in_turn else Signal("idle", written_wall=written)
        return rest and marks.with_background(rest, _background(place, path, state))
    if state == "busy" and not place.in_turn and _waits_for_subagent(newest, written):
        return Signal("idle", background=True, written_wall=written)
    return Signal("busy" if state == "busy" else "dialog", written_wall=written) if state else None


def _unmarked_end(place: Place, newest: Signal | None, written: float) -> Signal | None:
    """Return how a turn has ended if the status is at rest and the transcript has no end for the turn."""
    # Claude Code rejects a prompt as soon as one hook objects, which may be before our own hook has reported it.
    if newest and newest.kind == "rejected" and place.offered and marks.wall(newest) > place.turn_wall - marks.LAG:
        return newest if abs(time.time() - place.turn_wall) > marks.LAG else None
    if written < place.turn_wall - marks.TICK:
        return None
    answered = newest is not None and newest.kind == "busy" and newest.reply is not None
    if answered and place.stopping and marks.wall(newest) <= place.heard_wall <= written + marks.TICK:
        return Signal("done", written_wall=written)
    quiet = abs(time.time() - written)
    if newest and newest.kind == "prompt" and place.busy and not place.offered and not place.stopping:
        # Esc before the first word of the reply leaves no mark. It puts the prompt back in the input box.
        if place.look and quiet > marks.LAG / 4 and place.look()[0] == "draft":
            return Signal("cancelled", written_wall=written)
        quiet /= 1 if place.look else 5  # a caller that cannot look leaves time for one that can
    if quiet < marks.LAG:
        return None
    if newest and answered and marks.wall(newest) >= place.turn_wall:
        return Signal("done", reply=newest.reply, written_wall=written)
    return Signal("idle", written_wall=written)


def _waits_for_subagent(newest: Signal | None, written: float) -> bool:
    """Return whether the status is `busy` only for a background subagent: it has stayed so since the turn ended."""
    if newest is None or not marks.is_end(newest):
        return False
    return bool(newest.background) or written < marks.wall(newest) < time.time() - marks.LAG


def _background(place: Place, path: str | None, state: str | None) -> bool | None:
    if state == "shell":
        return True
    if state == "idle" and place.background and not any(transcripts.newest_first(path, *_TIMERS)):
        return False
    return None


def _marks(path: str | None, place: Place) -> Iterator[Signal]:
    """Yield the transcript's marks, newest first. A turn's last entry is its duration, which follows the Stop hooks."""
    done = None
    for entry in transcripts.newest_first(path, *_MESSAGES):
        if entry.get("subtype") == "turn_duration":
            waits = bool(entry.get("pendingBackgroundAgentCount") or entry.get("pendingWorkflowCount"))
            done = done or Signal("done", background=waits or None, written_wall=transcripts.wall(entry))
        elif mark := None if entry.get("isSidechain") else _mark(entry):
            if done and not marks.is_end(mark):
                heard = place.stopping and marks.wall(mark) <= place.heard_wall
                yield done._replace(reply=None if heard else mark.reply)
            done = None
            yield mark


def _mark(entry: transcripts.Entry) -> Signal | None:
    kind, written = entry.get("type"), transcripts.wall(entry)
    if kind == "system" and (ending := entry.get("promptSubmitEnding")):
        reason = ending.get("ending", {}).get("reason") or entry.get("content", "").partition("\n\n")[0]
        return Signal("rejected", error=one_line(reason), written_wall=written)
    if kind not in ("user", "assistant") or entry.get("rowSource") == "local":
        return None
    message = entry.get("message", {})
    content = message.get("content", "")
    text = content if isinstance(content, str) else "\n".join(x["text"] for x in content if x.get("type") == "text")
    if entry.get("isApiErrorMessage"):
        return _failure(entry.get("error"), text, written)._replace(written_wall=written)
    if kind == "assistant":
        final = message.get("stop_reason") == "end_turn"
        return Signal("busy", reply=text.strip() if final else None, written_wall=written)
    if "permissionMode" in entry and not entry.get("isMeta"):
        return _prompt(text)._replace(mode=entry["permissionMode"], written_wall=written)
    if entry.get("isMeta") and not entry.get("hookFeedback"):  # a reminder that goes with a prompt
        return None
    return Signal("cancelled" if text.startswith("[Request interrupted by user") else "busy", written_wall=written)


def last_progress(place: Place) -> float:
    """Return when the transcript, or one of a subagent, was last written."""
    path = transcript(place)
    return transcripts.last_change(path, f"{path.removesuffix('.jsonl')}/subagents") if path else 0


def has_turns(place: Place) -> bool:
    for path in _candidates(place):
        with contextlib.suppress(FileNotFoundError, NotADirectoryError), open(path, "rb") as file:
            if any(re.search(rb'"type": ?"(user|assistant)"', line) and line.endswith(b"\n") for line in file):
                return True
    return False


def transcript(place: Place) -> str | None:
    return next(filter(os.path.exists, _candidates(place)), None) if place.conversation else None


def _candidates(place: Place) -> Iterator[str]:
    """Yield where the transcript may be. It moves with a worktree, but not with a resume from another directory."""
    if place.transcript and place.transcript.startswith(place.home):
        yield place.transcript
    with contextlib.suppress(FileNotFoundError):
        for project in os.listdir(f"{place.home}/projects"):
            yield f"{place.home}/projects/{project}/{place.conversation}.jsonl"
