"""What Copilot keeps on disk: folder trust and conversations."""

import json
import os
import re
from collections.abc import Mapping, Sequence
from typing import Any

from hostagent.agents.common.base import Place, folder_from, json_object
from hostagent.host import files
from hostagent.model.errors import HostagentError

IGNORE_SAVED_TRUST: Mapping[str, str] = {}
_COMMENT = r"(?m)^[ \t]*//.*\n"


def state_file(env: Mapping[str, str]) -> str:
    return os.path.join(folder_from(env, "COPILOT_HOME", ".copilot"), "config.json")


def _read(path: str) -> tuple[str, dict[str, Any]]:
    """Return the comments and the content of the state file."""
    if not os.path.exists(path):
        return "", {}
    with open(path, encoding="utf-8-sig") as file:
        text = file.read()
    return "".join(re.findall(_COMMENT, text)), json_object(re.sub(_COMMENT, "", text), path)


def is_experimental(home: str) -> bool:
    """Return whether the user's settings turn on experimental features, among which are extensions."""
    try:
        return _read(f"{home}/settings.json")[1].get("experimental") is True
    except HostagentError:
        return False


def trusted(path: str) -> dict[str, bool]:
    return dict.fromkeys(_read(path)[1].get("trustedFolders", []), True)


def set_trust(path: str, directory: str, trusted: bool) -> None:
    os.makedirs(os.path.dirname(path), 0o700, exist_ok=True)
    comments, state = _read(path)
    state["trustedFolders"] = [x for x in state.get("trustedFolders", []) if x != directory] + [directory] * trusted
    files.replace(os.path.realpath(path), comments + json.dumps(state, indent=2) + "\n")


def covering(directory: str) -> list[str]:
    """Return the directory and all its parents. Trust does not end at a repository's root."""
    return [directory] if directory == "/" else [directory, *covering(os.path.dirname(directory))]


def loads_project(args: Sequence[str]) -> bool:
    return True


def find_folder(place: Place) -> str | None:
    return folder if os.path.isdir(folder := _folder(place)) else None


def make_folder(place: Place) -> str:
    os.makedirs(_folder(place), 0o700, exist_ok=True)
    return _folder(place)


def patterns(conversation: str) -> list[str]:
    """Return all but the locks, which are files such as inuse.PID.lock."""
    return ["*.jsonl", "*.yaml", "*.md", "*/**"]


def _folder(place: Place) -> str:
    return f"{place.home}/session-state/{place.conversation}"
