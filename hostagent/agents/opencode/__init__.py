"""OpenCode. It has plugins instead of hooks; ours is plugin.js."""

import json
import os
from collections.abc import Mapping, Sequence
from typing import Any

from hostagent.agents.common import owners, transcripts
from hostagent.agents.common.base import (
    Agent,
    Launch,
    Options,
    Place,
    Plan,
    folder_from,
    json_object,
    take_option,
)
from hostagent.agents.common.failures import failure
from hostagent.model.observation import Patterns, Signal, SignalKind

_CONFIG = "OPENCODE_CONFIG_CONTENT"
_PLUGIN, _BRIEFING = "hostagent-plugin.js", "hostagent-briefing.md"
_PLAIN: tuple[SignalKind, ...] = ("note", "busy", "dialog", "answered", "idle")

# Earlier prompts have the same bar as the input box, but only the box has a foot. From 121 columns on, there is a
# sidebar to the right of it.
_SIDEBAR = r"(?: {30,}+\S.*+)?"
_BLANK_ROW = rf" *┃{_SIDEBAR}\n"
_FOOT = r" *╹▀{10}[^┃]*+\Z"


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
        """Its database stands for its folder, since a variable can move that alone."""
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
        return Plan([*ours, *launch.args], launch.conversation, {_CONFIG: json.dumps(config)}, written)

    def has_turns(self, place: Place) -> bool:
        return bool(_query(place.home, "SELECT id FROM message WHERE session_id = ? LIMIT 1", place.conversation))

    def read_hook(self, event: str, payload: Mapping[str, Any], wall: float) -> Signal | None:
        if event == "prompt":
            return Signal("prompt", payload["conversation"], prompt=payload["prompt"])
        if event == "tool":
            return Signal("tool", command=payload["command"], output=payload["output"])
        if event == "done":
            return Signal("done", reply=payload["reply"])
        if event == "failed":
            failed = failure(payload.get("status"), payload.get("message") or "", wall)
            return failed._replace(resets_wall=payload.get("resets") or failed.resets_wall)
        return next((Signal(kind) for kind in _PLAIN if kind == event), None)

    def is_loading(self, place: Place) -> bool:
        """Nothing could confirm a prompt before the plugin has spoken."""
        return place.pid is None

    def credentials(self, home: str) -> Sequence[str]:
        return [f"{os.path.dirname(home)}/auth.json"]

    def resume_command(self, conversation: str) -> Sequence[str]:
        return ["opencode", "--session", conversation]

    def conversation_of(self, pid: int, argv: Sequence[str], home: str) -> str | None:
        active = _query(
            home,
            "SELECT id FROM session WHERE parent_id IS NULL AND directory = ? AND time_updated >= ?",
            owners.directory(pid),
            owners.started_wall(pid) * 1000,
        )
        named = None if "--fork" in argv else next(iter(take_option(argv, "-s", "--session")[0]), None)
        return owners.infer(pid, named, active)


def _query(home: str, statement: str, *values: object) -> list[str]:
    """A build from another release channel has a database of its own beside the usual one."""
    databases = {home, *transcripts.find(os.path.dirname(home), "opencode-*.db")}
    return [found for database in databases for found in _rows(database, statement, values)]


def _rows(database: str, statement: str, values: Sequence[object]) -> list[str]:
    import contextlib
    import sqlite3
    from urllib.parse import quote

    try:
        os.stat(database)
        with contextlib.closing(sqlite3.connect(f"file:{quote(database)}?mode=ro", timeout=2, uri=True)) as connection:
            return [row[0] for row in connection.execute(statement, values)]
    except FileNotFoundError:
        return []
    except sqlite3.Error as error:
        raise OSError(0, str(error), database) from None


AGENT = OpenCode()
