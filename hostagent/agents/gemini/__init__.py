"""Gemini CLI."""

import os
import re
from collections.abc import Mapping, Sequence
from typing import Any

from hostagent.agents.common import owners, transcripts
from hostagent.agents.common.base import UUID, Agent, Launch, Place, Plan, take_option
from hostagent.agents.common.declarations import Regex, declared
from hostagent.agents.gemini import reports
from hostagent.host import files, processes
from hostagent.model.observation import Screen, ScreenKind, Signal

_EXTENSION = "extensions/hostagent"
# By then a resumed conversation is loaded, even if a jump of the clock hides that.
_LOADED_AFTER = 60.0


class Gemini(Agent):
    hooks: Mapping[str, str] = declared({})
    editor_variables: Sequence[str] = declared(())  # are emptied for the run
    mode_pattern: Regex = declared("")  # has a group for each mode

    def check(self, args: Sequence[str], env: Mapping[str, str], directory: str) -> None:
        from hostagent.agents.gemini import settings

        settings.check(self.home(env), directory, env)

    def plan(self, launch: Launch) -> Plan:
        from hostagent.agents.gemini.launch import plan

        return plan(launch, f"{launch.home}/{_EXTENSION}", self.hooks, self.editor_variables)

    def submit_keys(self, home: str) -> Sequence[str]:
        from hostagent.agents.gemini.settings import submit_key

        return [submit_key(home)]

    def has_turns(self, place: Place) -> bool:
        """Return whether there is a turn. Gemini takes a failed prompt out again, so a live run needs an answer."""
        kinds = ("gemini",) if place.pid else ("gemini", "user")
        return any(message["type"] in kinds for path in reports.find(place) for message in reports.history(path))

    def read_hook(self, event: str, payload: Mapping[str, Any], wall: float) -> Signal | None:
        return reports.read_hook(event, payload)

    def complete(self, signal: Signal, place: Place) -> Signal:
        return reports.complete(signal, place)

    def read_status(self, place: Place) -> Signal | None:
        return reports.read_status(place)

    def last_progress(self, place: Place) -> float:
        return reports.last_progress(place)

    def read_screen(self, screen: Screen, kind: ScreenKind, wall: float) -> Signal | None:
        return reports.read_screen(screen, kind, wall) or super().read_screen(screen, kind, wall)

    def read_mode(self, screen: Screen) -> str | None:
        shown = re.match(self.mode_pattern, screen.text)
        return shown.lastgroup if shown else None

    def is_loading(self, place: Place) -> bool:
        """Return whether the history is still loading. Gemini writes to the transcript once it has loaded that.

        The input box shows earlier. A prompt that is sent then goes to the model without the history, and is lost.
        """
        age = processes.age(place.pid) if place.pid else None
        if not place.pid or age is None:  # the process that is on the screen has fired no hook yet
            return True
        since = owners.started_wall(place.pid)
        return age < _LOADED_AFTER and any(
            files.changed_wall(path) < since and reports.history(path) for path in reports.find(place)
        )

    def as_text(self, prompt: str) -> str:
        """Put a zero-width space, which Gemini drops, before a short paste. File names would become @ references."""
        text = super().as_text(prompt)
        return f"\u200b{text}" if len(text) < 400 and "\n" not in text.strip() else text

    def conversation_of(self, pid: int, argv: Sequence[str], home: str) -> str | None:
        import hashlib

        since = owners.started_wall(pid)
        project = hashlib.sha256(os.fsencode(owners.directory(pid))).hexdigest()
        recent = [x for x in transcripts.find(home, "tmp/*/chats/session-*.jsonl") if files.changed_wall(x) >= since]
        headings = [next(transcripts.oldest_first(path), {}) for path in recent if reports.history(path)]
        named = next((x for x in take_option(argv, "--resume", "-r", "--session-id")[0] if re.fullmatch(UUID, x)), None)
        return owners.infer(pid, named, [x["sessionId"] for x in headings if x.get("projectHash") == project])

    def undo(self, home: str) -> list[str]:
        folder = f"{home}/{_EXTENSION}"
        if not os.path.isdir(folder):
            return []
        files.remove_tree(folder)
        return [folder]


AGENT = Gemini()
