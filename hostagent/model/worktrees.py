"""The git worktree that hostagent makes for a session."""

from typing import NamedTuple

KEPT = "worktree-kept"  # the event, and the alarm, for a worktree that has outlived its session


class Worktree(NamedTuple):
    path: str = ""  # empty if the session has none
    branch: str = ""
    source: str = ""  # the directory that the user has named
    checkout: str = ""  # the top of that directory's checkout; empty in a bare repository
    within: str = ""  # the way from `checkout` down to `source`
    repository: str = ""  # the folder that all its worktrees share, such as ~/api/.git
    base: str = ""  # the commit that the session began with
    onto: str = ""  # the ref of the branch that the source was on
    owns_branch: bool = False  # the branch did not exist before
    setup: str | None = None
    token: str = ""  # tells the directory that hostagent has made from any other at its path
    ready: bool = False  # it is made, and its set-up command has succeeded

    @property
    def directory(self) -> str:
        """Where the session runs: the same folder of the worktree as `source` is of its checkout."""
        return f"{self.path}/{self.within}".rstrip("/")

    @property
    def is_pending(self) -> bool:
        return bool(self.path) and not self.ready
