"""A private, real `systemd --user`, for machines where systemd is not the init."""

import contextlib
import os
import pwd
import signal
import subprocess
import time
import zlib
from collections.abc import Callable, Iterator

from hostagent.host import cgroups, files, processes, programs
from hostagent.host.paths import Paths, embedded_manager
from hostagent.host.systemd import systemctl, unit_names
from hostagent.model.errors import HostagentError

_PLACES = "/usr/lib/systemd:/lib/systemd"
_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

# systemd runs as a user manager only where the machine looks as if it had booted with systemd, and wants its cgroup
# under /sys/fs/cgroup. Both are arranged in namespaces of its own; the machine's later mounts still reach it.
_ENTER = 'echo $$ >"$0/cgroup.procs" && exec unshare --mount --cgroup --propagation slave sh -c "$@"'
_ARRANGE = """
mount -t tmpfs none /sys/fs/cgroup && mount -t cgroup2 none /sys/fs/cgroup &&
mkdir -p /run/systemd && mount -t tmpfs -o mode=755 none /run/systemd && mkdir /run/systemd/system && exec "$@"
"""


def booted_with_systemd() -> bool:
    return os.path.isdir("/run/systemd/system")


def start(paths: Paths, user: pwd.struct_passwd) -> None:
    """Needs root. The manager itself runs as `user`."""
    systemd = programs.find("systemd", _PLACES)
    if systemd is None:
        raise HostagentError("systemd is not installed", "install it: apt install systemd dbus-user-session")
    if os.getuid() != 0:
        raise HostagentError(
            "there is no user manager: this machine did not boot with systemd, and only root can start a private one",
            f"run: sudo hostagent setup --user {user.pw_name}",
        )
    cgroup = _make_cgroup(paths, user)
    become = ["setpriv", f"--reuid={user.pw_uid}", f"--regid={user.pw_gid}", "--init-groups"] if user.pw_uid else []
    env = {
        "HOME": paths.home,
        "USER": user.pw_name,
        "LOGNAME": user.pw_name,
        "SHELL": user.pw_shell,
        "PATH": _PATH,
        "LANG": "C.UTF-8",
        "XDG_RUNTIME_DIR": paths.runtime_dir,
    }
    if paths.config_home != f"{paths.home}/.config":
        env["XDG_CONFIG_HOME"] = paths.config_home
    manager = [systemd, "--user", "--log-target=console", "--log-level=notice"]
    with _acting_as(user):
        files.remove_tree(paths.runtime)  # a boot begins with none of the last one's runtime files
        files.remove_tree(f"{paths.runtime_dir}/systemd")
        drop_ins = f"{paths.runtime_dir}/systemd/user/hostagent-.service.d"
        for folder in (paths.runtime, paths.state, drop_ins):
            os.makedirs(folder, 0o700, exist_ok=True)
        output = log_path(paths).replace("%", "%%")
        files.write(f"{drop_ins}/log.conf", f"[Service]\nStandardOutput=append:{output}\n", 0o644)
        log = os.open(log_path(paths), os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_APPEND, 0o600)
    # It waits on its standard input until its identity is on file: that is how its services tell this boot from others.
    child = subprocess.Popen(
        ["sh", "-c", f"read go && exec </dev/null && {_ENTER}", cgroup, _ARRANGE, "sh", *become, *manager],
        stdin=subprocess.PIPE,
        stdout=log,
        stderr=log,
        env=env,
        cwd="/",
        start_new_session=True,
    )
    os.close(log)
    assert child.stdin
    with child.stdin, _acting_as(user):
        files.write(paths.manager, f"{processes.identity(child.pid)}\n{cgroup}")
        child.stdin.write(b"\n")
    socket = f"{paths.runtime_dir}/systemd/private"
    if not _wait(lambda: child.poll() is not None or os.path.exists(socket), 30) or child.poll() is not None:
        _clear(cgroup)
        said = processes.read(log_path(paths)).strip().rpartition("\n")[2] or "it did not come up"
        raise HostagentError(
            f"cannot start a private systemd user manager: {said}",
            "a container needs CAP_SYS_ADMIN and a writable cgroup2 hierarchy for this",
        )


def log_path(paths: Paths) -> str:
    """Return the file that the private manager logs to. There is no journal on such a machine."""
    return f"{paths.state}/manager.log"


def watchdog_log(paths: Paths) -> str:
    """Where a person finds it, on either kind of manager."""
    return log_path(paths) if embedded_manager(paths) else f"journalctl --user -u {unit_names.WATCHDOG}"


def stop(paths: Paths) -> None:
    """Shut the private manager down cleanly."""
    if manager := embedded_manager(paths):
        if not systemctl.attempt(paths, "exit").ok:
            os.kill(manager, signal.SIGTERM)
        _wait(lambda: not embedded_manager(paths), 60)
    if os.getuid() == 0 and (cgroup := _last_cgroup(paths)):
        _clear(cgroup)


def cut_power(paths: Paths) -> None:
    """Kill the manager and all that it runs, with no chance to clean up."""
    if cgroup := _last_cgroup(paths):
        _clear(cgroup)


def _cgroup_name(paths: Paths) -> str:
    return f"hostagent-{zlib.crc32(os.fsencode(paths.runtime_dir)):08x}"


def _last_cgroup(paths: Paths) -> str | None:
    """Return the last manager's cgroup. Root acts on a file of the user's here, so only the expected name counts."""
    cgroup = os.path.realpath(processes.read(paths.manager).partition("\n")[2] or "/")
    ours = cgroup.startswith(f"{cgroups.mount()}/") and os.path.basename(cgroup) == _cgroup_name(paths)
    return cgroup if ours else None


def _make_cgroup(paths: Paths, user: pwd.struct_passwd) -> str:
    cut_power(paths)  # whatever a killed manager has left would run beside the sessions' next runs
    parent = cgroups.of(os.getpid())
    try:
        if parent is None:
            raise OSError(0, "no cgroup2 hierarchy is mounted")
        cgroup = f"{parent}/{_cgroup_name(paths)}"
        _clear(cgroup)
        os.mkdir(cgroup)
    except OSError as error:
        raise HostagentError(
            f"cannot start a private systemd user manager: there is no writable cgroup: {error.strerror}",
            "give the container a writable cgroup2 hierarchy, or use a machine that boots with systemd",
        ) from None
    for name in ("", "cgroup.procs", "cgroup.subtree_control", "cgroup.threads"):
        os.chown(f"{cgroup}/{name}", user.pw_uid, user.pw_gid)
    if not os.path.isdir(paths.runtime_dir):
        os.makedirs(paths.runtime_dir, 0o700)
        os.chown(paths.runtime_dir, user.pw_uid, user.pw_gid)
    return cgroup


def _clear(cgroup: str) -> None:
    if not os.path.isdir(cgroup):
        return
    if cgroups.counter(cgroup, "cgroup.events", "populated"):
        files.write(f"{cgroup}/cgroup.kill", "1")
        _wait(lambda: not cgroups.counter(cgroup, "cgroup.events", "populated"), 30)
    for folder, _, _ in os.walk(cgroup, topdown=False):
        os.rmdir(folder)


@contextlib.contextmanager
def _acting_as(user: pwd.struct_passwd) -> Iterator[None]:
    """Take on a user's rights, so that root touches the user's folders with no more than those."""
    group = os.getegid()
    os.setegid(user.pw_gid)
    os.seteuid(user.pw_uid)
    try:
        yield
    finally:
        os.seteuid(0)
        os.setegid(group)


def _wait(condition: Callable[[], bool], seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.01)
    return True
