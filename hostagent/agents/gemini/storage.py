"""Where Gemini keeps a conversation: in a folder for each directory, which a marker file assigns to it."""

import os

from hostagent.agents.common import transcripts
from hostagent.agents.common.base import Place
from hostagent.host import files, processes

_MARKER = ".project_root"


def find_folder(place: Place) -> str | None:
    found = transcripts.find(place.home, f"tmp/*/{patterns(place.conversation or '')[0]}")
    folders = [os.path.dirname(os.path.dirname(path)) for path in found]
    return next((x for x in folders if _owner(x) == os.path.realpath(place.directory)), next(iter(folders), None))


def make_folder(place: Place) -> str:
    """Return the directory's folder. Gemini adopts a new one by its marker, whatever its name is."""
    directory = os.path.realpath(place.directory)
    for folder in transcripts.find(place.home, "tmp/*"):
        if _owner(folder) == directory:
            return folder
    os.makedirs(folder := f"{place.home}/tmp/project-{os.urandom(4).hex()}", 0o700)
    files.write(f"{folder}/{_MARKER}", directory)
    return folder


def patterns(conversation: str) -> list[str]:
    """Return the transcript, its subagents' transcripts, its plans and its large tool results."""
    return [
        f"chats/session-*-{conversation[:8]}.jsonl",
        f"chats/{conversation}/**",
        f"{conversation}/**",
        f"tool-outputs/session-{conversation}/**",
    ]


def last_used(path: str) -> float:
    """Return the time that a transcript gives for itself. Another file goes by its own time."""
    stamps = (entry.get("$set", entry).get("lastUpdated") for entry in transcripts.newest_first(path))
    return transcripts.wall({"timestamp": next(filter(None, stamps), None)}) or files.changed_wall(path)


def mark_used(path: str) -> None:
    """Do nothing, because Gemini spares the conversation that it resumes."""


def _owner(folder: str) -> str:
    return processes.read(f"{folder}/{_MARKER}").strip()
