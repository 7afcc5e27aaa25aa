"""wait: wait until sessions are in a state."""

import argparse

from hostagent.cli import shared_options
from hostagent.cli.console import connect
from hostagent.cli.verbs import Verb, checked
from hostagent.model import values
from hostagent.service import sessions


def _configure(parser: argparse.ArgumentParser) -> None:
    shared_options.add_selection(parser)
    parser.add_argument(
        "--until",
        metavar="STATE[,STATE]",
        type=checked(shared_options.states),
        required=True,
        help="any of these states",
    )
    parser.add_argument(
        "--timeout", metavar="DUR", type=checked(values.duration), help="give up with exit code 3 (default: never)"
    )


def _run(arguments: argparse.Namespace) -> None:
    context = connect(arguments)
    found = sessions.wait(context, shared_options.selection(arguments), arguments.until, arguments.timeout)
    shared_options.show_sessions(context, arguments, found)


VERB = Verb(
    _configure,
    _run,
    "hostagent wait api --until idle,blocked --timeout 1h\nhostagent wait --group builds --until finished,failed",
)
