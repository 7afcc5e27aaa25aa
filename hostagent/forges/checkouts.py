"""Finding the checkout in which a commit was made."""

from collections.abc import Sequence

from hostagent.host import programs

_MAKES_A_COMMIT = ("commit", "cherry-pick", "revert", "rebase", "merge", "am")


def committed_in(commit: str, directories: Sequence[str], timeout: float) -> list[str]:
    """Return the directories whose own log of HEAD has made the commit. Worktrees share commits, but not that log."""

    def has_made(directory: str) -> bool:
        log = ["git", "-C", directory, "log", "--walk-reflogs", "--no-show-signature", "-200", "--format=%H %gs"]
        entries = (line.partition(" ") for line in programs.run(log, timeout).output.splitlines())
        return any(
            made == commit and how.startswith(_MAKES_A_COMMIT) and not how.endswith("Fast-forward")
            for made, _, how in entries
        )

    return list(filter(has_made, directories))
