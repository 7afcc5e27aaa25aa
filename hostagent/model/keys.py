"""Keys by tmux's names, and what a terminal sends for each."""

import re

from hostagent.model.errors import BadInputError

# These keys have another sequence while a program has asked for application cursor keys.
CURSOR_KEYS = {"up": "A", "down": "B", "right": "C", "left": "D"}
_NUMBERED = {"home": 1, "ic": 2, "insert": 2, "dc": 3, "delete": 3, "end": 4}
_NUMBERED |= {"ppage": 5, "pageup": 5, "pgup": 5, "npage": 6, "pagedown": 6, "pgdn": 6}
_NUMBERED |= {f"f{key}": code for key, code in enumerate((15, 17, 18, 19, 20, 21, 23, 24), 5)}
_NAMED = {"enter": "\r", "escape": "\x1b", "esc": "\x1b", "tab": "\t", "btab": "\x1b[Z", "bspace": "\x7f", "space": " "}
_NAMED |= {"c-space": "\0", "s-tab": "\x1b[Z"} | {f"f{key}": f"\x1bO{code}" for key, code in enumerate("PQRS", 1)}
_NAMED |= {name: f"\x1b[{code}~" for name, code in _NUMBERED.items()}


def sequence(key: str, application: bool = False) -> str:
    """Return what a terminal sends for a key, or raise BadInputError."""
    name = key.lower()
    if len(key) == 1 and key.isprintable():
        return key
    if name in CURSOR_KEYS:
        return f"\x1b{'O' if application else '['}{CURSOR_KEYS[name]}"
    if name in _NAMED:
        return _NAMED[name]
    if re.fullmatch(r"(c-|\^)[a-z@\[\\\]^_]", name):
        return chr(ord(name[-1]) & 0x1F)
    if name.startswith("m-") and len(name) > 2:
        return f"\x1b{sequence(key[2:], application)}"
    raise BadInputError(
        f"there is no key named {key!r}",
        "give one character, or a name such as Enter, Escape, Tab, BTab, Space, BSpace, Up, PageDown, F1, C-c or M-x",
    )
