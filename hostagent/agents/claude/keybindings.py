"""Which keys submit a prompt, given the user's keybindings.json."""

import re
from collections.abc import Mapping, Sequence

from hostagent.agents.claude import storage
from hostagent.model.errors import HostagentError

_DEFAULTS = {"enter": "chat:submit", "ctrl+x enter": "chat:queueSubmit"}
_MODIFIERS = {"": "", "ctrl": "C-", "control": "C-", "alt": "M-", "meta": "M-", "opt": "M-", "option": "M-"}
# A terminal sends these as plain bytes. It has none for Enter with Ctrl or Shift.
_SENDABLE = r"(?:M-)?Enter|[CM]-[a-z]"


def submit_keys(home: str) -> Sequence[str]:
    """Return tmux's names for the first chord that submits and that a terminal can send, or else Enter."""
    for chord, action in {**_DEFAULTS, **_bindings(home)}.items():
        keys = [_key(word) for word in chord.split()]
        if action in _DEFAULTS.values() and keys and all(re.fullmatch(_SENDABLE, key) for key in keys):
            return keys
    return ["Enter"]


def _bindings(home: str) -> Mapping[str, object]:
    """Return the user's bindings in the input box. Claude Code ignores a file that it cannot read."""
    try:
        blocks = storage.read_json(f"{home}/keybindings.json")["bindings"]
        pairs = [pair for block in blocks if block["context"] == "Chat" for pair in block["bindings"].items()]
    except (OSError, HostagentError, LookupError, TypeError, AttributeError):
        return {}
    return {chord.lower().replace("return", "enter"): action for chord, action in pairs}


def _key(word: str) -> str:
    modifier, _, key = word.rpartition("+")
    return _MODIFIERS.get(modifier, "?") + key.replace("enter", "Enter")
