"""Reading a sessions file."""

import re
import shlex
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from yaml import Node, ScalarNode, SequenceNode

from hostagent import agents
from hostagent.config import options, schedules
from hostagent.config.yaml_file import Document, is_null
from hostagent.model import forges, values
from hostagent.model.leases import Lease, Watch
from hostagent.model.schedules import Schedule

MOST_SESSIONS = 1000
HINT = "nothing was changed; correct the file"


class Declaration(NamedTuple):
    name: str
    place: str  # the file and the line
    agent: str | None = None
    words: Sequence[str] = ()  # the agent's arguments, or the command
    settings: options.Options = {}  # noqa: RUF012
    env: Mapping[str, str | None] = {}  # None where the file gives only the name
    worktree: options.NewWorktree | None = None
    # These count only when the session is created.
    conversation: str | None = None
    prompt: str | None = None
    prompt_file: str | None = None
    lease: Lease | None = None
    rm_when_done: bool = False
    # This counts at every `apply`.
    schedules: Sequence[Schedule] = ()


def _agent(text: str) -> str:
    if text.lower() not in agents.names():
        raise ValueError(f"expected one of {', '.join(agents.names())}")
    return text.lower()


def _split(text: str) -> list[str]:
    if re.search(r"[|&;<>$`]", text):
        raise ValueError("no shell reads this; give a list of words, such as [sh, -c, 'make && make test']")
    return shlex.split(text)


_TERMS: dict[str, Callable[[str], object]] = {
    "note": values.line,
    "ttl": values.duration,
    "done_when": values.line,
    "watch": values.line,
}
_VALUES: dict[str, Callable[[str], object]] = {
    "agent": _agent,
    **{field: option.parse for field, option in options.OPTIONS.items()},
    "worktree": values.boolean,
    "branch": options.branch,
    "setup": values.line,
    "conversation": str,
    "prompt": str,
    "prompt_file": options.path,
    "lease": values.lease_key,
    "pr": forges.pull_request,
    "rm_when_done": values.boolean,
    **_TERMS,
}
KEYS = ("args", "command", "env", "schedules", *_VALUES)


def read(name: str, data: bytes, folder: str) -> list[Declaration]:
    """Read the declarations, or raise an error with every mistake. A relative path starts at `folder`."""
    document = Document(name, data)
    top = document.mapping(document.root, "", ["sessions"])
    if "sessions" not in top and not document.problems:  # an emptied file must not prune everything
        document.problems.append(f"{name}: it has no key `sessions`; to declare none, write `sessions: {{}}`")
    entries = document.entries(top.get("sessions"), "sessions")
    if len(entries) > MOST_SESSIONS:
        document.problems.append(f"{name}: it declares more than {MOST_SESSIONS} sessions")
        document.check(HINT)
    found = [declaration(document, label, node, folder, "sessions", KEYS) for label, node in entries.values()]
    document.check(HINT)
    return found


def declaration(document: Document, label: Node, node: Node, folder: str, top: str, keys: Sequence[str]) -> Declaration:
    """Read one entry under the key `top`, which may have these keys."""
    at = f"{top}.{label.value}"
    document.value(label, at, values.name)
    nodes = {key: value for key, value in document.mapping(node, at, keys).items() if not is_null(value)}
    given: dict[str, Any] = {x: document.value(nodes[x], f"{at}.{x}", _VALUES[x]) for x in nodes if x in _VALUES}
    for key, value in nodes.items():
        if key in ("prompt", "note", "lease", "done_when", "watch", "setup"):
            document.refuse_cut_short(value, f"{at}.{key}")
    for key, other in (("command", "agent"), ("prompt_file", "prompt"), ("watch", "pr")):
        if key in nodes and other in nodes:
            document.complain(nodes[key], f"{at}.{key}", f"give either {other} or {key}")
    for key, needed in (("args", "agent"), *((term, "lease") for term in _TERMS)):
        if key in nodes and needed not in nodes and not (needed == "lease" and "pr" in nodes):
            document.complain(nodes[key], f"{at}.{key}", f"it needs the key {needed}")
    for key in ("branch", "setup"):
        if key in nodes and not given.get("worktree"):
            document.complain(nodes[key], f"{at}.{key}", "it needs worktree: true")
    key = "args" if "agent" in nodes else "command"
    words = _words(document, nodes[key], f"{at}.{key}") if key in nodes else []
    return Declaration(
        label.value,
        f"{document.name}:{label.start_mark.line + 1}",
        given.get("agent"),
        words,
        options.among(given, folder),
        _env(document, nodes["env"], f"{at}.env") if "env" in nodes else {},
        options.NewWorktree(given.get("branch"), given.get("setup")) if given.get("worktree") else None,
        given.get("conversation"),
        given.get("prompt"),
        given.get("prompt_file"),
        None if document.problems else _lease(given),
        bool(given.get("rm_when_done")),
        schedules.read(document, nodes.get("schedules"), f"{at}.schedules"),
    )


def _lease(given: Mapping[str, Any]) -> Lease | None:
    key, pr = given.get("lease"), given.get("pr")
    if not (key or pr):
        return None
    terms = {x: given[x] for x in ("note", "ttl", "done_when", "rm_when_done") if x in given}
    return Lease(key or forges.address(given["pr"]).key, watch=Watch(pr, given.get("watch")), **terms)


def _words(document: Document, node: Node, at: str) -> list[str]:
    if isinstance(node, ScalarNode):
        return document.value(node, at, _split) or []
    return [document.value(word, at, str) or "" for word in document.sequence(node, at)]


def _env(document: Document, node: Node, at: str) -> dict[str, str | None]:
    """Read a mapping, or a list of NAME[=VALUE]. What is not a name may be a secret, so no message repeats it."""
    found: dict[str, str | None] = {}
    if isinstance(node, SequenceNode):
        for item in node.value:
            name = document.value(item, at, lambda text: values.variable(text.partition("=")[0]))
            if name in found:
                document.complain(item, f"{at}.{name}", "this variable is given twice")
            elif name:
                found[name] = item.value.partition("=")[2] if "=" in item.value else None
        return found
    for label, value in document.entries(node, at).values():
        if name := document.value(label, at, values.variable):
            found[name] = None if is_null(value) else document.value(value, f"{at}.{name}", str)
    return found
