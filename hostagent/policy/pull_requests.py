"""Telling a pull request that an agent has opened from one that it has merely seen.

No command is parsed. An address in any tool's output becomes a sighting, and the forge says who made it and when.
"""

import re
from collections.abc import Collection
from typing import TYPE_CHECKING

from hostagent.model.leases import Lease, Sighting, Watch
from hostagent.model.observation import Signal
from hostagent.model.record import Record
from hostagent.model.settings import Settings
from hostagent.model.time import DAY, MINUTE, Now
from hostagent.policy import leases, watches

if TYPE_CHECKING:
    from hostagent.model.forges import Address, Look

MOST_SIGHTINGS = 50
KEPT_TOOLS = 40
# Tools run side by side, so one may have begun before the last report of another.
OVERLAP = MINUTE
_SLACK = 1.0  # forges give times in whole seconds
_ABOUT_COMMENTS = r"(?i)comment|review|discussion|repl(?:y|ies)"


def addresses(output: str) -> "dict[Address, bool]":
    """Return the addresses in a text, each with whether it has a line of its own."""
    if "/pull" not in output:
        return {}
    from hostagent.model.forges import ADDRESS, address  # `ls` rarely gets here

    found: dict[Address, bool] = {}
    text = output.replace("\\/", "/")
    for match in re.finditer(ADDRESS, text):
        try:
            where = address(match[0])
        except ValueError:
            continue
        before, after = text[max(match.start() - 1, 0) : match.start()], text[match.end() : match.end() + 1]
        found[where] = found.get(where) or (before in "\n" and after in "\r\n")
    return found


def holds(record: Record, url: str) -> bool:
    """Return whether a session watches a pull request, or has lately ended its lease of it."""
    return any((lease.watch.pr or "").lower() == url.lower() for lease in record.leases)


def _with_sightings(record: Record, sightings: Collection[Sighting]) -> Record:
    return record.with_session(record.session._replace(sightings=tuple(sightings)))


def notice(record: Record, signal: Signal, settings: Settings, now: Now) -> Record:
    """Take in that a tool has run, and the addresses in its output."""
    run = record.run
    assert run
    turn_wall = max(run.turn_wall, run.started_wall)
    for lease in record.open_leases:
        if lease.watch.pr:
            record = record.with_lease(lease, watch=_with_tool(lease.watch, signal, turn_wall, now))
    if not (settings.leases_pull_requests and signal.output and (found := addresses(signal.output))):
        return record
    sightings = {x.url: x for x in record.session.sightings}
    tool_wall = max(turn_wall, now.wall_of(run.progress_at) - OVERLAP)
    since_wall = run.started_wall if run.background else turn_wall
    # A list of many is cut down to those that can be the newest.
    for where in sorted(found, key=lambda x: (found[x], x.number))[-MOST_SIGHTINGS:]:
        if where.url not in sightings and not holds(record, where.url):
            sightings[where.url] = Sighting(where.url, since_wall, tool_wall, now.wall, found[where])
    return _with_sightings(record, sorted(sightings.values(), key=lambda x: x.alone)[-MOST_SIGHTINGS:])


def _with_tool(watch: Watch, signal: Signal, turn_wall: float, now: Now) -> Watch:
    """Record the time in which a tool can have written a comment. Tools of one sort that follow each other merge."""
    speaks = bool(re.search(_ABOUT_COMMENTS, signal.command or signal.output or ""))
    tools, begun = list(watch.tools), turn_wall
    if tools and tools[-1][1] >= turn_wall:
        begun = tools.pop()[0] if tools[-1][2] == speaks else tools[-1][1]
    return watch._replace(tools=(*tools, (begun, now.wall, speaks))[-KEPT_TOOLS:])


def checkout(record: Record) -> str:
    return record.conversation.directory or record.spec.directory


def is_made_by(record: Record, sighting: Sighting, look: "Look") -> bool:
    """Return whether a session has opened a pull request.

    Its account must have done so while the tool ran, or at least within the turn if the head was committed in the
    session's checkout. A head that was committed in another session's checkout is that session's.
    """
    is_here = checkout(record) in look.made_in
    earliest = sighting.since_wall if is_here else sighting.tool_wall
    return look.own and (is_here or not look.made_in) and look.created_wall + _SLACK > earliest


def forget(record: Record, url: str) -> Record:
    return _with_sightings(record, [x for x in record.session.sightings if x.url != url])


def take_in(record: Record, asked: Sighting, look: "Look", key: str | None, settings: Settings, now: Now) -> Record:
    """Take in the forge's word on a sighting. `key` is for its lease, and None if another session has that work."""
    if asked not in record.session.sightings:
        return record
    if look.state is None:
        return _try_again(record, asked, look, settings, now)
    record = forget(record, asked.url)
    is_going = record.intent.remove and record.intent.stopped
    if key is None or is_going or holds(record, asked.url) or not is_made_by(record, asked, look):
        return record
    # All that the account has written so far is the agent's.
    watch = Watch(asked.url, since_wall=look.created_wall, tools=((look.created_wall, now.wall, True),))
    return leases.take(record, Lease(key, note=asked.url, watch=watch), "for the pull request that it opened", now)


def _try_again(record: Record, asked: Sighting, look: "Look", settings: Settings, now: Now) -> Record:
    """Keep a sighting while the forge may yet answer. Most addresses are merely read, and those must disturb nobody."""
    hopeless = {
        "no-account": True,
        "logged-out": not asked.alone,
        "not-found": not asked.alone or asked.failures > 0,
    }.get(look.cause or "")
    if hopeless or not settings.leases_pull_requests or (asked.failures and now.clock > asked.blind_at + DAY):
        record = forget(record, asked.url)
        return record.noting("lease", f"{asked.url} takes no lease: {look.trouble}") if asked.alone else record
    again = asked._replace(
        next_at=now.clock + max(watches.backoff(asked.failures, settings), look.retry_after),
        failures=asked.failures + 1,
        blind_at=asked.blind_at if asked.failures else now.clock,
        error=look.trouble[:300],
    )
    return _with_sightings(record, [again if x == asked else x for x in record.session.sightings])
