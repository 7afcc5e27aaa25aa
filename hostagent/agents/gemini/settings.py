"""The user's own settings of Gemini, where they decide whether and how hostagent can serve it."""

import contextlib
import json
import os
import re
from collections.abc import Mapping
from typing import Any

from hostagent.model.errors import BadInputError

_COMMENT = r'("(?:[^"\\]|\\.)*")|//.*|/\*(?s:.*?)\*/'


def _load(path: str) -> Any:
    """Return a file's JSON, which may hold comments, or None. Gemini itself complains of a file that it cannot read."""
    with contextlib.suppress(OSError, ValueError), open(path, encoding="utf-8-sig") as file:
        return json.loads(re.sub(_COMMENT, r"\1", file.read()))
    return None


def _values(key: str, home: str, directory: str, env: Mapping[str, str]) -> list[tuple[str, Any]]:
    """Return each file that has a setting, with its value. The first overrides the others."""
    system = env.get("GEMINI_CLI_SYSTEM_SETTINGS_PATH") or "/etc/gemini-cli/settings.json"
    defaults = env.get("GEMINI_CLI_SYSTEM_DEFAULTS_PATH") or f"{os.path.dirname(system)}/system-defaults.json"
    found = []
    for path in dict.fromkeys((system, f"{directory}/.gemini/settings.json", f"{home}/settings.json", defaults)):
        value = _load(path)
        for level in key.split("."):
            value = value.get(level) if isinstance(value, dict) else None
        found += [] if value is None else [(path, value)]
    return found


def check(home: str, directory: str, env: Mapping[str, str]) -> None:
    """Refuse a mode in which hostagent could not follow Gemini, or could not give it a prompt."""
    source, sandbox = "GEMINI_SANDBOX", env.get("GEMINI_SANDBOX", "").strip().lower()
    for path, value in [] if sandbox else _values("tools.sandbox", home, directory, env)[:1]:
        source, sandbox = f"tools.sandbox in {path}", value.get("enabled", "") if isinstance(value, dict) else value
    if sandbox and sandbox not in ("0", "false") and not env.get("SANDBOX"):
        raise BadInputError(
            f"with {source}, gemini runs in a container, where hostagent cannot tell what it is doing",
            "turn that off for this session with: --env GEMINI_SANDBOX=false",
        )
    vim = _values("general.vimMode", home, directory, env)[:1]
    if not submit_key(home).endswith("Enter") and vim and vim[0][1]:
        raise BadInputError(
            f"with general.vimMode in {vim[0][0]}, gemini's insert mode ignores the key of input.submit",
            f"bind input.submit to enter or alt+enter in {home}/keybindings.json",
        )


def policy_paths(home: str, directory: str, env: Mapping[str, str]) -> list[str] | None:
    """Return where the user's policies are, or None if that depends on more than the user's own settings file."""
    found = _values("policyPaths", home, directory, env)
    if any(
        path != f"{home}/settings.json" or not isinstance(value, list) or "$" in str(value) for path, value in found
    ):
        return None
    return [str(path) for _, value in found for path in value] or [f"{home}/policies"]


def submit_key(home: str) -> str:
    """Return the key that submits the input box, by tmux's name."""
    bound, entries = ["enter"], _load(path := f"{home}/keybindings.json")
    for entry in (x for x in entries if isinstance(x, dict)) if isinstance(entries, list) else ():
        listed = entry.get("keys")
        keys = [str(key).lower() for key in [entry.get("key"), *(listed if isinstance(listed, list) else ())] if key]
        if entry.get("command") == "input.submit":
            bound += keys
        elif entry.get("command") == "-input.submit":
            bound = [key for key in bound if key not in keys]
    for key in sorted(bound, key=lambda key: not key.endswith("enter")):
        if re.fullmatch(r"(alt\+)?enter|(ctrl|alt)\+[a-z]", key):
            return key.replace("ctrl+", "C-").replace("alt+", "M-").replace("enter", "Enter")
    raise BadInputError(
        f"{path} leaves input.submit no key that hostagent can press",
        "bind it to enter, alt+enter, or ctrl or alt with a letter",
    )
