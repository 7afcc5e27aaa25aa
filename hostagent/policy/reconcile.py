"""The watchdog's next step for one session, and when to look at it again."""

from typing import Literal, NamedTuple

from hostagent.model.observation import Phase
from hostagent.model.record import Record
from hostagent.model.session import Ending
from hostagent.model.settings import Settings
from hostagent.model.time import MINUTE, Now
from hostagent.policy import leases, nudges, prompts, runs, status, turns

Step = Literal["rest", "launch", "remove", "stop", "settle", "restart", "retire", "deliver", "park"]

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
    """All that follows from the passing of time."""
    record = prompts.age(leases.expire(record, now), settings, now)
    record = nudges.review(record, login_wall, settings, now)
    session, run = record.session, record.run
    if run is None:
        if session.rest == "parked" and not session.stopped and prompts.having(record, "queued"):
            return runs.wake(record, "a queued prompt")
        return record
    if alive and not record.spec.is_agent:
        record = turns.become_ready(record, now)
    if alive and session.crashes and now.clock >= run.started_at + settings.backoff_reset_after:
        record = record.with_session(crashes=0).noting("stable", "it has stayed up, so its backoff starts afresh")
    return record


def next_step(record: Record, phase: Phase | None, settings: Settings, now: Now) -> Step:
    session, run = record.session, record.run
    if run is None:
        if session.wish == "remove-when-idle":
            return "remove"
        retry_at = retries_at(record, now)
        return "launch" if status.comes_back(record) and (retry_at is None or retry_at <= now.clock) else "rest"
    if phase not in ("live", "starting"):
        return "settle"
    if session.stopped or run.ending:
        return "stop"
    if session.wish == "restart":
        return "restart"
    if phase == "starting":
        return "settle"
    if session.wish and is_between_turns(record):
        return "restart" if session.wish == "restart-when-idle" else "retire"
    if due(record, settings, now):
        return "deliver"
    parks = parks_at(record)
    return "park" if parks is not None and parks <= now.clock else "rest"


def retries_at(record: Record, now: Now) -> float | None:
    """Backoff does not outlast a boot."""
    return record.session.retry_at if record.session.boot == now.boot else None


def is_between_turns(record: Record) -> bool:
    run = record.run
    return (
        bool(run)
        and not (run and (run.busy or run.asking or run.ready_at is None))
        and not prompts.having(record, "sent")
    )


def due(record: Record, settings: Settings, now: Now) -> Literal["nudge", "prompt"] | None:
    """What there is to tell it. A limit with a known end would only waste a prompt; any other block it may test."""
    if nudges.is_due(record, settings, now):
        return "nudge"
    return "prompt" if prompts.next_up(record) and not record.session.block_until_wall else None


def obstacle(record: Record) -> str | None:
    """Why, by the agent's own word, nothing may be typed."""
    run = record.run
    assert run
    if run.asking:
        return "a dialog is open"
    if run.busy:
        return "it is working"
    return "it is not ready yet" if run.ready_at is None else None


def parks_at(record: Record) -> float | None:
    run, after = record.run, record.spec.park_after
    if not after or run is None or run.ready_at is None or status.state(record) != "idle":
        return None
    if status.owes_work(record) or prompts.having(record, "queued") or prompts.having(record, "sent") or run.background:
        return None
    return max(record.session.quiet_at, run.ready_at) + after


def needs_slot(record: Record, settings: Settings) -> bool:
    """Whether it would begin to work as soon as it was launched."""
    if not record.spec.is_agent:
        return record.spec.backend == "command"
    queued = bool(prompts.having(record, "queued"))
    return queued or (
        not record.session.urgent and record.session.runs > 0 and status.owes_work(record) and settings.nudge_enabled
    )


def _left_alone_until(record: Record) -> float:
    """An agent that was handed its prompt at launch is expected to show no dialog, and a hook will tell of the turn."""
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


def end_run(record: Record, ending: Ending, why: str) -> Record:
    """To be committed before the unit is stopped, so that its end is not taken for the user's stop."""
    return record.with_run(ending=ending).noting("ending", why)


def _keeps_place(record: Record, settings: Settings, now: Now) -> bool:
    """One whose turn in its group has come stays at the front while it starts, unless that takes too long."""
    run = record.run
    if run is None:
        return status.state(record) == "queued" and needs_slot(record, settings)
    coming = not run.turns and (run.nudge or prompts.having(record, "queued"))
    return bool(coming) and not status.block(record) and now.clock < run.started_at + MINUTE


def hold(record: Record, held: Hold, settings: Settings, now: Now) -> Record:
    session = record.session
    if held.reason and held.reason != session.holding:
        record = record.noting("waiting", held.reason)
    since = session.wants_slot_at
    if held.for_slot:
        since = now.clock if since is None else since
    elif since is not None and not _keeps_place(record, settings, now):
        since = None
    return record.with_session(holding=held.reason, wants_slot_at=since)


def waits_for(record: Record, now: Now) -> str | None:
    """Why a prompt or a nudge that it has coming is not due yet."""
    if record.run and record.session.block_until_wall and prompts.having(record, "queued"):
        return "the prompt waits: its usage limit has not reset"
    waiting = nudges.wait(record, now) if record.run and record.run.nudge else None
    return f"the nudge waits: {waiting}" if waiting else None


def poll_interval(record: Record, now: Now) -> float:
    """Often just after a change, and then once a second."""
    return min(max(abs(now.wall - record.session.state_wall) / 4, 0.1), 1)


def next_look(record: Record, settings: Settings, now: Now) -> float | None:
    """Seconds until a deadline or a poll. An idle session has no poll: its hooks wake the watchdog."""
    session, run = record.session, record.run
    times = [
        retries_at(record, now) if status.comes_back(record) else None,
        status.stalls_at(record, settings),
        parks_at(record),
        *(x.expires_at for x in record.open_leases),
        *(leases.next_check(x, settings) for x in record.leases),
        *(x.expires_at for x in prompts.having(record, "queued")),
        *(x.confirm_by for x in prompts.having(record, "sent")),
    ]
    if (reset := nudges.unblocks_at(record, settings, now)) is not None:
        times.append(min(reset, now.clock + MINUTE))  # it is a time of day, and the wall clock may jump
    if run:
        times += [run.nudge_at if run.nudge else nudges.stall_nudge_at(record, settings, now)]
        times += [run.started_at + settings.backoff_reset_after if session.crashes else None]
    waits = [at - now.clock for at in times if at is not None and at > now.clock - 0.01]
    if run and record.spec.is_agent:
        leaving = run.leaving and abs(now.wall - run.heard_wall) < MINUTE  # it may come back to the same one
        unsettled = run.busy or run.asking or leaving or run.ready_at is None or prompts.having(record, "sent")
        if (left := _left_alone_until(record) - now.clock) > 0:
            waits.append(left)
        elif unsettled or wants_screen(record, now):
            waits.append(poll_interval(record, now))  # Esc and start-up dialogs fire no hook
        elif 0 <= now.wall - run.heard_wall <= turns.STATUS_LAG:
            waits.append(turns.STATUS_LAG + 0.1)
        if session.block == "login":
            waits.append(2)
    return max(min(waits), 0) if waits else None
