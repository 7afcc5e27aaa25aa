"""Gemini's usage, in its transcripts. It writes a message again whenever that changes."""

import os
from collections.abc import Iterator

from hostagent.agents.common import transcripts
from hostagent.agents.common.base import Place
from hostagent.agents.common.usage import Reading, amount, usage
from hostagent.agents.gemini import reports
from hostagent.model.usage import Request


def read(place: Place, folder: str, reading: Reading) -> None:
    paths = reports.find(place)
    inner = [x for path in paths[:1] for x in transcripts.find(os.path.dirname(path), f"{place.conversation}/*.jsonl")]
    reading.lines(paths + inner, _parse, b'"tokens"')


def _parse(entry: transcripts.Entry) -> Iterator[Request]:
    tokens = entry["tokens"]
    made = amount(tokens.get("output")) + amount(tokens.get("thoughts"))
    used = usage(tokens["input"], made, tokens.get("cached"), 0, cache_in_input=True)
    yield Request(entry["id"], transcripts.wall(entry), used)
