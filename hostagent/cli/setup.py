"""setup, and its undoing."""

import argparse
import os
import pwd
import shlex
import subprocess
import sys

from hostagent import agents
from hostagent.cli import output, waiting
from hostagent.cli.verbs import Verb
from hostagent.config import settings_file
from hostagent.host import files, programs
from hostagent.host import paths as host_paths
from hostagent.host.paths import PACKAGE, Paths
from hostagent.host.systemd import embedded, install, systemctl, unit_names
from hostagent.model.errors import BadInputError, HostagentError
from hostagent.model.record import Record
from hostagent.service import discover, stopping
from hostagent.service.context import Context
from hostagent.store import records


def _configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--user", metavar="NAME", help="as root: do it for this account")
    parser.add_argument(
        "--undo", action="store_true", help="stop everything and remove what setup made; the data stays"
    )
    parser.add_argument("-y", "--yes", action="store_true", help="do not ask before --undo stops running sessions")
    parser.add_argument("--lingered", action="store_true", help=argparse.SUPPRESS)  # root has just turned it on
    output.json_option(parser)


def _linger_mark(paths: Paths) -> str:
    """Lingering that was on before is not ours to turn off."""
    return f"{paths.state}/linger-was-off"


def _provide_manager(paths: Paths, user: pwd.struct_passwd) -> list[str]:
    """See that the user has a manager which outlives logins. Returns what that took."""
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


def _await_manager(paths: Paths, patience: float) -> None:
    with waiting.Wait(patience) as wait:
        wait.what = "waiting for the user manager"
        if not any(systemctl.answers(paths) for _ in wait):
            raise HostagentError(
                f"no systemd user manager answers in {paths.runtime_dir}",
                f"install libpam-systemd and dbus-user-session, then: sudo systemctl start user@{os.getuid()}",
            )


def _set_up(arguments: argparse.Namespace) -> list[str]:
    paths, tmux = host_paths.find(), programs.need_tmux()
    settings_file.load(paths.settings, agents.AGENTS)
    done = _provide_manager(paths, pwd.getpwuid(os.getuid())) + ["linger"] * arguments.lingered
    _await_manager(paths, 30 if done else 3)
    systemctl.need_bus(paths)
    context = Context(paths)
    os.chmod(paths.state, 0o700)
    if "linger" in done:
        files.write(_linger_mark(paths), "")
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
    return done


_DONE = {
    "manager": "started a private systemd user manager, as this machine did not boot with systemd;\n"
    "nothing starts it at boot, so put `hostagent setup` in the entrypoint",
    "linger": "turned lingering on, so sessions run with nobody logged in",
    "units": "installed the units",
    "enabled": "enabled the watchdog",
    "watchdog": "started the watchdog",
}


def _resume_command(record: Record, home: str) -> str:
    spec, agent = record.spec, agents.agent(record.spec.backend)
    env = {"HOME": home, **spec.inherited, **spec.env}
    folders = "".join(f"{name}={shlex.quote(env[name])} " for name in discover.folder_variables(agent, env))
    words = [spec.program, *agent.resume_command(record.session.conversation or "")[1:], *spec.args]
    return f"cd {shlex.quote(spec.directory)} && {folders}{shlex.join(words)}"


def _undo(arguments: argparse.Namespace) -> None:
    context = waiting.lenient_context()
    paths, found = context.paths, records.select(context.db)
    if (running := [record.name for record in found if record.run]) and not arguments.yes:
        output.confirm(f"Stop {', '.join(running)} and remove hostagent's units?")
    with waiting.progress("stopping the sessions"):
        stopping.stop(context, found, "setup --undo")
    if systemctl.answers(paths):
        systemctl.attempt(paths, "disable", "--now", unit_names.WATCHDOG, timeout=60)
        install.put(dict.fromkeys(install.wanted_files(paths, "")))
        systemctl.call(paths, "daemon-reload", timeout=60)
    homes = {(x.spec.backend, x.session.agent_home) for x in found if x.session.agent_home}
    homes |= {(name, agents.agent(name).home({**os.environ, "HOME": paths.home})) for name in agents.AGENTS}
    removed = [path for name, home in sorted(homes) for path in agents.agent(name).undo(home)]
    embedded.stop(paths)
    files.remove_tree(paths.runtime)
    commands = {x.name: _resume_command(x, paths.home) for x in found if x.session.conversation and x.session.had_turn}
    if arguments.json:
        output.print_json({"removed": removed, "data": paths.state, "resume": commands})
    else:
        lines = [
            "stopped the watchdog and removed the units",
            *(f"removed {path}" for path in removed),
            f"the data stays in {paths.state}",
        ]
        lines += ["\nto resume the conversations without hostagent:"] * bool(commands)
        output.say("\n".join(lines + [f"  {command}  # {name}" for name, command in commands.items()]))
    if os.path.exists(_linger_mark(paths)):
        sys.stdout.flush()
        try:
            install.set_linger(pwd.getpwuid(os.getuid()), False)
            files.remove(_linger_mark(paths))
        except HostagentError as error:
            if not arguments.lingered:
                output.warn(f"{error.cause}; {error.hint}")


def _for_user(arguments: argparse.Namespace) -> int:
    """Root does what only root can; the rest runs as the user."""
    try:
        user = pwd.getpwnam(arguments.user)
    except KeyError:
        raise BadInputError(
            f"there is no user {arguments.user}", "create it first: useradd --create-home NAME"
        ) from None
    if os.getuid() != 0:
        raise BadInputError(
            f"only root can set hostagent up for {user.pw_name}", f"run: sudo hostagent setup --user {user.pw_name}"
        )
    if not os.path.isdir(home := user.pw_dir):
        raise BadInputError(f"{user.pw_name}'s home {home} does not exist", "create it, owned by that user")
    paths = Paths(home, f"{home}/.config", f"{home}/.local/state", f"/run/user/{user.pw_uid}")
    programs.need_tmux()
    done = [] if arguments.undo else _provide_manager(paths, user)
    if "manager" in done and not arguments.json:
        print(_DONE["manager"], flush=True)
    if embedded.booted_with_systemd():
        programs.run(["systemctl", "start", f"user@{user.pw_uid}.service"], 60)
    options = ["--undo"] * arguments.undo + ["--yes"] * arguments.yes + ["--json"] * arguments.json
    code = subprocess.call(
        [
            sys.executable,
            "-E",
            "-P",
            f"{PACKAGE}/entry.py",
            "cli",
            "setup",
            *options,
            *["--lingered"] * ("linger" in done or arguments.undo),
        ],
        env={"HOME": home, "PATH": os.environ.get("PATH", os.defpath), "LANG": "C.UTF-8"},
        cwd="/",
        user=user.pw_uid,
        group=user.pw_gid,
        extra_groups=os.getgrouplist(user.pw_name, user.pw_gid),
    )
    if arguments.undo and code == 0 and os.path.exists(_linger_mark(paths)):
        install.set_linger(user, False)
    return code


def _run(arguments: argparse.Namespace) -> int:
    if arguments.user and arguments.user != pwd.getpwuid(os.getuid()).pw_name:
        return _for_user(arguments)
    if arguments.undo:
        _undo(arguments)
        return 0
    done = _set_up(arguments)
    if arguments.json:
        output.print_json({"changed": bool(done), "steps": done})
    else:
        print(
            "\n".join(
                [*(_DONE[step] for step in done), "hostagent is ready" if done else "hostagent is set up already"]
            )
        )
    return 0


SETUP = Verb(_configure, _run, "hostagent setup\nsudo hostagent setup --user agents\nhostagent setup --undo")
