"""Each agent's conversation. Its declaration describes that, or its folder has a conversation.py."""

import importlib

from hostagent import agents
from hostagent.agents.common.base import Place
from hostagent.agents.common.conversations import Transcript
from hostagent.agents.common.generic import conversation
from hostagent.agents.common.generic.agent import Generic


def transcript(agent: str, place: Place, kept: str) -> Transcript:
    """Return a conversation's transcript. `kept` is the folder with hostagent's own copy, which may not exist."""
    if isinstance(declared := agents.agent(agent), Generic):
        return conversation.transcript(declared.transcript, place)
    found: Transcript = importlib.import_module(f"hostagent.agents.{agent}.conversation").transcript(place, kept)
    return found
