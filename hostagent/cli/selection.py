"""SELECTION: names, or any of --all, --group, --agent and --state."""

import argparse
from typing import get_args

from hostagent import agents
from hostagent.cli import output
from hostagent.cli.verbs import checked
from hostagent.model.errors import BadInputError
from hostagent.model.session import PLAIN_BACKENDS, State
from hostagent.service import views
from hostagent.service.context import Context
from hostagent.service.views import View
from hostagent.store import records


def states(text: str) -> list[str]:
    given = [word.strip().lower() for word in text.split(",")]
    if any(word not in get_args(State) for word in given):
        raise ValueError(f"the states are {', '.join(get_args(State))}")
    return given


def configure(parser: argparse.ArgumentParser, asks: bool = False) -> None:
    parser.add_argument("names", nargs="*", metavar="NAME", help="sessions, by name")
    parser.add_argument("--all", action="store_true", help="every session")
    parser.add_argument("--group", metavar="G", help="those of a group")
    parser.add_argument(
        "--agent", metavar="A", type=str.lower, choices=agents.AGENTS + PLAIN_BACKENDS, help="those of a backend"
    )
    parser.add_argument("--state", metavar="S[,S]", type=checked(states), help="those in a state")
    if asks:
        parser.add_argument("-y", "--yes", action="store_true", help="do not ask before acting on a selection")
    output.json_option(parser)


def select(context: Context, arguments: argparse.Namespace, default_all: bool = False) -> list[View]:
    """Each of the options narrows the selection."""
    filtered = arguments.all or arguments.group is not None or arguments.agent or arguments.state
    if not (arguments.names or filtered or default_all):
        raise BadInputError("no session is selected", "give names, or one of --all, --group, --agent and --state")
    found = [records.named(context.db, name) for name in dict.fromkeys(arguments.names)] or records.select(context.db)
    found = [x for x in found if arguments.group in (None, x.spec.group) and arguments.agent in (None, x.spec.backend)]
    return [view for view in views.look(context, found) if not arguments.state or view.state in arguments.state]


def confirm(arguments: argparse.Namespace, verb: str, seen: list[View]) -> None:
    """Ask before acting on sessions that the user has not named."""
    if seen and not arguments.names and not arguments.yes:
        names = [view.record.name for view in seen]
        listed = ", ".join(names[:10]) + (f" and {len(names) - 10} more" if len(names) > 10 else "")
        output.confirm(f"{verb} {listed}?")
