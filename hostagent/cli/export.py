"""export."""

import argparse
import sys

from hostagent.cli import sessions_file, terminal, waiting
from hostagent.cli.verbs import Verb
from hostagent.store import records


def _run(arguments: argparse.Namespace) -> None:
    found = records.select(waiting.lenient_context().db)
    if arguments.json:
        terminal.print_json(sessions_file.content(found))
    else:
        sys.stdout.buffer.write(sessions_file.write(found).encode())


EXPORT = Verb(terminal.json_option, _run, "hostagent export >sessions.yaml")
