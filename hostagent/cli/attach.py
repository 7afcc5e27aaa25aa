"""attach: wait for a run, show it, and follow the session into the next."""

import argparse
import os
import signal
import sys
import termios

from hostagent.cli import output, waiting
from hostagent.cli.client import Client
from hostagent.cli.verbs import Verb
from hostagent.model.errors import BadInputError, HostagentError, NoSuchSessionError, NotYetError
from hostagent.model.record import Record
from hostagent.policy import endings, runs, status
from hostagent.service import views
from hostagent.service.context import Context
from hostagent.store import records

# A run that has taken this long to start or to end may be waiting for a watchdog that is not there.
PATIENCE = 5.0


def _configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", help="the session")
    parser.add_argument("-r", "--read-only", action="store_true", help="watch without typing")


def _next_run(context: Context, session_id: int, over: str | None) -> tuple[Record, int | None]:
    """Wait for a run with its program up, and return it with its tmux server. Only the watchdog launches.

    After the run `over`, this waits through backoff, and returns no server if the session stays down.
    """
    with waiting.Wait(None) as wait:
        for _ in wait:
            view = views.look_at(context, session_id)
            record, session = view.record, view.record.session
            going = record.run and (record.run.ending or session.stopped or record.run.token == over)
            if view.pid and not going and (server := context.rundir(record).server()):
                return record, server
            wait.what = waiting.describe(view)
            if record.run or context.load(session_id).run:
                if wait.elapsed > PATIENCE and not session.stopped:
                    waiting.need_watchdog(context)
                continue
            if over and (session.stopped or session.rest in ("finished", "failed")):
                return record, None
            if not over or session.rest == "parked" or not session.retry_at:
                context.change(session_id, lambda x: runs.wake(x, "attach"))
            waiting.need_watchdog(context)
            if not session.urgent:
                context.wake(session_id)
            if view.state == "failed" and not over:
                raise NotYetError(wait.what, f"see what happens next with: hostagent explain {record.name}")
    raise AssertionError("a wait without a deadline does not end")


def _farewell(record: Record) -> None:
    name, session = record.name, record.session
    if status.state(record) == "failed":
        cause = session.problem or endings.story(session.last_outcome or "vanished")
        raise HostagentError(f"{name} has failed: {cause}", f"see its last output with: hostagent logs {name}")
    how = "was stopped" if session.stopped else "has finished"
    output.say(f"{name} {how}; see its last output with: hostagent logs {name}")


def _leave(number: int, _: object) -> None:
    signal.signal(number, signal.SIG_IGN)
    sys.exit(128 + number)


def _run(arguments: argparse.Namespace) -> None:
    context = waiting.lenient_context()
    record = records.named(context.db, arguments.name)
    name = record.name
    if not sys.stdin.isatty():
        raise BadInputError("attach needs a terminal", f"over ssh, pass -t; or read it with: hostagent logs {name}")
    if os.path.realpath(os.environ.get("TMUX", "").partition(",")[0]) == os.path.realpath(context.paths.socket(name)):
        raise BadInputError(f"this terminal is inside {name} already", "detach first, with Ctrl-b d")
    for number in (signal.SIGHUP, signal.SIGTERM):
        signal.signal(number, _leave)
    over = None
    while True:
        try:
            record, server = _next_run(context, record.session.id, over)
        except NoSuchSessionError:
            if not over:
                raise
            return output.say(f"{name} was removed")
        if server is None:
            return _farewell(record)
        if over:  # keys that were meant for the last run could answer a dialog in this one
            termios.tcflush(0, termios.TCIFLUSH)
        if Client(context, record, server, arguments.read_only).show():
            return output.say(f"detached from {name}, which keeps running")
        over = context.rundir(record).token


ATTACH = Verb(_configure, _run, "hostagent attach api\nhostagent attach api --read-only")
