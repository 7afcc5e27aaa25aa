"""receipts."""

import argparse

from hostagent.cli import output, waiting
from hostagent.cli.verbs import Verb, checked
from hostagent.model import values
from hostagent.service import reports
from hostagent.store import history, records


def _configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", nargs="?", metavar="NAME", help="only this session's")
    parser.add_argument(
        "-n", "--lines", metavar="N", type=checked(values.count), default=100, help="the newest N (100)"
    )
    output.json_option(parser)


def _run(arguments: argparse.Namespace) -> None:
    context = waiting.lenient_context()
    whose = records.named(context.db, arguments.name).session.id if arguments.name else None
    found = history.receipts(context.db, arguments.lines, whose)
    if arguments.json:
        output.print_json([reports.receipt(name, receipt) for name, receipt in found])
        return
    rows = [
        (x.key or str(x.id), name, x.kind, x.state, output.local_time(x.changed_wall), x.detail or "")
        for name, x in found
    ]
    print(
        output.table(("ID", "SESSION", "KIND", "STATE", "SINCE", "DETAIL"), rows, optional=("SINCE",))
        if rows
        else "no receipts"
    )


RECEIPTS = Verb(_configure, _run, "hostagent receipts\nhostagent receipts api --json")
