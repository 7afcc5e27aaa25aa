"""What a session has changed in its repository."""

import contextlib
import os
import shutil
import tempfile
from typing import NamedTuple

from hostagent.host.git import Git, complaint
from hostagent.model.errors import BadInputError, NotYetError
from hostagent.model.worktrees import Worktree
from hostagent.service import worktree_removal, worktrees
from hostagent.service.context import Context, need_readable
from hostagent.store import records

# The repository's own settings choose no program to run, and cannot change the form of the patch.
_PLAIN = ("--no-ext-diff", "--no-textconv", "--no-color", "--src-prefix=a/", "--dst-prefix=b/", "--no-renames")


class FileChange(NamedTuple):
    path: str
    added: int | None  # lines; None for a binary file
    removed: int | None


class Diff(NamedTuple):
    session: str
    directory: str  # the top of the checkout
    base: str  # the commit that the files are compared with
    files: list[FileChange]
    text: str  # the patch, or git's summary of it


def of(context: Context, name: str, stat: bool = False) -> Diff:
    """Compare a session's files, new ones included, with where its branch began, or with HEAD if it has no worktree."""
    record = records.named(context.db, name)
    need_readable(record)
    worktree, spec = record.session.worktree, record.spec
    if worktree.path and not worktree.ready:
        raise NotYetError(f"the worktree of {name} is not ready", f"see why with: hostagent status {name}")
    git = worktrees.git_for(name, spec._replace(env_file=None), record.conversation.directory or spec.directory)
    if not (top := git.attempt("rev-parse", "--show-toplevel")).ok:
        raise BadInputError(
            f"cannot compare the files of {name} in {git.directory}: {complaint(top)}",
            "diff is for a session in a git repository",
        )
    git = git.at(top.output.removesuffix("\n"))
    base = _base(git, worktree)
    with tempfile.TemporaryDirectory(prefix="hostagent-") as folder:
        # New files are entered in a copy of the index, so the agent's own stays as it is.
        with contextlib.suppress(FileNotFoundError):
            shutil.copy2(os.path.join(git.directory, git.line("rev-parse", "--git-path", "index")), folder)
        git = git.with_index(f"{folder}/index")
        for skipped in _add_new_files(git):
            context.observer.warn(f"{skipped} is left out, because it is a repository of its own")
        counts = [x.split("\t", 2) for x in git.entries("diff", *_PLAIN, "--numstat", "-z", base, "--")]
        text = git.call("diff", *_PLAIN, "--stat" if stat else "--patch", base, "--")
    changes = [FileChange(path, _count(added), _count(removed)) for added, removed, path in counts]
    return Diff(name, git.directory, base, changes, text)


def _base(git: Git, worktree: Worktree) -> str:
    """Return the commit to compare with. What the session has merged from its target is not its own change."""
    if not (head := git.commit("HEAD")):
        return git.line("hash-object", "-t", "tree", os.devnull)
    starts = (
        [*filter(None, [git.commit(worktree.base)]), *worktree_removal.targets(git, worktree)] if worktree.path else []
    )
    return (starts and git.answer("merge-base", head, *starts)) or head


def _add_new_files(git: Git) -> list[str]:
    """Mark the files that git does not know as new. Return the repositories among them, which git cannot show."""
    unknown = git.entries("ls-files", "-z", "--others", "--exclude-standard")
    if new := "".join(f"{x}\0" for x in unknown if not x.endswith("/")):
        adding = ("add", "--intent-to-add", "--sparse", "--pathspec-from-file=-", "--pathspec-file-nul")
        git.call("-c", "core.splitIndex=false", "--literal-pathspecs", *adding, data=new)
    return [x for x in unknown if x.endswith("/")]


def _count(text: str) -> int | None:
    return int(text) if text.isdigit() else None
