"""What Claude Code keeps on disk: folder trust and conversations."""

import contextlib
import json
import os
import re
import time
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from hostagent.agents.common import transcripts
from hostagent.agents.common.base import Place, folder_from, json_object, take_option
from hostagent.host import files, processes

IGNORE_SAVED_TRUST = {"CLAUDE_CODE_IGNORE_PERSISTED_TRUST": "1"}
_ACCEPTED = "hasTrustDialogAccepted"
_KEY_ANSWERS = "customApiKeyResponses"
_LONGEST_PROJECT = 200


def state_file(env: Mapping[str, str]) -> str:
    return os.path.join(folder_from(env, "CLAUDE_CONFIG_DIR", ""), ".claude.json")


def read_json(path: str) -> dict[str, Any]:
    with open(path, "rb") as file:
        return json_object(file.read(), path)


def read_state(path: str) -> dict[str, Any]:
    return read_json(path) if os.path.exists(path) else {}


def trusts(state: Mapping[str, Any], directory: str) -> bool:
    return bool(state.get("projects", {}).get(directory, {}).get(_ACCEPTED))


def trusted(path: str) -> dict[str, bool]:
    """Return the trusted directories. An entry that Claude Code has made itself has its other defaults too."""
    state = read_state(path)
    return {name: "allowedTools" in entry for name, entry in state.get("projects", {}).items() if trusts(state, name)}


def set_trust(path: str, directory: str, trusted: bool) -> None:
    os.makedirs(os.path.dirname(path), 0o700, exist_ok=True)
    with _locked(f"{path}.lock"):
        state = read_state(path)
        projects = state.setdefault("projects", {})
        projects.setdefault(directory, {})[_ACCEPTED] = trusted
        if projects[directory] == {_ACCEPTED: False}:
            del projects[directory]
        files.replace(os.path.realpath(path), json.dumps(state, indent=2))


def approve_key(path: str, key: str) -> None:
    """Record what a person's Yes to "use this API key?" would, unless a person has answered for this key before."""
    end = key.strip()[-20:]

    def is_answered(state: Mapping[str, Any]) -> bool:
        return any(end in keys for keys in state.get(_KEY_ANSWERS, {}).values())

    if not end or is_answered(read_state(path)):
        return
    os.makedirs(os.path.dirname(path), 0o700, exist_ok=True)
    with _locked(f"{path}.lock"):
        if not is_answered(state := read_state(path)):
            state.setdefault(_KEY_ANSWERS, {"rejected": []}).setdefault("approved", []).append(end)
            files.replace(os.path.realpath(path), json.dumps(state, indent=2))


def covering(directory: str) -> list[str]:
    """Return the directory and its parents up to a repository's root, and the main checkout of a linked worktree."""
    found = [directory]
    while found[-1] != "/" and not os.path.exists(f"{found[-1]}/.git"):
        found.append(os.path.dirname(found[-1]))
    git = f"{found[-1]}/.git"
    if os.path.isfile(git) and (link := re.match(r"gitdir: (.*)/worktrees/[^/]+$", processes.read(git))):
        found.append(os.path.realpath(os.path.join(found[-1], link[1])).removesuffix("/.git"))
    return found


def loads_project(args: Sequence[str]) -> bool:
    sources = take_option(args, "--setting-sources")[0]
    return "--restricted" not in args and (not sources or "project" in sources[-1])


def find_folder(place: Place) -> str | None:
    """Return the conversation's project folder. It keeps its first one when it is resumed in another directory."""
    name = f"{place.conversation}.jsonl"
    if place.transcript and place.transcript.startswith(place.home) and os.path.exists(place.transcript):
        return os.path.dirname(place.transcript)
    return next((os.path.dirname(path) for path in transcripts.find(place.home, f"projects/*/{name}")), None)


def make_folder(place: Place) -> str:
    project = re.sub(r"[^A-Za-z0-9]", "-", os.path.realpath(place.directory))[:_LONGEST_PROJECT]
    folder = find_folder(place) or f"{place.home}/projects/{project}"
    os.makedirs(folder, 0o700, exist_ok=True)
    return folder


def patterns(conversation: str) -> list[str]:
    """Return the transcript, and the folder with its subagents' transcripts and large tool results."""
    return [f"{conversation}.jsonl", f"{conversation}/**"]


def last_used(path: str) -> float:
    return files.changed_wall(path)


def mark_used(path: str) -> None:
    os.utime(path)


@contextlib.contextmanager
def _locked(lock: str) -> Iterator[None]:
    """Hold Claude Code's lock on its state file. The lock is a folder, and counts as abandoned after ten seconds."""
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
