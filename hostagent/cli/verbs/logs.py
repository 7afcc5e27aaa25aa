"""logs: show a session's scrollback."""

import argparse
import json
import sys

from hostagent.cli import output
from hostagent.cli.console import connect
from hostagent.cli.verbs import Verb, checked
from hostagent.model import values
from hostagent.service import logs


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


def _print(lines: list[str], name: str, as_json: bool) -> None:
    for line in lines:
        print(json.dumps({"session": name, "line": line}) if as_json else line)
    sys.stdout.flush()


def _run(arguments: argparse.Namespace) -> None:
    context = connect(arguments)
    found = logs.read(context, arguments.name)
    wanted = found.lines[-arguments.lines :] if arguments.lines else found.lines
    if arguments.json and not arguments.follow:
        output.print_json(found._replace(lines=wanted))
        return
    _print(wanted, found.session, arguments.json)
    for lines in logs.follow(context, found.session, found.lines) if arguments.follow else ():
        _print(lines, found.session, arguments.json)


VERB = Verb(_configure, _run, "hostagent logs api -n 50\nhostagent logs build -f")
