"""Why a person should look at a session, and which of those reasons have not been announced yet."""

from collections.abc import Iterator, Sequence

from hostagent.model.debts import Alarm, Debt
from hostagent.model.record import Record
from hostagent.model.settings import Settings
from hostagent.model.time import Now
from hostagent.model.values import show_duration
from hostagent.policy import debts, leases, prompts, questions, status, watches

_BLOCKS = {"dialog": "it waits for an answer", "login": "it needs a login", "limit": "it has hit a usage limit"}

# A failure that is tried again within this time is announced only if it becomes a crash loop.
SHORT_BACKOFF = 10.0
# A dialog is announced with its question if that becomes known within this time.
QUESTION_LAG = 2.0
# Kept among the episodes while a run that follows a crash is blocked. The end of that block ends the episode.
_BLOCKED_AGAIN = "blocked-in-this-run"
OVER_BUDGET = "blocked budget"


def of(record: Record, settings: Settings, now: Now, owed: Sequence[Debt] | None = None) -> list[Alarm]:
    """Return what `ls --needs-me` lists the session for. `owed` are its debts, if the caller has them."""
    if record.damage:
        return [Alarm("store", f"its record cannot be read: {record.damage}", "hostagent doctor")]
    owed = debts.of(record, settings, now) if owed is None else owed
    found = list(_of_session(record, owed, settings, now))
    if record.leases or record.receipts or record.session.sightings:
        found += [*_of_leases(record), *_of_watches(record, settings, now), *_of_prompts(record, owed)]
    return found


def _of_session(record: Record, owed: Sequence[Debt], settings: Settings, now: Now) -> Iterator[Alarm]:
    name, state, problem = record.name, status.state(record), record.backoff.problem
    looping = status.crash_looping(record)
    if state == "failed":
        yield Alarm("failed", problem or "it has failed", f"hostagent status {name}", about=str(record.history.runs))
    if (owed or (record.run and record.run.busy)) and debts.stalled(record, settings, now):
        run = record.run
        quiet = show_duration(now.clock - (run.progress_at if run and run.busy else record.session.quiet_at))
        text = f"its turn has shown no life for {quiet}" if state == "working" else f"it has not worked for {quiet}"
        detail = "" if state == "working" else "; ".join(debt.detail for debt in owed)
        yield Alarm("stalled", f"it owes work, and {text}", f"hostagent explain {name}", detail)
    if (block := status.block(record)) == "dialog" and (question := questions.current(record)):
        yield Alarm(
            "blocked", f"{block}: {_BLOCKS[block]}", questions.advice(name, question), questions.summary(question)
        )
    elif block and block != "budget":
        yield Alarm("blocked", f"{block}: {_BLOCKS[block]}", f"hostagent attach {name}", record.turn.error, block)
    elif (
        record.run and record.turn.failed and any(debt.kind == "failed-turn" and debt.move == "person" for debt in owed)
    ):
        text = "its last turn failed, and is not tried again"
        yield Alarm("turn-failed", text, f"hostagent send {name} 'Carry on.'", record.turn.error)
    if record.run and (why := record.session.over_budget):
        yield Alarm("blocked", f"budget: {why}", f"hostagent explain {name}", about="budget")
    if looping:
        text = f"it has failed {record.backoff.crashes} times in a row"
        yield Alarm("crash-looping", text, f"hostagent status {name}", problem or "")


def _of_leases(record: Record) -> Iterator[Alarm]:
    if stranded := status.stranded(record):
        text = f"it stays down, and holds {', '.join(lease.key for lease in stranded)}"
        yield Alarm("stranded", text, f"hostagent start {record.name}", record.backoff.problem or "")
    for lease in status.expired(record):
        text = f"{lease.key} ran out before it was done"
        yield Alarm("expired", text, f"hostagent status {record.name}", about=lease.key)
    for lease in filter(leases.cannot_check, record.open_leases):
        text = f"the check of {lease.key} could not look {lease.check_failures} times in a row"
        detail = lease.check_error or lease.check_result or ""
        yield Alarm("check-failed", text, f"hostagent status {record.name}", detail, lease.key)


def _of_watches(record: Record, settings: Settings, now: Now) -> list[Alarm]:
    """All the sightings that cannot be settled are one episode."""
    found = [watches.alarm(record, lease, settings, now) for lease in record.open_leases if lease.is_watched]
    unsettled = (watches.sighting_alarm(record, x, settings, now) for x in record.session.sightings)
    return list(filter(None, [*found, next(filter(None, unsettled), None)]))


def _of_prompts(record: Record, owed: Sequence[Debt]) -> Iterator[Alarm]:
    for debt in owed:
        if debt.kind == "prompt" and debt.move == "person":
            yield Alarm("prompt-held", debt.detail, f"hostagent explain {record.name}")
    # Prompts that fail together, as when a run ends, are one episode.
    latest = {receipt.state: receipt for receipt in sorted(status.undelivered(record), key=lambda x: x.changed_at)}
    for state, receipt in sorted(latest.items()):
        text = f"{prompts.label(receipt)} is {state}"
        advice = f"hostagent receipts {record.name}"
        yield Alarm(f"prompt-{state}", text, advice, receipt.detail or "", str(receipt.id))


def announce(record: Record, settings: Settings, now: Now) -> tuple[Record, list[Alarm]]:
    """Mark the current alarms as announced, and return those that were not yet, with the turns that have ended."""
    known = record.session.alarms
    current = of(record, settings, now)
    begun = [x for x in current if x.episode not in known and not _can_wait(record, x, now)]
    going_on = {alarm.episode for alarm in current}
    episodes = {*(x for x in known if x in going_on or _lasts(record, x)), *(alarm.episode for alarm in begun)}
    if record.backoff.crashes and status.block(record):
        episodes.add(_BLOCKED_AGAIN)
    read = f"hostagent read {record.name} --last"
    answers = [Alarm("turn-done", "it has answered", read, answer) for answer in record.session.unannounced]
    if episodes == set(known) and not answers:
        return record, []
    for alarm in begun:
        record = record.noting("alarm", f"{alarm.name}: {alarm.text}")
    return record.with_session(record.session._replace(alarms=tuple(sorted(episodes)), unannounced=())), begun + answers


def _can_wait(record: Record, alarm: Alarm, now: Now) -> bool:
    """Return whether an alarm is about to end, or is part of one that is announced anyway."""
    if record.intent.remove == "now":
        return True
    if alarm.episode == OVER_BUDGET:  # a group is announced once, and then each session whose work is held up
        return record.session.budget_told and not (record.turn.interrupted or prompts.having(record, "queued"))
    if alarm.episode == "blocked" and not alarm.detail:
        return abs(now.wall - record.session.state_wall) < QUESTION_LAG
    if alarm.name != "failed" or not status.comes_back(record):
        return False
    return status.crash_looping(record) or (record.backoff.retry_at or 0) <= now.clock + SHORT_BACKOFF


def _lasts(record: Record, episode: str) -> bool:
    """Return whether an episode goes on although its alarm does not show at the moment.

    So a session that keeps crashing, or whose nudges keep meeting the same block, announces each trouble once.
    """
    name, _, about = episode.partition(" ")
    if episode == OVER_BUDGET:
        return bool(record.session.over_budget)
    if any(episode == f"prompt-{x.state} {x.id}" for x in status.undelivered(record)):
        return True
    if name not in ("blocked", "stalled", "turn-failed", "prompt-held") or not status.comes_back(record):
        return False
    if record.run is None or status.state(record) == "starting":
        return True
    may_recur = record.backoff.crashes > 0 and _BLOCKED_AGAIN not in record.session.alarms
    return name == "blocked" and (may_recur or (record.turn.failed and bool(about)))
