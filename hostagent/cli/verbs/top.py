"""top: the interactive overview."""

import argparse
import sys

from hostagent.cli import shared_options
from hostagent.cli.verbs import Verb
from hostagent.model.errors import BadInputError
from hostagent.service.context import Context


def _run(arguments: argparse.Namespace) -> None:
    if arguments.json or not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise BadInputError("top needs a terminal, and prints no JSON", "over ssh, pass -t; or run: hostagent ls")
    from hostagent.cli.top.app import Top

    Top(Context(), shared_options.selection(arguments)).run()


VERB = Verb(shared_options.add_selection, _run, "hostagent top\nhostagent top --group reviews")
