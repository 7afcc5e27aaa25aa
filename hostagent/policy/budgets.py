"""Daily budgets: when one is spent, and what that means for a turn."""

from collections.abc import Mapping
from datetime import date, datetime, timedelta
from typing import Literal

from hostagent.model.record import Record
from hostagent.model.settings import Settings
from hostagent.model.time import Now
from hostagent.model.usage import Usage
from hostagent.policy import interrupts

# A native channel may open this long after its agent is ready.
CHANNEL_GRACE = 15.0
# An interruption that has not ended the turn is made again after this time.
HALT_AGAIN = 60.0


def day(wall: float) -> str:
    """Return the local date."""
    return date.fromtimestamp(wall).isoformat()


def until_tomorrow(now: Now) -> float:
    tomorrow = date.fromtimestamp(now.wall) + timedelta(days=1)
    return datetime(tomorrow.year, tomorrow.month, tomorrow.day).timestamp() - now.wall


def of(record: Record, settings: Settings) -> dict[str | None, str]:
    """Return the budgets that bind a session, by group. None stands for its own."""
    spec = record.spec
    found = {None: spec.budget} | ({spec.group: settings.budgets.get(spec.group)} if spec.group else {})
    return {group: budget for group, budget in found.items() if budget and spec.is_agent}


def in_dollars(budget: str) -> bool:
    return budget.endswith("usd")


def title(group: str | None, budget: str) -> str:
    whose = f"the budget of its group {group}" if group else "its budget"
    return f"{whose} ({budget}{'' if in_dollars(budget) else ' tokens'} a day)"


def is_spent(budget: str, by_day: Mapping[str, Usage], now: Now) -> bool:
    used = by_day.get(day(now.wall), Usage())
    if in_dollars(budget):
        return round(used.cost or 0, 9) >= float(budget.removesuffix("usd"))
    return used.input + used.output + used.cache_write >= int(budget)


def unpriced(
    record: Record, cost_in: Literal["channel", "transcript"] | None, lacks_cost: bool, settings: Settings, now: Now
) -> str | None:
    """Return why the session's cost is not known. `lacks_cost` says that its run's latest request has none."""
    run = record.run
    if cost_in is None:
        return "its agent states no cost"
    if cost_in == "transcript":
        return "its agent has stated no cost for its model" if lacks_cost else None
    is_off = not (run.offers_native if run else settings.prompts_native)
    is_due = run and run.turns and run.ready_at is not None and run.ready_at + CHANNEL_GRACE <= now.clock
    is_down = run and is_due and run.channel != "native" and not (run.ending or record.intent.stopped)
    return "its agent states its cost only on the native channel, which is not up" if is_off or is_down else None


def review(record: Record, why: str | None, told_elsewhere: bool, now: Now) -> Record:
    """Take in why the session may not spend, or that it may."""
    if why == record.session.over_budget:
        return record
    session = record.session._replace(over_budget=why, over_budget_wall=now.wall, budget_told=told_elsewhere)
    if why:
        return record.with_session(session).noting("blocked", why)
    # The wait does not count towards a stall.
    return record.with_session(session._replace(quiet_at=now.clock)).noting(
        "unblocked", "its budget allows turns again"
    )


def must_halt(record: Record, now: Now) -> bool:
    """Return whether the turn is to be interrupted. A turn at a dialog spends nothing, and keeps its question."""
    run = record.run
    if not (run and record.session.over_budget and run.in_turn) or run.ending or record.intent.stopped:
        return False
    if run.typed or run.asking or run.stopping or run.offered is not None or interrupts.is_under_way(record, now):
        return False
    return run.halted_at is None or run.halted_at + HALT_AGAIN <= now.clock


def halt(record: Record, now: Now) -> Record:
    return interrupts.begin(record, "hostagent, for the budget", now).with_run(halted_at=now.clock)
