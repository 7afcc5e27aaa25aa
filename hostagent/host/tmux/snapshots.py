"""Snapshots of a terminal: reading tmux's dump, and the file that a session keeps across boots."""

import contextlib
import json
import os

from hostagent.host import files
from hostagent.model.terminal import Pane, Snapshot, Window

FILE = "terminal.json"
# A relaunch does not wait for the disk. What it leaves is kept beside the last snapshot that is sure to be on it.
UNSYNCED = "terminal.last.json"


def read(path: str) -> str:
    try:
        with open(path, "rb") as file:
            return file.read().decode(errors="replace")
    except FileNotFoundError:
        return ""


def parse(dump: str, token: str) -> Snapshot | None:
    """Read what unit/snapshot.conf prints. Return None unless all of it is there."""
    parts = [part.partition(" ")[::2] for part in f"\n{dump}".split(f"\n{token} ")[1:]]
    if not parts or parts[0][0] != "home" or parts[-1][0].strip() != "end":
        return None
    home, facts, names, directories, captured = (
        [value for kind, value in parts if kind == wanted] for wanted in ("home", "pane", "name", "directory", "text")
    )
    texts = dict(value.partition("\n")[::2] for value in captured)
    windows: dict[int, Window] = {}
    try:
        for line, name, directory in zip(facts, names, directories, strict=True):
            pane_id, active, index, current, zoomed, layout = line.split()
            pane = Pane(int(pane_id[1:]), active == "1", directory, texts[pane_id])
            window = windows.get(int(index)) or Window(int(index), name, current == "1", zoomed == "1", layout, ())
            windows[int(index)] = window._replace(panes=[*window.panes, pane])
    except (KeyError, ValueError):  # a pane closed in the middle of it
        return None
    return Snapshot(home[0], list(windows.values())) if "%0" in texts else None


def encode(snapshot: Snapshot) -> str:
    return json.dumps(snapshot, ensure_ascii=False)


def decode(text: str) -> Snapshot | None:
    """Read a saved snapshot. A damaged file gives None, so it costs the old text and never the launch."""
    try:
        home, windows = json.loads(text)
        snapshot = Snapshot(home, [Window(*x)._replace(panes=[Pane(*pane) for pane in x[-1]]) for x in windows])
    except (TypeError, ValueError):
        return None
    sound = all(isinstance(pane.text, str) and isinstance(pane.directory, str) for pane in snapshot.panes)
    return snapshot if sound and any(pane.main for pane in snapshot.panes) else None


def load(folder: str) -> Snapshot | None:
    return decode(read(f"{folder}/{UNSYNCED}")) or decode(read(f"{folder}/{FILE}"))


def locked(folder: str) -> contextlib.AbstractContextManager[None]:
    """Lock a session's folder for writing, so that the watchdog's snapshot cannot replace a later one."""
    os.makedirs(os.path.dirname(folder), 0o700, exist_ok=True)
    os.makedirs(folder, 0o700, exist_ok=True)
    return files.locked(folder)


def save(folder: str, snapshot: Snapshot, sync: bool) -> None:
    files.replace(f"{folder}/{FILE if sync else UNSYNCED}", encode(snapshot).encode(), sync=sync)
    _remove_all_but(folder, FILE, *(() if sync else (UNSYNCED,)))


def discard(folder: str) -> None:
    _remove_all_but(folder)


def _remove_all_but(folder: str, *kept: str) -> None:
    """Drafts that a power cut has left go too."""
    with contextlib.suppress(FileNotFoundError):
        for name in os.listdir(folder):
            if name.startswith("terminal.") and name not in kept:
                files.remove(f"{folder}/{name}")
