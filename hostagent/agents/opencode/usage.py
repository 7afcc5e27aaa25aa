"""OpenCode's usage, in its database. Each of the model's messages is one request."""

import json
from collections.abc import Iterator

from hostagent.agents.common.base import Place
from hostagent.agents.common.usage import Reading, amount, usage
from hostagent.agents.opencode import reports
from hostagent.model.usage import Request

# A subagent's row may be committed after a row with a later time.
_OVERLAP_MILLISECONDS = 5000
_CHANGED = """
WITH RECURSIVE family(id) AS (SELECT ? UNION SELECT s.id FROM session s JOIN family f ON s.parent_id = f.id)
SELECT time_updated, iif(json_valid(data), json_extract(data, '$.time', '$.tokens', '$.cost', '$.path.cwd'), NULL)
FROM message WHERE session_id IN family AND time_updated > ?
"""


def read(place: Place, folder: str, reading: Reading) -> None:
    source = place.conversation or ""
    stored = int(reading.positions.get(source, 0))
    rows = reports.query(place.home, _CHANGED, source, stored - _OVERLAP_MILLISECONDS)
    for _, data in rows:
        reading.take(_parse(data))
    if (latest := max((int(updated) for updated, _ in rows), default=0)) > stored:
        reading.moved[source] = str(latest)


def _parse(data: str) -> Iterator[Request]:
    """Yield a finished request. A fork gives its copy of a message a new id, so the times stand for the id."""
    times, tokens, cost, directory = json.loads(data)
    made = amount(tokens["output"]) + amount(tokens.get("reasoning"))
    used = usage(tokens["input"], made, tokens["cache"]["read"], tokens["cache"]["write"], cost)
    key = f"{times['created']} {times['completed']} {ascii(directory)[-100:]}"
    yield Request(key, times["completed"] / 1000, used)
