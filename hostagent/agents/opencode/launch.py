"""How OpenCode is started. Two variables add the plugins, so the user's own files stay as they are."""

import json
import os
from collections.abc import Sequence
from typing import Any
from urllib.parse import quote

from hostagent.agents.common import shipped
from hostagent.agents.common.base import Launch, Plan, json_object, without
from hostagent.model.errors import HostagentError
from hostagent.model.modes import UNSEEN

_CONFIG, _TUI_CONFIG = "OPENCODE_CONFIG_CONTENT", "OPENCODE_TUI_CONFIG"
_PLUGIN, _BRIEFING, _TUI_FILE = "hostagent-plugin.js", "hostagent-briefing.md", "hostagent-tui.json"


def plan(launch: Launch) -> Plan:
    written = {
        _PLUGIN: shipped.script("opencode/plugin.js"),
        "hostagent-channel.mjs": shipped.script("common/channel.mjs"),
        **({_BRIEFING: launch.briefing} if launch.briefing else {}),
    }
    # OpenCode adds these lists to those of the user's files. The variable may come from another session.
    config = json_object(launch.env.get(_CONFIG, ""), _CONFIG)
    url = f"file://{quote(launch.folder)}"
    for key, name, prefix in (("plugin", _PLUGIN, url), ("instructions", _BRIEFING, launch.folder)):
        others = [entry for entry in config.get(key, []) if not str(entry).endswith(f"/{name}")]
        config[key] = others + [f"{prefix}/{name}"] * (name in written)
    env, no_channel = {_CONFIG: json.dumps(config)}, ""
    try:
        tui = _own_tui_config(launch)
    except (HostagentError, OSError):
        no_channel = f"hostagent cannot add its plugin to the file in {_TUI_CONFIG}, which is not plain JSON"
    else:
        scripts = {f"hostagent-{x}": shipped.script(f"opencode/{x}") for x in ["keys.js", *["tui.js"] * launch.native]}
        tui["plugin"] += [f"{url}/{name}" for name in scripts]
        written |= {**scripts, _TUI_FILE: json.dumps(tui)}
        env[_TUI_CONFIG] = f"{launch.folder}/{_TUI_FILE}"
    # Never --prompt: it is in argv, and beside --session it is dropped without a word.
    ours = ["--session", launch.conversation] if launch.conversation else []
    args, lost_mode = _in_last_mode(launch.args, launch.mode)
    return Plan([*ours, *args], launch.conversation, env, written, lost_mode=lost_mode, no_channel=no_channel)


def _own_tui_config(launch: Launch) -> dict[str, Any]:
    """Return what the user's variable names, with its plugins' paths made absolute. It may be another session's."""
    path = os.path.join(launch.directory, launch.env.get(_TUI_CONFIG) or _TUI_FILE)
    if os.path.basename(path) == _TUI_FILE or not os.path.exists(path):
        return {"plugin": []}
    with open(path, "rb") as file:
        config = json_object(file.read(), path)

    def absolute(entry: object) -> object:
        if isinstance(entry, list):  # a plugin with its options
            return [*map(absolute, entry[:1]), *entry[1:]]
        return os.path.join(os.path.dirname(path), entry) if isinstance(entry, str) and entry[:1] == "." else entry

    return {**config, "plugin": [absolute(entry) for entry in config.get("plugin") or ()]}


def _in_last_mode(args: Sequence[str], mode: str | None) -> tuple[Sequence[str], bool]:
    """Return the arguments with the last mode, and whether it is lost. Only the user's own can give --auto.

    The screen does not give the exact name of an agent of the user's own. OpenCode returns to the one last prompted.
    """
    if mode is None:
        return args, False
    if mode == UNSEEN:
        return [*without(args, ["--auto"], ["--agent"]), "--agent", "plan"], True
    agent, auto = mode.removesuffix(" auto"), mode.endswith(" auto")
    if agent in ("build", "plan"):
        args = [*without(args, [], ["--agent"]), "--agent", agent]
    return (args, "--auto" not in args) if auto else (without(args, ["--auto"]), False)
