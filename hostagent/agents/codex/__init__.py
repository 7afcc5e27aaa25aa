"""OpenAI Codex CLI."""

import re
import time
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from hostagent.agents.codex import reports
from hostagent.agents.common import owners
from hostagent.agents.common.base import UUID, Agent, Launch, Place, Plan
from hostagent.agents.common.declarations import declared
from hostagent.host import files
from hostagent.model.observation import Screen, ScreenKind, Signal

if TYPE_CHECKING:
    from hostagent.agents.common.channel import Channel


class Codex(Agent):
    successors: Mapping[str, str] = declared({})

    def plan(self, launch: Launch) -> Plan:
        from hostagent.agents.codex.launch import plan

        return plan(launch, self.successors)

    def channel(self, place: Place, folder: str) -> "Channel":
        from hostagent.agents.codex.channel import AppServer

        return AppServer(folder)

    def has_turns(self, place: Place) -> bool:
        return reports.has_turns(place)

    def read_hook(self, event: str, payload: Mapping[str, Any], wall: float) -> Signal | None:
        return reports.read_hook(event, payload)

    def complete(self, signal: Signal, place: Place) -> Signal:
        return signal._replace(output=reports.failed_calls(place.transcript)) if signal.kind == "done" else signal

    def read_status(self, place: Place) -> Signal | None:
        if place.look and (place.busy or place.background) and (shown := place.look())[0] == "dialog":
            from hostagent.agents.codex import channel

            question = channel.read_question(place, shown[1].text)
            # A subagent can ask after its parent's turn has ended, when nothing else reads the screen.
            if question := question or (None if place.busy else self.read_question(shown[1])):
                return Signal("dialog", question=question, written_wall=time.time())
        return reports.read_status(place)

    def last_progress(self, place: Place) -> float:
        return reports.last_progress(place)

    def read_screen(self, screen: Screen, kind: ScreenKind, wall: float) -> Signal | None:
        """Return what the screen says. No hook tells of a question to the user, or of a dialog's answer."""
        if re.match(r"\[ . \] Action Required", screen.title):
            return Signal("dialog")
        return super().read_screen(screen, kind, wall)

    def read_mode(self, screen: Screen) -> str | None:
        from hostagent.agents.codex import permissions

        return permissions.chosen_on(screen.text)

    def submit_keys(self, home: str) -> Sequence[str]:
        from hostagent.agents.codex import keymap

        return [keymap.submit(home)]

    def conversation_of(self, pid: int, argv: Sequence[str], home: str) -> str | None:
        """Return the conversation that it holds open. Under the shared daemon it holds none itself."""
        if about := reports.shown(pid)[1]:
            return str(about["id"])
        since, directory = owners.started_wall(pid), owners.directory(pid)
        recent = [reports.about(path) for path in reports.rollouts(home, "*") if files.changed_wall(path) >= since]
        named = next((word for word in argv if re.fullmatch(UUID, word)), None) if "resume" in argv else None
        return owners.infer(pid, named, [about["id"] for about in recent if about.get("cwd") == directory])


AGENT = Codex()
