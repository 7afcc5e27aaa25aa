"""set: change the definitions of sessions."""

import argparse

from hostagent.cli import output, shared_options
from hostagent.cli.console import connect
from hostagent.cli.verbs import Verb, checked
from hostagent.config import options
from hostagent.model import values
from hostagent.model.errors import BadInputError
from hostagent.service import reports, sessions


def _configure(parser: argparse.ArgumentParser) -> None:
    parser.usage = "hostagent set SELECTION [OPTIONS] [-- ARGS]"
    parser.description = f"""{parser.description}

ARGS replace the agent's arguments or the command. The value off unsets a limit,
a group or a file. With a NAME, --group moves that session into a group; without
one, --group selects the sessions of a group."""
    shared_options.add_selection(parser, asks=True, group=False)
    parser.add_argument("--unset-env", metavar="NAME", action="append", default=[], help="forget a stored variable")
    parser.add_argument(
        "--setup", metavar="CMD", type=checked(values.line), help="replace a worktree's set-up command, or off for none"
    )
    shared_options.add_definition(parser)


def _describe(changed: sessions.Changed) -> str:
    record = changed.view.record
    if not changed.changes:
        return f"{record.name} is unchanged"
    waits = record.run and not all(change.startswith("budget ") for change in changed.changes)
    return f"{record.name} is changed{' from its next run' if waits else ''}: {'; '.join(changed.changes)}"


def _run(arguments: argparse.Namespace) -> None:
    context = connect(arguments, warn=False)
    selection, given = shared_options.selection(arguments), options.among(vars(arguments))
    if selection.names:
        selection = selection._replace(group=None)
    elif given.pop("group", "") is None:
        raise BadInputError("without a NAME, --group selects a group, and off is none", "name the sessions")
    variables = shared_options.variables(arguments)
    change = sessions.Change(given, arguments.words, variables, arguments.unset_env, arguments.setup)
    changed = sessions.redefine(context, selection, change)
    if arguments.json:
        found = [reports.session(context, x.view)._asdict() | {"changes": x.changes} for x in changed]
        output.print_json(found[0] if len(selection.names) == len(found) == 1 else found)
        return
    output.say("\n".join(map(_describe, changed)) or "no session matches")
    if stale := [x.view.record.name for x in changed if x.changes and x.view.record.run]:
        output.say(f"to apply it now: hostagent restart {' '.join(stale)}")


VERB = Verb(
    _configure,
    _run,
    """hostagent set api -- --model opus
    hostagent set --agent claude --env ANTHROPIC_API_KEY
    hostagent set api --memory-max 2G --park-after off""",
    takes_command=True,
)
