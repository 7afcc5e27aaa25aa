"""What each agent keeps on disk. Its folder has a storage.py that fits the protocols here."""

import importlib
from collections.abc import Mapping, Sequence
from typing import Protocol, cast

from hostagent import agents
from hostagent.agents.common.base import Place

SWEEPING = ("claude", "gemini")  # they delete transcripts that have not been used for some days
SAVING_TRUST = ("claude", "copilot")  # they take folder trust only from their own state file


class Conversations(Protocol):
    """A conversation is some files in one folder. OpenCode's is rows in a database instead."""

    def find_folder(self, place: Place) -> str | None:
        """Return the folder that has the conversation now."""

    def make_folder(self, place: Place) -> str:
        """Return the folder from which the agent would resume the conversation, and create it."""

    def patterns(self, conversation: str) -> Sequence[str]:
        """Return the names of the conversation's files within that folder, as patterns for glob."""


class Sweeping(Conversations, Protocol):
    def last_used(self, path: str) -> float:
        """Return the time by which the sweep judges a file."""

    def mark_used(self, path: str) -> None:
        """Keep the agent that is about to resume from sweeping the file."""


class Trust(Protocol):
    IGNORE_SAVED_TRUST: Mapping[str, str]  # variables that make one run ask again, if there are any

    def state_file(self, env: Mapping[str, str]) -> str: ...

    def trusted(self, path: str) -> Mapping[str, bool]:
        """Return the trusted directories, each with whether the agent's own dialog may have saved it."""

    def set_trust(self, path: str, directory: str, trusted: bool) -> None: ...

    def covering(self, directory: str) -> Sequence[str]:
        """Return the directories whose trust the agent extends to this one, itself included."""

    def loads_project(self, args: Sequence[str]) -> bool:
        """Return whether a run with these arguments loads the hooks and settings of a trusted directory."""


def conversations(agent: str) -> Conversations:
    """Return the `transcript` of an agent's declaration, or else the agent's own storage module."""
    return cast(Conversations, getattr(agents.agent(agent), "transcript", None) or _module(agent))


def sweeping(agent: str) -> Sweeping:
    return cast(Sweeping, _module(agent))


def trust(agent: str) -> Trust:
    return cast(Trust, _module(agent))


def _module(agent: str) -> object:
    return importlib.import_module(f"hostagent.agents.{agent}.storage")
