"""What Gemini reports, in its hooks, its transcript and on its screen."""

import itertools
import os
import re
import time
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from hostagent.agents.common import marks, owners, transcripts
from hostagent.agents.common.base import UUID, Place
from hostagent.agents.common.failures import failure, one_line
from hostagent.host import files
from hostagent.model.observation import Screen, ScreenKind, Signal
from hostagent.model.questions import Question

_BLOCKED, _STOPPED = "Agent execution blocked: ", "Agent execution stopped: "
# What each type of entry starts with, if it says anything of the turn.
_LEADS = {
    "user": ("",),
    "gemini": ("",),
    "error": ("[API Error",),
    "info": ("Request cancelled", _STOPPED),
    "warning": (_BLOCKED,),
}
# What Gemini itself writes in the user's name.
_CONTEXT = ("<session_context>", "<hook_context>", "User has manually exited Plan Mode")
_HOOK_TIMEOUT = 60.0  # Gemini's default


def read_hook(event: str, payload: Mapping[str, Any]) -> Signal | None:
    """Return what a hook says. The user's own hooks run beside ours, and may yet reject a prompt or prolong a turn."""
    if event == "SessionStart":  # it fires behind the trust dialog too, and after a resume names the wrong file
        return Signal("note", payload["session_id"])
    if event == "BeforeAgent":
        prompt = _typed(payload["prompt"])
        return Signal("prompt", payload["session_id"], payload.get("transcript_path"), prompt, tentative=True)
    if event == "Notification":
        if payload.get("notification_type") != "ToolPermission":
            return None
        command = (payload.get("details") or {}).get("command")  # the screen says more of any other request
        return Signal("dialog", question=Question("permission", f"Shell: {command}") if command else None)
    if event == "BeforeTool":
        is_question = payload.get("tool_name") == "ask_user"
        return Signal("dialog", question=_question(payload["tool_input"]["questions"])) if is_question else None
    if event == "AfterTool":
        output = _output(payload.get("tool_response", {}).get("llmContent"))
        if payload.get("tool_name") != "run_shell_command":
            return Signal("tool", output=output or None)
        return Signal("tool", command=payload["tool_input"].get("command"), output=output.replace("Output:", "", 1))
    if event == "AfterAgent":
        reply = payload.get("prompt_response", "").strip()
        if reply == "[no response text]":
            return Signal("failed", error="the model gave no response")
        return Signal("done", reply=reply, tentative=True)
    return None


def _question(asked: Sequence[Mapping[str, Any]]) -> Question:
    def choices(one: Mapping[str, Any]) -> tuple[str, ...]:
        return ("Yes", "No") if one.get("type") == "yesno" else tuple(x["label"] for x in one.get("options") or ())

    if len(asked) == 1:
        return Question("choice", asked[0]["question"], choices(asked[0]))
    lines = (x["question"] + (f" ({', '.join(choices(x))})" if choices(x) else "") for x in asked)
    return Question("choice", "\n".join(lines))


def _output(content: object) -> str:
    """Return the text of a tool's result. That of an MCP tool is a list of parts."""
    if isinstance(content, list):
        return "\n".join(map(_output, content))
    return _output(content.get("text")) if isinstance(content, dict) else content if isinstance(content, str) else ""


def _typed(prompt: str) -> str:
    return prompt.partition("\n--- Content from referenced files ---")[0]


def complete(signal: Signal, place: Place) -> Signal:
    """Correct a hook from the transcript.

    AfterAgent fires after an error too, without a word of it, and its reply is all that was said in the turn.
    When an AfterAgent hook blocks, its reason comes to BeforeAgent as if it were a new prompt.
    """
    if signal.kind == "prompt" and place.stopping:
        since = itertools.takewhile(lambda x: transcripts.wall(x) >= place.heard_wall, _messages(place.transcript))
        return Signal("tool") if any(_text(x) == f"{_BLOCKED}{signal.prompt}" for x in since) else signal
    if signal.kind not in ("done", "failed"):
        return signal
    last = next((x for x in _messages(place.transcript) if x["type"] != "warning"), {})
    if last.get("type") == "error":
        return _failure(last)
    final = _text(last).strip() if last.get("type") == "gemini" else ""
    return signal._replace(reply=final) if final and (signal.reply or "").endswith(final[-1:]) else signal


def read_status(place: Place) -> Signal | None:
    """Return the transcript's news. No hook tells of Esc, of a rejected prompt, or that a turn has really ended."""
    path = max(find(place), key=files.changed_wall, default="")
    found = _marks(path, place) if marks.is_open(place, files.changed_wall(path)) else iter(())
    newest = next(found, None)
    news = marks.news(itertools.chain([newest], found), place) if newest else None
    if newest and not news and (place.in_turn or place.stopping):
        news = _unmarked_end(place, newest)
    elif news and news.kind == "busy":  # only a prompt starts a turn, and the last entry of one may follow its hook
        news = None
    if marks.is_end(news) or (place.background and not place.busy):
        return marks.with_background(news, owners.runs_command(place.pid, "GEMINI_CLI"))
    return news


def _unmarked_end(place: Place, newest: Signal) -> Signal | None:
    """Return the end of a turn whose last entry is an answer, once the screen shows that its hooks have finished."""
    if newest.reply is None or marks.wall(newest) < max(place.turn_wall, place.started_wall):
        return None
    quiet = abs(time.time() - max(marks.wall(newest), place.heard_wall))
    if not place.stopping and quiet < marks.LAG:  # its hook is on the way
        return None
    kind, screen = place.look() if place.look else ("unknown", None)
    if _is_working(screen) if screen and kind in ("empty", "draft") else not place.stopping or quiet < _HOOK_TIMEOUT:
        return None
    return Signal("done", reply=newest.reply or None, written_wall=time.time())


def _is_working(screen: Screen) -> bool:
    """Return whether the screen shows a turn. A setting can turn the title's state off."""
    return screen.title.startswith("✦") or (not screen.title.startswith("◇") and "(esc to cancel, " in screen.text)


def read_screen(screen: Screen, kind: ScreenKind, wall: float) -> Signal | None:
    """Return what the screen says. At a limit or an overload Gemini asks what to do, and its title says `working`."""
    if kind == "dialog" and (limit := re.search(r"│ Usage limit reached for (?:.*│\n)+ ?╰─+╯\Z", screen.text)):
        return failure(429, limit[0].partition("● ")[0].replace("│", ""), wall)
    if kind == "login":
        return failure(401, "it asks for a login", wall)
    if kind in ("empty", "draft") and screen.title.startswith(("◇", "✦")):
        return Signal("busy" if _is_working(screen) else "idle")
    return None


def _marks(path: str, place: Place) -> Iterator[Signal]:
    """Yield the transcript's marks, newest first.

    A prompt is written after its hooks. So a prompt is only marked as one if no hook was heard since the entry before.
    """
    for entry, before in itertools.pairwise(itertools.chain(_messages(path), [{}])):
        kind, text, written = entry["type"], _text(entry), transcripts.wall(entry)
        if kind == "error":
            mark = _failure(entry)
        elif text.startswith("Request cancelled") and kind == "info":
            mark = Signal("cancelled")
        elif kind in ("info", "warning") and place.offered:
            mark = Signal("rejected", error=one_line(text.partition(": ")[2]))
        elif kind == "info":  # a hook has ended the turn
            mark = Signal("done" if place.stopping else "idle")
        elif kind == "user" and text and _text(before) != f"{_BLOCKED}{text}":
            heard = place.turn_wall > max(transcripts.wall(before), place.started_wall)
            mark = Signal("busy") if heard else Signal("prompt", prompt=_typed(text))
        else:
            mark = Signal("busy", reply=text.strip() if kind == "gemini" and not entry.get("toolCalls") else None)
        yield mark._replace(written_wall=written)


def _messages(path: str | None) -> Iterator[transcripts.Entry]:
    """Yield the entries that say something of a turn, newest first."""
    for entry in transcripts.newest_first(path):
        text = _text(entry)
        if text.startswith(_LEADS.get(entry.get("type", ""), ())) and not _is_context(entry):
            yield entry


def _is_context(entry: transcripts.Entry) -> bool:
    return entry.get("type") == "user" and _text(entry).startswith(_CONTEXT)


def _failure(error: transcripts.Entry) -> Signal:
    text = _text(error)
    refused = re.search(r"\b401\b|UNAUTHENTICATED|API_KEY_INVALID|API key (not valid|expired)", text)
    limited = re.search(r"\b429\b|RESOURCE_EXHAUSTED|(?i:quota|usage limit)", text)
    named = re.search(r"(?i)(?:code|status)\W+([45]\d\d)\b", text)
    status = 401 if refused else 429 if limited else int(named[1]) if named else None
    return failure(status, re.sub(r"(?s)^\[(API Error.*)\]", r"\1", text), transcripts.wall(error))


def last_progress(place: Place) -> float:
    """Return when the transcript, or one of a subagent, was last written."""
    paths = find(place)
    return transcripts.last_change(*paths, *(f"{os.path.dirname(x)}/{place.conversation}" for x in paths))


def find(place: Place) -> list[str]:
    """Return the transcripts. A name has only the start of the id, and a resume can leave a second, empty file."""
    if place.transcript and place.transcript.startswith(place.home) and os.path.exists(place.transcript):
        return [place.transcript]
    if not (place.conversation and re.fullmatch(UUID, place.conversation)):
        return []
    found = transcripts.find(place.home, f"tmp/*/chats/session-*-{place.conversation[:8]}.jsonl")
    return [x for x in found if next(transcripts.oldest_first(x), {}).get("sessionId") == place.conversation]


def _text(message: transcripts.Entry) -> str:
    content = message.get("content") or ""
    return content if isinstance(content, str) else "".join(part.get("text", "") for part in content)


def history(path: str) -> list[transcripts.Entry]:
    """Return the prompts and answers that a resume would load. Later lines take back earlier ones."""
    kept: dict[str, transcripts.Entry] = {}
    for entry in transcripts.oldest_first(path):
        if "messages" in entry.get("$set", {}):
            kept = {message["id"]: message for message in entry["$set"]["messages"]}
        elif "id" in entry:
            kept[entry["id"]] = entry
        elif "$rewindTo" in entry:
            order = [*kept, entry["$rewindTo"]]
            kept = {key: kept[key] for key in order[: order.index(entry["$rewindTo"])]}
        for removed in entry.get("$patch", {}).get("removeIds", ()):
            kept.pop(removed, None)
    return [x for x in kept.values() if x.get("type") in ("user", "gemini") and not _is_context(x)]
