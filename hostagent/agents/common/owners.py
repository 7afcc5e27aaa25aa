"""What /proc tells about an agent: its files, its tasks and its conversation."""

import contextlib
import os
import time
from collections.abc import Collection

from hostagent.host import processes


def family(pid: int) -> list[int]:
    """Return a process and its children. An agent from npm is often the child of a launcher."""
    return [pid, *map(int, processes.read(f"/proc/{pid}/task/{pid}/children").split())]


def _link(path: str) -> str:
    try:
        return os.readlink(path)
    except OSError:  # it has ended, or is another user's
        return ""


def directory(pid: int) -> str:
    return _link(f"/proc/{pid}/cwd")


def open_files(pid: int) -> list[str]:
    with contextlib.suppress(OSError):
        return [_link(f"/proc/{pid}/fd/{number}") for number in os.listdir(f"/proc/{pid}/fd")]
    return []


def runs_command(pid: int | None, marker: str) -> bool | None:
    """Return whether a command of the agent's shell tool is running, or None if the agent has ended.

    Such a command leads a process session and has the variable `marker`. An MCP server or a hook lacks one of these.
    """
    children = [child for member in family(pid) for child in _children(member)] if pid else []
    found = any(processes.session_of(child) == child and _has_variable(child, marker) for child in children)
    return found if pid and processes.identity(pid) else None


def _children(pid: int) -> list[int]:
    """Return the children of all of a process's threads."""
    with contextlib.suppress(OSError):
        lists = (processes.read(f"/proc/{pid}/task/{thread}/children") for thread in os.listdir(f"/proc/{pid}/task"))
        return [int(child) for text in lists for child in text.split()]
    return []


def _has_variable(pid: int, name: str) -> bool:
    with contextlib.suppress(OSError), open(f"/proc/{pid}/environ", "rb") as file:
        return f"\0{name}=".encode() in b"\0" + file.read()
    return False


def started_wall(pid: int) -> float:
    return time.time() - (processes.age(pid) or 0)


def _has_rival(pid: int) -> bool:
    """Return whether the same program runs in another terminal in the same directory."""

    def kind(other: int) -> tuple[str, str]:
        return _link(f"/proc/{other}/exe"), directory(other)

    own, terminal = {kind(member) for member in family(pid)}, _link(f"/proc/{pid}/fd/0")
    others = [int(name) for name in os.listdir("/proc") if name.isdigit()]
    reading = (_link(f"/proc/{other}/fd/0") for other in others if kind(other) in own)
    return any(path != terminal and path.startswith(("/dev/pts/", "/dev/tty")) for path in reading)


def infer(pid: int, named: str | None, active: Collection[str]) -> str | None:
    """Return the conversation of an agent that leaves no mark of it, or None if there is any doubt.

    `named` is the one in its arguments. `active` are those written to in its directory since it started.
    """
    if set(active) <= {named}:
        return named
    return next(iter(active)) if len(set(active)) == 1 and not _has_rival(pid) else None
