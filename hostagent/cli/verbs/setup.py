"""setup: set hostagent up, or undo that."""

import argparse
import os
import pwd
import sys

from hostagent.cli import output
from hostagent.cli.console import Console, connect
from hostagent.cli.verbs import Verb
from hostagent.model.errors import HostagentError
from hostagent.service import setup


def _configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--user", metavar="NAME", help="as root: do it for this account")
    parser.add_argument(
        "--undo", action="store_true", help="stop everything and remove what setup made; the data stays"
    )
    parser.add_argument("-y", "--yes", action="store_true", help="do not ask before --undo stops running sessions")
    parser.add_argument("--lingered", action="store_true", help=argparse.SUPPRESS)  # root has just turned it on
    output.json_option(parser)


def _undo(arguments: argparse.Namespace) -> None:
    context = connect(arguments)
    undone = setup.undo(context)
    if arguments.json:
        output.print_json(undone)
    else:
        lines = ["stopped the watchdog and removed the units", *(f"removed {path}" for path in undone.removed)]
        lines += [f"the data stays in {undone.data}"]
        lines += ["\nto resume the conversations without hostagent:"] * bool(undone.resume)
        output.say("\n".join(lines + [f"  {command}  # {name}" for name, command in undone.resume.items()]))
    sys.stdout.flush()
    try:
        setup.undo_linger(context.paths)
    except HostagentError as error:
        if not arguments.lingered:  # otherwise root does it next
            output.warn(f"{error.cause}; {error.hint}")


def _run(arguments: argparse.Namespace) -> int:
    if arguments.user and arguments.user != pwd.getpwuid(os.getuid()).pw_name:
        options = ["--yes"] * arguments.yes + ["--json"] * arguments.json
        return setup.for_user(arguments.user, arguments.undo, options, Console(arguments))
    if arguments.undo:
        _undo(arguments)
        return 0
    done = setup.set_up(Console(arguments), arguments.lingered)
    if arguments.json:
        output.print_json({"changed": bool(done), "steps": done})
    else:
        print(
            *(setup.STEPS[step] for step in done),
            "hostagent is ready" if done else "hostagent is set up already",
            sep="\n",
        )
    return 0


VERB = Verb(_configure, _run, "hostagent setup\nsudo hostagent setup --user agents\nhostagent setup --undo")
