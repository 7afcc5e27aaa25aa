"""What a session owes, and whose move it is. Nudges, parking, removal, alarms and reports all read this list."""

from collections.abc import Iterator, Sequence
from typing import get_args

from hostagent.model.debts import Debt, Move
from hostagent.model.leases import Lease
from hostagent.model.record import Record
from hostagent.model.settings import Settings
from hostagent.model.time import DAY, Now
from hostagent.model.values import show_duration
from hostagent.policy import leases, news, prompts, questions, status, watches

_MOVES: tuple[Move, ...] = get_args(Move)


def of(record: Record, settings: Settings, now: Now) -> list[Debt]:
    found = [*_of_turn(record, settings, now), *_of_run(record, now)]
    if (why := record.session.over_budget) and (record.run or status.comes_back(record)):
        found.append(Debt("budget", "person", record.session.over_budget_wall, why))
    if record.receipts:
        found += _of_prompts(record, settings, now)
    if children := record.session.children:
        detail = f"it waits for {', '.join(children.values())}"
        found.append(Debt("background", "world", record.session.quiet_wall, detail, watched=True))
    for sighting in record.session.sightings:
        alarm = watches.sighting_alarm(record, sighting, settings, now)
        detail = f"{alarm.text}: {alarm.detail}" if alarm else f"the forge is asked who has opened {sighting.url}"
        found.append(Debt("lease", "person" if alarm else "world", sighting.seen_wall, detail, watched=True))
    return found + [of_lease(record, x, settings, now) for x in record.leases if x.state in ("open", "expired")]


def move(debts: Sequence[Debt]) -> Move | None:
    """Return the most pressing move among the debts."""
    return min((debt.move for debt in debts), key=_MOVES.index, default=None)


def owes_work(debts: Sequence[Debt]) -> bool:
    """Return whether any debt is more than a healthy wait for the world. A usage limit is not a healthy wait.

    A spent budget holds work up, and is no work itself.
    """
    return any((debt.move != "world" and debt.kind != "budget") or debt.kind == "failed-turn" for debt in debts)


def unfinished(record: Record, settings: Settings, now: Now) -> list[Debt]:
    """Return the debts that the agent could work on if it were nudged."""
    return [
        debt
        for debt in of(record, settings, now)
        if debt.kind not in ("prompt", "question")
        and owes_work([debt])
        and (debt.kind != "lease" or (not debt.watched and unwatched(record)))
    ]


def unwatched(record: Record) -> list[Lease]:
    """Return the open leases that only the agent can move on."""
    return [lease for lease in record.open_leases if not lease.is_watched]


def nudges_today(record: Record, now: Now) -> list[float]:
    return [at for at in record.nudges.sent_at if at + DAY > now.clock]


def nudges_left(record: Record, settings: Settings, now: Now) -> int:
    """Return how many more nudges the caps allow before a turn is completed."""
    in_a_row = settings.nudge_max_in_a_row - record.nudges.in_a_row
    today = settings.nudge_max_per_day - len(nudges_today(record, now))
    return max(min(in_a_row, today), 0) if settings.nudge_enabled else 0


def stalls_at(record: Record, settings: Settings, now: Now) -> float | None:
    """Return when the session counts as stalled, if nothing changes.

    A session that the user has stopped or ended is stranded instead, and a wait for a place in a group is healthy.
    """
    session, run = record.session, record.run
    if run and run.busy and not run.asking:
        return run.progress_at + settings.stalled_after
    if status.works(record) or record.intent.stopped or session.rest == "finished" or session.over_budget:
        return None
    if record.waiting.for_slot_at is not None or not (owed := unfinished(record, settings, now)):
        return None
    only_leases = all(debt.kind == "lease" for debt in owed)
    if only_leases and session.children:  # each child either reports or raises an alarm of its own
        return None
    owed_since = min(lease.taken_at for lease in unwatched(record)) if only_leases else 0
    return max(session.quiet_at, owed_since) + settings.stalled_after


def stalled(record: Record, settings: Settings, now: Now) -> bool:
    at = stalls_at(record, settings, now)
    return at is not None and at <= now.clock


def prompt_held_at(record: Record, settings: Settings) -> float | None:
    """Return when a prompt that is held up becomes a person's move."""
    since = record.waiting.prompt_at
    return None if since is None else since + settings.prompts_held_after


def _own_move(record: Record) -> Move:
    """Return whose move the session's work is. It is a person's if the session stays down, or its nudge has failed."""
    run = record.run
    at_rest = run and not (run.busy or run.nudge or prompts.having(record, "sent"))
    unheard = at_rest and any(receipt.kind == "nudge" for receipt in status.undelivered(record))
    return "agent" if status.comes_back(record) and not unheard else "person"


def _of_turn(record: Record, settings: Settings, now: Now) -> Iterator[Debt]:
    turn = record.turn
    if turn.interrupted:
        yield Debt("interrupted", _own_move(record), turn.since_wall, "a turn was interrupted")
    if turn.lost_background:
        yield Debt("background", _own_move(record), turn.since_wall, "its background work ended with its last run")
    if turn.failed:
        cause = turn.error or {"login": "its login was refused", "limit": "a usage limit"}.get(turn.block or "")
        detail = f"last turn failed: {cause}" if cause else "last turn failed"
        yield Debt("failed-turn", _after_failure(record, settings, now), turn.failed_wall, detail)


def _after_failure(record: Record, settings: Settings, now: Now) -> Move:
    run, block = record.run, record.turn.block
    if (run and run.busy) or prompts.having(record, "sent"):
        return "agent"
    if block == "login" or not status.comes_back(record):
        return "person"
    if block == "limit":
        return "world"
    return "agent" if (run is None or run.nudge) and nudges_left(record, settings, now) else "person"


def _of_run(record: Record, now: Now) -> Iterator[Debt]:
    run = record.run
    if run is None:
        return
    if run.hung and not run.asking:
        silence = show_duration(now.clock - run.progress_at)
        yield Debt("interrupted", "person", now.wall_of(run.progress_at), f"its turn has shown no life for {silence}")
    if run.background and not run.busy:
        yield Debt("background", "world", record.session.quiet_wall, "it waits for background work of its own")
    if question := questions.current(record):
        shown = "a login screen" if status.block(record) == "login" else "a dialog"
        detail = f"it shows {shown}" if question.kind == "screen" else f"it asks: {questions.summary(question)[:300]}"
        yield Debt("question", "person", record.session.state_wall, detail)


def _of_prompts(record: Record, settings: Settings, now: Now) -> Iterator[Debt]:
    waiting = prompts.having(record, "sent") + prompts.having(record, "queued")
    if not waiting:
        return
    held_at, since = prompt_held_at(record, settings), waiting[0].created_wall
    if held_at is None or held_at > now.clock:
        count = "1 prompt is" if len(waiting) == 1 else f"{len(waiting)} prompts are"
        yield Debt("prompt", "agent", since, f"{count} on the way")
    else:
        reason = record.waiting.reason or f"the prompt waits: the session is {status.state(record)}"
        yield Debt("prompt", "person", since, reason)


def of_lease(record: Record, lease: Lease, settings: Settings, now: Now) -> Debt:
    if lease.state == "expired":
        return Debt("lease", "person", lease.taken_wall, f"the lease {lease.key} expired before it was done")
    if leases.cannot_check(lease):
        detail = f"the lease {lease.key} cannot be checked: {lease.check_error or lease.check_result}"
        return Debt("lease", "person", lease.taken_wall, detail, lease.is_watched)
    if lease.is_watched:
        whose, detail = _of_watch(record, lease, settings, now)
        return Debt("lease", whose, lease.taken_wall, detail, watched=True)
    return Debt("lease", _own_move(record), lease.taken_wall, f"the lease {lease.key} is open")


def _of_watch(record: Record, lease: Lease, settings: Settings, now: Now) -> tuple[Move, str]:
    if alarm := watches.alarm(record, lease, settings, now):
        return "person", f"{alarm.text}: {alarm.detail}" if alarm.detail else alarm.text
    if lease in status.stranded(record):
        return "person", f"the lease {lease.key} is open"
    if news.is_in_hand(record, lease):
        return "agent", f"the lease {lease.key} has news"
    if lease.watch.failures:
        return "world", f"the watch of {lease.key} could not look, and tries again: {lease.watch.error}"
    return "world", f"the lease {lease.key} waits for {lease.watch.waits_for or 'its first look'}"
