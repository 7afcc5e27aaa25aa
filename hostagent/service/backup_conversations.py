"""Putting a session's conversation into a backup, and from there into its agent's folder."""

import glob
import os
import shutil

from hostagent.agents import storage
from hostagent.agents.opencode import storage as opencode
from hostagent.host import files
from hostagent.model.errors import HostagentError
from hostagent.model.record import Record
from hostagent.service import conversations, transcripts
from hostagent.service.context import Context

_ROWS = "opencode.db"


def folder_of(record: Record) -> str:
    """Return the folder that has the session's conversation within an archive."""
    return f"conversations/{record.id}"


def sources(context: Context, record: Record, scratch: str) -> dict[str, str]:
    """Return the files that hold the session's conversation, by their names in an archive. A failure is a warning."""
    if not (place := conversations.place(record)):
        return {}
    backend, conversation = record.spec.backend, place.conversation or ""
    try:
        if backend == "opencode":
            found = {_ROWS: rows} if opencode.export(place, rows := f"{scratch}/{record.id}.db") else {}
        else:
            transcripts.keep(context, record)
            folders = (transcripts.kept_folder(context, record), storage.conversations(backend).find_folder(place))
            found = {name: f"{x}/{name}" for x in folders for name in transcripts.names(backend, conversation, x)}
    except OSError as error:
        context.warn(record.name, f"cannot read its conversation: {HostagentError.of(error).cause}")
        return {}
    return {f"{folder_of(record)}/{name}": path for name, path in found.items() if os.access(path, os.R_OK)}


def names(record: Record, unpacked: str) -> list[str]:
    """Return the files of an unpacked archive that can be part of the session's conversation."""
    folder = f"{unpacked}/{folder_of(record)}"
    if not (record.spec.is_agent and transcripts.is_id(record.conversation.id)):
        return []
    if record.spec.backend == "opencode":
        return [_ROWS] * os.path.isfile(f"{folder}/{_ROWS}")
    return transcripts.names(record.spec.backend, record.conversation.id or "", folder)


def put(record: Record, unpacked: str, old_directory: str, state: str, replaced: str) -> None:
    """Put the conversation where the agent looks for it. A file that this replaces goes to the folder `replaced`."""
    source, backend = f"{unpacked}/{folder_of(record)}", record.spec.backend
    if not (names(record, unpacked) and (place := conversations.place(record))):
        return
    if backend == "opencode":
        opencode.merge(place, f"{source}/{_ROWS}", old_directory)
        return
    target = storage.conversations(backend).make_folder(place)
    # The state folder may have kept a later transcript than the backup's, which a sweep has since deleted.
    kept = glob.glob(f"{glob.escape(state)}/sessions/*/conversation/{place.conversation}")
    for folder in (source, *kept):
        for name in transcripts.names(backend, place.conversation or "", folder):
            _put_file(f"{folder}/{name}", f"{target}/{name}", f"{replaced}/{folder_of(record)}/{name}")


def _put_file(source: str, target: str, aside: str) -> None:
    twin = target.removesuffix(".zst") if target.endswith(".zst") else f"{target}.zst"  # Codex compresses old ones
    if os.path.exists(twin) or (os.path.exists(target) and not _is_behind(target, source)):
        return
    os.makedirs(os.path.dirname(target), 0o700, exist_ok=True)
    if os.path.exists(target):
        os.makedirs(os.path.dirname(aside), 0o700, exist_ok=True)
        shutil.copy2(target, aside)
    with open(source, "rb") as file:
        files.replace(target, file.read())


def _is_behind(target: str, source: str) -> bool:
    """Return whether a file is an earlier state of another. An agent may also have made it shorter on purpose."""
    if os.path.getsize(target) >= os.path.getsize(source):
        return False
    with open(target, "rb") as present, open(source, "rb") as saved:
        content = present.read()
        return saved.read(len(content)) == content or files.changed_wall(target) < files.changed_wall(source)
