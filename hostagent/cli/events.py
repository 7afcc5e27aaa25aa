"""events."""

import argparse
import json
import sys

from hostagent.cli import output, waiting
from hostagent.cli.verbs import Verb, checked
from hostagent.model import values
from hostagent.model.errors import NoSuchSessionError
from hostagent.service import reports
from hostagent.store import history, records
from hostagent.store.history import Entry


def _configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", nargs="?", metavar="NAME", help="only this session's; it may have been removed")
    parser.add_argument(
        "-n", "--lines", metavar="N", type=checked(values.count), default=200, help="the newest N (200)"
    )
    parser.add_argument("-f", "--follow", action="store_true", help="keep printing; with --json, one object a line")
    output.json_option(parser)


def line(event: Entry, named: bool = True) -> str:
    return f"{output.local_time(event.wall)} {event.name + ' ' if named else ''}{event.kind}: {event.text}"


def _report(event: Entry) -> reports.Report:
    return {
        "id": event.id,
        "at": reports.timestamp(event.wall),
        "session": event.name,
        "kind": event.kind,
        "reason": event.text,
    }


def _run(arguments: argparse.Namespace) -> None:
    db, whose = waiting.lenient_context().db, None
    if arguments.name:
        name = values.printable(arguments.name)
        if (whose := records.id_of(db, name) or history.last_named(db, name)) is None:
            raise NoSuchSessionError(name)
    if arguments.json and not arguments.follow:
        output.print_json([_report(event) for event in history.events(db, arguments.lines, whose)])
        return
    last, limit = 0, arguments.lines
    for _ in waiting.Wait(None if arguments.follow else 0):
        for event in history.events(db, limit, whose, last):
            print(json.dumps(_report(event)) if arguments.json else line(event))
            last = event.id
        limit = history.MOST_EVENTS
        sys.stdout.flush()


EVENTS = Verb(_configure, _run, "hostagent events api\nhostagent events -f --json")
