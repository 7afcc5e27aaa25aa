"""backup: write the store, the scrollback and the conversations into one private file."""

import argparse

from hostagent.cli import output
from hostagent.cli.console import connect
from hostagent.cli.verbs import Verb
from hostagent.model import values
from hostagent.service import backup


def _configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="a new file, or an earlier backup to replace")
    output.json_option(parser)


def _run(arguments: argparse.Namespace) -> None:
    made = backup.create(connect(arguments), arguments.file)
    for name in made.missing:
        output.warn(f"the backup lacks the conversation of {name}, whose transcript is gone or cannot be read")
    if arguments.json:
        output.print_json(made._asdict())
    else:
        counts = f"sessions: {len(made.sessions)}, conversations: {len(made.conversations)}"
        output.say(f"wrote {made.path} ({values.show_size(made.bytes)}; {counts})")


VERB = Verb(_configure, _run, "hostagent backup ~/hostagent.backup\nhostagent -H box1 backup hostagent.backup")
