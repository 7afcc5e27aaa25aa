"""What a session's environment is made of."""

import functools
import os
import pwd
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from hostagent import backends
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
    return _DROPPED + tuple(marker for name in backends.AGENTS for marker in backends.agent(name).markers)


def _matching(names: Mapping[str, str], patterns: Sequence[str]) -> list[str]:
    return [
        x for x in names if x.isascii() and x.isidentifier() and any(fnmatchcase(x, pattern) for pattern in patterns)
    ]


def inherit(environ: Mapping[str, str], agent: str | None) -> dict[str, str]:
    """What `add` stores of its caller's environment without being asked."""
    own = (*backends.agent(agent).variables, *backends.agent(agent).account) if agent else ()
    return {
        name: environ[name] for name in sorted(_matching(environ, (*_ALWAYS_STORED, *own))) if name not in _markers()
    }


def resolve(name: str, spec: Spec) -> Environment:
    """Later wins: what `add` found, the env file, --env."""
    values = dict(spec.inherited)
    if spec.env_file:
        from hostagent.host import envfile

        values |= {key: value for key, value in envfile.read(spec.env_file).items() if not key.startswith("HOSTAGENT_")}
    values |= spec.env
    unset = list(_markers())
    if spec.is_agent and _matching(values, account := backends.agent(spec.backend).account):
        # One layer's credential must never go to another layer's base URL.
        unset += [name for name in account if name.isidentifier()] + _matching(_own(), account)
    return Environment(unset, values | {"HOSTAGENT_SESSION": name, "HOSTAGENT_DIRECTORY": spec.directory})
