"""Running other programs, always with a deadline."""

import contextlib
import os
import re
import signal
import subprocess
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from hostagent.model.errors import HostagentError


class Result(NamedTuple):
    status: int | None  # None if it could not be run, or ran out of time
    output: str = ""
    errors: str = ""

    @property
    def ok(self) -> bool:
        return self.status == 0

    @property
    def complaint(self) -> str:
        return " ".join(self.errors.split()) or f"it exited with status {self.status}"

    @property
    def verdict(self) -> str:
        """How the program ended, without anything that it printed."""
        return self.errors if self.status is None else f"exited with status {self.status}"


def run(
    argv: Sequence[str],
    timeout: float,
    *,
    data: bytes = b"",
    env: Mapping[str, str] | None = None,
    directory: str | None = None,
    executable: str | None = None,
    exact: bool = False,
) -> Result:
    """Run a program to its end. At the deadline, its whole process group is killed.

    With `exact`, `os.fsencode` turns the output back into the very bytes that the program wrote.
    """
    try:
        child = subprocess.Popen(
            argv,
            executable=executable,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env=env,
            cwd=directory,
            start_new_session=True,
        )
    except OSError as error:
        return Result(None, errors=f"could not be run: {error.filename or argv[0]}: {error.strerror}")
    with child:
        try:
            output, errors = child.communicate(data, timeout)
        except subprocess.TimeoutExpired:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(child.pid, signal.SIGKILL)
            return Result(None, errors=f"did not finish within {timeout:g}s")
    text = os.fsdecode(output) if exact else output.decode(errors="replace")
    return Result(child.returncode, text, errors.decode(errors="replace"))


def is_shim(program: str) -> bool:
    """Return whether a version manager's shim stands in for the program. A shim chooses by the working directory."""
    return os.path.basename(os.path.dirname(program)) == "shims"


def version(
    program: str, env: Mapping[str, str] | None = None, timeout: float = 30, directory: str | None = None
) -> str | None:
    """Return the number that `PROGRAM --version` prints. Some programs print it on standard error."""
    result = run([program, "--version"], timeout, env=env, directory=directory)
    printed = result.output or (result.errors if result.ok else "")
    match = re.search(r"[0-9]+\.[0-9]+(?:\.[0-9]+)?(?:-[\w.]*\w)?", printed)
    return match[0] if match else None


def find(program: str, path: str, directory: str = "/") -> str | None:
    """Return where a shell in `directory` with that PATH would find a program."""
    for folder in [""] if "/" in program else path.split(":"):
        candidate = os.path.join(directory, folder, program)
        if os.path.isfile(candidate) and os.access(candidate, os.X_OK):
            return candidate
    return None


def need_tmux() -> str:
    if found := find("tmux", os.environ.get("PATH", os.defpath)):
        return found
    raise HostagentError(
        "tmux is not installed, or not on the PATH", "install it: apt install tmux, or dnf install tmux"
    )
