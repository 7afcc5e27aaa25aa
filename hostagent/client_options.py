"""The arguments of the Python API, checked by the same parsers as the verbs' options."""

import os
from collections.abc import Callable, Mapping, Sequence
from typing import TypedDict, TypeVar, get_args

from hostagent.config import options
from hostagent.model import forges, values
from hostagent.model.errors import BadInputError
from hostagent.model.leases import Lease
from hostagent.model.session import Restart, State
from hostagent.policy import leases
from hostagent.service import views

Value = TypeVar("Value")
Duration = float | str  # seconds, or such as "10m"
Path = str | os.PathLike[str]
Variables = Mapping[str, str | None]  # None takes this process's value


class Definition(TypedDict, total=False):
    """The options that define a session. None turns one off."""

    directory: Path
    trust: bool
    attended: bool
    restart: Restart
    group: str | None
    env_file: Path | None
    memory_max: int | str | None
    cpu_quota: int | str | None
    park_after: Duration | None
    budget: int | str | None


class Filter(TypedDict, total=False):
    """The options that select sessions. Each narrows the others."""

    all: bool
    group: str
    agent: str
    state: State | Sequence[State]


def parsed(name: str, parse: Callable[[str], Value], value: object) -> Value:
    text = os.fspath(value) if isinstance(value, os.PathLike) else f"{value:f}" if type(value) is float else str(value)
    try:
        return parse(text)
    except ValueError as rule:
        raise BadInputError(f"{name}: {rule}", "correct that argument") from None


def optional(name: str, parse: Callable[[str], Value], value: object) -> Value | None:
    return None if value is None else parsed(name, parse, value)


def _only(given: Mapping[str, object], known: type) -> None:
    for name in given.keys() - known.__annotations__.keys():
        raise TypeError(f"unexpected keyword argument {name!r}")


def definition_of(given: Definition) -> options.Options:
    _only(given, Definition)
    if given.get("directory", "") is None:
        raise BadInputError("directory: expected a path", "leave it out")
    parsers = {field: option.parse for field, option in options.OPTIONS.items()}
    return options.among({k: parsed(k, parsers[k], "off" if v is None else v) for k, v in given.items()})


def words_of(name: str, words: Sequence[str]) -> list[str]:
    if isinstance(words, str):
        raise BadInputError(f"{name}: expected a list of words", "no shell reads it; write ['sh', '-c', TEXT] for one")
    return [os.fspath(word) for word in words]


def states_of(given: State | Sequence[State]) -> list[str]:
    return parsed(
        "state", values.some_of("states", get_args(State)), given if isinstance(given, str) else ",".join(given)
    )


def selection_of(names: Sequence[str], given: Filter) -> views.Selection:
    _only(given, Filter)
    states = states_of(given["state"]) if "state" in given else []
    return views.Selection(names, given.get("all", False), given.get("group"), given.get("agent"), states)


def lease_of(
    key: str | None,
    note: str | None,
    ttl: Duration | None,
    done_when: str | None,
    remove: bool,
    pr: str | None,
    watch: str | None,
) -> Lease | None:
    return leases.terms(
        optional("lease", values.lease_key, key),
        optional("note", values.line, note),
        optional("ttl", values.duration, ttl),
        optional("done_when", values.line, done_when),
        remove,
        optional("pr", forges.pull_request, pr),
        optional("watch", values.line, watch),
    )


def patience_of(wait: bool, timeout: Duration) -> float | None:
    return parsed("timeout", values.duration, timeout) if wait else None
