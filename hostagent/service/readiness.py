"""Waiting until a session that was started is ready, or has failed."""

from collections.abc import Callable, Iterable

from hostagent.host import processes
from hostagent.model.errors import HostagentError, NotYetError
from hostagent.model.record import Record
from hostagent.model.values import show_duration
from hostagent.policy import endings, prompts, status
from hostagent.service import reports, views, waiting
from hostagent.service.context import Context
from hostagent.service.views import View

TIMEOUT = 60.0
# A command counts as started once it has lasted a moment and waits for something, or else has lasted longer.
COMMAND_GRACE = 0.3
BUSY_COMMAND_GRACE = 2.0
_BLOCKS = {
    "dialog": "it shows a dialog, which hostagent does not answer",
    "login": "it needs a login",
    "limit": "it has hit a usage limit",
}


def has_come_up(context: Context, view: View, before: Record) -> bool:
    """Return whether the launch that followed `before` has succeeded. Raise an error if it failed or is blocked."""
    record = view.record
    session, run, name = record.session, record.run, record.name
    if view.state == "unknown":
        return False
    if status.block(record) == "budget":  # it is up, and only its prompts wait
        context.observer.warn(f"{name} takes no prompt for now: {session.over_budget}")
        return True
    if view.state == "blocked":
        raise NotYetError(
            f"{name} is blocked: {_BLOCKS[status.block(record) or '']}", f"look at it with: hostagent attach {name}"
        )
    if view.state == "stopped":
        raise NotYetError(f"{name} has been stopped", f"see why with: hostagent events {name}")
    if view.state == "failed" or session.backoff.crashes > before.backoff.crashes:
        ran = session.history.runs > before.history.runs and session.history.outcome
        cause = session.backoff.problem or endings.story(session.history.outcome or "vanished")
        sequel = "it is tried again with backoff" if status.comes_back(record) else "it stays down"
        error = HostagentError(
            f"{name} did not come up: {cause}",
            f"{sequel}; mend it with hostagent set, or remove it with: hostagent rm {name}",
        )
        error.output = session.history.output if ran or session.worktree.is_pending else ""
        raise error
    if run is None or view.pid is None:
        return view.state in ("finished", "parked")
    if not record.spec.is_agent:
        return context.now().clock - run.started_at >= (
            COMMAND_GRACE if processes.is_asleep(view.pid) else BUSY_COMMAND_GRACE
        )
    return run.ready_at is not None and (run.busy or run.box_seen) and not _opening_is_on_its_way(record)


def _opening_is_on_its_way(record: Record) -> bool:
    return any(x.kind == "opening" for x in prompts.having(record, "queued") + prompts.having(record, "sent"))


def wait_for(context: Context, before: Record, timeout: float) -> View:
    """Wait until a session is ready, or waits for a place in its group."""
    with waiting.on_watchdog(context, timeout) as wait:
        for _ in wait:
            view = views.look_at(context, before.id)
            if has_come_up(context, view, before) or view.record.waiting.for_slot_at is not None:
                return view
            wait.what = reports.describe(view)
    raise NotYetError(f"after {show_duration(timeout)}, {wait.what}", f"see why with: hostagent explain {before.name}")


def check_opening(view: View) -> None:
    for receipt in status.undelivered(view.record):
        raise NotYetError(
            f"the opening prompt is {receipt.state}: {receipt.detail}",
            f"look at it with: hostagent attach {view.record.name}",
        )


def wait_for_each(
    context: Context, started: Iterable[Record], timeout: float, check: Callable[[View], None] | None = None
) -> list[HostagentError]:
    """Wait for each session, and return the errors of those that did not come up."""
    errors = []
    for record in started:
        try:
            view = wait_for(context, record, timeout)
            if check:
                check(view)
        except HostagentError as error:
            errors.append(error)
    return errors
