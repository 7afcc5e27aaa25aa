"""start: start sessions that are down."""

import argparse

from hostagent.cli import output, shared_options
from hostagent.cli.console import connect
from hostagent.cli.verbs import Verb
from hostagent.service import sessions


def _configure(parser: argparse.ArgumentParser) -> None:
    shared_options.add_selection(parser, asks=True)
    shared_options.add_patience(parser)


def _run(arguments: argparse.Namespace) -> int:
    context = connect(arguments, warn=False)
    started = sessions.start(context, shared_options.selection(arguments), shared_options.patience(arguments))
    code = output.report_all(started.errors)
    shared_options.show_sessions(context, arguments, started.sessions)
    return code


VERB = Verb(_configure, _run, "hostagent start api\nhostagent start --state stopped")
