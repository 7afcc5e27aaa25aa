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
KEPT_UNSHOWN = 500  # digests of what a look no longer shows, which may come into view again
CONFLICT = "x"  # its digest; those of failed checks begin with c
_SLACK = 1.0  # forges give times in whole seconds

_WAKES = ("nobody", "writer", "bot", "person", "either")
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
        unproven=watch.unproven if look.head == watch.head else "",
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


def _voice(record: Record, watch: Watch, item: Item) -> str:
    """Return who is behind an item: a standing, an author of the session's own account, or "nobody"."""
    if item.kind in ("check", "output"):
        return "nobody"
    return _author(record, watch, item) if item.by == "own" else item.by


def _tell(record: Record, lease: Lease, watch: Watch, look: Look, settings: Settings, now: Now) -> Record:
    """Tell the news that may wake the agent. What is kept back stays unseen, and so comes up again."""
    shown, moved = {*look.known.split(), *(item.digest for item in look.items)}, look.head != lease.watch.head
    seen = [x for x in watch.seen.split() if not _has_passed(x, look, shown, moved)]
    waiting = [x for x in news.waiting(record, lease) if not _has_passed(x[0], look, shown, moved)]
    voices = {item: _voice(record, watch, item) for item in look.items}
    has_person, held = not {"writer", "person"}.isdisjoint(voices.values()), ""
    if "bot" in voices.values() and watch.bot_rounds >= MOST_BOT_ROUNDS and not (has_person or waiting):
        held = f"a bot's reviews have woken the agent {watch.bot_rounds} times in a row"
    fresh = [x for x, voice in voices.items() if voice in _WAKES and not (held and voice == "bot")]
    lines, wakes = _lines(fresh), watches.wakes_today(watch, now)
    if watch.doubt_at is not None and now.clock < watch.doubt_at + watches.DOUBT:
        lines = []  # if it is a conflict, then one prompt tells of everything
    elif (look.conflict == "yes" or watch.doubt_at is not None) and CONFLICT not in seen:
        lines.append((CONFLICT, _CONFLICT_LINE))
    if lines and not waiting and len(wakes) >= settings.leases_max_wakes:
        held, lines = f"it has woken the agent {len(wakes)} times within a day", []
    if lines:
        heard = {voices[item] for item in fresh}
        watch = watch._replace(
            changed_at=now.clock,
            wakes=tuple(wakes if waiting else [*wakes, now.clock]),
            bot_rounds=0 if has_person else watch.bot_rounds + ("bot" in heard and not waiting),
            echoed="either" in heard or (watch.echoed and bool(waiting)),
        )
        kinds = dict.fromkeys([*(x.kind for x in fresh), *("conflict" for x, _ in lines if x == CONFLICT)])
        record = record.noting("news", f"{lease.key} has news: {', '.join(kinds)}")
    silent = [item for item, voice in voices.items() if voice in ("stranger", "unproven", "agent")]
    settled = [*look.known.split(), *(item.digest for item in silent), *(digest for digest, _ in lines)]
    watch = watch._replace(
        seen=_remembered(seen, settled, shown | {CONFLICT}, look),
        has_read=watch.has_read or look.approved is not None,
        held=held or (watch.held if look.trouble and not lines else ""),
        unproven=next((f"{x.name}: {x.url}" for x in reversed(silent) if x.by == "unproven"), watch.unproven),
    )
    record = record.with_lease(lease, watch=watch)
    return news.tell(record, lease._replace(watch=watch), [*waiting, *lines], now)


def _remembered(seen: Sequence[str], settled: Sequence[str], shown: set[str], look: Look) -> str:
    """Return the digests to keep. A look that has had trouble does not show what is gone."""
    unshown = [x for x in seen if x not in shown]
    kept = unshown if look.trouble else unshown[-KEPT_UNSHOWN:]
    return " ".join(dict.fromkeys([*kept, *(x for x in seen if x in shown), *settled]))


def _lines(items: Sequence[Item]) -> list[tuple[str, str]]:
    """Return a line for each item. One author's remarks of one kind share the line of the first."""
    first: dict[object, str] = {}
    lines = []
    for item in items:
        name = f"{item.name} (the account that you use)" if item.by == "own" else item.name
        line = _LINES[item.kind].format(name=name, url=item.url)
        lines.append((item.digest, first.setdefault((item.kind, item.name), line)))
    return lines
