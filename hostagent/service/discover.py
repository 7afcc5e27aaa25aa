"""Finding agents that run outside hostagent, and the `add` line that would take each over."""

import os
import re
import shlex
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from hostagent import agents
from hostagent.agents.common import arguments as agent_arguments
from hostagent.agents.common.base import Agent, Place
from hostagent.host.paths import Paths
from hostagent.model.errors import BadInputError
from hostagent.service import environment, outsiders
from hostagent.service.outsiders import Outsider
from hostagent.store import inspection, records


class Found(NamedTuple):
    pid: int
    agent: str
    directory: str
    conversation: str | None
    home: str
    args: list[str]
    notes: list[str]
    command: str


def _can_keep(agent: Agent, args: Sequence[str]) -> bool:
    try:
        agent_arguments.check(agent, args)
    except BadInputError:
        return False
    return True


def kept_flags(agent: Agent, args: Sequence[str]) -> list[str]:
    """Return as much of the arguments as `add` accepts. That drops prompts and resume options."""
    groups: list[list[str]] = []
    for word in args[: args.index("--")] if "--" in args else args:
        if not groups or re.fullmatch(r"(?s)-[^ =]+(=.*)?", word):
            groups.append([])
        groups[-1].append(word)
    for group in groups:
        while not _can_keep(agent, group):
            group.pop()
    return [word for group in groups for word in group]


def free_name(directory: str, agent: str, taken: Collection[str]) -> str:
    stem = re.sub(r"[^A-Za-z0-9_]+", "-", os.path.basename(directory)).strip("-")[:40] or agent
    return next(x for x in (stem, *(f"{stem}-{n}" for n in range(2, len(taken) + 3))) if x not in taken)


def _quote(word: str) -> str:
    """Quote a word for a shell. Control characters are spelled out, so the line is safe to show and still exact."""
    if word.isprintable():
        return shlex.quote(word)
    return (
        "$'" + "".join(chr(x) if 32 <= x < 127 and x not in b"\\'!" else f"\\x{x:02x}" for x in os.fsencode(word)) + "'"
    )


def _report(found: Outsider, name: str, own: Mapping[str, str]) -> Found:
    agent = agents.agent(found.process.agent)
    folders = outsiders.folder_variables(agent, found.env) + ["HOME"] * (found.env["HOME"] != own["HOME"])
    unset = [f"--unset={x}" for x in outsiders.folder_variables(agent, own) if x not in folders]
    words = [*(["env", *unset] if unset else []), "hostagent", "add", name, "--agent", agent.name]
    words += ["-C", found.directory, *(word for x in folders for word in ("--env", f"{x}={found.env[x]}"))]
    notes = []
    if found.conversation is None:
        notes.append(f"its conversation cannot be told from outside: ask {agent.title} for the id")
        words += ["--conversation", "ID"]
    elif agent.has_turns(Place(found.home, found.directory, found.conversation)):
        words += ["--conversation", found.conversation]
    else:
        notes.append("it has had no turn yet, so this begins a new conversation")
    lacking = sorted(
        x
        for x, value in found.env.items()
        if x not in folders and own.get(x) != value and environment.is_stored(x, agent.name)
    )
    if lacking:
        notes.append(f"first export its values of: {' '.join(lacking)}")
    if flags := kept_flags(agent, found.process.argv[1:]):
        words += ["--", *flags]
    command = " ".join(map(_quote, words))
    return Found(found.process.pid, agent.name, found.directory, found.conversation, found.home, flags, notes, command)


def discover(paths: Paths) -> list[Found]:
    """List the agents. This changes nothing, and makes no store."""
    taken, found = set[str](), []
    if os.path.exists(paths.store):
        with inspection.opened(paths.store) as db:
            taken.update(records.ids(db))
    for outsider in outsiders.find(paths):
        taken.add(name := free_name(outsider.directory, outsider.process.agent, taken))
        found.append(_report(outsider, name, {"HOME": paths.home, **os.environ}))
    return found
