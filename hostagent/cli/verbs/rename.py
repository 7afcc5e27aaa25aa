"""rename: give a session another name."""

import argparse

from hostagent.cli import output, shared_options
from hostagent.cli.console import connect
from hostagent.cli.verbs import Verb
from hostagent.service import rename, reports


def _configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", metavar="OLD", help="the session")
    parser.add_argument("new", metavar="NEW", help="1 to 64 letters, digits, _ and -")
    shared_options.add_patience(parser)
    output.json_option(parser)


def _run(arguments: argparse.Namespace) -> None:
    context = connect(arguments)
    view = rename.rename(context, arguments.name, arguments.new, shared_options.patience(arguments))
    if arguments.json:
        output.print_json(reports.session(context, view))
    else:
        output.say(
            f"{arguments.name} is {'now' if view.record.name == arguments.new else 'to be'} named {arguments.new}"
        )


VERB = Verb(_configure, _run, "hostagent rename scratch fix-login")
