"""What an agent's error means: a login, a usage limit, something that passes, or none of these."""

import re

from hostagent.model.observation import Signal

_LONGEST = 160
_PASSING = (
    r"(?i)overloaded|high demand|temporar|unavailable|time[d ]*out|connect|network|socket|fetch failed|"
    r"error sending request|stream (?:error|closed|ended)|\b(?:EAI_AGAIN|ENOTFOUND|EPIPE|E[A-Z]+UNREACH)\b"
)


def failure(status: int | None, message: str, wall: float) -> Signal:
    """Return the end of a turn that has failed with this message. `status` is the HTTP status, if there was one."""
    failed = Signal("failed", error=one_line(message))
    if status in (402, 429):
        from hostagent.agents.common import resets

        return failed._replace(block="limit", resets_wall=resets.parse(message, wall))
    if status == 401:
        return failed._replace(block="login")
    return failed._replace(transient=status == 408 or status >= 500 if status else bool(re.search(_PASSING, message)))


def one_line(message: str) -> str:
    """Return the start of a message as one short line, with an API's JSON document reduced to its own message."""
    text = re.sub(r'(?s)\{.*"message\\*": ?\\*"((?:[^"\\]|\\+[^"\\])*).*\}', r"\1", message[:4000])
    text = " ".join("".join(x if x.isprintable() else " " for x in text).split())
    if len(text) <= _LONGEST:
        return text
    sentences, stop, _ = text[:_LONGEST].rpartition(". ")
    return f"{sentences}." if stop else f"{text[: _LONGEST - 1]}…"
