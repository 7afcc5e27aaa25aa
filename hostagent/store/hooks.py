"""Hooks that wait to be taken in. Each is a file, so a hook takes no lock on the store and never waits for one.

unit/hook.sh writes a file beside the store, or in the runtime folder if the disk is full. Its name is RUN_UPTIME_PID.
It holds the event, one line for each of the hook's ancestors, an empty line, the payload, and a mark of its end.
"""

import contextlib
import os
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

_END = b"\n.\n"


class Hook(NamedTuple):
    name: str
    event: str
    ancestors: Sequence[tuple[int, str]]  # their pids and commands, from the nearest up to the pane's program
    wall: float
    payload: bytes


def folder_beside(store: str) -> str:
    return f"{os.path.dirname(store)}/hooks"


def write(folder: str, hook: Hook) -> None:
    heading = "".join(f"{line}\n" for line in (hook.event, *(f"{pid} {name}" for pid, name in hook.ancestors), ""))
    with open(os.open(f"{folder}/{hook.name}", os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as file:
        file.write(os.fsencode(heading) + hook.payload + _END)
        file.flush()
        os.utime(file.fileno(), (hook.wall, hook.wall))
        os.fsync(file.fileno())


def _read(folder: str, name: str) -> Hook | None:
    """Return a hook, or None if its file is gone or is not complete."""
    try:
        with open(f"{folder}/{name}", "rb") as file:
            data, wall = file.read(), os.fstat(file.fileno()).st_mtime
        heading, _, payload = data.partition(b"\n\n")
        event, *lines = os.fsdecode(heading).split("\n")
        ancestors = [(int(pid), command) for pid, _, command in (line.partition(" ") for line in lines)]
    except (FileNotFoundError, ValueError):
        return None
    return Hook(name, event, ancestors, wall, payload[: -len(_END)]) if payload.endswith(_END) else None


class Spool:
    def __init__(self, *folders: str) -> None:
        self.folders = folders

    def _files(self) -> Iterator[tuple[str, str]]:
        for folder in self.folders:
            try:
                yield from ((folder, name) for name in os.listdir(folder) if name.count("_") == 2)
            except FileNotFoundError:
                continue

    def runs(self) -> set[str]:
        """Return the tokens of the runs that have hooks waiting."""
        return {name.partition("_")[0] for _, name in self._files()}

    def of(self, run: str) -> list[Hook]:
        """Return a run's hooks, oldest first."""
        found = (_read(folder, name) for folder, name in self._files() if name.startswith(f"{run}_"))
        return sorted(filter(None, found), key=lambda hook: [float(part) for part in hook.name.split("_")[1:]])

    def remove(self, names: Iterable[str]) -> None:
        for name in names:
            for folder in self.folders:
                with contextlib.suppress(OSError):
                    os.unlink(f"{folder}/{name}")

    def discard(self, runs: Collection[str]) -> None:
        """Remove all that these runs have left."""
        self.remove([name for _, name in self._files() if name.partition("_")[0] in runs])
