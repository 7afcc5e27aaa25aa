"""The git worktree that hostagent has made for a session."""

from typing import NamedTuple


class Worktree(NamedTuple):
    path: str = ""  # empty if the session has none
    branch: str = ""
