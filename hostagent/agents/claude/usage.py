"""Claude Code's usage: the tokens in its transcripts, and the cost and quota that mod.js writes for each run."""

import contextlib
import json
import os
import time
from collections.abc import Iterator
from typing import Any

from hostagent.agents.claude import reports
from hostagent.agents.common import transcripts
from hostagent.agents.common.base import Place
from hostagent.agents.common.usage import Found, Reading, amount, usage
from hostagent.host import files
from hostagent.model.time import DAY
from hostagent.model.usage import Quota, Request, Usage


def read(place: Place, folder: str, reading: Reading) -> None:
    if path := reports.transcript(place):
        below = os.walk(f"{path.removesuffix('.jsonl')}/subagents")
        inner = [f"{at}/{name}" for at, _, names in below for name in names if name.endswith(".jsonl")]
        reading.lines([path, *inner], _parse, b'"usage"')
    for path in transcripts.find(folder, "cost-*.json"):
        with contextlib.suppress(FileNotFoundError, ValueError), open(path, "rb") as file:  # it is rewritten in place
            reading.take(_stated(json.load(file), os.path.basename(path), reading))
            is_booked = os.path.basename(path) in reading.positions.keys() - reading.moved.keys()
            if is_booked and files.changed_wall(path) < time.time() - DAY:  # a run that still lives writes it anew
                files.remove(path)


def _parse(entry: transcripts.Entry) -> Iterator[Request]:
    if entry["type"] == "assistant":
        message = entry["message"]
        names = ("input_tokens", "output_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
        yield Request(message["id"], transcripts.wall(entry), usage(*map(message["usage"].get, names)))


def _stated(stated: Any, name: str, reading: Reading) -> Iterator[Found]:
    """Yield the quota, and what a run's cost has grown by since the last reading."""
    total, wall = amount(stated["usd"]), max(stated["at"] / 1000, reading.since_wall)
    position = f"{total} {stated['at']}"
    if position == (stored := reading.positions.get(name, "0")):
        return
    reading.moved[name] = position
    if (more := total - float(stored.split()[0])) > 0:
        yield Request(f"{name} {total}", wall, Usage(cost=more))
    for limit in stated["limits"]:
        resets = transcripts.wall({"timestamp": limit.get("resetsAt")})
        yield Quota(limit["kind"], limit["percentUsed"] / 100, resets, wall)
