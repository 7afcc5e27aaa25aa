"""Reading the settings files."""

import os
import re
from collections.abc import Callable, Collection, Sequence
from typing import Any

from yaml import Node, ScalarNode

from hostagent.config import notify_urls, profiles
from hostagent.config.yaml_file import Document, is_null
from hostagent.model import values
from hostagent.model.errors import FileProblemsError
from hostagent.model.observation import Patterns
from hostagent.model.settings import ALARMS, AUTO, Settings


def _address(text: str) -> str:
    if text.lower() == AUTO:
        return AUTO
    match = re.fullmatch(r"(\[[0-9a-fA-F:.]+\]|[\w.-]+):([0-9]{1,5})", text)
    if not match or not 0 < int(match[2]) < 65536:
        raise ValueError("expected auto, off or HOST:PORT, such as 10.0.0.11:19747")
    return text


def _path(text: str) -> str:
    if not (path := os.path.expanduser(text)).startswith("/") or "\0" in path:
        raise ValueError("expected an absolute path")
    return path


def _textfile(text: str) -> str:
    if not text.endswith(".prom"):
        raise ValueError("node_exporter reads only files that end in .prom")
    return _path(text)


def _nudge_text(text: str) -> str:
    rest = re.sub(r"\{\{|\}\}|\{(?:what|leases|session)\}", "", values.line(text))
    if "{" in rest or "}" in rest:
        raise ValueError("expected text in which only {what}, {leases} and {session} are in braces")
    return text


def _pattern(text: str) -> str:
    try:
        re.compile(text)
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(f"not a regular expression: {error}") from None
    return text


def _event(text: str) -> str:
    if text.lower() not in (*ALARMS, "turn-done"):
        raise ValueError(f"expected one of {', '.join(ALARMS)}, or turn-done")
    return text.lower()


def _or_off(parse: Callable[[str], object]) -> Callable[[str], object]:
    return values.or_off(parse, "no", "none")


# A key's field in Settings has _ for its dot.
KEYS: dict[str, Callable[[str], object]] = {
    "metrics.listen": _or_off(_address),
    "metrics.textfile": _or_off(_textfile),
    "stalled_after": values.duration,
    "notify": _or_off(values.line),
    "tmux_conf": _or_off(_path),
    "backoff.first": values.duration,
    "backoff.max": values.duration,
    "backoff.reset_after": values.duration,
    "start.parallel": values.count,
    "start.patience": values.duration,
    "start.max_memory_pressure": values.percent,
    "nudge.enabled": values.boolean,
    "nudge.text": _nudge_text,
    "nudge.max_in_a_row": values.count,
    "nudge.max_per_day": values.count,
    "nudge.retry_after": values.duration,
    "nudge.limit_wait": values.duration,
    "nudge.stalled": values.boolean,
    "leases.tell_agent": values.boolean,
    "leases.pull_requests": values.boolean,
    "leases.agent_commands": values.boolean,
    "leases.check_every": values.duration,
    "leases.check_timeout": values.duration,
    "leases.watch_every": values.duration,
    "leases.waiting_after": values.duration,
    "leases.max_wakes": values.count,
    "prompts.native": values.boolean,
    "prompts.confirm_within": values.duration,
    "prompts.held_after": values.duration,
    "prompts.then_timeout": values.duration,
    "scrollback.enabled": values.boolean,
    "scrollback.lines": values.count,
    "scrollback.interval": values.duration,
    "keep.receipts": values.duration,
    "keep.events": values.duration,
    "slice.memory_max": _or_off(values.size),
    "slice.cpu_quota": _or_off(values.percent),
}
# These take one value or a list of them.
LISTS: dict[str, Callable[[str], object]] = {"notify_urls": notify_urls.parse, "notify_events": _event}
# The keys of a group, each with its field in Settings.
_OF_GROUPS: dict[str, tuple[str, Callable[[str], object]]] = {
    "max_active": ("groups", values.count),
    "budget": ("budgets", _or_off(values.budget)),
}


def load(paths: Sequence[str], agents: Collection[str]) -> Settings:
    """Read the settings. Later files override earlier ones, key by key, and a missing file is skipped."""
    fields: dict[str, Any] = {"groups": {}, "budgets": {}, "screens": {}}
    problems = []
    for path in paths:
        try:
            document = Document.read(path)
        except FileNotFoundError:
            continue
        except OSError as error:
            problems.append(f"{path}: cannot be read: {error.strerror}")
            continue
        _read(document, fields, agents)
        problems += document.problems
    if problems:
        raise FileProblemsError(problems, "correct the settings; until then the last valid ones stay in force")
    return Settings(**fields)


def _read(document: Document, fields: dict[str, Any], agents: Collection[str]) -> None:
    def take(node: Node, key: str) -> None:
        if not is_null(node):
            fields[key.replace(".", "_")] = document.value(node, key, KEYS[key])

    sections = dict.fromkeys([*(key.partition(".")[0] for key in KEYS), *LISTS, "groups", "profiles", "screens"])
    for section, node in document.mapping(document.root, "", sections).items():
        if section in KEYS:
            take(node, section)
        elif section in LISTS:
            if not is_null(node):
                items = [node] if isinstance(node, ScalarNode) else document.sequence(node, section)
                fields[section] = tuple(document.value(item, section, LISTS[section]) for item in items)
        elif section == "groups":
            for group, limits in document.mapping(node, section).items():
                for key, limit in document.mapping(limits, f"groups.{group}", _OF_GROUPS).items():
                    field, parse = _OF_GROUPS[key]
                    fields[field][group] = document.value(limit, f"groups.{group}.{key}", parse)
        elif section == "profiles":
            profiles.read(document, node)
        elif section == "screens":
            for agent, patterns in document.mapping(node, section, agents).items():
                for kind, pattern in document.mapping(patterns, f"screens.{agent}", Patterns._fields).items():
                    fields["screens"].setdefault(agent, {})[kind] = document.value(
                        pattern, f"screens.{agent}.{kind}", _pattern
                    )
        else:
            known = [key.partition(".")[2] for key in KEYS if key.startswith(f"{section}.")]
            for key, value in document.mapping(node, section, known).items():
                take(value, f"{section}.{key}")
