"""Waiting for a launch, and judging it."""

import argparse
import sys
from collections.abc import Callable, Iterable

from hostagent.cli import output
from hostagent.cli.verbs import checked
from hostagent.cli.waiting import Wait, describe
from hostagent.host import processes
from hostagent.model import values
from hostagent.model.errors import HostagentError, NotYetError
from hostagent.model.record import Record
from hostagent.model.values import printable, show_duration
from hostagent.policy import endings, prompts, status
from hostagent.service import views
from hostagent.service.context import Context
from hostagent.service.views import View

# A command counts as started once it has lasted a moment and waits for something, or else has lasted longer.
COMMAND_GRACE = 0.3
BUSY_COMMAND_GRACE = 2.0
_BLOCKS = {
    "dialog": "it shows a dialog, which hostagent does not answer",
    "login": "it needs a login",
    "limit": "it has hit a usage limit",
}


def configure(parser: argparse.ArgumentParser, timeout: float | None = 60.0, default: str = "60s") -> None:
    parser.add_argument("--no-wait", action="store_true", help="return as soon as the request is stored")
    parser.add_argument(
        "--timeout",
        metavar="DUR",
        type=checked(values.duration),
        default=timeout,
        help=f"how long to wait for a session ({default})",
    )


def has_come_up(context: Context, view: View, before: Record) -> bool:
    """Whether the launch that followed `before` has succeeded. Raises if it has failed or is blocked."""
    record = view.record
    session, run, name = record.session, record.run, record.name
    if view.state == "unknown":
        return False
    if view.state == "blocked":
        raise NotYetError(
            f"{name} is blocked: {_BLOCKS[status.block(record) or '']}", f"look at it with: hostagent attach {name}"
        )
    if view.state == "stopped":
        raise NotYetError(f"{name} has been stopped", f"see why with: hostagent events {name}")
    if view.state == "failed" or session.crashes > before.session.crashes:
        ran = session.runs > before.session.runs and session.last_outcome
        cause = session.problem or endings.story(session.last_outcome or "vanished")
        if ran and session.last_output:
            print(printable(session.last_output, keep="\n"), file=sys.stderr)
        sequel = "it is tried again with backoff" if status.comes_back(record) else "it stays down"
        raise HostagentError(
            f"{name} did not come up: {cause}",
            f"{sequel}; mend it with hostagent set, or remove it with: hostagent rm {name}",
        )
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
    """A session that waits for a place in its group is as far as it can get."""
    with Wait(timeout, context) as wait:
        for _ in wait:
            view = views.look_at(context, before.session.id)
            if has_come_up(context, view, before) or view.record.session.wants_slot_at is not None:
                return view
            wait.what = describe(view)
    raise NotYetError(f"after {show_duration(timeout)}, {wait.what}", f"see why with: hostagent explain {before.name}")


def check_opening(view: View) -> None:
    for receipt in status.undelivered(view.record):
        raise NotYetError(
            f"the opening prompt is {receipt.state}: {receipt.detail}",
            f"look at it with: hostagent attach {view.record.name}",
        )


def wait_for_each(
    context: Context,
    started: Iterable[Record],
    arguments: argparse.Namespace,
    check: Callable[[View], None] | None = None,
) -> int:
    """One that fails is reported, and the others are still waited for. Returns the exit code."""
    code = 0
    for record in [] if arguments.no_wait else started:
        try:
            view = wait_for(context, record, arguments.timeout)
            if check:
                check(view)
        except HostagentError as error:
            output.report(error)
            code = code or error.exit_code
    return code
