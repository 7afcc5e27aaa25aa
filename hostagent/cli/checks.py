"""doctor's checks of the machine and the installation. None of them changes anything."""

import contextlib
import os
import pwd
import re
import socket
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from hostagent.cli import waiting
from hostagent.host import cgroups, processes, programs, wake
from hostagent.host import paths as host_paths
from hostagent.host.paths import Paths
from hostagent.host.systemd import embedded, install, systemctl, unit_names
from hostagent.model.errors import HostagentError
from hostagent.model.record import Record
from hostagent.model.settings import Settings

OLDEST_TMUX = (3, 2)  # for -D and -N
SETUP = "run: hostagent setup"


class Finding(NamedTuple):
    result: Literal["ok", "warning", "failed", "skipped"]
    detail: str
    fix: str | None = None


Findings = Iterator[Finding]


def _user() -> str:
    return pwd.getpwuid(os.getuid()).pw_name


def linger(paths: Paths) -> Findings:
    if host_paths.embedded_manager(paths) or not embedded.booted_with_systemd():
        yield Finding(
            "warning",
            "systemd is not the init here, so nothing starts hostagent at boot",
            "put `hostagent setup` in the entrypoint",
        )
    elif install.lingers(_user()):
        yield Finding("ok", f"on for {_user()}")
    else:
        detail = "off, so sessions end at logout and do not return at boot"
        yield Finding("failed", detail, f"run: sudo loginctl enable-linger {_user()}")


def manager(paths: Paths) -> Findings:
    if not systemctl.answers(paths):
        fix = f"run: sudo hostagent setup --user {_user()}" if os.getuid() else SETUP
        raise HostagentError(f"no systemd user manager answers in {paths.runtime_dir}", fix)
    version = systemctl.call(paths, "show", "--property=Version", "--value").strip()
    yield Finding("ok", f"systemd {version}" + (", private" if host_paths.embedded_manager(paths) else ""))


def bus(paths: Paths) -> Findings:
    systemctl.need_bus(paths)
    with socket.socket(socket.AF_UNIX) as probe:
        probe.settimeout(5)
        if error := probe.connect_ex(f"{paths.runtime_dir}/bus"):
            raise HostagentError(
                f"the user bus does not answer: {os.strerror(error)}", "run: systemctl --user restart dbus.socket"
            )
    yield Finding("ok", f"{paths.runtime_dir}/bus")


def tmux() -> Findings:
    program = programs.need_tmux()
    said = programs.run([program, "-V"], 10)
    if not said.ok:
        raise HostagentError(f"{program} does not run: {said.complaint}", "install tmux again")
    number = re.search(r"([0-9]+)\.([0-9]+)", said.output)
    if number and (int(number[1]), int(number[2])) < OLDEST_TMUX:
        raise HostagentError(f"{said.output.strip()} is too old", "install tmux {}.{} or later".format(*OLDEST_TMUX))
    yield Finding("ok", f"{said.output.strip()} at {program}")


def units(paths: Paths) -> Findings:
    for unit in (unit_names.WATCHDOG, unit_names.TEMPLATE):
        if systemctl.attempt(paths, "is-enabled", unit).output.startswith("masked"):
            raise HostagentError(f"{unit} is masked", f"run: systemctl --user unmask {unit}")
    stale = install.outdated(install.wanted_files(paths, programs.need_tmux()))
    if stale:
        names = dict.fromkeys(re.findall(r"hostagent[^/]*\.(?:service|slice)", path)[-1] for path in stale)
        raise HostagentError(f"missing or out of date: {', '.join(names)}", SETUP)
    yield Finding("ok", "up to date")


def watchdog_pid(paths: Paths) -> int:
    """0 if it is not running."""
    return int(systemctl.attempt(paths, "show", "--property=MainPID", "--value", unit_names.WATCHDOG).output or 0)


def watchdog(paths: Paths) -> Findings:
    pid = watchdog_pid(paths)
    if not (pid and wake.send(paths.wake)):
        raise HostagentError(
            "not running, so nothing is resumed or nudged",
            f"{SETUP}; if it does not stay up, see: {embedded.watchdog_log(paths)}",
        )
    host_paths.need_same_store(paths)
    if not systemctl.attempt(paths, "is-enabled", unit_names.WATCHDOG).ok:
        raise HostagentError("running, but not enabled, so it does not start at boot", SETUP)
    yield Finding("ok", f"running as process {pid}, and enabled")


def _listens(pid: int, port: int) -> bool:
    """A connection would not tell this watchdog from another user's."""
    held = set()
    for descriptor in os.listdir(f"/proc/{pid}/fd"):
        with contextlib.suppress(FileNotFoundError):
            held.add(os.readlink(f"/proc/{pid}/fd/{descriptor}"))
    for table in ("tcp", "tcp6"):
        with contextlib.suppress(FileNotFoundError), open(f"/proc/{pid}/net/{table}") as rows:
            for row in map(str.split, rows):
                if row[1].endswith(f":{port:04X}") and row[3] == "0A" and f"socket:[{row[9]}]" in held:
                    return True
    return False


def _refusal(host: str, port: int) -> str | None:
    try:
        with socket.socket(socket.AF_INET6 if host.startswith("[") else socket.AF_INET) as probe:
            probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            probe.bind((host.strip("[]"), port))
    except OSError as error:
        return error.strerror
    return None


def metrics(paths: Paths, settings: Settings, pid: int) -> Findings:
    if address := settings.metrics_listen:
        host, _, port = address.rpartition(":")
        # It takes up a new address, or one that has come free, in the round that the check before has asked for.
        if any(_listens(pid, int(port)) for _ in waiting.Wait(waiting.WATCHDOG_PATIENCE)):
            yield Finding("ok", f"served at http://{address}/metrics")
        elif refusal := _refusal(host, int(port)):
            fix = f"set metrics.listen to another address, or to off, in {paths.settings[-1]}"
            yield Finding("failed", f"cannot be served at {address}: {refusal}", fix)
        else:
            yield Finding(
                "failed", f"the watchdog does not listen at {address}", f"see: {embedded.watchdog_log(paths)}"
            )
    if textfile := settings.metrics_textfile:
        if os.access(folder := os.path.dirname(textfile), os.W_OK | os.X_OK):
            yield Finding("ok", f"written to {textfile}")
        else:
            yield Finding("failed", f"cannot be written to {textfile}", f"create {folder}, writable for {_user()}")
    if not (address or textfile):
        yield Finding("ok", "turned off")


def limits(settings: Settings, found: Sequence[Record], pid: int) -> Findings:
    """systemd accepts a limit in silence when it has not been given the controller."""
    cgroup = cgroups.of(pid)  # the watchdog's, in app.slice, in the manager's
    given = processes.read(f"{cgroup}/../../cgroup.controllers").split() if cgroup else []
    if not embedded.booted_with_systemd():
        fix = "run the container with cgroup2 and the {} controller delegated"
    elif cgroups.mount() != "/sys/fs/cgroup":
        fix = "boot with systemd.unified_cgroup_hierarchy=1"
    else:
        fix = "add {} to Delegate= with: sudo systemctl edit user@.service; then reboot"
    for controller, field in (("memory", "memory_max"), ("cpu", "cpu_quota")):
        limited = [x.name for x in found if getattr(x.spec, field)]
        limited += [f"slice.{field}"] if getattr(settings, f"slice_{field}") else []
        if controller in given:
            yield Finding("ok", f"{controller} limits can be enforced")
        elif limited:
            detail = f"{controller} limits are not enforced, for {', '.join(limited)}"
            yield Finding("failed", detail, fix.format(controller))
        elif controller == "memory":
            yield Finding("warning", "memory limits cannot be enforced; none is set", fix.format(controller))
