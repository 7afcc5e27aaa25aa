"""export: print the sessions as a sessions file."""

import argparse
import sys

from hostagent.cli import output
from hostagent.cli.console import connect
from hostagent.cli.verbs import Verb
from hostagent.service import export


def _run(arguments: argparse.Namespace) -> None:
    found = export.sessions(connect(arguments))
    if arguments.json:
        output.print_json(export.content(found))
    else:
        sys.stdout.buffer.write(export.write(found).encode())


VERB = Verb(output.json_option, _run, "hostagent export >sessions.yaml")
