"""start, stop and rm."""

import argparse
import contextlib
from collections.abc import Sequence

from hostagent.cli import coming_up, output, selection, waiting
from hostagent.cli.verbs import Verb
from hostagent.model.errors import HostagentError, NoSuchSessionError
from hostagent.model.record import Record
from hostagent.policy import runs
from hostagent.service import endings, reports, stopping, views
from hostagent.service.context import Context
from hostagent.store import records


def show(context: Context, arguments: argparse.Namespace, acted_on: Sequence[Record]) -> None:
    seen = views.look(context, records.reload(context.db, acted_on))
    if arguments.json:
        output.print_json([reports.session(context, view) for view in seen])
    else:
        output.say("\n".join(map(waiting.describe, seen)) or "no session matches")


def _configure_start(parser: argparse.ArgumentParser) -> None:
    selection.configure(parser, asks=True)
    coming_up.configure(parser)


def _start(arguments: argparse.Namespace) -> int:
    context = waiting.strict_context()
    seen = selection.select(context, arguments)
    waiting.need_watchdog(context)
    for view in seen:
        if view.pid is None:
            with waiting.Wait(5) as wait:  # its last run is over, and about to be closed
                for _ in wait:
                    if (
                        not (latest := context.load(view.record.session.id)).run
                        or context.rundir(latest).phase()[0] != "over"
                    ):
                        break
    with context.db.transaction():
        started = [context.change(x.record.session.id, lambda x: runs.start(x, "hostagent start")) for x in seen]
    for record in started:
        context.wake(record.session.id)
    code = coming_up.wait_for_each(context, started, arguments)
    show(context, arguments, started)
    return code


def _stop(arguments: argparse.Namespace) -> None:
    context = waiting.lenient_context()
    seen = selection.select(context, arguments)
    selection.confirm(arguments, "Stop", seen)
    found = [view.record for view in seen]
    with waiting.progress("stopping"):
        stopping.stop(context, found, "hostagent stop")
    show(context, arguments, found)
    for record in found:
        if record.open_leases:
            output.warn(f"{record.name} leaves stranded: {', '.join(x.key for x in record.open_leases)}")


def _configure_rm(parser: argparse.ArgumentParser) -> None:
    selection.configure(parser, asks=True)
    parser.add_argument("-f", "--force", action="store_true", help="even with an open lease")


def _rm(arguments: argparse.Namespace) -> None:
    context = waiting.lenient_context()
    seen = selection.select(context, arguments)
    found = [view.record for view in seen]
    for record in found:
        if record.open_leases and not arguments.force:
            key = record.open_leases[0].key
            raise HostagentError(
                f"cannot remove {record.name}: it holds the open lease {key}",
                f"end it with: hostagent lease done {key}; or pass --force",
            )
    selection.confirm(arguments, "Remove", seen)
    remove(context, found, "hostagent rm")
    if arguments.json:
        output.print_json([{"name": record.name, "removed": True} for record in found])
    else:
        output.say("\n".join(f"removed {record.name}" for record in found) or "no session matches")


def remove(context: Context, found: Sequence[Record], by: str) -> None:
    """Transcripts and working files are left alone."""
    with waiting.progress("stopping"):
        stopping.stop(context, found, by, remove=True)
    for record in found:
        with waiting.Wait(10) as wait, contextlib.suppress(NoSuchSessionError):
            if not any(endings.forget(context, record.session.id) for _ in wait):
                raise HostagentError(f"cannot remove {record.name}: it has been started again", "try again")
    context.db.scrub()


START = Verb(_configure_start, _start, "hostagent start api\nhostagent start --state stopped")
STOP = Verb(
    lambda parser: selection.configure(parser, asks=True),
    _stop,
    "hostagent stop api web\nhostagent stop --group reviews --yes",
)
RM = Verb(_configure_rm, _rm, "hostagent rm api\nhostagent rm --state finished --yes")
