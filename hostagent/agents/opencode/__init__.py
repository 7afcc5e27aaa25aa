"""OpenCode. It has plugins instead of hooks; ours is plugin.js."""

import json
import os
import re
from collections.abc import Mapping, Sequence
from typing import Any

from hostagent.agents.common import owners
from hostagent.agents.common.base import (
    Agent,
    Launch,
    Options,
    Place,
    Plan,
    folder_from,
    json_object,
    take_option,
    without,
)
from hostagent.agents.opencode import reports
from hostagent.model.observation import Patterns, Screen, Signal

_CONFIG = "OPENCODE_CONFIG_CONTENT"
_PLUGIN, _BRIEFING = "hostagent-plugin.js", "hostagent-briefing.md"

# Earlier prompts have the same bar as the input box, but only the box has a foot. From 121 columns on, there is a
# sidebar to the right of it.
_SIDEBAR = r"(?: {30,}+\S.*+)?"
_BLANK_ROW = rf" *┃{_SIDEBAR}\n"
_FOOT = r" *╹▀{10}[^┃]*+\Z"
# The box's last row names the agent, such as Build or Plan, and says "auto" if all is approved.
_MODE = rf"(?m)^ *┃  (?!Shell\b)(\S[^·\n]*?) · .*\n{_FOOT}"


class OpenCode(Agent):
    name = "opencode"
    title = "OpenCode"
    options = Options(
        switches="--print-logs --mdns --auto --no-replay".split(),
        lists=["--cors"],
        prompts=["--prompt"],
        conversations="-c --continue -s --session --fork pr".split(),
        headless=(
            "-h --help -v --version completion acp mcp attach run debug providers auth agent upgrade uninstall serve "
            "web models stats export import github session plugin plug db"
        ).split(),
        unwatched="--pure --mini".split(),
    )
    patterns = Patterns(
        overlay=r"\S {8,}esc(?: {3,}\S.*)?$",
        empty=(
            rf"^(?! *┃).*\n{_BLANK_ROW} *┃(?:  Ask anything(?:…|\.\.\.) \".*\")?{_SIDEBAR}\n{_BLANK_ROW}"
            rf" *┃  (?!Shell\b)\S.*\n{_FOOT}"
        ),
        draft=rf"^ *┃.*\n{_FOOT}",
        dialog=r"Permission required|enter (confirm|submit)|esc dismiss",
    )
    markers = ("OPENCODE", "OPENCODE_PID", "OPENCODE_PURE", "OPENCODE_ROUTE")
    exits_quietly = True

    def home(self, env: Mapping[str, str]) -> str:
        """Return the database instead of a folder, because a variable can move the database alone."""
        data = os.path.join(folder_from(env, "XDG_DATA_HOME", ".local/share"), "opencode")
        return os.path.join(data, env.get("OPENCODE_DB") or "opencode.db")

    def plan(self, launch: Launch) -> Plan:
        from urllib.parse import quote

        with open(os.path.join(os.path.dirname(__file__), "plugin.js"), encoding="utf-8") as plugin:
            written = {_PLUGIN: plugin.read(), **({_BRIEFING: launch.briefing} if launch.briefing else {})}
        # OpenCode adds these lists to those of the user's files. The variable may come from another session.
        config = json_object(launch.env.get(_CONFIG, ""), _CONFIG)
        url = f"file://{quote(launch.folder)}"
        for key, name, prefix in (("plugin", _PLUGIN, url), ("instructions", _BRIEFING, launch.folder)):
            others = [entry for entry in config.get(key, []) if not str(entry).endswith(f"/{name}")]
            config[key] = others + [f"{prefix}/{name}"] * (name in written)
        # Never --prompt: it is in argv, and beside --session it is dropped without a word.
        ours = ["--session", launch.conversation] if launch.conversation else []
        args, lost_mode = _in_last_mode(launch.args, launch.mode)
        return Plan([*ours, *args], launch.conversation, {_CONFIG: json.dumps(config)}, written, lost_mode=lost_mode)

    def has_turns(self, place: Place) -> bool:
        return bool(
            reports.query(place.home, "SELECT id FROM message WHERE session_id = ? LIMIT 1", place.conversation)
        )

    def read_hook(self, event: str, payload: Mapping[str, Any], wall: float) -> Signal | None:
        return reports.read_hook(event, payload, wall)

    def read_status(self, place: Place) -> Signal | None:
        return reports.read_status(place)

    def last_progress(self, place: Place) -> float:
        return reports.last_progress(place)

    def read_mode(self, screen: Screen) -> str | None:
        shown = re.search(_MODE, screen.text)
        return shown[1].lower() if shown else None

    def is_loading(self, place: Place) -> bool:
        """Return whether the plugin has yet to speak. Until then, nothing could confirm a prompt."""
        return place.pid is None

    def credentials(self, home: str) -> Sequence[str]:
        return [f"{os.path.dirname(home)}/auth.json"]

    def resume_command(self, conversation: str) -> Sequence[str]:
        return ["opencode", "--session", conversation]

    def conversation_of(self, pid: int, argv: Sequence[str], home: str) -> str | None:
        active = reports.query(
            home,
            "SELECT id FROM session WHERE parent_id IS NULL AND directory = ? AND time_updated >= ?",
            owners.directory(pid),
            owners.started_wall(pid) * 1000,
        )
        named = None if "--fork" in argv else next(iter(take_option(argv, "-s", "--session")[0]), None)
        return owners.infer(pid, named, [key for (key,) in active])


def _in_last_mode(args: Sequence[str], mode: str | None) -> tuple[Sequence[str], bool]:
    """Return the arguments with the last mode, and whether it is lost. Only the user's own can give --auto.

    The screen does not give the exact name of an agent of the user's own. OpenCode returns to the one last prompted.
    """
    if mode is None:
        return args, False
    agent, auto = mode.removesuffix(" auto"), mode.endswith(" auto")
    if agent in ("build", "plan"):
        args = [*without(args, [], ["--agent"]), "--agent", agent]
    return (args, "--auto" not in args) if auto else (without(args, ["--auto"]), False)


AGENT = OpenCode()
