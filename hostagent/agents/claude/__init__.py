"""Claude Code."""

import re
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from hostagent.agents.claude import reports
from hostagent.agents.common.base import Agent, HookSwitch, Launch, Place, Plan, take_option
from hostagent.agents.common.declarations import Regex, declared
from hostagent.model.observation import INVISIBLE, Screen, Signal

if TYPE_CHECKING:
    from hostagent.agents.common.channel import Channel

_PICTOGRAPH = r"[\u2600-\u27bf\U0001f300-\U0001faff]"
_EMOJI = rf"{_PICTOGRAPH}(?:\ufe0f?\u200d{_PICTOGRAPH})*\ufe0f?"


class Claude(Agent):
    cost_in = "channel"

    hooks: Mapping[str, str] = declared({})  # each event with its matcher
    hooks_if_prompted: Mapping[str, str] = declared({})  # those that differ in a run that starts with a prompt
    mod_switches: Sequence[HookSwitch] = declared(())  # the policies that keep hostagent's mod out
    quiet_env: Mapping[str, str] = declared({})
    unwatched_env: Sequence[str] = declared(())
    mod_env: Mapping[str, str] = declared({})
    modes: Mapping[str, str] = declared({})
    mode_pattern: Regex = declared("")

    def check(self, args: Sequence[str], env: Mapping[str, str], directory: str) -> None:
        from hostagent.agents.claude.launch import check

        check(self, args, env, directory)

    def plan(self, launch: Launch) -> Plan:
        from hostagent.agents.claude.launch import plan

        return plan(self, launch)

    def channel(self, place: Place, folder: str) -> "Channel":
        from hostagent.agents.claude.channel import ModChannel

        return ModChannel(place, folder)

    def has_turns(self, place: Place) -> bool:
        return reports.has_turns(place)

    def read_hook(self, event: str, payload: Mapping[str, Any], wall: float) -> Signal | None:
        return reports.read_hook(event, payload, wall)

    def read_status(self, place: Place) -> Signal | None:
        return reports.read_status(place)

    def last_progress(self, place: Place) -> float:
        return reports.last_progress(place)

    def read_mode(self, screen: Screen) -> str | None:
        shown = re.search(self.mode_pattern, screen.text)
        return self.modes.get(shown[1], shown[1]) if shown else None

    def submit_keys(self, home: str) -> Sequence[str]:
        from hostagent.agents.claude import keybindings

        return keybindings.submit_keys(home)

    def as_text(self, prompt: str) -> str:
        """Drop invisible characters outside emoji. Claude Code holds a paste with any for a person to review."""
        return super().as_text(re.sub(rf"({_EMOJI})|{INVISIBLE}", r"\1", prompt))

    def conversation_of(self, pid: int, argv: Sequence[str], home: str) -> str | None:
        return reports.status_file(home, pid)[0].get("sessionId") or next(
            iter(take_option(argv, "--resume", "-r", "--session-id")[0]), None
        )


AGENT = Claude()
