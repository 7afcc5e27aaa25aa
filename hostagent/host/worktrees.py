"""Making and deleting a session's worktree, in steps that can each be cut off and taken up again.

hostagent keeps three files beside git's own, in the worktree's folder under the repository's `worktrees`:

| File             | Says                                                                                  |
|------------------|---------------------------------------------------------------------------------------|
| hostagent-token  | Which session has made the directory. Until then the directory holds only its `.git`. |
| hostagent-filled | The files are checked out and on the disk. Without this, the directory holds no work. |
| hostagent-set-up | The set-up command has succeeded.                                                     |
"""

import contextlib
import glob
import os
import shutil
from collections.abc import Iterator

from hostagent.host import files, git_files, programs
from hostagent.host.git import TIMEOUT, Git
from hostagent.model.errors import HostagentError
from hostagent.model.worktrees import Worktree

INCLUDE = ".worktreeinclude"
FILLED = "hostagent-filled"
SET_UP = "hostagent-set-up"
_TOKEN = "hostagent-token"
_PATIENCE = 120.0


@contextlib.contextmanager
def turn_at(repository: str) -> Iterator[None]:
    """Keep other hostagent processes from a repository's list of worktrees. git fails on one that is half made."""
    with files.locked(repository, _PATIENCE):
        yield


def is_own(worktree: Worktree) -> bool:
    """Return whether the directory at the worktree's path is the one that hostagent has made for this session."""
    admin = git_files.admin(worktree.path)
    return not os.path.islink(worktree.path) and bool(admin) and git_files.read(f"{admin}/{_TOKEN}") == worktree.token


def mark(worktree: Worktree, name: str) -> str:
    return f"{git_files.admin(worktree.path)}/{name}"


def has(worktree: Worktree, name: str) -> bool:
    return is_own(worktree) and os.path.exists(mark(worktree, name))


def is_in_the_way(worktree: Worktree) -> bool:
    """Return whether the path holds something that hostagent has not made, or can no longer tell to be its own."""
    path = worktree.path
    if not os.path.lexists(path) or is_own(worktree):
        return False
    if os.path.islink(path) or not os.path.isdir(path) or os.path.isdir(f"{path}/.git"):
        return True
    return not set(os.listdir(path)) <= {".git"}


def make(git: Git, worktree: Worktree) -> None:
    """Make the worktree, or finish one that was cut off. `git` is in the repository."""
    if is_in_the_way(worktree):
        raise HostagentError(f"{worktree.path} is in the way of its worktree", "move that away")
    if not is_own(worktree):
        with turn_at(worktree.repository):
            _unregister(worktree)
            _register(git, worktree)
    if not has(worktree, FILLED):
        _fill(git, worktree)


def _lock_reason(worktree: Worktree) -> str:
    return f"a hostagent session works in it ({worktree.token})"


def _register(git: Git, worktree: Worktree) -> None:
    """Have git enter the worktree in its list, with no files yet. Its lock keeps `git worktree prune` off it."""
    branch = worktree.branch
    # After a restore the repository may be a new clone, which has the branch only on its remote, or not at all.
    if git.commit(f"refs/heads/{branch}"):
        words = [worktree.path, branch]
    elif pushed := git.remote_branch(branch):
        words = ["--track", "-b", branch, worktree.path, pushed]
    else:
        words = ["--no-track", "-b", branch, worktree.path, git.commit(worktree.base) or "HEAD"]
    if "-b" in words:
        files.remove(f"{worktree.repository}/refs/heads/{branch}.lock")  # left by a power cut
    os.makedirs(os.path.dirname(worktree.path), 0o700, exist_ok=True)
    locked = ("--lock", "--reason", _lock_reason(worktree))
    git.call("-c", "core.fsync=reference", "worktree", "add", "--quiet", "--no-checkout", *locked, *words)
    admin = mark(worktree, "")
    _sync(f"{worktree.path}/.git", worktree.path, *glob.glob(f"{glob.escape(admin)}*"), admin, f"{admin}..")
    files.write(mark(worktree, _TOKEN), worktree.token, sync=True)
    _sync(admin)


def _unregister(worktree: Worktree) -> None:
    """Take a worktree that has no files out of git's list. git's own commands refuse one that is half made."""
    entries = [x for x in glob.glob(f"{glob.escape(worktree.repository)}/worktrees/*") if _is_entry_of(worktree, x)]
    if is_own(worktree) or any(git_files.read(f"{x}/{_TOKEN}") != worktree.token for x in entries):
        files.remove(f"{worktree.path}/.git")
        with contextlib.suppress(FileNotFoundError):
            os.rmdir(worktree.path)
    for admin in entries:
        shutil.rmtree(admin)


def _is_entry_of(worktree: Worktree, admin: str) -> bool:
    """Return whether a folder of git's list is this worktree's. A power cut may have left any of its files empty."""
    target, reason = git_files.read(f"{admin}/gitdir"), git_files.read(f"{admin}/locked")
    if not target:
        return reason == _lock_reason(worktree)
    if os.path.realpath(os.path.join(admin, target)) != os.path.realpath(f"{worktree.path}/.git"):
        return False  # the user may have moved the worktree
    is_blank = not reason and os.path.exists(f"{admin}/locked")
    return is_blank or reason == _lock_reason(worktree) or git_files.read(f"{admin}/{_TOKEN}") == worktree.token


def _fill(git: Git, worktree: Worktree) -> None:
    for name in ("index.lock", "index"):
        files.remove(mark(worktree, name))
    git.at(worktree.path).call("read-tree", "--reset", "-u", "--no-recurse-submodules", "HEAD")
    if not git_files.is_within(worktree.directory, worktree.path):  # or --trust would cover whatever it points at
        raise HostagentError(f"on its branch, {worktree.within} leads out of the worktree", "name another directory")
    os.makedirs(worktree.directory, exist_ok=True)
    for name in included(git, worktree, worktree.checkout):
        _copy(f"{worktree.checkout}/{name}", worktree.path, name)
    _sync("--file-system", worktree.path, worktree.repository)  # git leaves a checkout in the page cache
    files.write(mark(worktree, FILLED), "", sync=True)
    _sync(mark(worktree, ""))


def included(git: Git, worktree: Worktree, checkout: str) -> list[str]:
    """Return the ignored files of a checkout that the source's .worktreeinclude names."""
    patterns = f"{worktree.checkout}/{INCLUDE}"
    names = git.at(checkout).matching_ignored(patterns) if worktree.checkout and os.path.isfile(patterns) else []
    return [name for name in names if not name.endswith("/")]  # a folder in this list is another repository


def _copy(source: str, top: str, name: str) -> None:
    """Copy a file into a worktree. The branch may be a stranger's, so none of its links is followed."""
    folder = os.path.dirname(target := f"{os.path.realpath(top)}/{name}")
    if os.path.realpath(folder) == folder:
        os.makedirs(folder, exist_ok=True)
        files.remove(target)
        shutil.copy2(source, target, follow_symlinks=False)


def _sync(*words: str) -> None:
    if not (result := programs.run(["sync", *words], TIMEOUT)).ok:
        raise HostagentError(f"its worktree cannot be written: {result.complaint}", "check the disk and its free space")


def delete(worktree: Worktree) -> None:
    """Delete the worktree, whatever it holds, unless the directory is not hostagent's own."""
    if is_own(worktree):
        for name in (SET_UP, FILLED):
            files.remove(mark(worktree, name))
        _sync(mark(worktree, ""))
        # Unlike git's own removal, this stays out of mounts, gets past read-only folders, and leaves `.git` to the end.
        writable = ("-type", "d", "!", "-perm", "-700", "-exec", "chmod", "u+rwx", "{}", ";")
        for action in (writable, ("!", "-path", "./.git", "-delete")):
            result = programs.run(["find", ".", "-xdev", "-mindepth", "1", *action], TIMEOUT, directory=worktree.path)
        if not result.ok:
            raise HostagentError(f"not all of it can be deleted: {result.complaint[:200]}", "delete the rest yourself")
    if not is_in_the_way(worktree) and os.path.isdir(worktree.repository):
        with turn_at(worktree.repository):
            _unregister(worktree)


def release(worktree: Worktree) -> None:
    """Leave the worktree to the user, for whom a plain `git worktree remove` then works."""
    if is_own(worktree) and git_files.read(lock := mark(worktree, "locked")) == _lock_reason(worktree):
        files.remove(lock)
