"""export."""

import argparse
import sys

from hostagent.cli import output, sessions_file, waiting
from hostagent.cli.verbs import Verb
from hostagent.store import records


def _run(arguments: argparse.Namespace) -> None:
    found = records.select(waiting.lenient_context().db)
    if arguments.json:
        output.print_json(sessions_file.content(found))
    else:
        sys.stdout.buffer.write(sessions_file.write(found).encode())


EXPORT = Verb(output.json_option, _run, "hostagent export >sessions.yaml")
