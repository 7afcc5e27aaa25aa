"""Jobs: shell commands that run in transient scopes of the user manager.

A scope outlives the watchdog, holds every process that the command starts, and has a time limit that systemd enforces.
Unlike a service, it inherits its environment, so no variable becomes a property that `systemctl show` would print.
Each job has a folder, through which a later watchdog can wait for the job and learn its result.
"""

import contextlib
import os
import select
import shlex
import subprocess
import time
from collections.abc import Mapping
from typing import NamedTuple

from hostagent.host import files, processes, programs
from hostagent.host.paths import PACKAGE, Paths
from hostagent.host.programs import Result
from hostagent.host.systemd import systemctl
from hostagent.model.errors import HostagentError

PREFIX = "hostagent-job-"
KEPT_ERRORS = 4096
START_TIMEOUT = 30.0
STOP_TIMEOUT = 2.0


class ManagerError(HostagentError):
    """The user manager has made no scope. The command has not run, and is not to blame."""


class Label(NamedTuple):
    """What a job is for."""

    session: int  # 0 for a job that outlives its session
    kind: str
    item: str  # letters, digits and _


class Job:
    def __init__(self, paths: Paths, name: str) -> None:
        """Open the job of this name, which may have been started by an earlier process."""
        session, kind, item, _ = name.split("-")
        self.label = Label(int(session), kind, item)
        self._paths = paths
        self._unit = f"{PREFIX}{name}.scope"
        self._folder = f"{_folders(paths)}/{name}"
        self._child: subprocess.Popen[bytes] | None = None
        self._timeout, self._deadline = map(float, processes.read(f"{self._folder}/limit").split())
        with contextlib.ExitStack() as stack:
            self._alive = os.open(f"{self._folder}/alive", os.O_RDONLY | os.O_NONBLOCK)
            stack.callback(os.close, self._alive)
            self._errors = os.open(f"{self._folder}/errors", os.O_RDWR | os.O_NONBLOCK)
            stack.pop_all()

    def _launch(self, command: str, env: Mapping[str, str], directory: str) -> None:
        # A session's variables may lead to another bus, so the command gets those back only inside its scope.
        bus = {"XDG_RUNTIME_DIR": self._paths.runtime_dir, "DBUS_SESSION_BUS_ADDRESS": _bus_address(self._paths)}
        put_back = "".join(
            f"export {name}={shlex.quote(env[name])}; " if name in env else f"unset {name}; "
            for name, value in bus.items()
            if env.get(name) != value
        )
        argv = [
            programs.find("systemd-run", f"{os.defpath}:{os.environ.get('PATH', '')}") or "systemd-run",
            *("--user", "--scope", "--quiet", "--collect", f"--unit={self._unit}"),
            f"--description=hostagent job: {self.label.kind}",
            f"--property=RuntimeMaxSec={max(round(self._timeout * 1000), 1)}ms",
            f"--property=TimeoutStopSec={STOP_TIMEOUT:g}s",
            *("/bin/sh", f"{PACKAGE}/unit/job.sh"),
        ]
        own = {"HOSTAGENT_JOB_FOLDER": self._folder, "HOSTAGENT_JOB_COMMAND": put_back + command}
        # The job holds its standard error open for reading too, so that it gets no SIGPIPE while no watchdog runs.
        with open(f"{self._folder}/alive", "wb", 0) as alive, open(f"{self._folder}/errors", "r+b", 0) as errors:
            self._child = subprocess.Popen(
                argv,
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=alive,
                stderr=errors,
                env={**env, **bus, **own},
                cwd=directory,
                start_new_session=True,
            )
        is_ready, said = self._listen(time.monotonic() + START_TIMEOUT)
        if not is_ready:
            raise ManagerError(
                f"the user manager made no scope: {said or 'it did not answer'}", "run: hostagent doctor"
            )

    def _listen(self, deadline: float) -> tuple[bool, str]:
        """Wait until the script speaks or ends. Return whether it spoke, and the last line of standard error."""
        poll, tail = select.poll(), b""
        for fifo in (self._alive, self._errors):
            poll.register(fifo, select.POLLIN)
        while True:
            word = _read(self._alive)
            tail = (tail + (_read(self._errors) or b""))[-KEPT_ERRORS:]
            if word is not None or (left := deadline - time.monotonic()) <= 0:
                return bool(word), tail.decode(errors="replace").strip().rpartition("\n")[2].strip()
            poll.poll(min(left, 3600) * 1000)

    def begin(self) -> None:
        """Let the command run. A job that is closed before this never runs its command."""
        assert self._child and self._child.stdin
        with contextlib.suppress(BrokenPipeError), self._child.stdin as word:
            word.write(b"\n")

    def wait(self) -> tuple[Result, str]:
        """Wait for the command, but not for its children. Return how it ended, and its last line of standard error."""
        spoke = True
        while spoke:
            spoke, said = self._listen(self._deadline + START_TIMEOUT + STOP_TIMEOUT)
        if (status := processes.read(f"{self._folder}/status").strip()).isdigit():
            return Result(int(status)), said
        if time.monotonic() >= self._deadline:
            return Result(None, errors=f"did not finish within {self._timeout:g}s"), said
        return Result(None, errors="was ended before it had finished"), said

    def stop(self) -> None:
        """End every process of the job."""
        systemctl.attempt(self._paths, "stop", self._unit)

    def close(self) -> None:
        """Forget the job. Children that the command has left behind may run on until the time limit."""
        os.close(self._alive)
        os.close(self._errors)
        files.remove_tree(self._folder)
        if self._child:
            assert self._child.stdin
            self._child.stdin.close()
            self._child.kill()
            self._child.wait()


def prepare(
    paths: Paths, label: Label, command: str, timeout: float, env: Mapping[str, str], directory: str, data: bytes = b""
) -> Job:
    """Return a job that is in its scope and waits for `begin`. The command gets `data` on standard input."""
    name = "-".join([*map(str, label), os.urandom(4).hex()])
    folder = f"{_folders(paths)}/{name}"
    try:
        with contextlib.ExitStack() as undo:
            undo.callback(files.remove_tree, folder)
            os.makedirs(folder, 0o700)
            for fifo in ("alive", "errors"):
                os.mkfifo(f"{folder}/{fifo}", 0o600)
            files.write(f"{folder}/input", data)
            files.write(f"{folder}/status", " " * 4)
            files.write(f"{folder}/limit", f"{timeout} {time.monotonic() + timeout}")
            job = Job(paths, name)
            undo.callback(job.close)
            job._launch(command, env, directory)
            undo.pop_all()
    except OSError as error:
        raise HostagentError.of(error) from error
    return job


def could_not_run(error: HostagentError) -> Result:
    return Result(None, errors=f"could not be run: {error.cause}")


def left_over(paths: Paths) -> list[Job]:
    """Return the jobs whose results nobody has taken, whether or not they still run."""
    found = []
    for name in os.listdir(_folders(paths)) if os.path.isdir(_folders(paths)) else []:
        try:
            found.append(Job(paths, name))
        except (OSError, ValueError):  # its starter died before the folder was complete
            files.remove_tree(f"{_folders(paths)}/{name}")
    return found


def stop_all(paths: Paths, session: int | None = None) -> None:
    """End the jobs of one session, or every job."""
    systemctl.attempt(paths, "stop", f"{PREFIX}*.scope" if session is None else f"{PREFIX}{session}-*.scope")


def _folders(paths: Paths) -> str:
    return f"{paths.runtime}/jobs"


def _bus_address(paths: Paths) -> str:
    return f"unix:path={paths.runtime_dir}/bus"


def _read(fifo: int) -> bytes | None:
    """Return what a FIFO holds: None if it is empty, and no bytes if it has no writer either."""
    try:
        return os.read(fifo, 1 << 16)
    except BlockingIOError:
        return None
