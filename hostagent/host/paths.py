"""Where hostagent's files are."""

import os
import pwd
import time
from typing import NamedTuple

from hostagent.host import processes
from hostagent.model.errors import HostagentError

PACKAGE = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
SYSTEM_SETTINGS = "/etc/hostagent/config.yaml"
LONGEST_SOCKET = 107


class Paths(NamedTuple):
    home: str
    config_home: str
    state_home: str
    runtime_dir: str

    @property
    def settings(self) -> tuple[str, str]:
        """The settings files. The later one wins."""
        return SYSTEM_SETTINGS, f"{self.config_home}/hostagent/config.yaml"

    @property
    def state(self) -> str:
        return f"{self.state_home}/hostagent"

    @property
    def store(self) -> str:
        return f"{self.state}/store.db"

    @property
    def loss(self) -> str:
        """This file exists from when a lost store was replaced by an empty one until the user has dealt with that."""
        return f"{self.state}/store.lost"

    @property
    def runtime(self) -> str:
        return f"{self.runtime_dir}/hostagent"

    @property
    def runs(self) -> str:
        return f"{self.runtime}/runs"

    @property
    def wake(self) -> str:
        return f"{self.runtime}/watchdog.wake"

    @property
    def served(self) -> str:
        """The watchdog writes here which config and state folders it serves."""
        return f"{self.runtime}/watchdog.folders"

    @property
    def namespace(self) -> str:
        """The watchdog makes this a link whose text names its PID namespace."""
        return f"{self.runtime}/watchdog.pids"

    @property
    def last_pass(self) -> str:
        """The watchdog touches this at the end of each of its rounds."""
        return f"{self.runtime}/watchdog.pass"

    @property
    def manager(self) -> str:
        """The embedded manager's identity and cgroup, if there is one."""
        return f"{self.runtime}/manager.embedded"

    def socket(self, name: str) -> str:
        return f"{self.runtime}/{name}.sock"

    def next_run(self, name: str) -> str:
        return f"{self.runtime}/{name}.next"

    def last_stop(self, name: str) -> str:
        """ExecStop writes here which manager has taken which run down. The next start empties the file."""
        return f"{self.runtime}/{name}.stop"

    def session_state(self, session_id: int) -> str:
        """Return the folder for what a session keeps across boots. The folder is removed with the session."""
        return f"{self.state}/sessions/{session_id}"


def _mine(variable: str) -> str | None:
    """Return a folder from the environment, unless `sudo` or `su` has left another user's there."""
    value = os.environ.get(variable, "")
    if not value.startswith("/"):
        return None
    nearest = value
    while not os.path.exists(nearest):
        nearest = os.path.dirname(nearest)
    found = os.stat(nearest)
    shared = nearest != value and found.st_mode & 0o1000  # yet to be made in a place like /tmp
    return os.path.normpath(value) if found.st_uid == os.getuid() or shared else None


def served(paths: Paths) -> tuple[str, ...]:
    return tuple(processes.read(paths.served).split("\0")[:-1])


def find() -> Paths:
    """Find the folders. Cron and sudo pass no XDG variables, so what is missing is taken from the watchdog."""
    home = _mine("HOME") or pwd.getpwuid(os.getuid()).pw_dir
    usual = Paths(
        home, f"{home}/.config", f"{home}/.local/state", _mine("XDG_RUNTIME_DIR") or f"/run/user/{os.getuid()}"
    )
    config, state = served(usual) or (usual.config_home, usual.state_home)
    return usual._replace(config_home=_mine("XDG_CONFIG_HOME") or config, state_home=_mine("XDG_STATE_HOME") or state)


def embedded_manager(paths: Paths) -> int | None:
    return processes.living(processes.read(paths.manager).partition("\n")[0])


def boot(paths: Paths) -> str:
    """Return what tells this boot from others. Each life of the embedded manager counts as one."""
    kernel = processes.read("/proc/sys/kernel/random/boot_id").strip()
    return f"{kernel}/{manager}" if (manager := embedded_manager(paths)) else kernel


def uptime(paths: Paths) -> float:
    """Return the seconds since this boot. A container's boot began with its first process."""
    return processes.age(embedded_manager(paths) or 1) or time.monotonic()


def need_same_store(paths: Paths) -> None:
    """Refuse to use another store than the one that the watchdog serves."""
    if (folders := served(paths)) and os.path.realpath(folders[1]) != os.path.realpath(paths.state_home):
        raise HostagentError(
            f"the watchdog serves the store in {folders[1]}, not the one in {paths.state_home}",
            "unset XDG_STATE_HOME, or set it as it was for hostagent setup",
        )
