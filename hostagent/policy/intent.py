"""What start, stop, restart and rm mean for a session."""

from hostagent.model.errors import HostagentError, NotYetError
from hostagent.model.record import Record
from hostagent.model.session import Backoff
from hostagent.model.time import Now
from hostagent.policy import prompts, status


def start(record: Record, by: str) -> Record:
    """Have the session run. A removal that waits for the session to be idle still stands."""
    if record.run and not record.intent.stopped:
        return record
    if record.run:  # the run is still on its way down, and has to come back
        record = record.with_run(ending="restart")
    record = record.with_session(record.session._replace(rest=None, backoff=Backoff()))
    remove = None if record.intent.remove == "now" else record.intent.remove
    return record.with_intent(stopped=False, restart=None, remove=remove).noting("start", f"started by {by}")


def wake(record: Record, by: str) -> Record:
    """Put a session that somebody waits for at the front of the queue."""
    if record.intent.stopped or record.session.rest in ("finished", "failed"):
        raise NotYetError(f"{record.name} is {_resting_state(record)}", f"start it with: hostagent start {record.name}")
    if record.intent.urgent or (record.run and not record.run.ending):
        return record
    if record.session.rest == "parked":
        record = record.resting(None).with_backoff(boot="").noting("woken", f"woken by {by}")
    else:
        record = record.noting("await-watchdog", f"{by} waits for the watchdog to start it")
    return record.with_intent(urgent=True)


def _resting_state(record: Record) -> str:
    return "stopped" if record.intent.stopped else status.state(record)


def stop(record: Record, by: str, now: Now) -> Record:
    if record.intent.stopped:
        return record
    record = record.with_intent(stopped=True, urgent=False, restart=None).with_backoff(retry_at=None)
    record = record.with_waiting(reason=None, for_slot_at=None)
    return prompts.no_next_run(record, now).noting("stop", f"stopped by {by}")


def stop_while_down(record: Record, now: Now) -> Record:
    """Take in a `systemctl stop` of a unit that was down. A start that the user has asked for since then stands."""
    asked_to_start = record.history.runs and not record.backoff.boot
    return record if record.run or asked_to_start else stop(record, "systemctl", now)


def refuse_open_lease(record: Record, verb: str, way_out: str) -> None:
    for lease in record.open_leases:
        raise HostagentError(
            f"cannot {verb} {record.name}: it holds the open lease {lease.key}",
            f"end it with: hostagent lease done {lease.key}; {way_out}",
        )


def remove(record: Record, by: str, now: Now) -> Record:
    """Stop the session for good. Whoever first sees it down forgets it, because a session may remove itself."""
    return stop(record, by, now).with_intent(remove="now").noting("rm", f"its removal was asked for by {by}")


def restart(record: Record, when_idle: bool, fresh: bool) -> Record:
    if record.intent.stopped or record.session.rest == "finished":
        raise NotYetError(
            f"cannot restart {record.name}: it is {_resting_state(record)}",
            f"start it with: hostagent start {record.name}",
        )
    how = "restart" + (" when idle" if when_idle else "") + (" in a new conversation" if fresh else "")
    record = record.with_intent(fresh=fresh or record.intent.fresh).with_backoff(crashes=0)
    record = record.noting("restart", f"{how} requested")
    if record.run:
        return record.with_intent(restart="when-idle" if when_idle and record.intent.restart != "now" else "now")
    return record.resting("parked" if status.is_parked(record) else None).with_backoff(retry_at=None, problem=None)
