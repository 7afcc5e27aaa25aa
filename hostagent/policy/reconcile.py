"""The watchdog's next step for one session, and when to look at the session again."""

from typing import Literal, NamedTuple

from hostagent.model.record import Record
from hostagent.model.session import Phase
from hostagent.model.settings import Settings
from hostagent.model.time import MINUTE, Now
from hostagent.policy import (
    deadlines,
    debts,
    endings,
    intent,
    interrupts,
    leases,
    nudges,
    prompts,
    questions,
    status,
    turns,
)
from hostagent.policy.endings import Presence, Purpose

Step = Literal["rest", "launch", "forget", "rename", "stop", "close", "restart", "remove", "deliver", "park"]

# Looking at a screen costs a process, and at boot the agents need the processor.
UNWATCHED_START = 2.0


class Hold(NamedTuple):
    """Why a step could not be taken, and how soon to try again without being woken."""

    reason: str | None = None
    again: float | None = None
    for_slot: bool = False


AGAIN = Hold(again=0)


def without_slot(record: Record) -> Hold:
    return Hold(f"it waits for a place in its group {record.spec.group}", 5, for_slot=True)


def keep_up(record: Record, alive: bool, login_wall: float, settings: Settings, now: Now) -> Record:
    """Expire leases and prompts, arm nudges, wake a parked session for a prompt, and reset a stable run's backoff."""
    record = prompts.age(leases.expire(record, now), settings, now)
    record = nudges.review(questions.age(record, now), login_wall, settings, now)
    record = _make_way(record)
    run = record.run
    if run is None:
        wakes = status.is_parked(record) and prompts.having(record, "queued")
        return intent.wake(record, "a queued prompt") if wakes else record
    if alive and not record.spec.is_agent:
        record = turns.become_ready(record, now)
    if alive and record.backoff.crashes and now.clock >= run.started_at + settings.backoff_reset_after:
        record = record.with_backoff(crashes=0).noting("stable", "it has stayed up, so its backoff starts afresh")
    return record


def _make_way(record: Record) -> Record:
    """Ask for the new conversation that a prompt waits for, once the old one has no turn left to finish."""
    run, turn = record.run, record.turn
    if not prompts.awaits_new_conversation(record) or record.intent.stopped:
        return record
    if turn.interrupted or turn.lost_background or (turn.failed and (run is None or run.nudge)) or (run and run.busy):
        return record
    if run and not (run.ending or record.intent.restart):
        return intent.restart(record, when_idle=True, fresh=True)
    return record.with_intent(fresh=True)


def next_step(record: Record, phase: Phase | None, settings: Settings, now: Now) -> Step:
    run, wanted = record.run, record.intent
    if run is None:
        if may_forget(record, settings, now):
            return "forget"
        if wanted.name:
            return "rename"
        retry_at = endings.retries_at(record, now)
        return "launch" if status.comes_back(record) and (retry_at is None or retry_at <= now.clock) else "rest"
    if phase not in ("live", "starting"):
        return "close"
    if wanted.stopped or run.ending:
        return "stop"
    if wanted.restart == "now":
        return "restart"
    if phase == "starting":
        return "close"
    for purpose in _pending(record):
        if not endings.obstacle(record, purpose, Presence(), settings, now):
            return purpose
    if due(record, settings, now):
        return "deliver"
    parks = endings.parks_at(record, settings, now)
    return "park" if parks is not None and parks <= now.clock else "rest"


def _pending(record: Record) -> list[Purpose]:
    """Return the endings that wait for the session to be idle. A removal makes a restart pointless, so it is first."""
    wanted: dict[Purpose, object] = {"remove": record.intent.remove, "restart": record.intent.restart}
    return [purpose for purpose, when in wanted.items() if when == "when-idle"]


def may_forget(record: Record, settings: Settings, now: Now) -> bool:
    if record.run or not record.intent.remove:
        return False
    return record.intent.remove == "now" or not endings.obstacle(record, "remove", Presence(), settings, now)


def due(record: Record, settings: Settings, now: Now) -> Literal["nudge", "prompt", "command"] | None:
    """Return what the agent is to be told next.

    A prompt waits out a usage limit with a known end. Under any other block, a prompt finds out whether that is over.
    """
    if record.session.over_budget:
        return None
    receipt = prompts.next_up(record)
    if nudges.is_due(record, settings, now) and not (receipt and receipt.urgent):
        return "nudge"
    if receipt and receipt.kind == "command":
        return "command"
    return "prompt" if receipt and not record.turn.block_until_wall else None


def obstacle(record: Record, now: Now) -> str | None:
    """Return why, by the agent's own word, nothing may be typed."""
    run = record.run
    assert run
    if interrupts.is_under_way(record, now):
        return "its turn is being interrupted"
    if run.asking:
        return "a dialog is open"
    if run.busy:
        return "its turn has hung" if run.hung else "it is working"
    return "it is not ready yet" if run.ready_at is None else None


def needs_slot(record: Record, settings: Settings, now: Now) -> bool:
    """Return whether the session would begin to work as soon as it was launched."""
    if not record.spec.is_agent:
        return record.spec.backend == "command"
    is_nudged = not record.intent.urgent and record.history.runs > 0 and settings.nudge_enabled
    return bool(prompts.having(record, "queued") or (is_nudged and debts.unfinished(record, settings, now)))


def _left_alone_until(record: Record) -> float:
    """Return until when the screen is not looked at. A prompt is handed over only if no dialog is expected."""
    run = record.run
    return run.started_at + UNWATCHED_START if run and not run.box_seen and prompts.having(record, "sent") else 0


def wants_screen(record: Record, now: Now) -> bool:
    run = record.run
    return bool(
        run
        and record.spec.is_agent
        and not run.busy
        and (not run.box_seen or run.covered or run.strange_at is not None)
        and _left_alone_until(record) <= now.clock
    )


def _keeps_place(record: Record, settings: Settings, now: Now) -> bool:
    """Return whether a session stays at the front of its group's queue, as it does for a minute while it starts."""
    run = record.run
    if run is None:
        return status.state(record) == "queued" and needs_slot(record, settings, now)
    coming = not run.turns and (run.nudge or prompts.having(record, "queued"))
    return bool(coming) and not status.block(record) and now.clock < run.started_at + MINUTE


def hold(record: Record, held: Hold, settings: Settings, now: Now) -> Record:
    """Record what the session waits for."""
    since = record.waiting.for_slot_at
    if held.reason and held.reason != record.waiting.reason:
        record = record.noting("waiting", held.reason)
    if held.for_slot:
        since = now.clock if since is None else since
    elif since is not None and not _keeps_place(record, settings, now):
        since = None
    return record.with_waiting(reason=held.reason, for_slot_at=since)


def ending_waits(purpose: Purpose, why: str) -> str:
    return {"park": "it is not parked", "remove": "the removal waits", "restart": "the restart waits"}[
        purpose
    ] + f": {why}"


def waits_for(record: Record, settings: Settings, now: Now) -> str | None:
    """Return why a prompt, a nudge or an ending that the session has coming is not due yet."""
    if record.run and record.session.over_budget and prompts.having(record, "queued"):
        return "the prompt waits for the budget"
    if record.run and record.turn.block_until_wall and prompts.having(record, "queued"):
        return "the prompt waits: its usage limit has not reset"
    if record.run and record.run.nudge and (waiting := nudges.wait(record, now)):
        return f"the nudge waits: {waiting}"
    for purpose in _pending(record):
        if why := endings.obstacle(record, purpose, Presence(), settings, now):
            return ending_waits(purpose, why)
    return None


def poll_interval(record: Record, now: Now) -> float:
    """Return the seconds between two looks: a tenth just after a change, and then up to one."""
    run = record.run
    if run and (run.offered is not None or run.stopping):  # a sender waits for what the hook has left open
        return min(max(abs(now.wall - run.heard_wall) / 4, 0.02), 1)
    return min(max(abs(now.wall - record.session.state_wall) / 4, 0.1), 1)


def next_look(record: Record, settings: Settings, now: Now) -> float | None:
    """Return the seconds until a deadline or a poll. An idle session has no poll: its hooks wake the watchdog."""
    run = record.run
    waits = [deadline.at - now.clock for deadline in deadlines.of(record, settings, now)[:1]]
    if record.turn.block:  # the credentials may change, and a limit ends at a time of day, which may jump
        waits.append(2 if run and record.turn.block == "login" else MINUTE)
    if run and record.spec.is_agent:
        leaving = run.leaving and abs(now.wall - run.heard_wall) < MINUTE  # it may come back to the same one
        may_change = run.busy or run.asking or leaving or run.ready_at is None or prompts.having(record, "sent")
        if (left := _left_alone_until(record) - now.clock) > 0:
            waits.append(left)
        elif may_change or wants_screen(record, now):
            waits.append(poll_interval(record, now))  # Esc and start-up dialogs fire no hook
        elif 0 <= now.wall - run.heard_wall <= turns.STATUS_LAG:
            waits.append(turns.STATUS_LAG + 0.1)
        elif run.background:
            waits.append(2 if _pending(record) else 10)  # the end of a task may fire no hook
    return max(min(waits), 0) if waits else None
