"""The prompts, answers and tool calls in Gemini's transcript. It writes a message again whenever that changes."""

import os
from collections.abc import Iterator

from hostagent.agents.common import transcripts
from hostagent.agents.common.base import Place
from hostagent.agents.common.conversations import Lines, call, text_of
from hostagent.agents.gemini import reports, storage
from hostagent.model.conversations import Message

_WORDS = (b'"gemini"', b'"user"', b'"error"')
_BULK = (b'"type":"user","content":[{"functionResponse":', b'{"$set":', b'{"$patch":')
# What Gemini itself writes in the user's name, alone or after a prompt.
_OWN = (
    "<session_context>",
    "<hook_context>",
    "<state_snapshot>",
    "User has manually exited Plan Mode",
    "System: ",
    "\n--- Content from referenced files ---",
)


def transcript(place: Place, kept: str) -> Lines:
    def find() -> str | None:
        """Return the largest transcript, because a resume can leave a second, empty one."""
        paths = reports.find(place) or transcripts.find(kept, storage.patterns(place.conversation or "")[0])
        return max(paths, key=os.path.getsize, default=None)

    return Lines(find, _parse, _WORDS, _BULK)


def _parse(entry: transcripts.Entry) -> Iterator[Message]:
    kind, key, wall = entry["type"], str(entry["id"]), transcripts.wall(entry)
    if kind == "user":
        content = entry.get("displayContent") or entry["content"]
        texts = [content] if isinstance(content, str) else [part.get("text", "") for part in content]
        typed = texts[: next((n for n, text in enumerate(texts) if text.startswith(_OWN)), None)]
        yield Message("prompt", "".join(typed), wall, key)
    elif kind == "gemini":
        yield Message("answer", text_of(entry.get("content")), wall, key)
        for number, made in enumerate(entry.get("toolCalls") or ()):
            yield Message("tool", call(made["name"], made.get("args")), wall, f"{key} {made.get('id', number)}")
    elif kind == "error":
        yield Message("error", text_of(entry["content"]), wall, key)
