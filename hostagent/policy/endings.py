"""The end of a run: whether hostagent may bring it about, how it ended, and what follows."""

from collections.abc import Callable
from typing import Literal, NamedTuple

from hostagent.model.observation import Evidence
from hostagent.model.record import Record
from hostagent.model.session import Ending
from hostagent.model.settings import Settings
from hostagent.model.time import Now
from hostagent.model.values import show_duration
from hostagent.policy import debts, leases, prompts, status

# The ways in which hostagent ends a run by itself.
Purpose = Literal["park", "remove", "restart"]

# How a shell reports a program that a signal killed.
_SIGNALLED = range(129, 193)
_BY_KEYBOARD = (130, 131)


class Presence(NamedTuple):
    """What can be seen in a live session that its record does not show."""

    attached: bool = False
    other_processes: bool = False  # a background task, or another pane
    screen: str | None = None  # what the screen shows instead of an empty input box


def obstacle(record: Record, purpose: Purpose, seen: Presence, settings: Settings, now: Now) -> str | None:
    """Return why hostagent may not end the run, or forget the session, by itself now.

    Nothing may be lost. A restart brings the session straight back, so it loses no attached client and no debt but a
    prompt or background work. The same goes for a dialog that a new run would show again.
    """
    run, restarts = record.run, purpose == "restart"
    if run and (run.busy or run.asking):
        return "a dialog is open" if run.asking else "it is working"
    if run and run.ready_at is None:
        return "it is not ready yet"
    ended_by_user = record.intent.stopped or record.session.rest == "finished"
    for debt in debts.of(record, settings, now):
        if debt.kind == "budget" or (debt.kind == "prompt" and restarts and prompts.awaits_new_conversation(record)):
            continue
        in_this_run = debt.kind == "background" and debt.move == "world" and not debt.watched
        may_sleep = purpose == "park" and (debt.watched or debt.kind == "lease") and not debts.unwatched(record)
        outlasts = restarts or ended_by_user or may_sleep
        if debt.kind == "prompt" or in_this_run or not outlasts:
            return "its last turn failed" if debt.kind == "failed-turn" else _GENERAL.get(debt.kind, debt.detail)
    if purpose == "remove" and any(prompts.is_following_up(x, now) for x in prompts.having(record, "confirmed")):
        return "the --then command of a prompt has not ended"
    if seen.attached and not restarts:
        return "a client is attached"
    if seen.other_processes:
        return "a background task or another pane is running"
    return None if restarts and run and run.covered else seen.screen


# The reason becomes an event, so it must not change at every look or quote a check.
_GENERAL = {"prompt": "a prompt has not been delivered", "lease": "a lease has not ended"}


def request(record: Record, ending: Ending, why: str) -> Record:
    """Record why hostagent ends the run. This is committed first, so the end is not taken for the user's stop."""
    if ending == "remove":  # from here on, a prompt or a lease is refused instead of lost
        record = record.with_intent(stopped=True)
    return record.with_run(ending=ending).noting("ending", why)


class _End(NamedTuple):
    """The facts that decide a run's outcome."""

    stopped: bool  # the user has asked for a stop
    requested: Ending | None
    seen: Evidence
    by_keyboard: bool  # the program has given in to Ctrl-C
    doubtful_0: bool  # the agent exits 0 on a signal, and it owed work


# The ways in which a run can end. The first row that applies gives the outcome.
_OUTCOMES: tuple[tuple[str, Callable[[_End], object]], ...] = (
    ("stopped", lambda end: end.stopped),
    ("shutdown", lambda end: end.seen.shutdown or end.requested == "shutdown"),
    ("parked", lambda end: end.requested == "park"),
    ("restarted", lambda end: end.requested in ("restart", "restart-parked")),
    ("stopped", lambda end: end.seen.job == "stop" and not end.requested),
    ("restarted", lambda end: end.seen.job and not end.requested),
    ("oom", lambda end: end.seen.oom and end.seen.status != 0),
    ("vanished", lambda end: end.seen.status is None),
    ("stopped", lambda end: end.by_keyboard),
    ("exited", lambda end: end.seen.status == 0 and not end.doubtful_0),
    ("died:{status}", lambda end: True),
)

_STORIES = {
    "exited": "the program exited with status 0",
    "oom": "the kernel killed it for memory",
    "shutdown": "the machine or the user manager shut down",
    "vanished": "no end was recorded: a power cut, or its tmux server was killed",
    "restarted": "it was restarted",
    "stopped": "it was stopped",
    "parked": "it was idle and was parked",
}


def story(outcome: str) -> str:
    """Return an outcome in plain words."""
    if outcome in _STORIES:
        return _STORIES[outcome]
    code = int(outcome.removeprefix("died:"))
    return (
        f"the program was killed by signal {code - 128}"
        if code in _SIGNALLED
        else f"the program exited with status {code}"
    )


def resumes(policy: str, outcome: str) -> bool:
    if outcome in ("restarted", "parked") or policy == "always":
        return True
    if policy == "no" or outcome == "exited":
        return False
    if policy == "on-abnormal" and outcome.startswith("died:"):
        return int(outcome.removeprefix("died:")) in _SIGNALLED
    return True


def delay(crashes: int, settings: Settings) -> float:
    """Return the wait after a crash: none the first time, then doubling up to the cap."""
    return 0 if crashes <= 1 else min(settings.backoff_first * 2.0 ** min(crashes - 2, 60), settings.backoff_max)


def close(record: Record, evidence: Evidence, settings: Settings, now: Now, exits_quietly: bool = False) -> Record:
    """End the current run, with exactly one outcome for each open lease.

    `exits_quietly` is for an agent that exits 0 on a signal, so that 0 proves nothing.
    """
    run = record.run
    assert run
    # A command may catch Ctrl-C and exit with any status of its own.
    gave_in = evidence.status in _BY_KEYBOARD or (run.backend == "command" and evidence.status not in _SIGNALLED)
    owing = exits_quietly and bool(run.busy or run.background or debts.unfinished(record, settings, now))
    end = _End(record.intent.stopped, run.ending, evidence, evidence.interrupted and gave_in, owing)
    outcome = next(name for name, applies in _OUTCOMES if applies(end)).format(status=evidence.status)
    record = leases.add_outcome(record, outcome, now)
    if outcome == "exited" and run.backend == "command":
        record = _command_succeeded(record, evidence, now)
    record = prompts.run_ended(record, now)._replace(run=None)
    if run.busy or (run.background and outcome != "exited"):
        turn = record.turn
        record = record.with_turn(
            interrupted=turn.interrupted or run.busy,
            lost_background=turn.lost_background or run.background,
            since_wall=now.wall,
        )
    record = record.with_history(outcome=outcome, output=evidence.output, leftovers=tuple(evidence.leftovers))
    record = record.with_waiting(reason=None).with_intent(restart=None)
    if now.clock - run.started_at >= settings.backoff_reset_after or run.boot != now.boot:
        record = record.with_backoff(crashes=0)
    record, sequel = _follow(record, outcome, run.ending == "restart-parked", run.boot == now.boot, settings, now)
    how = "Ctrl-C was pressed in its pane" if outcome == "stopped" and end.by_keyboard else story(outcome)
    record = record.noting("ended", f"{outcome}: {how}; {sequel}")
    return record if status.comes_back(record) or status.is_parked(record) else prompts.no_next_run(record, now)


def _command_succeeded(record: Record, evidence: Evidence, now: Now) -> Record:
    """End a command's leases as done, unless the command has left work running that now ends with the run."""
    if evidence.children:
        problem = f"its command left {', '.join(evidence.children)} running, which was killed when the run ended"
        for lease in record.open_leases:
            record = record.noting("lease", f"{lease.key} is not done: {problem}")
        return record.with_backoff(problem=f"{problem}; keep the work in the foreground")
    for lease in record.open_leases:
        record = leases.end(record, lease, "done", "its command succeeded", now)
    return record


def _follow(
    record: Record, outcome: str, parks: bool, same_boot: bool, settings: Settings, now: Now
) -> tuple[Record, str]:
    """Apply the restart policy, and say what happens next."""
    spec = record.spec
    if outcome == "stopped":
        return record.with_intent(stopped=True), "it stays down until it is started"
    if not resumes(spec.restart, outcome):
        if outcome == "exited":
            return record.resting("finished"), "it is finished"
        problem = ("interrupted: " if outcome in ("shutdown", "vanished") else "") + story(outcome)
        return record.resting("failed").with_backoff(problem=problem), f"it stays down (restart: {spec.restart})"
    crashed = same_boot and outcome not in ("restarted", "parked", "shutdown")
    if outcome == "restarted" or (crashed and outcome != "vanished"):
        record = record.with_history(restarts=record.history.restarts + 1)
    sequel = "it resumes at the next boot" if outcome == "shutdown" else "it resumes at once"
    if crashed:
        record, wait = back_off(record, story(outcome), settings, now)
        sequel = f"it resumes in {show_duration(wait)}" if wait else sequel
    if not record.intent.urgent and (parks or outcome == "parked" or (spec.attended and outcome != "restarted")):
        return record.resting("parked"), "it comes back at the next attach or send"
    return record, sequel


def back_off(record: Record, problem: str, settings: Settings, now: Now) -> tuple[Record, float]:
    crashes = record.backoff.crashes + 1
    wait = delay(crashes, settings)
    record = record.with_backoff(crashes=crashes, boot=now.boot)
    return (record.with_backoff(retry_at=now.clock + wait, problem=problem) if wait else record), wait


def retries_at(record: Record, now: Now) -> float | None:
    """Return when the backoff ends. Backoff does not outlast a boot."""
    return record.backoff.retry_at if record.backoff.boot == now.boot and status.comes_back(record) else None


def parks_at(record: Record, settings: Settings, now: Now) -> float | None:
    run, after = record.run, record.spec.park_after
    if not after or run is None or run.ready_at is None or status.state(record) != "idle":
        return None
    if obstacle(record, "park", Presence(), settings, now):
        return None
    return max(record.session.quiet_at, run.ready_at) + after
