"""The agents that hostagent knows: each folder here with an `AGENT`, and each declaration of the user's own.

An agent is imported only when it is needed, and its declaration is read only when one of its values is.
"""

import contextlib
import importlib
import os
import re
from collections.abc import Collection, Iterator
from typing import TYPE_CHECKING

from hostagent.host import paths as host_paths
from hostagent.model.session import PLAIN_BACKENDS

if TYPE_CHECKING:
    from hostagent.agents.common.base import Agent

_FOLDER = os.path.dirname(__file__)
AGENTS = tuple(sorted(x for x in os.listdir(_FOLDER) if x.isalpha() and x != "common"))  # those that are built in

_paths: host_paths.Paths | None = None
_agents: dict[str, "Agent"] = {}


def use(paths: host_paths.Paths) -> None:
    """Say whose declarations count. From then on, checked copies of them are kept in the state folder."""
    global _paths
    _paths = paths


def own_folder() -> str:
    """Return the folder with the user's own declarations."""
    return f"{(_paths or host_paths.find()).config_home}/hostagent/agents"


def is_own_name(name: str) -> bool:
    """Return whether a declaration of the user's own can have this name."""
    return name not in AGENTS + PLAIN_BACKENDS and bool(re.fullmatch(r"[a-z][a-z0-9_-]{0,31}", name))


def own_files() -> list[str]:
    with contextlib.suppress(OSError):
        return sorted(os.listdir(own_folder()))
    return []


def names() -> tuple[str, ...]:
    """Return the agents that a new session can have."""
    stems = (x.removesuffix(".yaml") for x in own_files() if x.endswith(".yaml"))
    return *AGENTS, *filter(is_own_name, stems)


def agent(name: str) -> "Agent":
    """Return an agent. If it is the user's own and its file is broken or gone, its `need_valid` says so."""
    if name in AGENTS and name in _agents:
        return _agents[name]
    from hostagent.agents.common import declarations

    if name in AGENTS:
        found: Agent = importlib.import_module(f"{__name__}.{name}").AGENT
        path = f"{_FOLDER}/{name}/agent.yaml"
    else:
        from hostagent.agents.common.generic.agent import Generic

        found, path = Generic(), f"{own_folder()}/{name}.yaml"
        if (known := _agents.get(name)) and known.declaration.stamp == declarations.stamp(path):
            return known
    found.name = name
    found.declaration = declarations.Declaration(path, type(found), lambda: (_copy(name), bool(_paths)), found.required)
    _agents[name] = found
    return found


def markers() -> Iterator[str]:
    """Yield the `markers` of all the built-in agents. A checked copy spares the import of its agent."""
    from hostagent.agents.common import declarations

    for name in AGENTS:
        kept = declarations.read_copy(_copy(name))
        is_current = kept["stamp"] == declarations.stamp(f"{_FOLDER}/{name}/agent.yaml")
        yield from kept["values"].get("markers", ()) if is_current else agent(name).markers


def _copy(name: str) -> str:
    return f"{(_paths or host_paths.find()).state}/agents/{name}.json"


class _Backends(Collection[str]):
    """What a stored session can be. An agent whose declaration has been deleted counts, so that its sessions stay."""

    def __contains__(self, name: object) -> bool:
        if name in AGENTS or name in PLAIN_BACKENDS:
            return True
        return isinstance(name, str) and is_own_name(name) and (os.path.exists(_copy(name)) or name in names())

    def __iter__(self) -> Iterator[str]:
        return iter(names() + PLAIN_BACKENDS)

    def __len__(self) -> int:
        return len(names() + PLAIN_BACKENDS)

    def __bool__(self) -> bool:
        return True


BACKENDS = _Backends()
