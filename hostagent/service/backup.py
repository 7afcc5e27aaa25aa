"""backup and restore: one private archive with the store, the scrollback and each session's conversation."""

import contextlib
import os
import re
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from hostagent import __version__
from hostagent.host import archive, files, machine, processes, rundir
from hostagent.host import paths as host_paths
from hostagent.host.paths import Paths
from hostagent.host.systemd import systemctl, unit_names
from hostagent.host.tmux import snapshots
from hostagent.model.errors import BadInputError, HostagentError
from hostagent.model.record import Record
from hostagent.model.terminal import Snapshot
from hostagent.policy import moving, prompts
from hostagent.policy import scrollback as scrollback_policy
from hostagent.service import backup_conversations as conversations
from hostagent.service import definitions, environment, recovery, runs, scrollback, terminals, transcripts, trust
from hostagent.service.context import Context, need_readable
from hostagent.service.observer import Observer
from hostagent.store import copies, inspection, records

_STORE = "store.db"
_SCROLLBACK = rf"sessions/[0-9]+/{re.escape(snapshots.FILE)}"
_REPLACED = (_STORE, f"{_STORE}-wal", f"{_STORE}-shm", "sessions", "hooks")
_LONGEST_STOP = 120.0


class Backup(NamedTuple):
    path: str
    bytes: int
    sessions: list[str]
    conversations: list[str]  # the sessions whose conversation is in it
    missing: list[str]  # the sessions that have had a turn, and whose transcript is gone


class Restored(NamedTuple):
    path: str
    created_at: str
    sessions: list[str]
    unconfirmed: dict[str, int]  # by session, how many prompts may have been sent since the backup
    dropped: list[str]  # the sessions that were here and are not in the backup
    replaced: str | None  # the folder that has what was replaced
    problems: dict[str, str]  # by session, why it cannot start here yet


def create(context: Context, path: str) -> Backup:
    """Write a backup while the sessions run."""
    paths, path = context.paths, _absolute(path)
    if loss := recovery.loss(paths):  # or a nightly backup would replace the last good one with an empty one
        raise loss.about("cannot take a backup")
    for record in records.select(context.db, "run IS NOT NULL"):
        with contextlib.suppress(HostagentError):
            context.current(record.id)
    manifest = {"version": __version__, "created_at": _now("%Y-%m-%dT%H:%M:%SZ"), "folders": _folders(paths)}
    saved, missing = [], []
    with _scratch(paths) as scratch, archive.writing(path, manifest) as writer:
        # The store comes first, so that each transcript has at least the turns that the store knows of.
        copies.write(context.db, store := f"{scratch}/{_STORE}")
        writer.add(_STORE, store)
        with inspection.opened(store) as db:
            db.backends = context.db.backends
            found = records.select(db)
        for record in found:
            if terminal := _terminal(context, record):
                writer.add_bytes(f"sessions/{record.id}/{snapshots.FILE}", snapshots.encode(terminal).encode())
            if sources := conversations.sources(context, record, scratch):
                for name, source in sources.items():
                    writer.add(name, source)
                saved.append(record.name)
            elif record.conversation.had_turn:
                missing.append(record.name)
    return Backup(path, os.path.getsize(path), [record.name for record in found], saved, missing)


def restore(paths: Paths, path: str, observer: Observer | None = None) -> Restored:
    """Replace the store with a backup's, in which every session is stopped. The present store may be unusable."""
    path = _absolute(path)
    machine.check(paths)
    host_paths.need_same_store(paths)
    _refuse_own_session(paths)
    with _scratch(paths) as scratch:
        # The copy is made safe before it is put in place, so that a crash cannot leave a store that sends anything.
        staged = paths._replace(state_home=scratch, runtime_dir=f"{scratch}/run")
        manifest, before, after = _prepare(path, staged, paths)
        names, present = [record.name for record in after], _present(paths)
        dropped = sorted(present - set(names))
        if present:
            lost = f" It does not have {', '.join(dropped)}." if dropped else ""
            (observer or Observer()).confirm(
                f"The backup is from {manifest['created_at']}.{lost} Stop every session and replace the store?"
            )
        replaced = f"{paths.state}/replaced-{_now('%Y%m%dT%H%M%SZ')}-{os.urandom(2).hex()}"
        with _all_down(paths):
            problems = {}
            for old, record in zip(before, after, strict=True):
                try:
                    conversations.put(record, staged.state, old.spec.directory, paths.state, replaced)
                except OSError as error:
                    problems[record.name] = f"its conversation cannot be put back: {HostagentError.of(error).cause}"
            _swap(paths, staged, replaced)
            problems = _settle_in(paths) | problems
    waiting = {x.name: len(prompts.having(x, "queued") + prompts.having(x, "sent")) for x in before}
    unconfirmed = {name: count for name, count in waiting.items() if count}
    kept = replaced if os.path.exists(replaced) else None
    return Restored(path, manifest["created_at"], names, unconfirmed, dropped, kept, problems)


def _absolute(path: str) -> str:
    if path in ("", "-") or "\0" in path:
        raise BadInputError(f"a backup is a file, and {path!r} names none", "give a path")
    return os.path.abspath(os.path.expanduser(path))


def _now(form: str) -> str:
    return time.strftime(form, time.gmtime())


def _folders(paths: Paths) -> list[str]:
    """Return the folders that may have other paths on another box, always in the same order."""
    return [os.path.realpath(paths.home), paths.home.rstrip("/"), paths.state]


@contextlib.contextmanager
def _scratch(paths: Paths) -> Iterator[str]:
    """Yield a private folder on the store's file system."""
    os.makedirs(paths.state, 0o700, exist_ok=True)
    for name in os.listdir(paths.state):  # one that a killed process has left holds keys
        if name.startswith("scratch-") and files.changed_wall(f"{paths.state}/{name}") < time.time() - 24 * 3600:
            files.remove_tree(f"{paths.state}/{name}")
    with tempfile.TemporaryDirectory(prefix="scratch-", dir=paths.state) as folder:
        yield folder


def _terminal(context: Context, record: Record) -> Snapshot | None:
    """Return the session's terminal as it is now, or else as it was last kept."""
    kept, lines = scrollback.kept(context, record.id), context.settings.scrollback_lines
    with contextlib.suppress(HostagentError):
        if context.settings.scrollback_enabled and (server := terminals.server(context, record)):
            live = terminals.connect(context, record, server).snapshot(lines)
            return scrollback_policy.to_keep(live, kept, context.rundir(record).is_restoring(), lines)
    return kept


def _refuse_own_session(paths: Paths) -> None:
    for name in rundir.live(paths):
        if f"/{unit_names.of(name)}" in processes.read("/proc/self/cgroup"):
            raise BadInputError(
                f"cannot restore from inside the session {name}, because every session is stopped first",
                "run it from a shell outside hostagent",
            )


def _prepare(path: str, staged: Paths, paths: Paths) -> tuple[dict[str, Any], list[Record], list[Record]]:
    """Unpack and check a backup, and make its store ready for this box. Return its records before and after that."""
    manifest, names = archive.unpack(path, staged.state)
    folders = manifest.get("folders")
    if not (isinstance(folders, list) and all(isinstance(x, str) for x in (*folders, manifest.get("created_at")))):
        raise BadInputError(f"{path} is damaged: its manifest is not complete", "restore another backup")
    for name in names:
        if not re.fullmatch(rf"{_STORE}|{_SCROLLBACK}|conversations/.*", name, re.S):
            raise archive.unexpected(path, name)
    if _STORE not in names:
        raise BadInputError(f"{path} is damaged: it holds no store", "restore another backup")
    moves = {old: new for old, new in zip(folders, _folders(paths), strict=False) if old != new}
    try:
        before, after = _make_ready(staged, moves)
    except HostagentError as error:
        hint = error.hint if "newer" in error.hint else "restore another backup"
        raise BadInputError(error.cause.replace(staged.store, f"in {path}"), hint) from None
    known = {f"{conversations.folder_of(x)}/{name}" for x in after for name in conversations.names(x, staged.state)}
    unread = tuple(f"{conversations.folder_of(record)}/" for record in after if record.damage)
    for name in names:
        if name.startswith("conversations/") and name not in known and not name.startswith(unread):
            raise archive.unexpected(path, name)
    return manifest, before, after


def _make_ready(staged: Paths, moves: Mapping[str, str]) -> tuple[list[Record], list[Record]]:
    with inspection.opened(staged.store) as unopened:
        unopened.verify()
    context = Context(staged)
    with contextlib.closing(context.db) as db:
        before = records.select(db)
        copies.rewrite(db, lambda fields: moving.moved(fields, moves))
        recovery.after_restore(context)
        after = records.select(db)
        copies.make_shared(db)
    return before, after


def _present(paths: Paths) -> set[str]:
    """Return the names of the sessions that are here now, as far as that can be told."""
    names = set(rundir.live(paths))
    if os.path.exists(paths.store):
        with contextlib.suppress(HostagentError, OSError), inspection.opened(paths.store) as db:
            names |= records.ids(db).keys()
    return names


@contextlib.contextmanager
def _all_down(paths: Paths) -> Iterator[None]:
    """Stop the watchdog and every session, and afterwards start the watchdog again."""
    answers = systemctl.answers(paths)
    watched = answers and any(systemctl.attempt(paths, x, unit_names.WATCHDOG).ok for x in ("is-enabled", "is-active"))
    try:
        if watched:
            systemctl.call(paths, "stop", unit_names.WATCHDOG, timeout=_LONGEST_STOP)
        if answers:
            units = (unit_names.of("*"), unit_names.standby("*"))
            for pattern in units:  # in this order, because the end of a session's unit may start its standby
                systemctl.call(paths, "stop", pattern, timeout=_LONGEST_STOP)
            systemctl.attempt(paths, "reset-failed", *units, *[unit_names.WATCHDOG] * watched)
        for name in rundir.live(paths):
            raise HostagentError(f"cannot restore: the session {name} does not stop", "end its processes")
        yield
    except BaseException:
        if watched:
            systemctl.attempt(paths, "start", "--no-block", unit_names.WATCHDOG)
        raise
    if watched:
        systemctl.call(paths, "start", unit_names.WATCHDOG, timeout=_LONGEST_STOP)


def _swap(paths: Paths, staged: Paths, replaced: str) -> None:
    """Move the present store and what belongs to it into `replaced`, and the staged one into its place."""
    files.remove_tree(paths.runs)  # a run that was laid out may hold a prompt
    for name in _existing(paths.state, _REPLACED):
        os.makedirs(replaced, 0o700, exist_ok=True)
        os.rename(f"{paths.state}/{name}", f"{replaced}/{name}")
    for name in _existing(staged.state, _REPLACED):
        os.rename(f"{staged.state}/{name}", f"{paths.state}/{name}")
    files.remove(paths.loss)
    folder = os.open(paths.state, os.O_RDONLY)
    os.fsync(folder)
    os.close(folder)


def _existing(folder: str, names: Sequence[str]) -> list[str]:
    return [name for name in names if os.path.lexists(f"{folder}/{name}")]


def _settle_in(paths: Paths) -> dict[str, str]:
    """Bring what lies outside the restored store in line with it. Return why a session cannot start here yet."""
    context, problems = Context(paths), {}
    with contextlib.closing(context.db):
        context.check_store()
        trust.withdraw_unneeded(context)
        for record in records.select(context.db):
            transcripts.keep(context, record)
            try:
                need_readable(record)
                spec = definitions.as_present(record.spec, record.session.worktree)
                runs.check(spec, environment.resolve(record.name, record.spec).whole())
            except HostagentError as error:
                problems[record.name] = error.cause
    return problems
