"""attach: wait for a run, show it, and follow the session into the next."""

import argparse
import os
import signal
import sys
import termios

from hostagent.cli import output
from hostagent.cli.console import connect
from hostagent.cli.tmux_client import TmuxClient
from hostagent.cli.verbs import Verb
from hostagent.model.errors import BadInputError, HostagentError, NoSuchSessionError
from hostagent.model.record import Record
from hostagent.policy import endings, status
from hostagent.service import terminals, views


def _configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", help="the session")
    parser.add_argument("-r", "--read-only", action="store_true", help="watch without typing")


def _farewell(record: Record) -> None:
    name, session = record.name, record.session
    if status.state(record) == "failed":
        cause = session.backoff.problem or endings.story(session.history.outcome or "vanished")
        raise HostagentError(f"{name} has failed: {cause}", f"see its last output with: hostagent logs {name}")
    how = "was stopped" if session.intent.stopped else "has finished"
    output.say(f"{name} {how}; see its last output with: hostagent logs {name}")


def _leave(number: int, _: object) -> None:
    signal.signal(number, signal.SIG_IGN)
    sys.exit(128 + number)


def _run(arguments: argparse.Namespace) -> None:
    context = connect(arguments)
    record = views.named(context, arguments.name).record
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
            record, server = terminals.next_run(context, record.id, over)
        except NoSuchSessionError:
            if not over:
                raise
            return output.say(f"{name} was removed")
        if server is None:
            return _farewell(record)
        if over:  # keys that were meant for the last run could answer a dialog in this one
            termios.tcflush(0, termios.TCIFLUSH)
        if TmuxClient(context, record, server, arguments.read_only).show():
            return output.say(f"detached from {name}, which keeps running")
        over = context.rundir(record).token


VERB = Verb(_configure, _run, "hostagent attach api\nhostagent attach api --read-only")
