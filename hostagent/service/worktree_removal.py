"""Removing the worktree of a session that is being forgotten, if all its work is safe elsewhere."""

import contextlib
import filecmp
import os
from collections.abc import Iterator, Sequence

from hostagent.host import files, git_files, worktrees
from hostagent.host.git import TIMEOUT, Git
from hostagent.model.errors import HostagentError
from hostagent.model.record import Event, Record
from hostagent.model.values import printable
from hostagent.model.worktrees import KEPT, Worktree
from hostagent.service.context import Context
from hostagent.service.worktrees import git_for
from hostagent.store import records

# How many of the target's commits are tried as the one that a squash has made.
MOST_SQUASHES = 30


@contextlib.contextmanager
def alone(context: Context, session_id: int) -> Iterator[None]:
    """Be the only one who makes or removes a session's worktree."""
    try:
        os.makedirs(folder := f"{context.paths.session_state(session_id)}/worktree", 0o700, exist_ok=True)
        with files.locked(folder, 2 * TIMEOUT):
            yield
    except OSError:
        context.load(session_id)  # whoever has just forgotten the session has taken its folder away
        raise
    finally:
        if records.load(context.db, session_id) is None:
            files.remove_tree(context.paths.session_state(session_id))


def dispose(context: Context, record: Record) -> Event:
    """Remove the worktree or keep it, and return the event that says which. What cannot be looked at is kept."""
    worktree = record.session.worktree
    try:
        git = git_for(record.name, record.spec._replace(env_file=None), worktree.repository)
        why = _why_kept(context, record, git)
        if why is None:
            worktrees.delete(worktree)
    except (HostagentError, OSError) as error:
        why = HostagentError.of(error).cause
    if why:
        with contextlib.suppress(OSError):
            worktrees.release(worktree)
        return Event(KEPT, printable(f"its worktree is kept in {worktree.path}: {why}"))
    branch = f"the branch {worktree.branch}"
    fate = f"with {branch}" if _delete_branch(git, record) else f"and {branch} stays"
    return Event("worktree", f"its worktree is removed, {fate}")


def _why_kept(context: Context, record: Record, git: Git) -> str | None:
    worktree = record.session.worktree
    if worktrees.is_in_the_way(worktree):
        if not os.path.isdir(worktree.repository):
            return f"its repository {worktree.repository} is gone"
        return "that is not the directory that hostagent made"
    if not worktrees.has(worktree, worktrees.FILLED):
        return None
    for other in records.select(context.db):
        used = (other.spec.directory, other.conversation.directory, other.session.worktree.source)
        if other.id != record.id and any(x and git_files.is_within(x, worktree.path) for x in used):
            return f"the session {other.name} uses it"
    return _unsaved_files(git.at(worktree.path), worktree) or _unsaved_commits(git.at(worktree.path), record)


def _some(names: Sequence[str]) -> str:
    return names[0] + (f" and {len(names) - 1} more" if len(names) > 1 else "")


def _unsaved_files(git: Git, worktree: Worktree) -> str | None:
    """Return which files would be lost. The options overrule every setting that hides a change."""
    top = worktree.path
    status = git.entries(
        "status", "--porcelain", "-z", "--no-renames", "-unormal", "--ignored", "--ignore-submodules=none"
    )
    if changed := [x[3:] for x in status if not x.startswith("!!")]:
        return f"changes are not committed ({_some(changed)})"
    unwatched = [x[2:] for x in git.entries("ls-files", "-z", "-v") if x[0] != "H" and os.path.isfile(f"{top}/{x[2:]}")]
    if edited := [x for x in unwatched if git.line("hash-object", "--", x) != git.line("rev-parse", f":0:{x}")]:
        return f"changes are hidden from git ({_some(edited)})"
    with worktrees.turn_at(worktree.repository):
        inner = [os.path.relpath(x, top) for x in git.checkouts() if git_files.is_within(os.path.dirname(x), top)]
    if nested := inner + [x[3:] for x in status if git_files.root(f"{top}/{x[3:]}") == f"{top}/{x[3:-1]}"]:
        return f"it holds another checkout ({nested[0]})"
    if edited := _edited_copies(git, worktree):
        return f"files that {worktrees.INCLUDE} names have been changed ({_some(edited)})"
    return None


def _edited_copies(git: Git, worktree: Worktree) -> list[str]:
    """Return the included files that were written after the set-up, and that the source does not have as they are."""
    since = max(files.changed_wall(worktrees.mark(worktree, x)) for x in (worktrees.FILLED, worktrees.SET_UP))
    written = [
        x
        for x in worktrees.included(git, worktree, worktree.path)
        if os.lstat(f"{worktree.path}/{x}").st_mtime >= since
    ]
    _, different, missing = filecmp.cmpfiles(worktree.path, worktree.checkout, written, shallow=False)
    return different + missing


def _unsaved_commits(git: Git, record: Record) -> str | None:
    worktree = record.session.worktree
    # A submodule's repository is deleted with the worktree, with its branches and its stash.
    for folder in git.entries("submodule", "--quiet", "foreach", "--recursive", 'printf "%s\\0" "$PWD"'):
        if git.at(folder).has_commits_beyond("--all", "--remotes", "--tags"):
            return f"the submodule {os.path.relpath(folder, worktree.path)} has commits that are not pushed"
    for tip in dict.fromkeys(filter(None, map(git.commit, ("HEAD", f"refs/heads/{worktree.branch}")))):
        if git.has_commits_beyond(tip, "--remotes") and not _is_merged(git, record, tip):
            return "it has commits that are neither pushed nor merged"
    return None


def targets(git: Git, worktree: Worktree) -> list[str]:
    """Return the commits of the branches that the work is meant for: the source's, its upstream, and each remote's."""
    onto = [worktree.onto, f"{worktree.onto.removeprefix('refs/heads/')}@{{upstream}}"] if worktree.onto else []
    return list(dict.fromkeys(filter(None, map(git.commit, [*onto, *git.refs("refs/remotes/*/HEAD")]))))


def _is_merged(git: Git, record: Record, tip: str) -> bool:
    """Return whether a commit holds no work of the session's that has not been merged, in any way."""
    worktree = record.session.worktree
    into = targets(git, worktree)
    heads = [x.watch.merged_head for x in record.leases if x.watch.merged_head]  # as the forge has said
    merged = filter(None, map(git.commit, [worktree.base, *heads]))
    return not git.has_commits_beyond(tip, *into, *merged) or any(_is_squashed(git, tip, x) for x in into)


def _is_squashed(git: Git, tip: str, target: str) -> bool:
    """Return whether the target has, or has had, all that `tip` changes. It may have edited those lines again since."""
    fork = git.answer("merge-base", tip, target)
    changed = git.entries("diff-tree", "-r", "-z", "--name-only", fork, tip) if fork else []
    if not changed:
        return False
    touching = git.call("--literal-pathspecs", "rev-list", "--reverse", f"{fork}..{target}", "--", changed[0]).split()
    return any(git.adds_nothing(tip, x) for x in [target, *touching[:MOST_SQUASHES]])


def _delete_branch(git: Git, record: Record) -> bool:
    """Delete the branch if hostagent has made it and its work is merged. Return whether the branch is gone."""
    worktree = record.session.worktree
    with contextlib.suppress(HostagentError, OSError):
        if (tip := git.commit(f"refs/heads/{worktree.branch}")) is None:
            return True
        if worktree.owns_branch and _is_merged(git, record, tip):
            with worktrees.turn_at(worktree.repository):
                return git.attempt("branch", "--delete", "--force", worktree.branch).ok
    return False
