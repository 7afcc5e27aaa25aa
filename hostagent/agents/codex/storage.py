"""Where Codex keeps a conversation. It rebuilds the rows in its databases from the transcript."""

import os

from hostagent.agents.common.base import Place


def find_folder(place: Place) -> str | None:
    return folder if os.path.isdir(folder := f"{place.home}/sessions") else None


def make_folder(place: Place) -> str:
    os.makedirs(folder := f"{place.home}/sessions", 0o700, exist_ok=True)
    return folder


def patterns(conversation: str) -> list[str]:
    """Return the transcript, which Codex compresses once it is old."""
    return [f"*/*/*/rollout-*-{conversation}.jsonl", f"*/*/*/rollout-*-{conversation}.jsonl.zst"]
