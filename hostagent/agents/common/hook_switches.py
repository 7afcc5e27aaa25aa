"""The settings of an agent's own that turn off the hooks which hostagent listens to."""

import glob
import importlib
import os
import re
from collections.abc import Mapping, Sequence
from typing import Any

from hostagent.agents.common.base import Agent, HookSwitch


def _value(path: str, key: str) -> object:
    try:
        with open(path, encoding="utf-8-sig") as file:
            text = re.sub(r"(?m)^[ \t]*//.*", "", file.read())  # Gemini allows comments
        found: Any = importlib.import_module("tomllib" if path.endswith(".toml") else "json").loads(text)
        for level in key.split("."):
            found = found[level]
    except (OSError, ValueError, KeyError, TypeError):
        return None
    return found


def turned_off(agent: Agent, env: Mapping[str, str], directory: str) -> tuple[str, str] | None:
    """Return the key that turns the hooks off and its file, or None if the hooks are on."""
    return first_off(agent.hook_switches, agent.home(env), directory)


def first_off(switches: Sequence[HookSwitch], home: str, directory: str) -> tuple[str, str] | None:
    """Return the key and the file of the first switch that is off. Of the files that a * matches, the last decides."""
    for switch in switches:
        places = (x.format(home=glob.escape(home), directory=glob.escape(directory)) for x in switch.files)
        for path in (x for place in places for x in sorted(glob.glob(os.path.normpath(place)), reverse=True)):
            if (value := _value(path, switch.key)) is switch.off:
                return switch.key, path
            if value is not None:
                break
    return None
