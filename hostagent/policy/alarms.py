"""Why a person should look at a session, and which of those reasons have not been announced yet."""

from collections.abc import Iterator, Sequence

from hostagent.model.debts import Alarm, Debt
from hostagent.model.record import Record
from hostagent.model.settings import Settings
from hostagent.model.time import Now
from hostagent.model.values import show_duration
from hostagent.policy import debts, leases, prompts, status

_BLOCKS = {"dialog": "it waits for an answer", "login": "it needs a login", "limit": "it has hit a usage limit"}


def of(record: Record, settings: Settings, now: Now) -> list[Alarm]:
    """Return what `ls --needs-me` lists the session for."""
    if record.damage:
        return [Alarm("store", f"its record cannot be read: {record.damage}", "hostagent doctor")]
    owed = debts.of(record, settings, now)
    found = list(_of_session(record, owed, settings, now))
    return [*found, *_of_leases(record), *_of_prompts(record, owed)] if record.leases or record.receipts else found


def _of_session(record: Record, owed: Sequence[Debt], settings: Settings, now: Now) -> Iterator[Alarm]:
    name, state, problem = record.name, status.state(record), record.backoff.problem
    looping = status.crash_looping(record)
    if state == "failed":
        yield Alarm("failed", problem or "it has failed", f"hostagent status {name}")
    if debts.stalled(record, settings, now):
        run = record.run
        quiet = show_duration(now.clock - (run.progress_at if run and run.busy else record.session.quiet_at))
        text = f"its turn has shown no life for {quiet}" if state == "working" else f"it has not worked for {quiet}"
        detail = "" if state == "working" else "; ".join(debt.detail for debt in owed)
        yield Alarm("stalled", f"it owes work, and {text}", f"hostagent explain {name}", detail)
    if block := status.block(record):
        yield Alarm("blocked", _BLOCKS[block], f"hostagent attach {name}", record.turn.error * (block != "dialog"))
    elif record.run and any(debt.kind == "failed-turn" and debt.move == "person" for debt in owed):
        text = "its last turn failed, and is not tried again"
        yield Alarm("turn-failed", text, f"hostagent send {name} 'Carry on.'", record.turn.error)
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


def _of_prompts(record: Record, owed: Sequence[Debt]) -> Iterator[Alarm]:
    for debt in owed:
        if debt.kind == "prompt" and debt.move == "person":
            yield Alarm("prompt-held", debt.detail, f"hostagent explain {record.name}")
    # Prompts that fail together, as when a run ends, are one episode.
    latest = {receipt.state: receipt for receipt in status.undelivered(record)}
    for state, receipt in sorted(latest.items()):
        text = f"{prompts.label(receipt)} is {state}"
        advice = f"hostagent receipts {record.name}"
        yield Alarm(f"prompt-{state}", text, advice, receipt.detail or "", str(receipt.id))


def announce(record: Record, settings: Settings, now: Now) -> tuple[Record, list[Alarm]]:
    """Mark the current alarms as announced, and return those that were not yet.

    An episode outlasts the gap between two runs, so a session that keeps crashing announces each trouble once.
    """
    known, state = record.session.alarms, status.state(record)
    current = of(record, settings, now)
    if status.comes_back(record):  # it is tried again, and a failure that lasts is announced as a crash loop
        current = [alarm for alarm in current if alarm.name != "failed"]
    between_runs = status.comes_back(record) and (record.run is None or state == "starting")
    lasting = [x for x in known if between_runs or (x == "blocked" and record.turn.failed and record.run)]
    begun = [alarm for alarm in current if alarm.episode not in known]
    episodes = {*lasting, *(alarm.episode for alarm in current)}
    if episodes == set(known):
        return record, []
    for alarm in begun:
        record = record.noting("alarm", f"{alarm.name}: {alarm.text}")
    return record.with_session(record.session._replace(alarms=tuple(sorted(episodes)))), begun


def forget(record: Record, episode: str) -> Record:
    """End an episode, so that the same alarm is announced again."""
    return record.with_session(record.session._replace(alarms=tuple(x for x in record.session.alarms if x != episode)))
