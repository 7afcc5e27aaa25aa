"""What sessions have used, including those that have been removed."""

from typing import Literal, NamedTuple

from hostagent.model.errors import NoSuchSessionError
from hostagent.model.usage import Quota, Usage
from hostagent.model.values import printable
from hostagent.service import meter, views
from hostagent.service.context import Context
from hostagent.service.views import Selection
from hostagent.store import records, usage

By = Literal["session", "group", "day"]


class UsageReport(NamedTuple):
    """One sum. Of the first three fields, only the one that the sums are by has a value."""

    session: str | None
    group: str | None
    day: str | None
    input_tokens: int
    output_tokens: int
    cache_read_tokens: int
    cache_write_tokens: int
    cost_usd: float | None


def report(context: Context, selection: Selection, since: float | None, by: By) -> list[UsageReport]:
    """Return the sums, after reading what the watchdog has not read yet. A group counts what was used within it."""
    db, names = context.db, [printable(name) for name in selection.names] or None
    found = [x for x in records.select(db) if x.name in (names or [x.name])]
    for name in set(names or ()) - {x.name for x in found} - set(usage.sums(db, "session", names)):
        raise NoSuchSessionError(name)
    found = [x for x in found if selection.group in (None, x.spec.group) and selection.agent in (None, x.spec.backend)]
    if selection.states:
        found = [view.record for view in views.look(context, found) if view.state in selection.states]
    if selection.agent or selection.states:
        names = [record.name for record in found]
    for record in found:
        if trouble := meter.read(context, record):
            context.warn(record.name, f"its latest usage is not counted: {trouble}")
    group = selection.group and printable(selection.group)
    sums = usage.sums(db, by, names, group, None if since is None else context.now().wall - since)
    if by == "session":
        sums = {x.name: Usage() for x in found if x.spec.is_agent} | sums
    return [_row(by, key, used) for key, used in sorted(sums.items())]


def _row(by: By, key: str, used: Usage) -> UsageReport:
    session, group, day = ((key or None) if by == each else None for each in ("session", "group", "day"))
    return UsageReport(session, group, day, *used[:4], used.cost and round(used.cost, 9))


def quotas(context: Context) -> list[tuple[str, Quota]]:
    return usage.quotas(context.db)
