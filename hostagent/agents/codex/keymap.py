"""The keys that a user has rebound in Codex's settings."""

import contextlib
import tomllib

from hostagent.model import keys
from hostagent.model.errors import BadInputError


def submit(home: str) -> str:
    """Return the first key that submits the input box and that any terminal can send, by tmux's name."""
    try:
        with open(f"{home}/config.toml", encoding="utf-8-sig") as file:
            keymap = tomllib.loads(file.read())["tui"]["keymap"]
        bound = keymap.get("composer", {}).get("submit") or keymap["global"]["submit"]
        names = [
            x.lower().replace("ctrl-", "C-").replace("alt-", "M-")
            for x in ([bound] if isinstance(bound, str) else bound)
        ]
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        return "Enter"
    for name in names:
        with contextlib.suppress(BadInputError):
            keys.sequence(name)
            return str(name)
    return "Enter"
