"""The user manager, through `systemctl`.

Short-lived processes use this: it starts sooner than pystemd imports, and still answers at shutdown, when the user
bus is gone. The watchdog uses `bus`.
"""

import os

from hostagent.host import processes, programs
from hostagent.host.paths import Paths, embedded_manager
from hostagent.host.systemd import unit_names
from hostagent.model.errors import HostagentError


def attempt(paths: Paths, *words: str, timeout: float = 10) -> programs.Result:
    # sudo and cron leave these unset, or set for another user.
    env = {
        "PATH": os.defpath + ":" + os.environ.get("PATH", ""),
        "HOME": paths.home,
        "XDG_RUNTIME_DIR": paths.runtime_dir,
    }
    return programs.run(["systemctl", "--user", "--no-pager", *words], timeout, env=env)


def call(paths: Paths, *words: str, timeout: float = 10) -> str:
    result = attempt(paths, *words, timeout=timeout)
    if not result.ok:
        raise HostagentError(
            f"systemctl --user {words[0]} failed: {result.complaint}", "check the set-up with: hostagent doctor"
        )
    return result.output


def answers(paths: Paths) -> bool:
    return os.path.exists(f"{paths.runtime_dir}/systemd/private") and attempt(paths, "show", "-p", "Version").ok


def need_bus(paths: Paths) -> None:
    if not attempt(paths, "cat", "dbus.socket").ok:
        raise HostagentError("the user manager has no D-Bus", "install it: apt install dbus-user-session")


def jobs(paths: Paths, *units: str) -> dict[str, str]:
    """Return the type of the job that each of these units has, if it has one."""
    lines = call(paths, "list-jobs", "--no-legend", "--full", *units).splitlines()
    return {words[1]: words[2] for words in map(str.split, lines) if len(words) >= 4}


def machine_is_stopping(paths: Paths) -> bool:
    """Return whether the machine is shutting down. Mounts and the network may go before the user manager is told."""
    if embedded_manager(paths):
        return False
    return programs.run(["systemctl", "is-system-running"], 2).output.strip() == "stopping"


def set_limits(paths: Paths, unit_name: str, memory_max: int | None, cpu_quota: int | None) -> None:
    """Set a unit's limits for this boot only, so the store stays the one place that says what they are."""
    if memory_max or cpu_quota or os.path.exists(f"{paths.runtime_dir}/systemd/user.control/{unit_name}.d"):
        quota = f"{cpu_quota}%" if cpu_quota else ""
        call(
            paths,
            "set-property",
            "--runtime",
            unit_name,
            f"MemoryMax={memory_max or ''}",
            f"CPUQuota={quota}",
            timeout=30,
        )


def manager_pid(paths: Paths) -> int | None:
    """Return the user manager's pid, which is the watchdog's parent."""
    watchdog = main_pid(paths, unit_names.WATCHDOG)
    return processes.parent_of(watchdog) if watchdog else None


def main_pid(paths: Paths, unit: str) -> int:
    """Return a unit's main process, or 0 if the unit is not running."""
    return int(attempt(paths, "show", "--property=MainPID", "--value", unit).output or 0)
