"""What git's own files say about a checkout. No process is started, so `ls` may ask."""

import os

_BRANCH = "ref: refs/heads/"
# A repository that keeps its references in a reftable has this in place of each HEAD.
_PLACEHOLDER = ".invalid"


def root(directory: str) -> str | None:
    """Return the top of the checkout that a directory is in, or None if it is in none."""
    found = os.path.realpath(directory)
    while not os.path.exists(f"{found}/.git"):
        if found == "/":
            return None
        found = os.path.dirname(found)
    return found


def is_within(path: str, folder: str) -> bool:
    return f"{os.path.realpath(path)}/".startswith(f"{os.path.realpath(folder)}/")


def read(path: str) -> str:
    """Return the one line of a small file, or nothing if the file cannot be read."""
    try:
        with open(path, "rb") as file:
            return os.fsdecode(file.read()).removesuffix("\n")
    except OSError:
        return ""


def admin(worktree: str) -> str | None:
    """Return the folder in which git keeps a linked worktree's HEAD and index."""
    label, _, folder = read(f"{worktree}/.git").partition(" ")
    return os.path.join(worktree, folder) if label == "gitdir:" else None


def head(worktree: str) -> str | None:
    """Return a linked worktree's branch, or its short commit if it is on none. None means that the files do not say."""
    text = read(f"{folder}/HEAD") if (folder := admin(worktree)) else ""
    name = text.removeprefix(_BRANCH) if text.startswith(_BRANCH) else text[:7]
    return None if name in ("", _PLACEHOLDER) else name
