"""Setting hostagent up for a user, and undoing that."""

import os
import pwd
import shlex
import subprocess
import sys
from collections.abc import Sequence
from typing import NamedTuple

from hostagent import agents
from hostagent.config import settings_file
from hostagent.host import files, programs
from hostagent.host import paths as host_paths
from hostagent.host.paths import PACKAGE, Paths
from hostagent.host.systemd import embedded, install, scopes, systemctl, unit_names
from hostagent.model.errors import BadInputError, HostagentError
from hostagent.model.record import Record
from hostagent.policy import intent
from hostagent.service import monitoring, outsiders, sessions, trust, waiting
from hostagent.service.context import Context
from hostagent.service.observer import Observer
from hostagent.store import records

STEPS = {
    "manager": "started a private systemd user manager, as this machine did not boot with systemd;\n"
    "nothing starts it at boot, so put `hostagent setup` in the entrypoint",
    "linger": "turned lingering on, so sessions run with nobody logged in",
    "units": "installed the units",
    "enabled": "enabled the watchdog",
    "watchdog": "started the watchdog",
}


class Undone(NamedTuple):
    removed: list[str]  # from the agents' own folders
    data: str
    resume: dict[str, str]  # the command that resumes each conversation without hostagent


def _linger_mark(paths: Paths) -> str:
    """Return the file which says that `setup` turned lingering on. Lingering that was on before stays on."""
    return f"{paths.state}/linger-was-off"


def _provide_manager(paths: Paths, user: pwd.struct_passwd) -> list[str]:
    """See that the user has a manager which outlives logins. Return the steps that this took."""
    if host_paths.embedded_manager(paths):
        return []
    if not embedded.booted_with_systemd():
        if systemctl.answers(paths):
            return []
        embedded.start(paths, user)
        return ["manager"]
    if install.lingers(user.pw_name):
        return []
    install.set_linger(user, True)
    return ["linger"]


def _await_manager(paths: Paths, observer: Observer, patience: float) -> None:
    with waiting.Wait(patience, observer) as wait:
        wait.what = "waiting for the user manager"
        if not any(systemctl.answers(paths) for _ in wait):
            raise HostagentError(
                f"no systemd user manager answers in {paths.runtime_dir}",
                f"install libpam-systemd and dbus-user-session, then: sudo systemctl start user@{os.getuid()}",
            )


def set_up(observer: Observer, lingered: bool = False) -> list[str]:
    """Do what is missing, and return those steps. `lingered` says that root has just turned lingering on."""
    paths, tmux = host_paths.find(), programs.need_tmux()
    settings_file.load(paths.settings, agents.AGENTS)
    done = _provide_manager(paths, pwd.getpwuid(os.getuid())) + ["linger"] * lingered
    _await_manager(paths, observer, 30 if done else 3)
    systemctl.need_bus(paths)
    context = Context(paths)
    os.chmod(paths.state, 0o700)
    if "linger" in done:
        files.write(_linger_mark(paths), "")
    monitoring.prepare(paths, os.getuid())
    wanted = install.wanted_files(paths, tmux)
    renewed = install.put(wanted)
    if renewed:
        systemctl.call(paths, "daemon-reload", timeout=60)
        done.append("units")
    if not systemctl.attempt(paths, "is-enabled", unit_names.WATCHDOG).ok:
        systemctl.call(paths, "enable", unit_names.WATCHDOG, timeout=60)
        done.append("enabled")
    if renewed or not systemctl.attempt(paths, "is-active", unit_names.WATCHDOG).ok:
        if not systemctl.attempt(paths, "restart" if renewed else "start", unit_names.WATCHDOG, timeout=60).ok:
            raise HostagentError("the watchdog did not start", f"see: {embedded.watchdog_log(paths)}")
        done.append("watchdog")
    waiting.need_watchdog(context)
    monitoring.need_served(paths, context.settings)
    return done


def _resume_command(record: Record, home: str) -> str:
    spec, agent = record.spec, agents.agent(record.spec.backend)
    env = {"HOME": home, **spec.inherited, **spec.env}
    folders = "".join(f"{name}={shlex.quote(env[name])} " for name in outsiders.folder_variables(agent, env))
    words = [spec.program, *agent.resume_command(record.conversation.id or "")[1:], *spec.args]
    return f"cd {shlex.quote(spec.directory)} && {folders}{shlex.join(words)}"


def undo(context: Context) -> Undone:
    """Stop everything and remove what `set_up` has made, except lingering. The data stays."""
    paths, found = context.paths, records.select(context.db)
    if running := [record.name for record in found if record.run]:
        context.observer.confirm(f"Stop {', '.join(running)} and remove hostagent's units?")
    with context.db.transaction():
        stopped = [
            x if x.damage else context.change(x.id, lambda x: intent.stop(x, "setup --undo", context.now()))
            for x in found
        ]
    sessions.take_down(context, stopped)
    if systemctl.answers(paths):
        systemctl.attempt(paths, "disable", "--now", unit_names.WATCHDOG, timeout=60)
        scopes.stop_all(paths)
        systemctl.attempt(paths, "stop", unit_names.standby("*"), timeout=60)
        install.put(dict.fromkeys(install.wanted_files(paths, "")))
        systemctl.call(paths, "daemon-reload", timeout=60)
    monitoring.withdraw(paths)
    trust.withdraw_unneeded(context, everything=True)
    homes = {(x.spec.backend, x.conversation.home) for x in found if x.conversation.home}
    homes |= {(name, agents.agent(name).home({**os.environ, "HOME": paths.home})) for name in agents.AGENTS}
    removed = [path for name, home in sorted(homes) for path in agents.agent(name).undo(home)]
    embedded.stop(paths)
    files.remove_tree(paths.runtime)
    commands = {x.name: _resume_command(x, paths.home) for x in found if x.conversation.id and x.conversation.had_turn}
    return Undone(removed, paths.state, commands)


def undo_linger(paths: Paths) -> None:
    """Turn lingering off if `set_up` has turned it on. That may end the user manager, so it comes last."""
    if os.path.exists(_linger_mark(paths)):
        install.set_linger(pwd.getpwuid(os.getuid()), False)
        files.remove(_linger_mark(paths))


def for_user(name: str, undoing: bool, options: Sequence[str], observer: Observer) -> int:
    """Do what only root can, then run `hostagent setup` with these options as that user, and return its exit code."""
    try:
        user = pwd.getpwnam(name)
    except KeyError:
        raise BadInputError(f"there is no user {name}", "create it first: useradd --create-home NAME") from None
    if os.getuid() != 0:
        raise BadInputError(
            f"only root can set hostagent up for {user.pw_name}", f"run: sudo hostagent setup --user {user.pw_name}"
        )
    if not os.path.isdir(home := user.pw_dir):
        raise BadInputError(f"{user.pw_name}'s home {home} does not exist", "create it, owned by that user")
    paths = Paths(home, f"{home}/.config", f"{home}/.local/state", f"/run/user/{user.pw_uid}")
    programs.need_tmux()
    done = [] if undoing else _provide_manager(paths, user)
    if "manager" in done:
        observer.note(STEPS["manager"])
    if not undoing:
        monitoring.prepare(paths, user.pw_uid)
    if embedded.booted_with_systemd():
        programs.run(["systemctl", "start", f"user@{user.pw_uid}.service"], 60)
    code = subprocess.call(
        [
            sys.executable,
            "-E",
            "-P",
            f"{PACKAGE}/entry.py",
            "cli",
            "setup",
            *options,
            *["--undo"] * undoing,
            *["--lingered"] * ("linger" in done or undoing),
        ],
        env={"HOME": home, "PATH": os.environ.get("PATH", os.defpath), "LANG": "C.UTF-8"},
        cwd="/",
        user=user.pw_uid,
        group=user.pw_gid,
        extra_groups=os.getgrouplist(user.pw_name, user.pw_gid),
    )
    if undoing and code == 0 and os.path.exists(_linger_mark(paths)):
        install.set_linger(user, False)
    return code
