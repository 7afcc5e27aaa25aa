"""Running git in one directory."""

import os
from collections.abc import Mapping

from hostagent.host import programs
from hostagent.host.programs import Result
from hostagent.model.errors import HostagentError

TIMEOUT = 600.0  # a checkout may have to download large files
# A git hook that calls hostagent passes these on, and they would point git at the hook's repository.
_LOCATING = (
    *("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY", "GIT_PREFIX"),
    *("GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_NAMESPACE"),
)
# A look must not take the index's lock from under a working agent, and nobody is there to type a password.
_FIXED = {"GIT_OPTIONAL_LOCKS": "0", "GIT_TERMINAL_PROMPT": "0", "LC_ALL": "C"}


class Git:
    def __init__(self, directory: str, env: Mapping[str, str]) -> None:
        self.directory = directory
        self._env = {name: value for name, value in env.items() if name not in _LOCATING} | _FIXED

    def at(self, directory: str) -> "Git":
        return Git(directory, self._env)

    def with_index(self, path: str) -> "Git":
        other = self.at(self.directory)
        other._env["GIT_INDEX_FILE"] = path
        return other

    def attempt(self, *words: str, data: str = "") -> Result:
        """Run git, and return how it ended. An error is raised only if git has given no answer."""
        argv = ["git", "-C", self.directory, *words]
        result = programs.run(argv, TIMEOUT, data=os.fsencode(data), env=self._env, exact=True)
        if result.status is None:
            raise HostagentError(f"git {result.errors}", "check that git is installed and on the PATH")
        return result

    def call(self, *words: str, data: str = "") -> str:
        """Return what git prints, or raise its complaint."""
        result = self.attempt(*words, data=data)
        if not result.ok:
            raise HostagentError(f"git says: {complaint(result)}", f"check the repository in {self.directory}")
        return result.output

    def line(self, *words: str) -> str:
        return self.call(*words).removesuffix("\n")

    def answer(self, *words: str) -> str | None:
        """Return the line that git prints, or None if git exits with an error."""
        result = self.attempt(*words)
        return result.output.removesuffix("\n") if result.ok else None

    def entries(self, *words: str) -> list[str]:
        """Return what a command prints with its option -z."""
        return self.call(*words).split("\0")[:-1]

    def commit(self, name: str) -> str | None:
        return self.answer("rev-parse", "--quiet", "--verify", "--end-of-options", f"{name}^{{commit}}")

    def refs(self, *patterns: str) -> list[str]:
        return self.call("for-each-ref", "--format=%(refname)", *patterns).split("\n")[:-1]

    def remote_branch(self, branch: str) -> str | None:
        """Return the ref of a remote's branch of this name. Of several, origin's wins."""
        found = [x for x in self.refs(f"refs/remotes/*/{branch}") if x.split("/", 3)[-1] == branch]
        return min(found, key=lambda x: not x.startswith("refs/remotes/origin/"), default=None)

    def checkouts(self) -> dict[str, str | None]:
        """Return the branch of each of the repository's worktrees, by path."""
        found: dict[str, str | None] = {}
        for entry in self.call("worktree", "list", "--porcelain", "-z").split("\0\0")[:-1]:
            fields = {key: value for key, _, value in (x.partition(" ") for x in entry.split("\0"))}
            found[fields["worktree"]] = fields.get("branch", "").removeprefix("refs/heads/") or None
        return found

    def has_commits_beyond(self, tip: str, *others: str) -> bool:
        """Return whether `tip` has a commit that none of `others` has. They may be options such as --remotes."""
        return bool(self.call("rev-list", "--max-count=1", tip, "--not", *others, "--"))

    def adds_nothing(self, tip: str, target: str) -> bool:
        """Return whether merging `tip` into `target` would leave every file as it is."""
        # A merge driver of the user's own may settle a conflict by dropping one side, so each is made to fail.
        drivers = (self.answer("config", "-z", "--name-only", "--get-regexp", r"^merge\..*\.driver$") or "").split("\0")
        options = [word for name in drivers if name for word in ("-c", f"{name}=false")]
        merged = self.answer(*options, "merge-tree", "--write-tree", target, tip)
        return merged == self.line("rev-parse", f"{target}^{{tree}}")

    def matching_ignored(self, patterns: str) -> list[str]:
        """Return the files that git ignores and that match a file of patterns."""
        matching = self.call("ls-files", "-z", "--others", "--ignored", f"--exclude-from={patterns}")
        return self.attempt("check-ignore", "-z", "--stdin", data=matching).output.split("\0")[:-1]


def complaint(result: Result) -> str:
    return result.complaint.removeprefix("fatal: ")
