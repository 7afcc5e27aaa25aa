"""What was said in a conversation, in the same form for every agent."""

from typing import Literal, NamedTuple

MessageKind = Literal["prompt", "answer", "tool", "error"]


class Message(NamedTuple):
    kind: MessageKind
    text: str  # one line for a tool call
    wall: float  # 0 if the transcript does not say
    key: str = ""  # set if the transcript may repeat the message; only the first with each key counts
