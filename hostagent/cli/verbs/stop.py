"""stop: stop sessions."""

import argparse

from hostagent.cli import shared_options
from hostagent.cli.console import connect
from hostagent.cli.verbs import Verb
from hostagent.service import sessions


def _run(arguments: argparse.Namespace) -> None:
    context = connect(arguments)
    shared_options.show_sessions(context, arguments, sessions.stop(context, shared_options.selection(arguments)))


VERB = Verb(
    lambda parser: shared_options.add_selection(parser, asks=True),
    _run,
    "hostagent stop api web\nhostagent stop --group reviews --yes",
)
