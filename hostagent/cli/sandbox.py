"""Lease verbs from inside Codex's sandbox, which can neither write the store nor connect to a socket.

The verb puts its words in a file in its own memory, and writes a line to its run's FIFO `relay`. The shell that reads
the FIFO (agents/codex/start.sh) starts `serve` outside the sandbox, but in the session's cgroup. That looks for such
files in this cgroup alone, and runs `hostagent lease` there. So the rules for an agent's leases hold unchanged, and a
line from any other process achieves nothing.
"""

import contextlib
import json
import os
import signal
import sys
from collections.abc import Iterator, Sequence

from hostagent.host import cgroups, paths, rundir, wake
from hostagent.host.machine import SandboxError
from hostagent.model.errors import HostagentError
from hostagent.service import callers

PATIENCE = 60
LARGEST = 1 << 20
_NAME = "hostagent-lease"


def relay(words: Sequence[str]) -> int:
    """Have `hostagent lease WORDS` run outside the sandbox, print its output, and return its exit code."""
    name = callers.session_name()
    run = rundir.claimed(paths.find(), name) if name else None
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
    request = os.memfd_create(_NAME)
    os.write(request, json.dumps({"words": words}).encode())
    if not (run and wake.send(f"{run.path}/relay")):
        raise SandboxError
    if signal.sigtimedwait([signal.SIGUSR1], PATIENCE) is None:
        raise HostagentError("the request from this sandbox got no answer", "see the result with: hostagent lease ls")
    answer = json.loads(os.pread(request, os.fstat(request).st_size, 0))
    sys.stdout.write(answer["stdout"])
    sys.stderr.write(answer["stderr"])
    return int(answer["code"])


def serve() -> int:
    """Answer each request that waits in this cgroup. A request is emptied first, so it never runs twice."""
    import subprocess

    for pid, request in _requests():
        with contextlib.suppress(OSError, ValueError, LookupError, TypeError, subprocess.TimeoutExpired):
            words = json.loads(os.pread(request, LARGEST, 0))["words"]
            os.ftruncate(request, 0)
            argv = [sys.executable, "-E", "-P", f"{paths.PACKAGE}/entry.py", "cli", "lease", *words]
            done = subprocess.run(argv, capture_output=True, text=True, errors="replace", timeout=PATIENCE)
            answer = {"code": done.returncode, "stdout": done.stdout, "stderr": done.stderr}
            os.pwrite(request, json.dumps(answer).encode(), 0)
            os.kill(pid, signal.SIGUSR1)
    return 0


def _requests() -> Iterator[tuple[int, int]]:
    """Yield each process of this cgroup that holds a request, with an open descriptor of that request."""
    for pid in cgroups.members(cgroups.of(os.getpid()) or ""):
        with contextlib.suppress(OSError):
            for path in filter(_is_request, (f"/proc/{pid}/fd/{x}" for x in os.listdir(f"/proc/{pid}/fd"))):
                request = os.open(path, os.O_RDWR | os.O_NONBLOCK | os.O_NOCTTY)
                if _is_request(f"/proc/self/fd/{request}"):  # the process may have put another file in its place
                    yield pid, request
                os.close(request)


def _is_request(descriptor: str) -> bool:
    try:
        return os.readlink(descriptor) == f"/memfd:{_NAME} (deleted)"
    except OSError:
        return False
