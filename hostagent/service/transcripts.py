"""Keeping a session's conversation safe from the agent's own sweep of old transcripts.

Each file has a hard link in the session's state folder. The link follows what the agent appends, and takes no space.
"""

import contextlib
import os
import re
import time

from hostagent.agents import storage
from hostagent.agents.common.base import Place
from hostagent.host import files
from hostagent.model.errors import HostagentError
from hostagent.model.record import Record
from hostagent.service.context import Context

# No agent can be set to sweep sooner. A file that goes at a younger age was deleted on purpose.
SWEPT_AFTER = 24 * 3600


def keep(context: Context, record: Record) -> None:
    """Keep the conversation's files, and put back those that a sweep has deleted. A failure is only logged."""
    if record.conversation.home:
        _try(context, record, record.conversation.home, launching=False)


def put_back(context: Context, record: Record, home: str) -> None:
    """Do the same before a launch of the agent whose folder is `home`."""
    _try(context, record, home, launching=True)


def place(record: Record, home: str) -> Place:
    return Place(home, record.spec.directory, record.conversation.id, record.conversation.transcript)


def kept_folder(context: Context, record: Record) -> str:
    return f"{context.paths.session_state(record.id)}/conversation/{record.conversation.id}"


def names(agent: str, conversation: str, folder: str | None) -> list[str]:
    """Return the conversation's regular files in a folder, by their names within it."""
    import glob

    if folder is None:
        return []
    patterns = storage.conversations(agent).patterns(conversation)
    found = {name for pattern in patterns for name in glob.glob(pattern, root_dir=folder, recursive=True)}
    return sorted(x for x in found if os.path.isfile(f"{folder}/{x}") and not os.path.islink(f"{folder}/{x}"))


def is_id(conversation: str | None) -> bool:
    """Return whether a conversation's id, which a hook has reported, is safe in a path and in a pattern."""
    return bool(conversation and re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,127}", conversation))


def _try(context: Context, record: Record, home: str, launching: bool) -> None:
    if record.spec.backend in storage.SWEEPING and is_id(record.conversation.id):
        try:
            _mirror(context, record, home, launching)
        except OSError as error:
            context.warn(record.name, f"cannot keep its conversation: {HostagentError.of(error).cause}")


def _mirror(context: Context, record: Record, home: str, launching: bool) -> None:
    backend, conversation = record.spec.backend, record.conversation.id or ""
    agent, where, kept = storage.sweeping(backend), place(record, home), kept_folder(context, record)
    folder = agent.find_folder(where)
    if folder is None and not os.path.isdir(kept):
        return
    os.makedirs(context.paths.session_state(record.id), 0o700, exist_ok=True)
    os.makedirs(kept, 0o700, exist_ok=True)

    def is_old(path: str) -> bool:
        return agent.last_used(path) < time.time() - SWEPT_AFTER

    with files.locked(kept):
        live, saved = names(backend, conversation, folder), names(backend, conversation, kept)
        for name in live:
            path, copy = f"{folder}/{name}", f"{kept}/{name}"
            if name in saved and _same(path, copy):
                continue
            if name in saved and name.endswith(".jsonl") and is_old(copy) and _continues(copy, path):
                if not (record.run and record.run.busy):
                    _join(copy, path)
            else:
                _link(path, copy)
        for name in saved:
            if name not in live and is_old(f"{kept}/{name}"):
                folder = folder or agent.make_folder(where)
                _link(f"{kept}/{name}", f"{folder}/{name}")
                live.append(name)
        for name in live if launching else ():
            if is_old(f"{folder}/{name}"):
                agent.mark_used(f"{folder}/{name}")
    for other in os.listdir(os.path.dirname(kept)):
        if other != conversation:
            files.remove_tree(f"{os.path.dirname(kept)}/{other}")


def _same(path: str, copy: str) -> bool:
    first, second = os.stat(path), os.stat(copy)
    return (first.st_size, first.st_mtime_ns) == (second.st_size, second.st_mtime_ns)


def _continues(copy: str, path: str) -> bool:
    """Return whether an agent has carried on in a new file, after a sweep deleted the transcript under it."""
    old, new = _bytes(copy), _bytes(path)
    ids = re.compile(rb'"(?:uuid|id)": ?"([^"]{8,})"')
    return not new.startswith(old) and set(ids.findall(old)).isdisjoint(ids.findall(new))


def _join(copy: str, path: str) -> None:
    old = _bytes(copy)
    files.replace(path, old + b"\n" * (not old.endswith(b"\n")) + _bytes(path))
    _link(path, copy)


def _bytes(path: str) -> bytes:
    with open(path, "rb") as file:
        return file.read()


def _link(source: str, target: str) -> None:
    os.makedirs(os.path.dirname(target), 0o700, exist_ok=True)
    draft = f"{os.path.dirname(target)}/.{os.urandom(4).hex()}.new"
    try:
        try:
            os.link(source, draft)
        except OSError:  # the two folders are on different file systems
            import shutil

            shutil.copy2(source, draft)
        os.replace(draft, target)
    finally:
        with contextlib.suppress(OSError):
            os.unlink(draft)
