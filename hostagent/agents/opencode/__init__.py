"""OpenCode. It has plugins instead of hooks: plugin.js reports, tui.js takes orders, and keys.js adds two keys."""

import os
import re
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from hostagent.agents.common import owners
from hostagent.agents.common.base import Agent, Launch, Place, Plan, folder_from, take_option
from hostagent.agents.common.declarations import Regex, declared
from hostagent.agents.opencode import reports
from hostagent.model.observation import Screen, Signal

if TYPE_CHECKING:
    from hostagent.agents.common.channel import Channel


class OpenCode(Agent):
    cost_in = "transcript"

    mode_pattern: Regex = declared("")
    submit_with: Sequence[str] = declared(())

    def home(self, env: Mapping[str, str]) -> str:
        """Return the database instead of a folder, because a variable can move the database alone."""
        data = os.path.join(folder_from(env, "XDG_DATA_HOME", ".local/share"), "opencode")
        return os.path.join(data, env.get("OPENCODE_DB") or "opencode.db")

    def plan(self, launch: Launch) -> Plan:
        from hostagent.agents.opencode.launch import plan

        return plan(launch)

    def submit_keys(self, home: str) -> Sequence[str]:
        return self.submit_with

    def channel(self, place: Place, folder: str) -> "Channel":
        from hostagent.agents.common.plugin_channel import PluginChannel

        return PluginChannel(folder)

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
        shown = re.search(self.mode_pattern, screen.text, re.MULTILINE)
        return shown[1].lower() if shown else None

    def is_loading(self, place: Place) -> bool:
        """Return whether the plugin has yet to speak. Until then, nothing could confirm a prompt."""
        return place.pid is None

    def conversation_of(self, pid: int, argv: Sequence[str], home: str) -> str | None:
        active = reports.query(
            home,
            "SELECT id FROM session WHERE parent_id IS NULL AND directory = ? AND time_updated >= ?",
            owners.directory(pid),
            owners.started_wall(pid) * 1000,
        )
        named = None if "--fork" in argv else next(iter(take_option(argv, "-s", "--session")[0]), None)
        return owners.infer(pid, named, [key for (key,) in active])


AGENT = OpenCode()
