"""Putting the unit files where the user manager finds them, and lingering."""

import contextlib
import os
import pwd
import shlex
import sys
import zlib

from hostagent.host import files, processes, programs
from hostagent.host.paths import PACKAGE, Paths
from hostagent.host.systemd import systemctl, unit_names
from hostagent.model.errors import HostagentError

UNITS = (unit_names.TEMPLATE, unit_names.STANDBY_TEMPLATE, unit_names.WATCHDOG, unit_names.SLICE)
# Where the unit files expect hostagent. A deb or an rpm has a link here, and installs the unit files itself.
PACKAGED = "/usr/libexec/hostagent"
_DROP_IN = "hostagent-setup.conf"


def is_packaged() -> bool:
    return os.path.realpath(PACKAGED) == os.path.realpath(PACKAGE)


def _manager_facts(paths: Paths) -> tuple[str, dict[str, str]]:
    """Return the manager's folder for user units, and its environment. The caller's XDG variables may differ."""
    first = shlex.split(systemctl.call(paths, "show", "--property=UnitPath", "--value"))[0]
    lines = systemctl.call(paths, "show-environment").splitlines()
    return first.removesuffix(".control"), {name: value for name, _, value in (line.partition("=") for line in lines)}


def _assignment(name: str, value: str) -> str:
    escaped = value.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%").replace("\n", "\\n")
    return f'Environment="{name}={escaped}"\n'


def _code_stamp() -> str:
    found = sorted(
        f"{folder}/{name}" for folder, _, names in os.walk(PACKAGE) for name in names if name.endswith(".py")
    )
    return f"{zlib.crc32(repr([files.changed_wall(path) for path in found]).encode()):08x}"


def wanted_files(paths: Paths, tmux: str) -> dict[str, str | None]:
    """Return each file that `setup` looks after, with its content, or with None if it should not be there."""
    folder, env = _manager_facts(paths)
    home = env.get("HOME", paths.home)
    overrides = {} if is_packaged() else {"HOSTAGENT_PACKAGE": PACKAGE, "HOSTAGENT_PYTHON": sys.executable}
    for name, value, usual in (
        ("HOSTAGENT_TMUX", tmux, "/usr/bin/tmux"),
        ("XDG_CONFIG_HOME", paths.config_home, f"{home}/.config"),
        ("XDG_STATE_HOME", paths.state_home, f"{home}/.local/state"),
    ):
        if value != env.get(name, usual):
            overrides[name] = value
    drop_in = "# Written by `hostagent setup`.\n[Service]\n" + "".join(map(_assignment, overrides, overrides.values()))
    wanted = {
        f"{folder}/{unit}": None if is_packaged() else processes.read(f"{PACKAGE}/units/{unit}") for unit in UNITS
    }
    for template in (unit_names.TEMPLATE, unit_names.STANDBY_TEMPLATE):
        wanted[f"{folder}/{template}.d/{_DROP_IN}"] = drop_in if overrides else None
    # New code under the same path changes this file too, so `setup` restarts the watchdog onto it.
    stamp = "" if is_packaged() else f"# code {_code_stamp()}\n"
    wanted[f"{folder}/{unit_names.WATCHDOG}.d/{_DROP_IN}"] = drop_in + stamp if overrides else None
    return wanted


def outdated(wanted: dict[str, str | None]) -> list[str]:
    return [path for path, content in wanted.items() if processes.read(path) != (content or "")]


def put(wanted: dict[str, str | None]) -> bool:
    """Write or remove the files, and return whether any had to change."""
    changed = outdated(wanted)
    for path in changed:
        if content := wanted[path]:
            os.makedirs(os.path.dirname(path), exist_ok=True)
            files.replace(path, content, 0o644)
        else:
            files.remove(path)
            if path.endswith(_DROP_IN):
                with contextlib.suppress(OSError):  # the user has drop-ins of their own there
                    os.rmdir(os.path.dirname(path))
    return bool(changed)


def lingers(user: str) -> bool:
    return os.path.exists(f"/var/lib/systemd/linger/{user}")


def set_linger(user: pwd.struct_passwd, on: bool) -> None:
    verb = "enable-linger" if on else "disable-linger"
    result = programs.run(["loginctl", "--no-ask-password", verb, user.pw_name], 30)
    if not result.ok:
        raise HostagentError(
            f"cannot turn lingering {'on' if on else 'off'} for {user.pw_name}: {result.complaint}"
            + ("; without it, sessions end at logout and do not return at boot" if on else ""),
            f"run: sudo loginctl {verb} {user.pw_name}" + (", and then hostagent setup again" if on else ""),
        )
