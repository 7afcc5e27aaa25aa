"""cancel: withdraw prompts that are still queued."""

import argparse

from hostagent.cli import output, shared_options
from hostagent.cli.console import connect
from hostagent.cli.verbs import Verb
from hostagent.service import prompts


def _configure(parser: argparse.ArgumentParser) -> None:
    shared_options.add_name(parser)
    parser.add_argument("receipt", nargs="?", metavar="RECEIPT", help="one prompt, by its id; by default all")


def _run(arguments: argparse.Namespace) -> None:
    cancelled = prompts.cancel(connect(arguments), arguments.name, arguments.receipt)
    if arguments.json:
        output.print_json(cancelled)
    else:
        lines = (f"prompt {receipt.id} to {receipt.session} is cancelled" for receipt in cancelled)
        output.say("\n".join(lines) or f"{arguments.name} has no queued prompt")


VERB = Verb(_configure, _run, "hostagent cancel api\nhostagent cancel api 42")
