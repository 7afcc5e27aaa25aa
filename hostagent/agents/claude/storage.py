"""What Claude Code keeps on disk: folder trust and conversations."""

import contextlib
import json
import os
import time
from collections.abc import Iterator, Mapping
from typing import Any

from hostagent.agents.common.base import folder_from, json_object
from hostagent.host import files


def state_file(env: Mapping[str, str]) -> str:
    return os.path.join(folder_from(env, "CLAUDE_CONFIG_DIR", ""), ".claude.json")


def read_json(path: str) -> dict[str, Any]:
    with open(path, "rb") as file:
        return json_object(file.read(), path)


def read_state(path: str) -> dict[str, Any]:
    return read_json(path) if os.path.exists(path) else {}


def trusts(state: Mapping[str, Any], directory: str) -> bool:
    return bool(state.get("projects", {}).get(directory, {}).get("hasTrustDialogAccepted"))


def trust(path: str, directory: str) -> None:
    """Claude Code takes folder trust from nowhere but its own state file."""
    project = os.path.realpath(directory)
    if trusts(read_state(path), project):
        return
    os.makedirs(os.path.dirname(path), 0o700, exist_ok=True)
    with _locked(f"{path}.lock"):
        state = read_state(path)
        state.setdefault("projects", {}).setdefault(project, {})["hasTrustDialogAccepted"] = True
        files.replace(os.path.realpath(path), json.dumps(state, indent=2))


@contextlib.contextmanager
def _locked(lock: str) -> Iterator[None]:
    """Claude Code's own lock on that file is a folder, which counts as abandoned after ten seconds."""
    deadline = time.monotonic() + 10
    while True:
        try:
            os.mkdir(lock)
            break
        except FileExistsError:
            if time.monotonic() > deadline:
                break
            time.sleep(0.02)
    try:
        yield
    finally:
        with contextlib.suppress(FileNotFoundError):
            os.rmdir(lock)
