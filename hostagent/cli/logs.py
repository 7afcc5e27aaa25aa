"""logs."""

import argparse
import contextlib
import json
import sys
import time

from hostagent.cli import output, waiting
from hostagent.cli.verbs import Verb, checked
from hostagent.host import processes
from hostagent.host.tmux.server import Tmux
from hostagent.model import values
from hostagent.model.errors import HostagentError, NoSuchSessionError
from hostagent.model.record import Record
from hostagent.model.terminal import plain_lines
from hostagent.policy import scrollback as policy
from hostagent.policy import status
from hostagent.service import scrollback
from hostagent.service.context import Context
from hostagent.store import records

POLL = 0.2


def _configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", help="the session")
    parser.add_argument("-n", "--lines", metavar="N", type=checked(values.count), help="only the last N")
    parser.add_argument(
        "-f",
        "--follow",
        action="store_true",
        help="keep printing until the session is down for good; with --json, one object a line",
    )
    output.json_option(parser)


def _server(context: Context, record: Record) -> int | None:
    """The tmux server of a run whose program is up."""
    return context.rundir(record).server() if record.run and context.rundir(record).program() else None


def _read(context: Context, record: Record) -> tuple[list[str], bool]:
    """The text of the program's pane, and whether it comes from a live one."""
    if server := _server(context, record):
        tmux = Tmux(context.paths.socket(record.name), server)
        try:
            return plain_lines(tmux.snapshot(context.settings.scrollback_lines).main.text), True
        except HostagentError as error:
            if _server(context, record) and not context.rundir(record).last_dump():
                raise error.about(f"cannot read {record.name}") from None
    snapshot = (context.rundir(record).last_dump() if record.run else None) or scrollback.kept(
        context, record.session.id
    )
    return plain_lines(snapshot.main.text if snapshot else record.session.last_output), False


def _print(lines: list[str], name: str, as_json: bool) -> None:
    for line in lines:
        print(json.dumps({"session": name, "line": line}) if as_json else line)
    sys.stdout.flush()


def _follow(context: Context, record: Record, shown: list[str], as_json: bool) -> None:
    """A pane is captured again only after output, and until two looks agree."""
    last, output, token = shown, None, record.run and record.run.token
    while record.run or status.comes_back(record) or (record.session.rest == "parked" and not record.session.stopped):
        time.sleep(POLL)
        record = context.load(record.session.id)
        server = _server(context, record)
        if record.run and not server:  # it is starting or ending
            continue
        before, output = output, (server, processes.bytes_read(server) if server else record.session.runs)
        if output == before and output[1] is not None and shown == last:
            continue
        try:
            lines, live = _read(context, record)
        except HostagentError:
            output = None
            continue
        if record.run and record.run.token != token:
            token, shown = record.run.token, shown if context.settings.scrollback_enabled else []
        ready, last = policy.settled(last, lines) if live else lines, lines
        _print(policy.fresh(shown, ready), record.name, as_json)
        shown = ready


def _run(arguments: argparse.Namespace) -> None:
    context = waiting.lenient_context()
    record = records.named(context.db, arguments.name)
    lines, live = _read(context, record)
    wanted = lines[-arguments.lines :] if arguments.lines else lines
    if not live and not context.settings.scrollback_enabled:
        output.warn("scrollback.enabled is off, so at most the last lines of a program that exited are kept")
    if arguments.json and not arguments.follow:
        output.print_json({"session": record.name, "live": live, "lines": wanted})
        return
    _print(wanted, record.name, arguments.json)
    if arguments.follow:
        with contextlib.suppress(NoSuchSessionError):
            _follow(context, record, lines, arguments.json)


LOGS = Verb(_configure, _run, "hostagent logs api -n 50\nhostagent logs build -f")
