"""What a look means for a watched lease: what is news, who may wake the agent, and what cannot be allowed to loop."""

from collections.abc import Sequence
from typing import Literal

from hostagent.model.forges import Item, Look
from hostagent.model.leases import Lease, Watch
from hostagent.model.record import Record
from hostagent.model.settings import Settings
from hostagent.model.time import Now
from hostagent.policy import leases, news, watches

MOST_BOT_ROUNDS = 3
# A sign of a conflict that may only mean "still checking" has to last for this many seconds, and for two looks.
DOUBT = 10.0
KEPT_UNSHOWN = 200  # digests of what a look no longer shows, which may come into view again
CONFLICT = "x"  # its digest; those of failed checks begin with c
_SLACK = 1.0  # forges give times in whole seconds

_LINES = {
    "check": 'The check "{name}" failed on the current head: {url}',
    "changes": "{name} asked for changes: {url}",
    "review": "{name} reviewed it: {url}",
    "comment": "{name} commented: {url}",
    "output": "Its watch command printed:\n{name}",
}
_CONFLICT_LINE = "It has a conflict with its base branch."


def take_in(record: Record, asked: Lease, look: Look, settings: Settings, now: Now) -> Record:
    """Take in a look. What has been seen and the prompt that tells of it are one change, so neither can be lost."""
    lease = leases.find(record, asked.key)
    if lease is None or _identity(lease) != _identity(asked):
        return record
    if look.state in ("merged", "closed"):
        watch = lease.watch._replace(head=look.head, merged_head=look.head if look.state == "merged" else "")
        ended = lease._replace(watch=watch._replace(failures=0, error="", held=""))
        record = record.with_lease(lease, watch=ended.watch)
        return leases.end(record, ended, "done", f"its pull request is {look.state}", now)
    record, watch = _count_trouble(record, lease, look, now)
    if look.state is None or lease.state != "open" or record.intent.remove == "now":
        return record.with_lease(lease, watch=watch)
    watch = _follow_state(watch, look, now)
    if watch.waits_for != lease.watch.waits_for and watch.waits_for and watch.pr:
        record = record.noting("lease", f"{lease.key} waits for {watch.waits_for}")
    return _tell(record, lease, watch, look, settings, now)


def _identity(lease: Lease) -> object:
    return lease.id, lease.watch.pr, lease.watch.command, lease.watch.seen


def _count_trouble(record: Record, lease: Lease, look: Look, now: Now) -> tuple[Record, Watch]:
    old = lease.watch
    watch = old._replace(looked_at=now.clock, boot=now.boot, next_at=now.clock + look.retry_after)
    if not look.trouble:
        record = record.noting("lease", f"{lease.key} can be looked at again") if old.failures > 1 else record
        return record, watch._replace(failures=0, error="")
    if old.failures == 1:  # the cause may be a command's own words, which stay out of the journal
        record = record.noting("lease", f"{lease.key} could not be looked at twice in a row, so its watch backs off")
    blind_at = old.blind_at if old.failures else now.clock
    return record, watch._replace(failures=old.failures + 1, blind_at=blind_at, error=look.trouble[:300])


def _follow_state(watch: Watch, look: Look, now: Now) -> Watch:
    waits_for = "merge" if look.approved else "review"
    if watch.command:
        waits_for = "news"
    elif look.checks not in ("none", "passed"):
        waits_for = "CI"
    has_changed = look.head != watch.head or (waits_for != watch.waits_for and not look.trouble)
    doubts = look.conflict == "maybe" and CONFLICT not in watch.seen.split()
    doubt_at = now.clock if watch.doubt_at is None or look.head != watch.head else watch.doubt_at
    return watch._replace(
        head=look.head,
        waits_for=waits_for,
        changed_at=now.clock if has_changed else watch.changed_at,
        doubt_at=doubt_at if doubts else None,
    )


def _has_passed(digest: str, look: Look, shown: set[str], moved: bool) -> bool:
    """Return whether a conflict or a failed check is known to be over. If it comes back, it is news again."""
    if digest == CONFLICT:
        return look.conflict == "no"
    return digest.startswith("c") and digest not in shown and (moved or look.checks not in (None, "none"))


def _author(record: Record, watch: Watch, item: Item) -> Literal["agent", "either", "person", "undecided"]:
    """Tell who has written a remark of the account that the agent and its owner share."""
    during = [speaks for begun, ended, speaks in watch.tools if begun - _SLACK <= item.wall <= ended]
    if any(during):
        return "agent"
    run = record.run
    if run and run.busy and not run.hung and item.wall >= max(run.turn_wall, *(x[1] for x in watch.tools), 0) - _SLACK:
        return "undecided"  # the tool that has written it may not have ended
    return "person" if not during else "agent" if watch.echoed else "either"


def _tell(record: Record, lease: Lease, watch: Watch, look: Look, settings: Settings, now: Now) -> Record:
    shown = {*look.known.split(), *(item.digest for item in look.items)}
    moved = look.head != lease.watch.head
    seen = [x for x in watch.seen.split() if not _has_passed(x, look, shown, moved)]
    waiting = [x for x in news.waiting(record, lease) if not _has_passed(x[0], look, shown, moved)]
    settled, fresh, authors = look.known.split(), list[Item](), set[str]()
    held = ""
    has_person = any(x.by == "writer" and x.kind != "check" for x in look.items)
    for item in look.items:
        author = _author(record, watch, item) if item.by == "own" else None
        if author == "undecided":
            continue
        if item.by == "bot" and watch.bot_rounds >= MOST_BOT_ROUNDS and not has_person:
            held = f"a bot's reviews have woken the agent {MOST_BOT_ROUNDS} times in a row"
        elif item.by in ("stranger", "unproven") or author == "agent":
            settled.append(item.digest)
            if item.by == "unproven":
                why = f"the forge does not tell whether {item.name} may write"
                record = record.noting("lease", f"{lease.key} has a remark that wakes nobody, because {why}")
        else:
            fresh.append(item)
            authors.add(author or ("check" if item.kind == "check" else item.by))
    lines = _lines(fresh)
    is_sure = watch.doubt_at is not None and now.clock >= watch.doubt_at + DOUBT
    if (look.conflict == "yes" or is_sure) and CONFLICT not in seen:
        lines.append((CONFLICT, _CONFLICT_LINE))
    wakes = watches.wakes_today(watch, now)
    if lines and not waiting and len(wakes) >= settings.leases_max_wakes:
        held, lines = f"it has woken the agent {len(wakes)} times within a day", []
    if lines:
        rounds = 0 if authors & {"writer", "person"} else watch.bot_rounds + ("bot" in authors and not waiting)
        wakes = wakes if waiting else [*wakes, now.clock]
        watch = watch._replace(changed_at=now.clock, bot_rounds=rounds, echoed="either" in authors)
        kinds = dict.fromkeys([*(x.kind for x in fresh), *("conflict" for x, _ in lines if x == CONFLICT)])
        record = record.noting("news", f"{lease.key} has news: {', '.join(kinds)}")
    shown.add(CONFLICT)
    unshown = [x for x in seen if x not in shown]
    kept = [*(unshown if look.trouble else unshown[-KEPT_UNSHOWN:]), *(x for x in seen if x in shown)]
    watch = watch._replace(
        seen=" ".join(dict.fromkeys([*kept, *settled, *(digest for digest, _ in lines)])),
        wakes=tuple(wakes),
        held=held or (watch.held if look.trouble and not lines else ""),
        has_read=watch.has_read or look.approved is not None,
    )
    record = record.with_lease(lease, watch=watch)
    return news.tell(record, lease._replace(watch=watch), [*waiting, *lines], now)


def _lines(items: Sequence[Item]) -> list[tuple[str, str]]:
    """Return a line for each item. One author's remarks of one kind share the line of the first."""
    first: dict[object, str] = {}
    lines = []
    for item in items:
        name = f"{item.name} (the account that you use)" if item.by == "own" else item.name
        line = _LINES[item.kind].format(name=name, url=item.url)
        lines.append((item.digest, first.setdefault((item.kind, item.name), line)))
    return lines
