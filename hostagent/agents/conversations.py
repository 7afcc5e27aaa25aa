"""Each agent's conversation. Its folder has a conversation.py with the function `transcript`."""

import importlib

from hostagent.agents.common.base import Place
from hostagent.agents.common.conversations import Transcript


def transcript(agent: str, place: Place, kept: str) -> Transcript:
    """Return a conversation's transcript. `kept` is the folder with hostagent's own copy, which may not exist."""
    found: Transcript = importlib.import_module(f"hostagent.agents.{agent}.conversation").transcript(place, kept)
    return found
