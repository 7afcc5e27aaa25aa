"""What a session's environment is made of."""

import functools
import os
import pwd
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from hostagent import agents
from hostagent.agents import variables
from hostagent.agents.variables import ALWAYS, CERTIFICATES, PROXY
from hostagent.host import lasting, programs
from hostagent.model.accounts import Group, matching, without
from hostagent.model.session import Spec
from hostagent.policy import accounts

# Markers of tmux and of a unit, and what is bound to one login.
_DROPPED = (
    *("TMUX", "TMUX_PANE", "STY", "SSH_CLIENT", "SSH_CONNECTION", "SSH_TTY", "GPG_TTY", "XDG_SESSION_ID"),
    *("INVOCATION_ID", "JOURNAL_STREAM", "MANAGERPID", "SYSTEMD_EXEC_PID"),
    *("NOTIFY_SOCKET", "WATCHDOG_PID", "WATCHDOG_USEC"),
)


class Environment(NamedTuple):
    """How a session's environment differs from the user manager's."""

    unset: Sequence[str]
    values: Mapping[str, str]

    def whole(self) -> dict[str, str]:
        """Return all of it, in a process such as the watchdog, whose own environment is the manager's."""
        return {name: value for name, value in _own().items() if name not in self.unset} | dict(self.values)


@functools.cache
def _own() -> dict[str, str]:
    return {"HOME": pwd.getpwuid(os.getuid()).pw_dir, **os.environ}


@functools.cache
def _markers() -> tuple[str, ...]:
    return _DROPPED + tuple(agents.markers())


def _groups(spec: Spec) -> Sequence[Group]:
    """Return the groups of the session's agent. A command such as `claude -p` has them too."""
    agent = spec.backend if spec.is_agent else os.path.basename(spec.program)
    return variables.of(agents.agent(agent)).groups if spec.is_agent or agent in agents.AGENTS else ()


def _env_file(spec: Spec) -> dict[str, str]:
    if not spec.env_file:
        return {}
    from hostagent.config import env_file

    return {name: value for name, value in env_file.read(spec.env_file).items() if not name.startswith("HOSTAGENT_")}


def inherit(environ: Mapping[str, str], agent: str | None) -> dict[str, str]:
    """Return what `add` stores of its caller's environment without being asked."""
    found = matching(environ, *ALWAYS)
    if agent:
        named = variables.of(agents.agent(agent))
        found |= matching(environ, *CERTIFICATES, *named.settings)
        for group in named.groups:
            found |= group.storable(environ, environ)
    return {name: found[name] for name in sorted(found) if name not in _markers()}


def is_stored(name: str, agent: str) -> bool:
    """Return whether `add` stores a variable for this agent without being asked."""
    return bool(inherit({name: ""}, agent)) and not matching({name: ""}, *ALWAYS)


def resolve(name: str, spec: Spec) -> Environment:
    """Return the environment of a run. The last place that has a variable wins, and an account is taken whole."""
    file = _env_file(spec)
    values, unset = {**spec.inherited, **file, **spec.env}, list(_markers())
    unset += agents.agent(spec.backend).markers if spec.is_agent and spec.backend not in agents.AGENTS else ()
    for group in _groups(spec):
        if (chosen := accounts.choose(group, _own(), spec.inherited, file, spec.env)) is not None:
            values = without(values, group.members(values)) | chosen
            # The manager may have gained a variable since this process started, so every plain name is unset.
            unset += [*(x for x in group.patterns if x.isidentifier()), *group.members(_own())]
    return Environment(unset, values | {"HOSTAGENT_SESSION": name, "HOSTAGENT_DIRECTORY": spec.directory})


def with_variables(
    spec: Spec, given: Mapping[str, str], unset: Sequence[str], environ: Mapping[str, str], adding: bool = False
) -> Spec:
    """Return the definition after --env and --unset-env, and after a change of its env file.

    `environ` is the caller's environment. `add`, `set` and `apply` call this last, with the other options applied.
    For a new session (`adding`), a key in `given` is another account. Otherwise it replaces the stored key.
    """
    shell = {name: value for name, value in spec.inherited.items() if name not in unset}
    named = {name: value for name, value in spec.env.items() if name not in unset}
    new_shell, new_named, file = dict(shell), named | dict(given), _env_file(spec)
    if adding:
        given = new_named
    for group in _groups(spec):  # an agent's own account comes first, and may select a cloud
        if adding:
            kept = without(group.storable(environ, {**new_shell, **file, **new_named}), dict.fromkeys(unset, ""))
            shell = without(shell, matching(shell, *group.secrets)) | matching(kept, *group.secrets)
        from_shell, from_option = accounts.store(group, shell, named, given, environ, adding)
        if group.account(file) and group.account(from_shell) and not group.account(from_option):
            from_shell = {}
        new_shell = without(new_shell, group.members(new_shell)) | from_shell
        new_named = without(new_named, group.members(new_named)) | from_option
    # A value that --env has replaced may be a secret.
    current = {name: new_shell[name] for name in sorted(new_shell) if given.get(name) in (None, new_shell[name])}
    return spec._replace(inherited=current | matching(new_shell, *ALWAYS), env=new_named)


def durable(spec: Spec) -> Spec:
    """Return the same definition with paths that outlast a boot."""
    home = _own()["HOME"]

    def with_lasting_path(values: Mapping[str, str]) -> Mapping[str, str]:
        if "PATH" not in values:
            return values
        folders = [lasting.folder(folder, home) for folder in values["PATH"].split(":")]
        if "/" not in spec.program and (found := programs.find(spec.program, ":".join(folders), spec.directory)):
            # The program itself may be the passing link.
            folder, name = os.path.split(lasting.program(found, home))
            if name == spec.program and folder != os.path.dirname(found) and folder not in folders:
                folders.append(folder)
        return {**values, "PATH": ":".join(folders)}

    program = lasting.program(spec.program, home) if spec.program.startswith("/") else spec.program
    return spec._replace(program=program, inherited=with_lasting_path(spec.inherited), env=with_lasting_path(spec.env))


def account_id(spec: Spec, env: Mapping[str, str]) -> str:
    """Return a digest of the account that an agent uses in the whole environment `env`. Its home holds its login."""
    import hashlib

    if not spec.is_agent:
        return ""
    used = [x for x in _groups(spec) if x != PROXY and (not x.switches or x.is_selected(env))]
    account = sorted(item for group in used for item in group.members(env).items())
    return hashlib.sha256(ascii((agents.agent(spec.backend).home(env), account)).encode()).hexdigest()[:16]
