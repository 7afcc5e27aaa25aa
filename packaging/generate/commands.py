"""The whole command line as one argparse tree. In the product, each verb has a parser of its own."""

import argparse
from collections.abc import Iterator
from typing import get_args

from hostagent import agents
from hostagent.cli import verbs
from hostagent.model.session import Restart, State

_KINDS = {"DIR": "directories", "F": "files", "FILE": "files", "HOST": "hosts", "KEY": "leases", "NAME": "sessions"}
# The choices of options that check their values with a function, by destination.
_CHOICES = {"restart": get_args(Restart), "state": get_args(State), "until": get_args(State)}
# Where a metavar misleads, by command and destination. A name that is being made cannot be completed.
_EXCEPTIONS = {("add", "name"): "", ("add", "key"): "", ("lease take", "key"): "", ("setup", "user"): "users"}


def tree() -> argparse.ArgumentParser:
    root = verbs.Parser(prog="hostagent")
    root.add_argument("-H", metavar="HOST", help="run the verb on these hosts, over SSH")
    root.add_argument("--version", action="version", help="show the version")
    subparsers = root.add_subparsers()
    for name in verbs.VERBS:
        verb = verbs.parser(name)
        subparsers.add_parser(name, parents=[verb], add_help=False, prog=verb.prog, usage=verb.usage, help="")
        subparsers.choices[name].description, subparsers.choices[name].epilog = verb.description, verb.epilog
    return root


def children(parser: argparse.ArgumentParser) -> dict[str, argparse.ArgumentParser]:
    return next((x.choices for x in parser._actions if isinstance(x, argparse._SubParsersAction)), {})


def walk(parser: argparse.ArgumentParser, name: str = "") -> Iterator[tuple[str, argparse.ArgumentParser]]:
    """Yield a parser and all below it, each with its name, such as "lease take"."""
    yield name, parser
    for word, child in children(parser).items():
        yield from walk(child, f"{name} {word}".strip())


def choices(action: argparse.Action) -> list[str]:
    """Return an argument's values. The agents that the builder has declared for themselves stay out of a package."""
    found = action.choices or _CHOICES.get(action.dest, ())
    return [x for x in found if not ("--agent" in action.option_strings and agents.is_own_name(x))]


def kind(command: str, action: argparse.Action) -> str:
    """Return what completes an argument's value: directories, files, hosts, leases, sessions, users or nothing."""
    metavar = str(action.metavar or action.dest.upper()).partition(" ")[0]
    if action.nargs == 0 or (metavar == "NAME" and "env" in "".join(action.option_strings)):
        return ""
    return _EXCEPTIONS.get((command, action.dest), _KINDS.get(metavar, ""))
