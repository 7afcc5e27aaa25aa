"""The cgroup2 hierarchy, wherever it is mounted."""

import functools
import os

from hostagent.host.processes import read


@functools.cache
def mount() -> str | None:
    with open("/proc/self/mounts", errors="replace") as mounts:
        found = [fields[1] for fields in map(str.split, mounts) if fields[2] == "cgroup2"]
    return found[-1] if found else None  # a later mount may cover an earlier one


def of(pid: int) -> str | None:
    """Return the folder of a process's cgroup."""
    root = mount()
    paths = [line[3:] for line in read(f"/proc/{pid}/cgroup").splitlines() if line.startswith("0::")]
    return (root + paths[0]).rstrip("/") if root and paths else None


def members(cgroup: str) -> list[int]:
    return [int(pid) for pid in read(f"{cgroup}/cgroup.procs").split() if pid != "0"]


def counter(cgroup: str, file: str, key: str) -> int | None:
    words = read(f"{cgroup}/{file}").split()
    return int(words[words.index(key) + 1]) if key in words else None


def cpu_seconds(cgroup: str) -> float | None:
    microseconds = counter(cgroup, "cpu.stat", "usage_usec")
    return None if microseconds is None else microseconds / 1e6


def memory_bytes(cgroup: str) -> int:
    """Return a cgroup's memory. Without the memory controller, that is the resident memory of its processes."""
    if current := read(f"{cgroup}/memory.current"):
        return int(current)
    pages = (read(f"/proc/{pid}/statm").split()[1:2] for pid in members(cgroup))
    return sum(int(count[0]) for count in pages if count) * os.sysconf("SC_PAGE_SIZE")


def controllers(manager: int) -> list[str]:
    """Return the controllers that a user manager has. systemd accepts a limit in silence when it lacks one."""
    cgroup = of(manager)  # init.scope, in the manager's own
    return read(f"{cgroup}/../cgroup.controllers").split() if cgroup else []
