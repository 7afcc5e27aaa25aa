"""Choosing a session's worktree, and checking the choice. watchdog/worktrees.py makes the worktree."""

import itertools
import os
from collections.abc import Collection, Sequence

from hostagent.config.options import NewWorktree
from hostagent.host import worktrees
from hostagent.host.git import Git, complaint
from hostagent.host.systemd import scopes, systemctl
from hostagent.model.errors import BadInputError
from hostagent.model.record import Record
from hostagent.model.session import Spec
from hostagent.model.worktrees import Worktree
from hostagent.service import environment
from hostagent.service.context import Context
from hostagent.store import records

FOLDER = ".local/share/hostagent/worktrees"  # in the home folder, apart from the state, which a user may delete
_HEADS = "refs/heads/"


def git_for(name: str, spec: Spec, directory: str) -> Git:
    """Return git with the session's PATH and variables."""
    return Git(directory, environment.resolve(name, spec).whole())


def plan(context: Context, name: str, spec: Spec, wanted: NewWorktree) -> Worktree:
    """Choose a worktree of the repository in the session's directory. Nothing is written."""
    git, branch = git_for(name, spec, spec.directory), wanted.branch
    found = git.attempt("rev-parse", "--path-format=absolute", "--git-common-dir")
    if not found.ok:
        said = complaint(found)
        why = "is not in a git repository" if said.startswith("not a git repository") else f"cannot be used: {said}"
        raise BadInputError(f"its directory {spec.directory} {why}", "name a repository with -C DIR")
    repository = os.path.realpath(found.output.removesuffix("\n"))
    checkout = git.answer("rev-parse", "--show-toplevel") or ""
    with worktrees.turn_at(repository):
        in_use = git.checkouts()
    others = [x.session.worktree for x in records.select(context.db) if x.session.worktree.path]
    refs = git.refs(_HEADS, "refs/remotes/")
    local = {x.removeprefix(_HEADS) for x in refs if x.startswith(_HEADS)}
    if branch is None:
        remote = {x.split("/", 3)[-1] for x in refs if not x.startswith(_HEADS)}
        taken = local | remote | {x.branch for x in others if x.repository == repository}
        branch = _free(name, {x.partition("/")[0] for x in taken})
    _check_branch(git, branch, local, in_use)
    base = git.commit(f"{_HEADS}{branch}" if branch in local else git.remote_branch(branch) or "HEAD")
    if base is None:
        raise BadInputError(f"the repository in {spec.directory} has no commit yet", "make a first commit")
    onto = git.answer("symbolic-ref", "--quiet", "HEAD") or ""
    return Worktree(
        path=_path(context, repository, name, {*in_use, *(x.path for x in others)}),
        branch=branch,
        source=spec.directory,
        checkout=checkout,
        within=git.line("rev-parse", "--show-prefix").rstrip("/"),
        repository=repository,
        base=base,
        onto="" if onto == f"{_HEADS}{branch}" else onto,
        owns_branch=branch not in local,
        setup=wanted.setup,
        token=os.urandom(8).hex(),
    )


def _free(name: str, taken: Collection[str]) -> str:
    return next(x for x in itertools.chain([name], (f"{name}-{n}" for n in itertools.count(2))) if x not in taken)


def _path(context: Context, repository: str, name: str, in_use: set[str]) -> str:
    folder = os.path.realpath(f"{context.paths.home}/{FOLDER}")
    project = os.path.basename(repository.removesuffix(".git").rstrip("/"))[:64].lstrip(".")
    present = [f"{folder}/{x}" for x in os.listdir(folder)] if os.path.isdir(folder) else []
    return _free(f"{folder}/{project}-{name}", in_use.union(present))


def _check_branch(git: Git, branch: str, local: Collection[str], in_use: dict[str, str | None]) -> None:
    # git expands a name such as @{-1} to another.
    if branch == "@" or git.answer("check-ref-format", "--branch", branch) != branch:
        raise BadInputError(f"{branch!r} is not a valid name for a branch", "name another with --branch B")
    for path in (path for path, used in in_use.items() if used == branch):
        raise BadInputError(f"the branch {branch} is checked out in {path}", "name another with --branch B")
    for other in (x for x in local if x.startswith(f"{branch}/") or branch.startswith(f"{x}/")):
        raise BadInputError(f"git cannot have a branch {branch} beside {other}", "name another with --branch B")


def refuse_shared(worktree: Worktree, others: Sequence[Record]) -> None:
    """Refuse a branch or a path that another session has chosen. git may not know of that choice yet."""
    for other in others:
        theirs = other.session.worktree
        if (theirs.repository, theirs.branch) == (worktree.repository, worktree.branch):
            raise BadInputError(
                f"the branch {worktree.branch} belongs to the session {other.name}", "name another with --branch B"
            )
        if theirs.path == worktree.path:
            raise BadInputError(f"the session {other.name} has just taken {worktree.path}", "try again")


def stop_setup(context: Context, record: Record) -> None:
    """End the session's set-up command, if it runs."""
    if record.session.worktree.setup:
        systemctl.attempt(context.paths, "stop", f"{scopes.PREFIX}{record.id}-setup-*.scope")
