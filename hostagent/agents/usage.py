"""Each agent's usage. Its declaration describes that, or its folder has a usage.py."""

import importlib

from hostagent import agents
from hostagent.agents.common.base import Place
from hostagent.agents.common.generic import usage
from hostagent.agents.common.generic.agent import Generic
from hostagent.agents.common.usage import Reading


def read(agent: str, place: Place, folder: str, reading: Reading) -> None:
    """Add a conversation and its subagents to a reading. `folder` is the session's own, which outlives its runs."""
    if isinstance(declared := agents.agent(agent), Generic):
        usage.read(declared.transcript, place, reading)
    else:
        importlib.import_module(f"hostagent.agents.{agent}.usage").read(place, folder, reading)
