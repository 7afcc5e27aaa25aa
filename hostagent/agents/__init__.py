"""The agents that hostagent knows. Each is a folder here with an `AGENT`, imported only when it is needed."""

import importlib
import os
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from hostagent.agents.common.base import Agent

AGENTS = tuple(sorted(x for x in os.listdir(os.path.dirname(__file__)) if x.isalpha() and x != "common"))


def agent(name: str) -> "Agent":
    found: Agent = importlib.import_module(f"{__name__}.{name}").AGENT
    return found
