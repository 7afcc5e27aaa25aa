"""events: show the log of decisions."""

import argparse
import json
import sys

from hostagent.cli import output
from hostagent.cli.console import connect
from hostagent.cli.verbs import Verb, checked
from hostagent.model import values
from hostagent.service import overview


def _configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", nargs="?", metavar="NAME", help="only this session's; it may have been removed")
    parser.add_argument(
        "-n", "--lines", metavar="N", type=checked(values.count), default=200, help="the newest N (200)"
    )
    parser.add_argument("-f", "--follow", action="store_true", help="keep printing; with --json, one object a line")
    output.json_option(parser)


def _run(arguments: argparse.Namespace) -> None:
    context, name = connect(arguments), arguments.name or None
    if arguments.json and not arguments.follow:
        output.print_json(overview.events(context, name, arguments.lines))
        return
    for events in overview.follow_events(context, name, arguments.lines):
        for event in events:
            print(json.dumps(event._asdict()) if arguments.json else output.event_line(event))
        sys.stdout.flush()
        if not arguments.follow:
            return


VERB = Verb(_configure, _run, "hostagent events api\nhostagent events -f --json")
