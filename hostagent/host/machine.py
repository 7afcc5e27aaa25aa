"""Which machine a state folder belongs to. Two machines that share a home would each take the other for a reboot."""

import contextlib
import fcntl
import os

from hostagent.host import files, processes
from hostagent.host.paths import Paths
from hostagent.model.errors import HostagentError

_MACHINE_ID = "/etc/machine-id"
_OWN_NAMESPACE = "/proc/self/ns/pid"


class SandboxError(HostagentError):
    def __init__(self) -> None:
        super().__init__(
            "cannot look from this sandbox, which hides the sessions' processes",
            "run it outside the sandbox; in a Codex session, only hostagent lease works inside",
        )


def _need_to_see_sessions(paths: Paths) -> None:
    """Refuse to work in another PID namespace than the watchdog's, from where every run would look dead.

    A container that has restarted has another one too, but no watchdog yet.
    """
    try:
        if os.readlink(paths.namespace) == os.readlink(_OWN_NAMESPACE):
            return
        if "CODEX_THREAD_ID" not in os.environ:
            os.close(os.open(paths.wake, os.O_WRONLY | os.O_NONBLOCK))
    except OSError:
        return
    raise SandboxError


def _owner_file(paths: Paths) -> str:
    return f"{paths.state}/machine"


def _identity() -> str:
    """Return this machine's id and name. Without an id, as in many containers, the name has to do."""
    name = os.uname().nodename
    return f"{processes.read(_MACHINE_ID).strip() or name} {name}\n"


def _is_held(path: str) -> bool:
    with open(path, "r+b") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError:
            return True
    return False


def _is_foreign(paths: Paths) -> bool:
    """Return whether another machine has used the folder, and raise an error if that machine may still need it.

    A container, or a machine with a read-only /etc, gets a new id whenever it starts. It is refused only while the
    other machine's watchdog runs.
    """
    path = _owner_file(paths)
    owner, _, name = processes.read(path).strip().partition(" ")
    if owner == _identity().partition(" ")[0]:
        return False
    has_lasting_id = os.path.isdir("/run/systemd/system") and not os.path.ismount(_MACHINE_ID)
    if owner and ((has_lasting_id and not processes.read(paths.manager)) or _is_held(path)):
        raise HostagentError(
            f"the sessions in {paths.state} belong to another machine, {name}",
            f"give each machine its own XDG_STATE_HOME; or, if that machine is gone for good: rm {path}",
        )
    return True


def check(paths: Paths) -> None:
    """Refuse a sandbox, and a state folder that belongs to another machine."""
    _need_to_see_sessions(paths)
    _is_foreign(paths)


def claim(paths: Paths) -> None:
    """Refuse a sandbox, and a state folder that belongs to another machine. Take one that belongs to none."""
    _need_to_see_sessions(paths)
    if _is_foreign(paths):
        with contextlib.suppress(OSError):  # a full disk must not stop anyone from reading
            files.replace(_owner_file(paths), _identity())


def hold(paths: Paths) -> None:
    """Show other machines that the folder is in use, until this process ends, and sandboxes where it runs."""
    with contextlib.suppress(OSError):
        os.makedirs(paths.runtime, 0o700, exist_ok=True)
        files.remove(paths.namespace)
        os.symlink(os.readlink(_OWN_NAMESPACE), paths.namespace)
    with contextlib.suppress(OSError):
        fcntl.flock(os.open(_owner_file(paths), os.O_RDONLY), fcntl.LOCK_SH | fcntl.LOCK_NB)
