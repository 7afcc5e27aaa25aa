"""The agents that hostagent knows: each folder here with an `AGENT`, and each declaration of the user's own.

An agent is imported only when it is needed, and its declaration is read only when one of its values is.
"""

import importlib
import os
from typing import TYPE_CHECKING

from hostagent.host import paths as host_paths

if TYPE_CHECKING:
    from hostagent.agents.common.base import Agent

_FOLDER = os.path.dirname(__file__)
AGENTS = tuple(sorted(x for x in os.listdir(_FOLDER) if x.isalpha() and x != "common"))  # those that are built in

_paths: host_paths.Paths | None = None
_agents: dict[str, "Agent"] = {}


def use(paths: host_paths.Paths) -> None:
    """Say whose declarations count. From then on, checked copies are kept in the state folder."""
    global _paths
    _paths = paths


def agent(name: str) -> "Agent":
    if name not in _agents:
        from hostagent.agents.common.declarations import Declaration

        found: Agent = importlib.import_module(f"{__name__}.{name}").AGENT
        found.name = name
        found.declaration = Declaration(f"{_FOLDER}/{name}/agent.yaml", type(found), lambda: _copy(name))
        _agents[name] = found
    return _agents[name]


def _copy(name: str) -> str | None:
    return f"{_paths.state}/agents/{name}.json" if _paths else None
