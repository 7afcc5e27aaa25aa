"""The class of an agent that its declaration alone describes."""

import os
import re
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal

from hostagent.agents.common import marks, owners
from hostagent.agents.common.base import Agent, Launch, Place, Plan, filled, new_uuid, placeholders
from hostagent.agents.common.declarations import declared
from hostagent.agents.common.generic import fields, rules, status
from hostagent.agents.common.generic.fields import Field
from hostagent.agents.common.generic.launch import Launching, Modes, hook_settings, read
from hostagent.agents.common.generic.transcript import Layout
from hostagent.host import files
from hostagent.model.observation import Screen, ScreenKind, Signal

if TYPE_CHECKING:
    from hostagent.agents.common.channel import Channel

_PLUGIN_MODULE = os.path.join(os.path.dirname(os.path.dirname(__file__)), "channel.mjs")


class Generic(Agent):
    required = ("title", "homes", "launch", "hooks", "transcript", "patterns")

    launch: Launching = declared(Launching(()))
    hooks: rules.Hooks = declared(())
    hook_fields: Mapping[Literal["conversation", "transcript", "mode"], Field] = declared({})  # of every payload
    signs_of_life: Sequence[str] = declared(())  # hooks that only show that a turn goes on
    transcript: Layout = declared(Layout("", "", ()))
    signs: status.Signs = declared(status.Signs())
    modes: Modes | None = declared(None)
    plugin: bool = declared(False)  # the launch loads a plugin that serves the native channel with channel.mjs
    command_marker: str = declared("")  # a variable that only the commands of the agent's shell tool have

    def declared_values(self) -> Mapping[str, Any]:
        """Return the last valid values, so that a mistake in the file does not blind hostagent to a live run."""
        return self.declaration.values

    def states_tokens(self) -> bool:
        return self.transcript.usage is not None

    def states_cost(self) -> Literal["transcript"] | None:
        return "transcript" if self.transcript.usage and self.transcript.usage.cost else None

    def plan(self, launch: Launch) -> Plan:
        self.need_valid()
        ours, conversation = self.launch.arguments(launch), launch.conversation
        transcript = self.transcript.bring_here(Place(launch.home, launch.directory, conversation))
        if not conversation and any("conversation" in placeholders(word) for word in self.launch.new):
            conversation = new_uuid()
        values = {
            "run": launch.folder,
            "home": launch.home,
            "directory": launch.directory,
            "conversation": conversation or "",
            "transcript": transcript or "",
            "briefing": launch.briefing or "",
            "hooks": hook_settings((rule.event for rule in self.hooks), self.signs_of_life),
        }
        written = self.launch.contents(os.path.dirname(self.declaration.path), values)
        if self.plugin:
            written["channel.mjs"] = read(_PLUGIN_MODULE)
        theirs, lost_mode = self.modes.applied(launch.args, launch.mode) if self.modes else (launch.args, False)
        env = {name: filled(value, values) for name, value in self.launch.env.items()}
        return Plan([*(filled(x, values) for x in ours), *theirs], conversation, env, written, lost_mode=lost_mode)

    def has_turns(self, place: Place) -> bool:
        return self.transcript.has_turns(place)

    def read_hook(self, event: str, payload: Mapping[str, Any], wall: float) -> Signal | None:
        signal = rules.first((rule for rule in self.hooks if rule.event == event), payload, wall)
        if signal is None or signal.kind in ("tool", "dialog", "answered"):  # these may come from a subagent
            return signal
        said = {name: fields.text(payload, field) or None for name, field in self.hook_fields.items()}
        mode = said.get("mode")
        mode = self.modes.named(mode) if mode and self.modes else None
        return signal._replace(conversation=said.get("conversation"), transcript=said.get("transcript"), mode=mode)

    def complete(self, signal: Signal, place: Place) -> Signal:
        """Leave it to `read_status` to tell how a turn has ended, if a hook says only that the agent rests."""
        if signal.kind == "idle" and self.signs.working and not place.stopping:
            return signal._replace(kind="note")
        return self._with_commands(signal, place) if signal.kind in ("done", "failed", "cancelled") else signal

    def read_status(self, place: Place) -> Signal | None:
        path = self.transcript.find(place)
        is_open = marks.is_open(place, files.changed_wall(path or ""))
        news = status.read(self.transcript.newest_marks(path), place, self.signs) if is_open else None
        if news and marks.is_end(news) and not place.stopping:
            return self._with_commands(news, place)
        return news

    def _with_commands(self, signal: Signal, place: Place) -> Signal:
        """Add that a command of the agent's shell tool outlives the turn."""
        running = self.command_marker and owners.runs_command(place.pid, self.command_marker)
        return signal._replace(background=True) if running else signal

    def last_progress(self, place: Place) -> float:
        return files.changed_wall(self.transcript.find(place) or "")

    def read_screen(self, screen: Screen, kind: ScreenKind, wall: float) -> Signal | None:
        if kind in ("empty", "draft") and self.signs.find(self.signs.working, screen):
            return Signal("busy")
        return super().read_screen(screen, kind, wall)

    def read_mode(self, screen: Screen) -> str | None:
        shown = re.search(self.modes.pattern, screen.text, re.M) if self.modes and self.modes.pattern else None
        return self.modes.named(shown[min(1, shown.re.groups)]) if self.modes and shown else None

    def channel(self, place: Place, folder: str) -> "Channel | None":
        from hostagent.agents.common.channel import FifoChannel

        return FifoChannel(folder) if self.plugin else None

    def resume_command(self, conversation: str) -> Sequence[str]:
        words = self.resume_with or self.launch.resume
        return [self.name, *(filled(word, {"conversation": conversation}) for word in words)]

    def conversation_of(self, pid: int, argv: Sequence[str], home: str) -> str | None:
        if not self.transcript.file:
            return None
        place = Place(home, owners.directory(pid), None)
        words = (word.rpartition("=")[2] for word in argv[1:])
        named = next((word for word in words if self.transcript.find(place._replace(conversation=word))), None)
        return owners.infer(pid, named, self.transcript.written_since(place, owners.started_wall(pid)))
