"""This user's agents that run outside hostagent."""

import contextlib
import os
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

import psutil

from hostagent import agents
from hostagent.agents.common import arguments
from hostagent.agents.common.base import Agent
from hostagent.host.paths import Paths
from hostagent.host.rundir import RunDir

_INTERPRETER = re.compile(r"(?:node|nodejs|bun|python)[0-9.]*")


class Process(NamedTuple):
    pid: int
    parent: int
    agent: str
    argv: Sequence[str]  # from the agent's own name on


class Outsider(NamedTuple):
    process: Process
    directory: str
    env: Mapping[str, str]
    home: str
    conversation: str | None


def recognise(argv: Sequence[str], agents: Collection[str]) -> tuple[str, Sequence[str]] | None:
    """Return the agent that a command line runs, maybe as an interpreter's script, and the line from its name on."""
    if argv and _INTERPRETER.fullmatch(os.path.basename(argv[0])):
        argv = next((argv[index:] for index, word in enumerate(argv) if index and not word.startswith("-")), [])
    name = re.sub(r"^\.|\.(?:exe|[cm]?js)$", "", os.path.basename(argv[0])) if argv else ""
    return (name, argv) if name in agents else None


def folder_variables(agent: Agent, env: Mapping[str, str]) -> list[str]:
    """Return the variables, other than HOME, without which the agent's folder would be another."""
    return [x for x in env if x != "HOME" and agent.home({k: v for k, v in env.items() if k != x}) != agent.home(env)]


def _trimmed(argv: list[str]) -> list[str]:
    return "\0".join(argv).rstrip("\0").split("\0")


def _families(agents: Collection[str]) -> Iterator[list[Process]]:
    """Yield each agent's processes. Most start as a wrapper, whose child is the same agent again."""
    found = {}
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error):  # it has ended
            # A program that sets its title leaves the rest of its arguments empty.
            if (known := recognise(_trimmed(process.cmdline()), agents)) and process.uids().real == os.getuid():
                found[process.pid] = Process(process.pid, process.ppid(), *known)
    for first in found.values():
        wrapped = first.parent in found and found[first.parent].agent == first.agent
        if not wrapped:
            family = [first]
            for member in family:
                family += [x for x in found.values() if (x.parent, x.agent) == (member.pid, member.agent)]
            yield family


def _conversation(family: Sequence[Process], home: str) -> str | None:
    agent = agents.agent(family[0].agent)
    return next(filter(None, (agent.conversation_of(x.pid, x.argv, home) for x in reversed(family))), None)


def _is_ours(paths: Paths, pid: int, env: Mapping[str, str]) -> bool:
    """Return whether a process is a session's own agent, and not one that a person has started in a pane."""
    if not env.get("HOSTAGENT_RUN"):
        return False
    rundir = RunDir(paths, os.path.basename(env["HOSTAGENT_RUN"]))
    program = rundir.program() if os.path.exists(f"{rundir.path}/hook.sh") else None
    return program in (pid, *(parent.pid for parent in psutil.Process(pid).parents()))


def _describe(paths: Paths, family: Sequence[Process]) -> Outsider | None:
    first = family[0]
    try:
        process = psutil.Process(first.pid)
        directory, env = process.cwd(), {"HOME": paths.home} | process.environ()
        if _is_ours(paths, first.pid, env):
            return None
        home = os.path.join(directory, agents.agent(first.agent).home(env))
        return Outsider(first, directory, env, home, _conversation(family, home))
    except (OSError, psutil.Error):  # it has ended
        return None


def find(paths: Paths) -> list[Outsider]:
    interactive = (
        family
        for family in _families([name for name in agents.names() if not agents.agent(name).declaration.trouble])
        if arguments.is_interactive(agents.agent(family[0].agent), family[0].argv[1:])
    )
    return [found for family in interactive if (found := _describe(paths, family))]


def holder(paths: Paths, agent: str, home: str, conversation: str) -> int | None:
    """Return the process that has a conversation open. Only such a process's environment is read."""
    for family in _families([agent]):
        with contextlib.suppress(OSError):
            found = _conversation(family, home) == conversation and _describe(paths, family)
            if found and os.path.realpath(found.home) == os.path.realpath(home):
                return found.process.pid
    return None
