"""Options that several verbs share, and the services' arguments that they stand for."""

import argparse
from collections.abc import Iterable
from typing import Any, get_args

from hostagent import agents
from hostagent.cli import output
from hostagent.cli.verbs import checked
from hostagent.model import values
from hostagent.model.leases import Lease
from hostagent.model.session import State
from hostagent.policy import leases
from hostagent.service import reports
from hostagent.service.context import Context
from hostagent.service.views import Selection, View

states = values.some_of("states", get_args(State))


def add_selection(parser: argparse.ArgumentParser, asks: bool = False, group: bool = True) -> None:
    parser.add_argument("names", nargs="*", metavar="NAME", help="sessions, by name")
    parser.add_argument("--all", action="store_true", help="every session")
    if group:
        parser.add_argument("--group", metavar="G", help="those of a group")
    parser.add_argument("--agent", metavar="A", type=str.lower, choices=agents.BACKENDS, help="those of a backend")
    parser.add_argument("--state", metavar="S[,S]", type=checked(states), help="those in a state")
    if asks:
        parser.add_argument("-y", "--yes", action="store_true", help="do not ask before acting on a selection")
    output.json_option(parser)


def selection(arguments: argparse.Namespace) -> Selection:
    group = getattr(arguments, "group", None)
    return Selection(arguments.names, arguments.all, group, arguments.agent, arguments.state or ())


def show_sessions(context: Context, arguments: argparse.Namespace, found: list[View]) -> None:
    if arguments.json:
        output.print_json(reports.sessions(context, found))
    else:
        output.say("\n".join(map(reports.describe, found)) or "no session matches")


def add_name(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", help="the session")
    output.json_option(parser)


def add_patience(parser: argparse.ArgumentParser, timeout: float | None = 60.0, default: str = "60s") -> None:
    parser.add_argument("--no-wait", action="store_true", help="return as soon as the request is stored")
    parser.add_argument(
        "--timeout",
        metavar="DUR",
        type=checked(values.duration),
        default=timeout,
        help=f"how long to wait for a session ({default})",
    )


def patience(arguments: argparse.Namespace) -> float | None:
    """Return how long to wait, or None for not at all."""
    return None if arguments.no_wait else float(arguments.timeout)


def add_definition(parser: argparse.ArgumentParser) -> None:
    """Add the options that define a session. Each is absent from the arguments unless it is given."""
    from hostagent.config.options import OPTIONS

    add = parser.add_argument_group("definition", argument_default=argparse.SUPPRESS).add_argument
    for field, option in OPTIONS.items():
        flags = (*option.short, f"--{field.replace('_', '-')}")
        if option.metavar:
            add(*flags, metavar=option.metavar, type=checked(option.parse), help=option.help)
        else:
            add(*flags, action=argparse.BooleanOptionalAction, help=option.help)
    add(
        "--env",
        dest="variables",
        metavar="NAME[=VALUE]",
        action="append",
        help="store a variable; without a value, this shell's",
    )


def variables(arguments: argparse.Namespace) -> dict[str, str | None]:
    given: Iterable[str] = getattr(arguments, "variables", [])
    return {name: value if equals else None for name, equals, value in (text.partition("=") for text in given)}


def add_lease_terms(parser: Any) -> None:
    parser.add_argument(
        "--note", metavar="TEXT", type=checked(values.line), help="what the work is; a nudge repeats it"
    )
    parser.add_argument("--ttl", metavar="DUR", type=checked(values.duration), help="expire it unless renewed")
    parser.add_argument(
        "--done-when", metavar="CMD", type=checked(values.line), help="a check whose exit status 0 means done"
    )
    parser.add_argument(
        "--pr", metavar="URL", type=checked(_pull_request), help="watch a pull request, and wake the agent on news"
    )
    parser.add_argument(
        "--watch", metavar="CMD", type=checked(values.line), help="a command whose output is news for the agent"
    )
    parser.add_argument("--rm-when-done", action="store_true", help="remove the session when the lease is done")


def _pull_request(text: str) -> str:
    from hostagent.model import forges

    return forges.pull_request(text)


def lease(arguments: argparse.Namespace) -> Lease | None:
    """Return the lease that the key and the options of `add_lease_terms` describe."""
    given = arguments
    return leases.terms(given.key, given.note, given.ttl, given.done_when, given.rm_when_done, given.pr, given.watch)
