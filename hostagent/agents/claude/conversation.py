"""The prompts, answers and tool calls in Claude Code's transcript."""

import re
from collections.abc import Iterator

from hostagent.agents.claude import reports
from hostagent.agents.common import transcripts
from hostagent.agents.common.base import Place
from hostagent.agents.common.conversations import Lines, call, text_of
from hostagent.model.conversations import Message

_WORDS = (b'"assistant"', b'"user"', b'"queued_command"')
# Tool results and the copies of whole requests make up most of a transcript.
_BULK = (b'"role":"user","content":[{"tool_use_id":', b'{"type":"api-request')
# What Claude Code itself writes in the user's name.
_OWN = ("[Request interrupted by user", "<local-command-", "<bash-stdout>", "<bash-stderr>", "<task-notification>")
_MARKUP = re.compile(r'(?s)<system-reminder>.*?</system-reminder>|</?pasted_content(?: id="[^"]*")?>')


def transcript(place: Place, kept: str) -> Lines:
    return Lines(lambda: reports.transcript(place) or f"{kept}/{place.conversation}.jsonl", _parse, _WORDS, _BULK)


def _parse(entry: transcripts.Entry) -> Iterator[Message]:
    kind, wall = entry["type"], transcripts.wall(entry)
    if entry.get("isSidechain") or entry.get("isMeta") or entry.get("isCompactSummary"):
        return
    if kind == "user":
        yield Message("prompt", _typed(text_of(entry["message"]["content"])), wall)
    elif kind == "attachment" and (queued := entry["attachment"])["type"] == "queued_command":
        if not queued.get("isMeta"):  # a prompt that was typed during a turn
            yield Message("prompt", _typed(text_of(queued["prompt"])), wall)
    elif kind == "assistant" and entry["message"].get("model") == "<synthetic>" and not entry.get("isApiErrorMessage"):
        return  # a filler for a turn that had no answer
    elif kind == "assistant":
        content = entry["message"]["content"]
        yield Message("error" if entry.get("isApiErrorMessage") else "answer", text_of(content), wall)
        for part in () if isinstance(content, str) else content:
            if part.get("type", "").endswith("tool_use"):
                yield Message("tool", call(part["name"], part.get("input")), wall)


def _typed(text: str) -> str:
    """Return what the user has typed, or nothing if the text is Claude Code's own."""
    text = _MARKUP.sub("", text).strip()
    if text.startswith(("<command-name>", "<command-message>")):
        return " ".join(found[2] for found in re.finditer(r"(?s)<command-(name|args)>(.*?)</command-\1>", text))
    if text.startswith("<bash-input>"):
        return "!" + text.removeprefix("<bash-input>").removesuffix("</bash-input>")
    return "" if text.startswith(_OWN) else text
