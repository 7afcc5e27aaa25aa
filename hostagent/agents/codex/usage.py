"""Codex's usage and quota, in its transcripts. A subagent has a transcript of its own."""

import functools
import json
import os
import time
from collections.abc import Iterator

from hostagent.agents.codex import reports
from hostagent.agents.common import transcripts
from hostagent.agents.common.base import Place
from hostagent.agents.common.conversations import UNKNOWN_SHAPE
from hostagent.agents.common.usage import Found, Reading, amount, usage
from hostagent.model.time import DAY
from hostagent.model.usage import Quota, Request

_WINDOWS = {300: "five_hour", 10080: "seven_day"}


def read(place: Place, folder: str, reading: Reading) -> None:
    known, first_day = place.transcript or "", time.strftime("%Y/%m/%d", time.gmtime(reading.since_wall - DAY))
    is_known = known.endswith(f"{place.conversation}.jsonl") and os.path.isfile(known)
    own = [known] if is_known else reports.rollouts(place.home, place.conversation or "")
    days = [x for x in transcripts.find(place.home, "sessions/*/*/*") if x[-len(first_day) :] >= first_day]
    inner = [x for day in days for x in transcripts.find(day, "*.jsonl") if _belongs(x, place.conversation)]
    paths = [path for path in dict.fromkeys(own + inner) if path.endswith(".jsonl")]
    reading.lines(paths, _parse, b'"token_usage_record"', b'"used_percent"')


def _belongs(path: str, conversation: str | None) -> bool:
    try:
        return _session_of(path) == conversation
    except (OSError, *UNKNOWN_SHAPE):
        return False


@functools.lru_cache(maxsize=4096)
def _session_of(path: str) -> object:
    """Return the top-level conversation of a transcript. An error, such as for an empty file, is not remembered."""
    with open(path, "rb") as file:
        return json.loads(file.readline())["payload"].get("session_id")


def _parse(entry: transcripts.Entry) -> Iterator[Found]:
    payload, wall = entry["payload"], transcripts.wall(entry)
    if "token_usage_record" in (entry["type"], payload.get("type")):
        names = ("input_tokens", "output_tokens", "cached_input_tokens", "cache_write_input_tokens")
        yield Request(payload["response_id"], wall, usage(*map(payload["usage"].get, names), cache_in_input=True))
    elif payload["type"] == "token_count":
        for name in ("primary", "secondary"):
            if limit := payload["rate_limits"].get(name):
                window = _WINDOWS.get(limit.get("window_minutes"), name)
                yield Quota(window, amount(limit["used_percent"]) / 100, limit["resets_at"], wall)
