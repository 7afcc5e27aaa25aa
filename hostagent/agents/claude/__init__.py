"""Claude Code."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from hostagent.agents.claude import reports
from hostagent.agents.common.base import Agent, HookSwitch, Launch, Options, Place, Plan, folder_from, take_option
from hostagent.model.observation import INVISIBLE, Patterns, Screen, Signal

_MANAGED = "/etc/claude-code/managed-settings.json"

# The input box is two rules with the prompt mark between them, and below it only a footer or a status line.
# A draft that does not fit has "↑ 3 more" in a rule, and may have its mark out of sight.
_TOP = r"^─{10}.*+\n"
_BOTTOM = r"\n─{3}.*+(?<=─{10})(?:\n(?!─{10}).*+){0,12}\Z"

# The footer names the permission mode. Its hooks and options have other words for most.
_MODE = r"─{10}(?:\n(?!─{10}).*){0,12}\n +(?:⏸|⏵⏵) ([a-z' ]+?)(?: mode)? on\b.*(?:\n(?!─{10}).*){0,12}\Z"
_MODES = {
    "manual": "default",
    "accept edits": "acceptEdits",
    "bypass permissions": "bypassPermissions",
    "don't ask": "dontAsk",
}

_PICTOGRAPH = r"[\u2600-\u27bf\U0001f300-\U0001faff]"
_EMOJI = rf"{_PICTOGRAPH}(?:\ufe0f?\u200d{_PICTOGRAPH})*\ufe0f?"


class Claude(Agent):
    name = "claude"
    title = "Claude Code"
    options = Options(
        switches=(
            "--dangerously-skip-permissions --allow-dangerously-skip-permissions --verbose --ide --chrome --no-chrome "
            "--strict-mcp-config --disable-slash-commands --mcp-debug --brief --allow-account-switch "
            "--ax-screen-reader --exclude-dynamic-system-prompt-sections --restricted"
        ).split(),
        lists=(
            "--add-dir --allowedTools --allowed-tools --disallowedTools --disallowed-tools --tools --mcp-config "
            "--betas --file"
        ).split(),
        conversations="-r --resume -c --continue --fork-session --session-id --from-pr --teleport".split(),
        headless=(
            "-p --print --bg --background --cloud --environment --desktop -v --version -h --help accept-program agents "
            "attach auth auto-mode doctor gateway import install logs mcp plugin plugins purge respawn rm setup-token "
            "stop kill ultrareview update upgrade"
        ).split(),
        unwatched="--bare --safe-mode --no-session-persistence --tmux".split(),
    )
    patterns = Patterns(
        empty=_TOP + r"❯[ \xa0]*" + _BOTTOM,
        draft=rf"(?:{_TOP}[❯!]|^─+ ↑ \d+ more ─)" + r".*+(?:\n(?!─{10}).*+)*" + _BOTTOM,
        login=r"Select login method|Paste code here if prompted|Unable to connect to Anthropic services",
        dialog=r"(?i)enter to (confirm|select|continue)|esc to cancel|Do you want to proceed\?|Choose the text style",
    )
    markers = (
        "CLAUDECODE",
        "CLAUDE_CODE_CHILD_SESSION",
        "CLAUDE_CODE_ENTRYPOINT",
        "CLAUDE_CODE_SESSION_ID",
        "CLAUDE_CODE_SSE_PORT",
        "CLAUDE_CODE_RESUME_INTERRUPTED_TURN",
    )
    hook_switches = (
        HookSwitch("allowManagedHooksOnly", True, [_MANAGED]),
        HookSwitch(
            "disableAllHooks",
            True,
            [
                _MANAGED,
                "{directory}/.claude/settings.local.json",
                "{directory}/.claude/settings.json",
                "{home}/settings.json",
            ],
        ),
    )
    says_when_ready = True

    def home(self, env: Mapping[str, str]) -> str:
        return folder_from(env, "CLAUDE_CONFIG_DIR", ".claude")

    def plan(self, launch: Launch) -> Plan:
        from hostagent.agents.claude.launch import plan

        return plan(launch)

    def has_turns(self, place: Place) -> bool:
        return reports.has_turns(place)

    def read_hook(self, event: str, payload: Mapping[str, Any], wall: float) -> Signal | None:
        return reports.read_hook(event, payload, wall)

    def read_status(self, place: Place) -> Signal | None:
        return reports.read_status(place)

    def last_progress(self, place: Place) -> float:
        return reports.last_progress(place)

    def read_mode(self, screen: Screen) -> str | None:
        shown = re.search(_MODE, screen.text)
        return _MODES.get(shown[1], shown[1]) if shown else None

    def as_text(self, prompt: str) -> str:
        """Drop invisible characters outside emoji. Claude Code holds a paste with any for a person to review."""
        return super().as_text(re.sub(rf"({_EMOJI})|{INVISIBLE}", r"\1", prompt))

    def credentials(self, home: str) -> Sequence[str]:
        return [f"{home}/.credentials.json"]

    def resume_command(self, conversation: str) -> Sequence[str]:
        return ["claude", "--resume", conversation]

    def conversation_of(self, pid: int, argv: Sequence[str], home: str) -> str | None:
        return reports.status_file(home, pid)[0].get("sessionId") or next(
            iter(take_option(argv, "--resume", "-r", "--session-id")[0]), None
        )


AGENT = Claude()
