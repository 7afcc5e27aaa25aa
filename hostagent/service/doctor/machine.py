"""doctor's checks of the machine and the installation. None of them changes anything."""

import os
import pwd
import re
import socket
from collections.abc import Sequence

from hostagent.host import cgroups, programs, wake
from hostagent.host import paths as host_paths
from hostagent.host.paths import Paths
from hostagent.host.systemd import embedded, install, systemctl, unit_names
from hostagent.model.errors import HostagentError
from hostagent.model.record import Record
from hostagent.model.settings import Settings
from hostagent.service.doctor.findings import SETUP, Finding, Findings

OLDEST_TMUX = (3, 2)  # for -D and -N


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
    for unit in (unit_names.WATCHDOG, unit_names.TEMPLATE, unit_names.STANDBY_TEMPLATE):
        if systemctl.attempt(paths, "is-enabled", unit).output.startswith("masked"):
            raise HostagentError(f"{unit} is masked", f"run: systemctl --user unmask {unit}")
    stale = install.outdated(install.wanted_files(paths, programs.need_tmux()))
    if stale:
        names = dict.fromkeys(re.findall(r"hostagent[^/]*\.(?:service|slice)", path)[-1] for path in stale)
        raise HostagentError(f"missing or out of date: {', '.join(names)}", SETUP)
    yield Finding("ok", "up to date")


def watchdog(paths: Paths) -> Findings:
    pid = systemctl.main_pid(paths, unit_names.WATCHDOG)
    if not (pid and wake.send(paths.wake)):
        raise HostagentError(
            "not running, so nothing is resumed or nudged",
            f"{SETUP}; if it does not stay up, see: {embedded.watchdog_log(paths)}",
        )
    host_paths.need_same_store(paths)
    if not systemctl.attempt(paths, "is-enabled", unit_names.WATCHDOG).ok:
        raise HostagentError("running, but not enabled, so it does not start at boot", SETUP)
    yield Finding("ok", f"running as process {pid}, and enabled")


def limits(paths: Paths, settings: Settings, found: Sequence[Record]) -> Findings:
    given = cgroups.controllers(systemctl.manager_pid(paths) or 0)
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
