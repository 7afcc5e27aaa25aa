"""receipts: show what became of prompts."""

import argparse

from hostagent.cli import output
from hostagent.cli.console import connect
from hostagent.cli.verbs import Verb, checked
from hostagent.model import values
from hostagent.service import overview


def _configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", nargs="?", metavar="NAME", help="only this session's")
    parser.add_argument(
        "-n", "--lines", metavar="N", type=checked(values.count), default=100, help="the newest N (100)"
    )
    output.json_option(parser)


def _run(arguments: argparse.Namespace) -> None:
    found = overview.receipts(connect(arguments), arguments.name or None, arguments.lines)
    if arguments.json:
        output.print_json(found)
        return
    rows = [(x.id, x.session, x.kind, x.state, output.local_stamp(x.changed_at), x.detail or "") for x in found]
    header = ("ID", "SESSION", "KIND", "STATE", "SINCE", "DETAIL")
    print(output.table(header, rows, optional=("SINCE",)) if rows else "no receipts")


VERB = Verb(_configure, _run, "hostagent receipts\nhostagent receipts api --json")
