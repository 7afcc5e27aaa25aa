"""The prompts, answers and tool calls in Codex's transcript."""

from collections.abc import Iterator

from hostagent.agents.codex import reports
from hostagent.agents.common import transcripts
from hostagent.agents.common.base import Place
from hostagent.agents.common.conversations import Lines, call, text_of
from hostagent.model.conversations import Message, MessageKind

# Events hold what the screen has shown. The messages that go to the model also hold Codex's own instructions.
_SAID: dict[str, MessageKind] = {
    "UserMessage": "prompt",
    "AgentMessage": "answer",
    "Plan": "answer",
    "user_message": "prompt",
    "agent_message": "answer",
}
_WORDS = (b'_call"', b'"task_complete"', *(f'"{name}"'.encode() for name in _SAID))
_BULK = (b'_call_output","', b'"type":"compacted"', b'"item":{"type":"CommandExecution"', b'"type":"reasoning"')


def transcript(place: Place, kept: str) -> Lines:
    return Lines(
        lambda: next(iter(reports.rollouts(place.home, place.conversation or "")), None), _parse, _WORDS, _BULK
    )


def _parse(entry: transcripts.Entry) -> Iterator[Message]:
    payload, wall = entry["payload"], transcripts.wall(entry)
    kind = payload["type"]
    if entry["type"] == "response_item" and kind.endswith("_call"):
        given = payload.get("arguments") or payload.get("input") or payload.get("action")
        yield Message("tool", call(payload.get("name") or kind.removesuffix("_call"), given), wall)
    elif entry["type"] != "event_msg":
        return
    elif kind == "item_completed" and (item := payload["item"])["type"] in _SAID:
        yield Message(_SAID[item["type"]], item.get("text") or text_of(item["content"]), wall)
    elif kind in _SAID:
        yield Message(_SAID[kind], payload["message"], wall)
    elif kind == "task_complete" and payload.get("error"):
        yield Message("error", payload["error"]["message"], wall)
