"""Processes, as /proc shows them. `ls` and every relaunch come this way, and psutil is too slow to import there.

A pid alone may since have gone to another process. An identity, "PID:START", cannot.
"""

import os
import time


def read(path: str) -> str:
    """Return a small file's text, or nothing if it is gone. Files in /proc come and go with their process."""
    try:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            return os.fsdecode(os.read(descriptor, 1 << 16))
        finally:
            os.close(descriptor)
    except (FileNotFoundError, ProcessLookupError, NotADirectoryError):
        return ""


def _fields(stat: str) -> list[str]:
    """Return the fields after the command in /proc/PID/stat, up to the start time. The command may hold brackets."""
    return stat.rpartition(") ")[2].split(maxsplit=20)


def identity_in(stat: str) -> str | None:
    """Return the identity in a copy of /proc/PID/stat."""
    fields = _fields(stat)
    return f"{stat.partition(' ')[0]}:{fields[19]}" if len(fields) > 20 and fields[0] not in "ZX" else None


def identity(pid: int) -> str | None:
    return identity_in(read(f"/proc/{pid}/stat"))


def living(who: str | None) -> int | None:
    """Return the pid of an identity, if that process still runs."""
    if not who:
        return None
    pid = int(who.partition(":")[0])
    return pid if identity(pid) == who else None


def age(pid: int) -> float | None:
    """Return the seconds since a process started, or None if it has ended."""
    who = identity(pid)
    if who is None:
        return None
    return time.clock_gettime(time.CLOCK_BOOTTIME) - int(who.partition(":")[2]) / os.sysconf("SC_CLK_TCK")


def is_asleep(pid: int) -> bool:
    return _fields(read(f"/proc/{pid}/stat"))[:1] == ["S"]


def parent_of(pid: int) -> int:
    fields = _fields(read(f"/proc/{pid}/stat"))
    return int(fields[1]) if fields else 0


def session_of(pid: int) -> int | None:
    fields = _fields(read(f"/proc/{pid}/stat"))
    return int(fields[3]) if fields else None


def environment(pid: int) -> dict[str, str]:
    """Return the variables that a process was started with."""
    with open(f"/proc/{pid}/environ", "rb") as file:
        return dict(entry.partition("=")[::2] for entry in os.fsdecode(file.read()).split("\0") if entry)


def _io(pid: int, index: int) -> int | None:
    try:
        words = read(f"/proc/{pid}/io").split()
    except PermissionError:
        return None
    return int(words[index]) if words else None


def bytes_read(pid: int) -> int | None:
    """Return how much a process has read, or None. For a tmux server, that grows exactly when a pane has output."""
    return _io(pid, 1)


def bytes_written(pid: int) -> int | None:
    """Return how much a process has written, or None. For a tmux server, that grows with keys and with clients."""
    return _io(pid, 3)


def memory_pressure() -> float:
    """Return the share of the last ten seconds, in per cent, in which something waited for memory."""
    try:
        return float(read("/proc/pressure/memory").partition("avg10=")[2].partition(" ")[0] or 0)
    except OSError:  # a kernel booted with psi=0 has the file but refuses to read it
        return 0
