"""Gemini CLI."""

import json
import os
import re
from collections.abc import Mapping, Sequence
from typing import Any

from hostagent.agents.common import owners, transcripts
from hostagent.agents.common.base import (
    UUID,
    Agent,
    HookSwitch,
    Launch,
    Options,
    Place,
    Plan,
    added_context,
    answering_hook_command,
    folder_from,
    hook_command,
    take_option,
    without,
)
from hostagent.agents.gemini import reports
from hostagent.host import files, processes
from hostagent.model.observation import Patterns, Screen, ScreenKind, Signal

# AfterModel would show a streaming reply, but it costs 25 ms a chunk in every Gemini session of the user's.
_HOOKS = {
    "SessionStart": answering_hook_command("SessionStart"),
    "BeforeAgent": answering_hook_command("BeforeAgent", once=True),
    **{event: hook_command(event) for event in ("Notification", "AfterTool", "AfterAgent")},
}
_EXTENSION = "extensions/hostagent"
# By then a resumed conversation is loaded, even if a jump of the clock hides that.
_LOADED_AFTER = 60.0

# Earlier prompts are drawn like the input box, which is the last such thing and has no frame below it.
_TOP = r"^(?:▄{10,}|─{10,}|╭─{10,}╮)\n[ │]{0,2}"
_BOTTOM = r"\n(?:▀{10,}|─{10,}|╰─{10,}╯)(?:\n(?! ?[▄▀─╭│✦]).*+){0,10}\Z"
# The approval mode is named on the line above the input box.
_MODE = r"(?m)^ *(YOLO|auto-accept edits|plan|Shift\+Tab to)\b.*\n" + _TOP + r"[>*].*+(?:\n(?![▀─╰]).*+)*" + _BOTTOM
_MODES = {"YOLO": "yolo", "auto-accept edits": "auto_edit", "plan": "plan", "Shift+Tab to": "default"}


class Gemini(Agent):
    name = "gemini"
    title = "Gemini CLI"
    options = Options(
        switches="-d --debug --skip-trust -y --yolo --screen-reader --raw-output --accept-raw-output-risk".split(),
        lists=(
            "--policy --admin-policy --allowed-mcp-server-names --allowed-tools -e --extensions --include-directories"
        ).split(),
        prompts="-i --prompt-interactive".split(),
        conversations="-r --resume --session-id --session-file -w --worktree".split(),
        headless=(
            "-p --prompt --acp --experimental-acp -l --list-extensions --list-models --list-sessions --delete-session "
            "-h --help -v --version mcp extensions extension skills skill hooks hook gemma models"
        ).split(),
        unwatched="-s --sandbox".split(),
    )
    patterns = Patterns(
        empty=_TOP + r"[>*] {3}Type your message or @path/to/file *│?" + _BOTTOM,
        draft=_TOP + r"[>*!].*+(?:\n(?![▀─╰]).*+)*" + _BOTTOM,
        login=r"How would you like to authenticate|Enter Gemini API Key|Waiting for auth|Enter the authorization code",
        dialog=r"│ +● +\d+\. |(?i:enter to (select|submit|confirm))",
        loading=r"Resuming session\.\.\.|Gemini CLI is restarting",
    )
    markers = ("GEMINI_CLI", "GEMINI_CLI_NO_RELAUNCH", "GEMINI_CLI_IDE_SERVER_PORT", "GEMINI_CLI_IDE_WORKSPACE_PATH")
    hook_switches = (
        HookSwitch("hooksConfig.enabled", False, ["{directory}/.gemini/settings.json", "{home}/settings.json"]),
    )
    status_on_screen = True
    settle_after_resume = 0.5

    def home(self, env: Mapping[str, str]) -> str:
        return os.path.join(folder_from(env, "GEMINI_CLI_HOME", ""), ".gemini")

    def plan(self, launch: Launch) -> Plan:
        _install(f"{launch.home}/{_EXTENSION}")
        # It chooses a new id itself: after the trust dialog it starts again with the same arguments.
        ours = ["--resume", launch.conversation] if launch.conversation else []
        if launch.trust and "--skip-trust" not in launch.args:
            ours.append("--skip-trust")
        if take_option(launch.args, "-e", "--extensions")[0]:  # then only those named are loaded
            ours.append("--extensions=hostagent")
        answers = added_context(launch.briefing, "SessionStart")
        if launch.conversation:  # loading the history drops what SessionStart has added
            answers |= added_context(launch.briefing, "BeforeAgent")
        args, lost_mode = _in_last_mode(launch.args, launch.mode)
        return Plan([*args, *ours], launch.conversation, files=answers, lost_mode=lost_mode)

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
        shown = re.search(_MODE, screen.text)
        return _MODES[shown[1]] if shown else None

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

    def credentials(self, home: str) -> Sequence[str]:
        return [f"{home}/oauth_creds.json", f"{home}/gemini-credentials.json", f"{home}/.env"]

    def resume_command(self, conversation: str) -> Sequence[str]:
        return ["gemini", "--resume", conversation]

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


def _install(folder: str) -> None:
    """Install the hooks as an extension. Gemini takes hooks for one launch only from files that root owns."""
    # While Gemini draws a long prompt it leaves the payload half written. The hook's own deadline starts after that.
    read_first = '[ -n "$HOSTAGENT_RUN" ] || exit 0; hostagent_payload=$(cat); printf %s "$hostagent_payload"'
    hook = {"type": "command", "name": "hostagent", "timeout": 180_000}
    hooks = {
        event: [{"hooks": [hook | {"command": f"{read_first} | {{ {command}; }}"}]}]
        for event, command in _HOOKS.items()
    }
    about = {"name": "hostagent", "version": "1", "description": "Reports to hostagent; inert in any other session."}
    os.makedirs(f"{folder}/hooks", 0o700, exist_ok=True)
    for name, content in (("hooks/hooks.json", {"hooks": hooks}), ("gemini-extension.json", about)):
        if processes.read(f"{folder}/{name}") != (text := json.dumps(content, indent=2)):
            files.replace(f"{folder}/{name}", text)


def _in_last_mode(args: Sequence[str], mode: str | None) -> tuple[Sequence[str], bool]:
    """Return the arguments with the last approval mode, and whether it is lost. Only the user's own can give yolo."""
    if mode is None:
        return args, False
    if mode == "yolo":
        return args, not ({"-y", "--yolo"} & {*args} or "yolo" in take_option(args, "--approval-mode")[0])
    return [*without(args, ["-y", "--yolo"], ["--approval-mode"]), f"--approval-mode={mode}"], False


AGENT = Gemini()
