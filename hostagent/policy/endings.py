"""How a run ended, and what follows."""

from hostagent.model.observation import Evidence
from hostagent.model.record import Record
from hostagent.model.settings import Settings
from hostagent.model.time import Now
from hostagent.model.values import show_duration
from hostagent.policy import leases, prompts, status

# How a shell reports a program that a signal killed.
_SIGNALLED = range(129, 193)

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
    """An outcome in plain words."""
    if outcome in _STORIES:
        return _STORIES[outcome]
    code = int(outcome.removeprefix("died:"))
    return (
        f"the program was killed by signal {code - 128}"
        if code in _SIGNALLED
        else f"the program exited with status {code}"
    )


def outcome_of(record: Record, evidence: Evidence, exits_quietly: bool) -> str:
    """`exits_quietly` is for an agent that exits 0 on a signal, so that 0 proves nothing."""
    run = record.run
    assert run
    if record.session.stopped:
        return "stopped"
    if evidence.shutdown or run.ending == "shutdown":
        return "shutdown"
    if run.ending and run.ending != "lost":
        return {"park": "parked", "remove": "stopped"}.get(run.ending, "restarted")
    if evidence.job and not run.ending:
        return "stopped" if evidence.job == "stop" else "restarted"
    if evidence.oom and evidence.status != 0:
        return "oom"
    if evidence.status is None:
        return "vanished"
    if evidence.status == 0 and not (exits_quietly and (run.busy or status.owes_work(record))):
        return "exited"
    return f"died:{evidence.status}"


def resumes(policy: str, outcome: str) -> bool:
    if outcome in ("restarted", "parked") or policy == "always":
        return True
    if policy == "no" or outcome == "exited":
        return False
    if policy == "on-abnormal" and outcome.startswith("died:"):
        return int(outcome.removeprefix("died:")) in _SIGNALLED
    return True


def delay(crashes: int, settings: Settings) -> float:
    """At once the first time, then doubling up to the cap."""
    return 0 if crashes <= 1 else min(settings.backoff_first * 2.0 ** min(crashes - 2, 60), settings.backoff_max)


def close(record: Record, evidence: Evidence, settings: Settings, now: Now, exits_quietly: bool = False) -> Record:
    """End the current run, with exactly one outcome for each open lease."""
    run = record.run
    assert run
    outcome = outcome_of(record, evidence, exits_quietly)
    record = leases.add_outcome(record, outcome, now)
    if outcome == "exited" and run.backend == "command":
        for lease in record.open_leases:
            record = leases.end(record, lease, "done", "its command succeeded", now)
    record = prompts.run_ended(record, now)._replace(run=None)
    record = record.with_session(
        interrupted=record.session.interrupted or run.busy,
        last_outcome=outcome,
        last_output=evidence.output,
        leftovers=tuple(evidence.leftovers),
        holding=None,
        wish=None if record.session.wish != "remove-when-idle" else record.session.wish,
    )
    stable = now.clock - run.started_at >= settings.backoff_reset_after
    if stable or run.boot != now.boot:
        record = record.with_session(crashes=0)
    record, sequel = _follow(record, outcome, run.ending == "restart-parked", run.boot == now.boot, settings, now)
    record = record.noting("ended", f"{outcome}: {story(outcome)}; {sequel}")
    return record if status.comes_back(record) or record.session.rest == "parked" else prompts.no_next_run(record, now)


def _follow(
    record: Record, outcome: str, parks: bool, same_boot: bool, settings: Settings, now: Now
) -> tuple[Record, str]:
    session, spec = record.session, record.spec
    if outcome == "stopped":
        return record.with_session(stopped=True), "it stays down until it is started"
    if not resumes(spec.restart, outcome):
        if outcome == "exited":
            return record.with_session(rest="finished"), "it is finished"
        problem = ("interrupted: " if outcome in ("shutdown", "vanished") else "") + story(outcome)
        return record.with_session(rest="failed", problem=problem), f"it stays down (restart: {spec.restart})"
    crashed = same_boot and outcome not in ("restarted", "parked", "shutdown")
    if outcome == "restarted" or (crashed and outcome != "vanished"):
        record = record.with_session(restarts=session.restarts + 1)
    sequel = "it resumes at the next boot" if outcome == "shutdown" else "it resumes at once"
    if crashed:
        record, wait = back_off(record, story(outcome), settings, now)
        sequel = f"it resumes in {show_duration(wait)}" if wait else sequel
    if not session.urgent and (parks or outcome == "parked" or (spec.attended and outcome != "restarted")):
        return record.with_session(rest="parked"), "it comes back at the next attach or send"
    return record, sequel


def back_off(record: Record, problem: str, settings: Settings, now: Now) -> tuple[Record, float]:
    crashes = record.session.crashes + 1
    wait = delay(crashes, settings)
    record = record.with_session(crashes=crashes, boot=now.boot)
    return (record.with_session(retry_at=now.clock + wait, problem=problem) if wait else record), wait
