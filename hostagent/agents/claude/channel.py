"""Claude Code's native channel, which mod.js serves."""

import re

from hostagent.agents.common.base import Place
from hostagent.agents.common.channel import FifoChannel
from hostagent.host import processes

_AFTER_ESC = "after a person's Esc, Claude Code takes only a typed prompt"
_CLASSIFIED = "in auto and plan mode, only a typed prompt counts as the user's own words"


class ModChannel(FifoChannel):
    """A prompt does not wait for the mod to open, because nothing tells that mods are off."""

    runs_commands = True

    def __init__(self, place: Place, folder: str) -> None:
        super().__init__(folder)
        self.interrupts = place.in_turn  # only keys end other work, such as /compact

    def typing_reason(self) -> str | None:
        said = processes.read(f"{self.folder}/channel.typing")
        return None if said == "no" else _AFTER_ESC if said == "stopped" else _CLASSIFIED

    def as_text(self, prompt: str) -> str:
        """Put a word before a leading slash, with which Claude Code refuses a mod's prompt."""
        return f"Message: {prompt}" if re.match(r"[\s\ufeff]*/", prompt) else prompt
