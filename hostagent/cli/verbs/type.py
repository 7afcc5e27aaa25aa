"""type: send keystrokes to a shell or a command."""

import argparse

from hostagent.cli import output, shared_options
from hostagent.cli.console import connect
from hostagent.cli.verbs import Verb
from hostagent.service import keystrokes


def _configure(parser: argparse.ArgumentParser) -> None:
    shared_options.add_name(parser)
    parser.add_argument("text", nargs="?", default="", metavar="TEXT", help="typed as it is, with no Enter")
    parser.add_argument(
        "--key", dest="keys", metavar="KEY", action="append", default=[], help="then press this key, by tmux's name"
    )


def _run(arguments: argparse.Namespace) -> None:
    keystrokes.type_into(connect(arguments), arguments.name, arguments.text, arguments.keys)
    if arguments.json:
        output.print_json({"name": arguments.name, "characters": len(arguments.text), "keys": arguments.keys})


VERB = Verb(_configure, _run, "hostagent type scratch 'make test' --key Enter\nhostagent type load --key C-c")
