"""diff: show what a session has changed in its repository."""

import argparse
import os
import sys

from hostagent.cli import output, shared_options
from hostagent.cli.console import connect
from hostagent.cli.verbs import Verb
from hostagent.model.values import printable
from hostagent.service import diff

_STYLES = {"diff ": "1", "+++ ": "1", "--- ": "1", "@@": "36", "+": "32", "-": "31"}


def _configure(parser: argparse.ArgumentParser) -> None:
    shared_options.add_name(parser)
    parser.add_argument("--stat", action="store_true", help="only the files, and how much of each has changed")


def _run(arguments: argparse.Namespace) -> None:
    found = diff.of(connect(arguments), arguments.name, arguments.stat)
    if arguments.json:
        output.print_json(found)
    elif not sys.stdout.isatty():  # byte for byte, for `git apply`
        sys.stdout.buffer.write(os.fsencode(found.text))
    else:
        for line in found.text.split("\n")[:-1] or [f"{found.session} has changed nothing"]:
            style = next((style for start, style in _STYLES.items() if line.startswith(start)), None)
            print(output.styled(printable(line.removesuffix("\r"), keep="\t"), style))


VERB = Verb(_configure, _run, "hostagent diff api\nhostagent diff api --stat")
