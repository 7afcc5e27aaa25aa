"""discover."""

import argparse
import os
import re
import shlex
from collections.abc import Collection, Mapping, Sequence
from fnmatch import fnmatchcase

from hostagent import agents
from hostagent.agents.common import arguments as agent_arguments
from hostagent.agents.common.base import Agent, Place
from hostagent.agents.variables import VARIABLES
from hostagent.cli import output
from hostagent.cli.verbs import Verb
from hostagent.host import paths as host_paths
from hostagent.model.errors import BadInputError
from hostagent.model.values import printable
from hostagent.service import discover
from hostagent.service.discover import Outsider
from hostagent.service.reports import Report
from hostagent.store import inspection, records


def _can_keep(agent: Agent, args: Sequence[str]) -> bool:
    try:
        agent_arguments.check(agent, args)
    except BadInputError:
        return False
    return True


def kept_flags(agent: Agent, args: Sequence[str]) -> list[str]:
    """Of each option and the words after it, as much as `add` accepts. That drops prompts and resume options."""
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
    """Control characters are spelled out, so the line is safe to show and still exact."""
    if word.isprintable():
        return shlex.quote(word)
    return (
        "$'" + "".join(chr(x) if 32 <= x < 127 and x not in b"\\'!" else f"\\x{x:02x}" for x in os.fsencode(word)) + "'"
    )


def _report(found: Outsider, name: str, own: Mapping[str, str]) -> Report:
    agent = agents.agent(found.process.agent)
    folders = discover.folder_variables(agent, found.env) + ["HOME"] * (found.env["HOME"] != own["HOME"])
    unset = [f"--unset={x}" for x in discover.folder_variables(agent, own) if x not in folders]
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
    stored = (*VARIABLES[agent.name].account, *VARIABLES[agent.name].settings)
    lacking = sorted(
        x
        for x, value in found.env.items()
        if x not in folders and own.get(x) != value and any(fnmatchcase(x, pattern) for pattern in stored)
    )
    if lacking:
        notes.append(f"first export its values of: {' '.join(lacking)}")
    if flags := kept_flags(agent, found.process.argv[1:]):
        words += ["--", *flags]
    return {
        "pid": found.process.pid,
        "agent": agent.name,
        "directory": found.directory,
        "conversation": found.conversation,
        "home": found.home,
        "args": flags,
        "notes": notes,
        "command": " ".join(map(_quote, words)),
    }


def _run(arguments: argparse.Namespace) -> None:
    paths, taken = host_paths.find(), set[str]()
    if os.path.exists(paths.store):
        with inspection.opened(paths.store) as db:
            taken.update(records.ids(db))
    found = []
    for outsider in discover.find(paths):
        taken.add(name := free_name(outsider.directory, outsider.process.agent, taken))
        found.append(_report(outsider, name, {"HOME": paths.home, **os.environ}))
    if arguments.json:
        output.print_json(found)
        return
    for x in found:
        for remark in (f"{x['agent']}, pid {x['pid']}, in {x['directory']}", *x["notes"]):
            print(output.styled(f"# {printable(remark)}", "2"))
        print(x["command"], end="\n\n")
    print("# Quit each agent, then run its line." if found else "no agent of yours runs outside hostagent")


DISCOVER = Verb(output.json_option, _run, "hostagent discover")
