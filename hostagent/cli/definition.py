"""The parts of a session's definition that `add`, `set` and a sessions file share."""

import argparse
import os
from collections.abc import Callable
from typing import Any, NamedTuple, get_args

from hostagent.cli.verbs import checked
from hostagent.model import values
from hostagent.model.errors import BadInputError
from hostagent.model.session import Restart, Spec


class Option(NamedTuple):
    metavar: str | None  # None for a switch
    parse: Callable[[str], object]
    help: str
    show: Callable[[Any], object] = lambda value: value  # as `parse` takes it back, with nothing rounded
    short: tuple[str, ...] = ()


def path(text: str) -> str:
    """It may still be relative. A ~ arrives unexpanded from a file, or when it is meant for another host."""
    if not text or "\0" in text:
        raise ValueError("expected a path")
    return os.path.expanduser(text)


def _restart(text: str) -> str:
    # A program that writes YAML, such as Ansible, has read a bare `no` as false.
    if (policy := {"false": "no"}.get(text.lower(), text.lower())) not in get_args(Restart):
        raise ValueError(f"expected one of {', '.join(get_args(Restart))}")
    return policy


def _size(count: int) -> object:
    return shown if values.size(shown := values.show_size(count)) == count else count


def _seconds(text: str) -> float:
    return round(values.duration(text), 9) or 1e-9  # so that it can be written out exactly


def _duration(seconds: float) -> object:
    exact = seconds >= 1 and values.duration(values.show_duration(seconds)) == seconds
    return values.show_duration(seconds) if exact else f"{seconds:.9f}".rstrip("0").rstrip(".") + "s"


# By their fields in Spec, which are also their keys in a file.
OPTIONS = {
    "directory": Option("DIR", path, "where it runs (default: here)", short=("-C",)),
    "trust": Option(None, values.boolean, "answer the agent's folder trust for this directory"),
    "attended": Option(None, values.boolean, "after a reboot or crash, wait for attach or send"),
    "restart": Option("POLICY", _restart, "on-failure (agents, shells), on-abnormal (commands), always or no"),
    "group": Option("G", values.or_off(values.name), "for selections, and groups.G.max_active"),
    "env_file": Option("F", values.or_off(path), "read variables from a file at each launch"),
    "memory_max": Option("SIZE", values.or_off(values.size), "limit its memory, such as 2G", _size),
    "cpu_quota": Option("PCT", values.or_off(values.percent), "limit its CPU; 100%% is one core", "{}%".format),
    "park_after": Option(
        "DUR", values.or_off(_seconds), "stop an agent that is idle and owes nothing, until attach or send", _duration
    ),
}


def configure(parser: argparse.ArgumentParser) -> None:
    """Each is absent from the arguments unless it is given."""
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


def settings(given: dict[str, Any], folder: str = "") -> dict[str, Any]:
    """The fields of Spec among `given`, with their paths taken from `folder`, or else from here."""
    return {
        field: os.path.abspath(os.path.join(folder, value)) if value and field in ("directory", "env_file") else value
        for field, value in given.items()
        if field in OPTIONS
    }


def variables(arguments: argparse.Namespace) -> dict[str, str]:
    env = {}
    for given in getattr(arguments, "variables", []):
        name, equals, value = given.partition("=")
        try:
            env[values.variable(name)] = value if equals else os.environ[values.variable(name)]
        except ValueError as rule:  # what is not a name may be a secret
            raise BadInputError("--env was given something other than NAME or NAME=VALUE", str(rule)) from None
        except KeyError:
            raise BadInputError(
                f"--env {name}: it is not set here", f"export it, or write --env {name}=VALUE"
            ) from None
    return env


def applied_to(spec: Spec, arguments: argparse.Namespace) -> Spec:
    return spec._replace(env={**spec.env, **variables(arguments)}, **settings(vars(arguments)))
