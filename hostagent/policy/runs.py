"""Opening a run, and what the user's verbs mean for the next one."""

from typing import Literal

from hostagent.model.errors import HostagentError, NotYetError
from hostagent.model.record import Record
from hostagent.model.session import Run
from hostagent.model.settings import Settings
from hostagent.model.time import Now
from hostagent.policy import endings, prompts, status


def choose_conversation(record: Record, has_turns: bool) -> Literal["resume", "fresh"]:
    """`has_turns` is what the transcript of the session's conversation shows now."""
    session = record.session
    if session.fresh or session.conversation is None:
        return "fresh"
    if has_turns:
        return "resume"
    if session.had_turn:
        raise HostagentError(
            f"the transcript of its conversation {session.conversation} is gone",
            f"restore it, or begin a new conversation with: hostagent restart --fresh {record.name}",
        )
    return "fresh"


def open_run(record: Record, token: str, conversation: str | None, resume: bool, now: Now) -> Record:
    session, spec = record.session, record.spec
    if not resume:
        record = record.with_session(conversation=conversation, transcript=None, had_turn=False)
    if session.fresh:
        record = record.with_session(interrupted=False, turn_failed=False)
    # A conversation that was adopted owes nothing yet, and one that never began has nothing to resume but its debts.
    resumed = spec.is_agent and session.runs > 0 and (resume or status.owes_work(record))
    briefed = not any(x.kind == "opening" and x.state == "queued" for x in record.receipts)
    after_boot = session.boot not in ("", now.boot)
    run = Run(token, now.boot, now.clock, now.wall, spec.backend, resumed, after_boot)
    if resumed and briefed:
        run = run._replace(nudge="resumed", nudge_at=now.clock)
    record = record._replace(run=run).with_session(
        had_turn=resume,
        runs=session.runs + 1,
        boot=now.boot,
        fresh=False,
        urgent=False,
        retry_at=None,
        problem=None,
        holding=None,
        leftovers=(),
        # A new run may have new credentials; a usage limit with a known end still stands.
        block=session.block if session.block_until_wall else None,
    )
    how = f"run {session.runs + 1}"
    if spec.is_agent:
        how += f" resumes conversation {conversation}" if resume else f" begins conversation {conversation or ''}"
    why = f", after {session.last_outcome}" if session.last_outcome else ""
    return prompts.run_opened(record).noting("launched", how.strip() + why)


def abandon_run(record: Record, why: str) -> Record:
    """Forget a run that no unit took up. Nothing ran, so nothing was sent and no lease gets an outcome."""
    record = prompts.run_abandoned(record)._replace(run=None)
    return record.with_session(runs=record.session.runs - 1).noting("abandoned", f"the run never started: {why}")


def fail(record: Record, error: HostagentError, settings: Settings, now: Now) -> Record:
    """A launch has failed its checks. Only a new cause is worth an event."""
    problem = f"{error.cause}; {error.hint}"
    if problem != record.session.problem:
        record = record.noting("failed", f"cannot start: {error.cause}; it is tried again with backoff")
    record, wait = endings.back_off(record, problem, settings, now)
    retry_at = now.clock + (wait or settings.backoff_first)
    return record.with_session(problem=problem, retry_at=retry_at, urgent=False, holding=None)


def start(record: Record, by: str) -> Record:
    session = record.session
    if record.run and not session.stopped:
        return record
    if record.run:  # it is still on its way down: have it come back
        record = record.with_run(ending="restart")
    record = record.with_session(stopped=False, rest=None, retry_at=None, problem=None, crashes=0, wish=None, boot="")
    return record.noting("start", f"started by {by}")


def wake(record: Record, by: str) -> Record:
    """Somebody waits for a session that should run: put it at the front of the queue."""
    session = record.session
    if session.stopped or session.rest in ("finished", "failed"):
        raise NotYetError(f"{record.name} is {resting_state(record)}", f"start it with: hostagent start {record.name}")
    if session.urgent or (record.run and not record.run.ending):
        return record
    if session.rest == "parked":
        record = record.with_session(rest=None, boot="").noting("woken", f"woken by {by}")
    else:
        record = record.noting("await-watchdog", f"{by} waits for the watchdog to start it")
    return record.with_session(urgent=True)


def resting_state(record: Record) -> str:
    return "stopped" if record.session.stopped else status.state(record)


def stop(record: Record, by: str, now: Now) -> Record:
    if record.session.stopped:
        return record
    record = record.with_session(stopped=True, urgent=False, wish=None, holding=None, retry_at=None, wants_slot_at=None)
    return prompts.no_next_run(record, now).noting("stop", f"stopped by {by}")


def remove(record: Record, by: str, now: Now) -> Record:
    """Whoever first sees it down forgets it. The verb may not get to: a session can remove itself."""
    return (
        stop(record, by, now).with_session(wish="remove-when-idle").noting("rm", f"its removal was asked for by {by}")
    )


def stop_while_down(record: Record, now: Now) -> Record:
    """News of `systemctl stop` can come late. If the user has asked for a start meanwhile, that stands."""
    asked_to_start = record.session.runs and not record.session.boot
    return record if record.run or asked_to_start else stop(record, "systemctl", now)


def restart(record: Record, when_idle: bool, fresh: bool) -> Record:
    session = record.session
    if session.stopped or session.rest == "finished":
        raise NotYetError(
            f"cannot restart {record.name}: it is {resting_state(record)}",
            f"start it with: hostagent start {record.name}",
        )
    how = "restart" + (" when idle" if when_idle else "") + (" in a new conversation" if fresh else "")
    record = record.with_session(fresh=fresh or session.fresh, crashes=0).noting("restart", f"{how} requested")
    if record.run:
        return record.with_session(wish="restart-when-idle" if when_idle else "restart")
    return record.with_session(rest="parked" if session.rest == "parked" else None, retry_at=None, problem=None)
