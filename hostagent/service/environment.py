"""What a session's environment is made of."""

import functools
import os
import pwd
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from hostagent import agents
from hostagent.agents.variables import VARIABLES
from hostagent.model.session import Spec

_ALWAYS_STORED = ("PATH", "LANG", "LANGUAGE", "LC_*")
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
        """For a process of the user manager, such as the watchdog, whose own environment is the manager's."""
        return {name: value for name, value in _own().items() if name not in self.unset} | dict(self.values)


@functools.cache
def _own() -> dict[str, str]:
    return {"HOME": pwd.getpwuid(os.getuid()).pw_dir, **os.environ}


@functools.cache
def _markers() -> tuple[str, ...]:
    return _DROPPED + tuple(marker for name in agents.AGENTS for marker in agents.agent(name).markers)


def _matching(names: Mapping[str, str], patterns: Sequence[str]) -> list[str]:
    return [
        x for x in names if x.isascii() and x.isidentifier() and any(fnmatchcase(x, pattern) for pattern in patterns)
    ]


def inherit(environ: Mapping[str, str], agent: str | None) -> dict[str, str]:
    """What `add` stores of its caller's environment without being asked."""
    own = (*VARIABLES[agent].settings, *VARIABLES[agent].account) if agent else ()
    return {
        name: environ[name] for name in sorted(_matching(environ, (*_ALWAYS_STORED, *own))) if name not in _markers()
    }


def resolve(name: str, spec: Spec) -> Environment:
    """Later wins: what `add` found, the env file, --env."""
    values = dict(spec.inherited)
    if spec.env_file:
        from hostagent.config import env_file

        values |= {
            key: value for key, value in env_file.read(spec.env_file).items() if not key.startswith("HOSTAGENT_")
        }
    values |= spec.env
    unset = list(_markers())
    if spec.is_agent and _matching(values, account := VARIABLES[spec.backend].account):
        # One layer's credential must never go to another layer's base URL.
        unset += [name for name in account if name.isidentifier()] + _matching(_own(), account)
    return Environment(unset, values | {"HOSTAGENT_SESSION": name, "HOSTAGENT_DIRECTORY": spec.directory})


def is_stored(name: str, agent: str) -> bool:
    """Return whether `add` stores a variable for this agent without being asked."""
    return bool(_matching({name: ""}, (*VARIABLES[agent].settings, *VARIABLES[agent].account)))


def with_variables(spec: Spec, given: Mapping[str, str], unset: Sequence[str], environ: Mapping[str, str]) -> Spec:
    """Return the definition after --env and --unset-env, and after a change of its env file.

    `environ` is the caller's environment. `add`, `set` and `apply` call this last, with the other options applied.
    """
    return spec._replace(
        env={k: v for k, v in spec.env.items() if k not in unset} | dict(given),
        inherited={k: v for k, v in spec.inherited.items() if k not in unset},
    )


def durable(spec: Spec) -> Spec:
    """Return the same definition with paths that outlast a boot."""
    return spec


def account_id(spec: Spec, env: Mapping[str, str]) -> str:
    """Return a digest of the account that an agent uses in the whole environment `env`."""
    import hashlib

    if not spec.is_agent:
        return ""
    account = sorted((name, env[name]) for name in _matching(env, VARIABLES[spec.backend].account))
    return hashlib.sha256(ascii((agents.agent(spec.backend).home(env), account)).encode()).hexdigest()[:16]
