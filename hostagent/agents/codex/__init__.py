"""OpenAI Codex CLI."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from hostagent.agents.codex import reports
from hostagent.agents.common import owners
from hostagent.agents.common.base import UUID, Agent, HookSwitch, Launch, Options, Place, Plan, folder_from
from hostagent.host import files
from hostagent.model.observation import Patterns, Screen, ScreenKind, Signal

# The input box lies between two rules. Where Codex knows the terminal's colours it is shaded instead, and strewn
# with braille dots.
_BLANK = r"[ \u2800-\u28ff]*+"
_EDGE = rf"(?:─{{10}}.*+|{_BLANK})"
# A box with this footer alone is drawn while Codex is loading, and a start-up dialog may yet replace it.
_FOOTER = r"(?!\n +\? for shortcuts\Z)(?:\n {2}.++){1,2}\Z"
_KEYS = r"(?i:enter (to )?(continue|submit|select|confirm)\b.*\besc\b|/ esc close)"


class Codex(Agent):
    name = "codex"
    title = "Codex"
    options = Options(
        switches=(
            "--strict-config --oss --approve-for-me --dangerously-bypass-approvals-and-sandbox --yolo --search "
            "--dangerously-bypass-hook-trust --no-alt-screen --no-daemon"
        ).split(),
        lists="-i --image".split(),
        prompts="-i --image".split(),
        conversations="resume fork --last --worktree".split(),
        headless=(
            "-h --help -V --version agents exec e review login logout mcp plugin app-server remote-control completion "
            "update doctor sandbox debug queue archive delete migrate-rollouts migrate-nfs-db unarchive exec-server "
            "features help"
        ).split(),
        unwatched="--remote --remote-auth-token-env --cloud --env".split(),
    )
    patterns = Patterns(
        overlay=_KEYS + r".*\Z",
        empty=rf"^{_EDGE}\n›{_BLANK}\n{_EDGE}{_FOOTER}",
        draft=rf"^{_EDGE}\n[›!](?! \d+\. ).*+(?:\n(?: .*+)?)*\n{_EDGE}{_FOOTER}",
        login=r"Choose how you want to use Codex|Sign in with ChatGPT|Finish signing in",
        dialog=_KEYS + "|Press enter to |open in another app",
        loading=r"^ +\? for shortcuts\Z",
    )
    markers = ("CODEX_THREAD_ID", "CODEX_SESSION_ID", "CODEX_SANDBOX", "CODEX_SANDBOX_NETWORK_DISABLED", "CODEX_CI")
    hook_switches = (HookSwitch("features.hooks", False, ["{directory}/.codex/config.toml", "{home}/config.toml"]),)
    status_on_screen = True

    def home(self, env: Mapping[str, str]) -> str:
        return folder_from(env, "CODEX_HOME", ".codex")

    def plan(self, launch: Launch) -> Plan:
        from hostagent.agents.codex.launch import plan

        return plan(launch)

    def has_turns(self, place: Place) -> bool:
        return reports.has_turns(place)

    def read_hook(self, event: str, payload: Mapping[str, Any], wall: float) -> Signal | None:
        return reports.read_hook(event, payload)

    def read_status(self, place: Place) -> Signal | None:
        return reports.read_status(place)

    def last_progress(self, place: Place) -> float:
        return reports.last_progress(place)

    def read_screen(self, screen: Screen, kind: ScreenKind, wall: float) -> Signal | None:
        """Return what the screen says. No hook tells of a question to the user, or of a dialog's answer."""
        if re.match(r"\[ . \] Action Required", screen.title):
            return Signal("dialog")
        return super().read_screen(screen, kind, wall)

    def credentials(self, home: str) -> Sequence[str]:
        return [f"{home}/auth.json"]

    def resume_command(self, conversation: str) -> Sequence[str]:
        return ["codex", "resume", conversation]

    def conversation_of(self, pid: int, argv: Sequence[str], home: str) -> str | None:
        """Return the conversation that it holds open. Under the shared daemon it holds none itself."""
        if about := reports.shown(pid)[1]:
            return str(about["id"])
        since, directory = owners.started_wall(pid), owners.directory(pid)
        recent = [reports.about(path) for path in reports.rollouts(home, "*") if files.changed_wall(path) >= since]
        named = next((word for word in argv if re.fullmatch(UUID, word)), None) if "resume" in argv else None
        return owners.infer(pid, named, [about["id"] for about in recent if about.get("cwd") == directory])


AGENT = Codex()
