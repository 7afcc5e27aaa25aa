"""rm: stop sessions and forget them."""

import argparse

from hostagent.cli import output, shared_options
from hostagent.cli.console import connect
from hostagent.cli.verbs import Verb
from hostagent.service import sessions


def _configure(parser: argparse.ArgumentParser) -> None:
    shared_options.add_selection(parser, asks=True)
    parser.add_argument("-f", "--force", action="store_true", help="even with an open lease")


def _run(arguments: argparse.Namespace) -> None:
    removed = sessions.remove(connect(arguments), shared_options.selection(arguments), arguments.force)
    if arguments.json:
        output.print_json([{"name": name, "removed": True, "kept_worktree": kept} for name, kept in removed.items()])
    else:
        output.say("\n".join(f"removed {name}" for name in removed) or "no session matches")


VERB = Verb(_configure, _run, "hostagent rm api\nhostagent rm --state finished --yes")
