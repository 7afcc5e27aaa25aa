"""Copilot's usage, in its transcript, which has its subagents' too. Its `cost` is not in dollars."""

from collections.abc import Iterator

from hostagent.agents.common import transcripts
from hostagent.agents.common.base import Place
from hostagent.agents.common.usage import Reading, usage
from hostagent.agents.copilot import reports
from hostagent.model.usage import Request


def read(place: Place, folder: str, reading: Reading) -> None:
    reading.lines([reports.transcript(place.home, place.conversation)], _parse, b'"session.usage_record"')


def _parse(entry: transcripts.Entry) -> Iterator[Request]:
    if entry["type"] == "session.usage_record":
        counts = map(entry["data"]["usage"].get, ("inputTokens", "outputTokens", "cacheReadTokens", "cacheWriteTokens"))
        yield Request(entry["id"], transcripts.wall(entry), usage(*counts, cache_in_input=True))
