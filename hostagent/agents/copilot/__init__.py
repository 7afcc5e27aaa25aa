"""GitHub Copilot CLI."""

import os
import re
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from hostagent.agents.common import owners, transcripts
from hostagent.agents.common.base import Agent, Launch, Place, Plan
from hostagent.agents.common.declarations import Regex, declared
from hostagent.agents.copilot import reports
from hostagent.host import files
from hostagent.model.observation import Screen, Signal

if TYPE_CHECKING:
    from hostagent.agents.common.channel import Channel


class Copilot(Agent):
    hooks: Sequence[str] = declared(())  # those that only report
    allow_all: Sequence[str] = declared(())
    allow_some: Sequence[str] = declared(())
    mode_pattern: Regex = declared("")

    def plan(self, launch: Launch) -> Plan:
        from hostagent.agents.copilot.launch import plan

        return plan(launch, self.hooks, self.allow_all, self.allow_some)

    def channel(self, place: Place, folder: str) -> "Channel":
        from hostagent.agents.common.plugin_channel import PluginChannel

        return PluginChannel(folder)

    def has_turns(self, place: Place) -> bool:
        entries = transcripts.oldest_first(reports.transcript(place.home, place.conversation))
        return any(entry.get("type") == "user.message" for entry in entries)

    def read_hook(self, event: str, payload: Mapping[str, Any], wall: float) -> Signal | None:
        return reports.read_hook(event, payload)

    def complete(self, signal: Signal, place: Place) -> Signal:
        return reports.with_whole_prompt(signal, place)

    def read_status(self, place: Place) -> Signal | None:
        return reports.read_status(place)

    def last_progress(self, place: Place) -> float:
        """Return when the transcript was last written. It holds the subagents' entries too."""
        return files.changed_wall(reports.transcript(place.home, place.conversation))

    def read_mode(self, screen: Screen) -> str | None:
        shown = re.search(self.mode_pattern, screen.text, re.MULTILINE)
        return f"{shown[1]}, {shown[2]}" if shown else None

    def conversation_of(self, pid: int, argv: Sequence[str], home: str) -> str | None:
        """Return the latest of the conversations in which the process holds a lock."""
        held = [path for member in owners.family(pid) for path in owners.open_files(member) if "/inuse." in path]
        latest = max(map(os.path.dirname, held), key=lambda x: files.changed_wall(f"{x}/events.jsonl"), default=None)
        return latest and os.path.basename(latest)


AGENT = Copilot()
