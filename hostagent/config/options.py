"""The options that define a session, which `add`, `set`, a sessions file and the Python API share."""

import os
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, TypedDict, cast, get_args

from hostagent.model import values
from hostagent.model.errors import BadInputError
from hostagent.model.session import Restart


class Options(TypedDict, total=False):
    """The fields of a Spec that options give."""

    directory: str
    trust: bool
    attended: bool
    restart: Restart
    group: str | None
    env_file: str | None
    memory_max: int | None
    cpu_quota: int | None
    park_after: float | None
    budget: str | None


class Option(NamedTuple):
    metavar: str | None  # None for a switch
    parse: Callable[[str], object]
    help: str
    show: Callable[[Any], object] = lambda value: value  # as `parse` takes it back, with nothing rounded
    short: tuple[str, ...] = ()


def path(text: str) -> str:
    """Expand a ~ in a path, which may still be relative. A ~ arrives unexpanded from a file or from another host."""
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
    "group": Option("G", values.or_off(values.name), "for selections, and the limits of groups.G"),
    "env_file": Option("F", values.or_off(path), "read variables from a file at each launch"),
    "memory_max": Option("SIZE", values.or_off(values.size), "limit its memory, such as 2G", _size),
    "cpu_quota": Option("PCT", values.or_off(values.percent), "limit its CPU; 100%% is one core", "{}%".format),
    "park_after": Option(
        "DUR", values.or_off(_seconds), "stop an agent that is idle and owes nothing, until attach or send", _duration
    ),
    "budget": Option(
        "N", values.or_off(values.budget), "what an agent may use in a day: tokens (2M) or dollars (5usd)"
    ),
}


class NewWorktree(NamedTuple):
    """What --worktree asks for."""

    branch: str | None = None
    setup: str | None = None


def worktree(wanted: bool, branch: str | None, setup: str | None) -> NewWorktree | None:
    for option, value in (("--branch", branch), ("--setup", setup)):
        if value is not None and not wanted:
            raise BadInputError(f"{option} is only for a session with a worktree", "add --worktree")
    return NewWorktree(branch, setup) if wanted else None


def branch(text: str) -> str:
    """Check what can be known of a branch's name without git."""
    if not (0 < len(text.encode(errors="replace")) <= 200 and text.isprintable()):
        raise ValueError("a branch's name is 1 to 200 bytes of printable characters")
    return text


def among(given: Mapping[str, Any], folder: str = "") -> Options:
    """Return the options among some parsed values. A relative path starts at `folder`, or else here."""
    found = {field: given[field] for field in OPTIONS if field in given}
    for field in ("directory", "env_file"):
        if found.get(field):
            found[field] = os.path.abspath(os.path.join(folder, found[field]))
    return cast(Options, found)


def variables(given: Mapping[str, str | None], environ: Mapping[str, str]) -> dict[str, str]:
    """Check the names that --env gives. A name without a value takes the one in `environ`."""
    env = {}
    for name, value in given.items():
        try:
            env[values.variable(name)] = environ[values.variable(name)] if value is None else value
        except ValueError as rule:  # what is not a name may be a secret
            raise BadInputError("--env was given something other than NAME or NAME=VALUE", str(rule)) from None
        except KeyError:
            raise BadInputError(
                f"--env {name}: it is not set here", f"export it, or write --env {name}=VALUE"
            ) from None
    return env
