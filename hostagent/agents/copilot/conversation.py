"""The prompts, answers and tool calls in Copilot's transcript."""

from collections.abc import Iterator

from hostagent.agents.common import transcripts
from hostagent.agents.common.base import Place
from hostagent.agents.common.conversations import Lines, call
from hostagent.agents.copilot import reports
from hostagent.model.conversations import Message
from hostagent.model.observation import Signal

_WORDS = (b'"assistant.message"', b'"user.message"', b'"session.error"')
_BULK = (b'{"type":"tool.execution_', b'{"type":"hook.', b'{"type":"model.', b'{"type":"system.')


def transcript(place: Place, kept: str) -> Lines:
    path = reports.transcript(place.home, place.conversation)
    return Lines(lambda: path, lambda entry: _parse(entry, place), _WORDS, _BULK)


def _parse(entry: transcripts.Entry, place: Place) -> Iterator[Message]:
    kind, data, wall = entry["type"], entry["data"], transcripts.wall(entry)
    if entry.get("agentId"):  # a subagent's
        return
    if kind == "user.message" and data.get("source", "user") == "user":  # or else it is a skill's text or a reminder
        whole = reports.with_whole_prompt(Signal("prompt", prompt=data["content"]), place)
        yield Message("prompt", whole.prompt or "", wall)
    elif kind == "assistant.message":
        yield Message("answer", data.get("content") or "", wall)
        for request in data.get("toolRequests") or ():
            yield Message("tool", call(request["name"], request.get("arguments")), wall)
    elif kind == "session.error":
        yield Message("error", data["message"], wall)
