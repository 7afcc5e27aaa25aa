"""Claude Code."""

import contextlib
import json
import math
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from hostagent.agents.claude import storage
from hostagent.agents.common.base import (
    Agent,
    HookSwitch,
    Launch,
    Options,
    Place,
    Plan,
    folder_from,
    hook_command,
    json_object,
    new_uuid,
    take_option,
)
from hostagent.model.errors import HostagentError
from hostagent.model.observation import INVISIBLE, Patterns, Signal, SignalKind
from hostagent.model.session import Block

_HOOKS = {
    "SessionStart": "",
    "UserPromptSubmit": "",
    "PermissionRequest": "",
    "PostToolUse": "Bash",
    "Stop": "",
    "StopFailure": "",
}
# A first prompt's own hook tells all that SessionStart would, at half the cost to a boot. No matcher tells a resume at
# launch from /resume, so that is noticed by the end of the old conversation.
_HOOKS_IF_PROMPTED = _HOOKS | {"SessionStart": "clear|fork", "SessionEnd": "resume"}
_MANAGED = "/etc/claude-code/managed-settings.json"
_STATUSES: dict[str, SignalKind] = {"idle": "idle", "busy": "busy", "waiting": "dialog"}
_ERRORS: dict[str, Block] = {"rate_limit": "limit", "billing_error": "limit", "authentication_failed": "login"}

# The input box is two rules with the prompt mark between them, and below it only a footer or a status line.
# A draft that does not fit has "↑ 3 more" in a rule, and may have its mark out of sight.
_TOP = r"^─{10}.*+\n"
_BOTTOM = r"\n─{3}.*+(?<=─{10})(?:\n(?!─{10}).*+){0,12}\Z"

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
        state = storage.read_state(storage.state_file(launch.env))
        # Only the last of each of these options counts, so the user's own is merged with ours.
        given, args = take_option(launch.args, "--settings")
        settings = _settings(given[-1], launch.directory) if given else {}
        if launch.briefing and not take_option(args, "--append-system-prompt-file")[0]:
            given, args = take_option(args, "--append-system-prompt")
            args = ["--append-system-prompt", "\n\n".join([*given[-1:], launch.briefing]), *args]
        conversation = launch.conversation or new_uuid()
        ours = [
            "--resume" if launch.conversation else "--session-id",
            conversation,
            "--settings",
            f"{launch.folder}/settings.json",
        ]
        plan = Plan([*ours, *args], conversation, files=_with_hooks(settings, _HOOKS))
        # A prompt that is handed over behind a start-up dialog is lost if nobody answers that before the run ends.
        unhindered = _expects_no_dialog(state, launch)
        return plan._replace(if_prompted=_with_hooks(settings, _HOOKS_IF_PROMPTED)) if unhindered else plan

    def has_turns(self, place: Place) -> bool:
        for path in _transcripts(place):
            with contextlib.suppress(FileNotFoundError, NotADirectoryError), open(path, "rb") as transcript:
                if any(
                    re.search(rb'"type": ?"(user|assistant)"', line) and line.endswith(b"\n") for line in transcript
                ):
                    return True
        return False

    def read_hook(self, event: str, payload: Mapping[str, Any], wall: float) -> Signal | None:
        about = Signal("note", payload.get("session_id"), payload.get("transcript_path"))
        said = payload.get("last_assistant_message")
        if event == "SessionStart":
            return about._replace(kind="ready")
        if event == "SessionEnd":
            return Signal("leaving")
        if event == "PermissionRequest":
            return Signal("dialog")
        if event == "PostToolUse":
            output = payload.get("tool_response")
            return Signal(
                "tool",
                command=payload["tool_input"].get("command"),
                output=output.get("stdout") if isinstance(output, dict) else output,
            )
        if payload.get("agent_id"):  # a subagent's turns are part of its parent's
            return None
        if event == "UserPromptSubmit":
            return about._replace(
                kind="prompt", prompt=re.sub(r'</?pasted_content(?: id="[^"]*")?>', "", payload["prompt"])
            )
        if event == "Stop":
            return about._replace(
                kind="done",
                reply=said,
                background=bool(payload.get("background_tasks") or payload.get("session_crons")),
            )
        if event == "StopFailure":
            from hostagent.agents.common import resets

            block = _ERRORS.get(payload.get("error", ""))
            return about._replace(
                kind="failed", block=block, resets_wall=resets.parse(said or "", wall) if block == "limit" else None
            )
        return None

    def read_status(self, place: Place) -> Signal | None:
        """Esc fires no hook, and neither does an answer to a dialog. The status file is right after both."""
        status, written = _status(place.home, place.pid)
        # A file with this pid may be left from before a reboot.
        if status.get("status") not in _STATUSES or written < place.started_wall - 1:
            return None
        if status.get("sessionId") == place.conversation:
            return Signal(_STATUSES[status["status"]], written_wall=written)
        # And after one, it may be another process's.
        moved = place.leaving and status.get("startedAt", math.inf) / 1000 <= place.heard_wall
        return Signal("note", status.get("sessionId"), written_wall=written) if moved else None

    def as_text(self, prompt: str) -> str:
        """It holds back a paste with invisible characters for a person to review, except those within an emoji."""
        return super().as_text(re.sub(rf"({_EMOJI})|{INVISIBLE}", r"\1", prompt))

    def credentials(self, home: str) -> Sequence[str]:
        return [f"{home}/.credentials.json"]

    def resume_command(self, conversation: str) -> Sequence[str]:
        return ["claude", "--resume", conversation]

    def conversation_of(self, pid: int, argv: Sequence[str], home: str) -> str | None:
        return _status(home, pid)[0].get("sessionId") or next(
            iter(take_option(argv, "--resume", "-r", "--session-id")[0]), None
        )


def _status(home: str, pid: int | None) -> tuple[dict[str, Any], float]:
    try:
        with open(f"{home}/sessions/{pid}.json", "rb") as file:
            return json.load(file), os.fstat(file.fileno()).st_mtime
    except (OSError, ValueError):  # it is rewritten in place
        return {}, 0


def _transcripts(place: Place) -> Iterator[str]:
    """A conversation keeps its first file even when it is resumed from another directory."""
    if place.transcript and place.transcript.startswith(place.home):
        yield place.transcript
    with contextlib.suppress(FileNotFoundError):
        for project in os.listdir(f"{place.home}/projects"):
            yield f"{place.home}/projects/{project}/{place.conversation}.jsonl"


def _settings(given: str, directory: str) -> dict[str, Any]:
    if given.lstrip().startswith("{"):
        return json_object(given, "its --settings")
    try:
        return storage.read_json(os.path.join(directory, given))
    except OSError as error:
        raise HostagentError(
            f"its --settings cannot be read: {error}", "give a JSON object, or a file that holds one"
        ) from None


def _with_hooks(settings: Mapping[str, Any], matchers: Mapping[str, str]) -> dict[str, str]:
    hooks = settings.get("hooks") or {}
    if not (isinstance(hooks, dict) and all(isinstance(x, list) for x in hooks.values())):
        raise HostagentError("the hooks in its --settings are not an object of lists", "repair them")
    hooks = dict(hooks)
    for event, matcher in matchers.items():
        hook = {"type": "command", "command": hook_command(event), "timeout": 10}
        hooks[event] = [*hooks.get(event, []), {"matcher": matcher, "hooks": [hook]}]
    return {"settings.json": json.dumps({**settings, "hooks": hooks})}


def _expects_no_dialog(state: Mapping[str, Any], launch: Launch) -> bool:
    """Trust in a parent folder ends at a repository's root. A new key, and bypassing permissions, are asked about."""
    folder = os.path.realpath(launch.directory)
    while not storage.trusts(state, folder):
        if folder == "/" or os.path.exists(f"{folder}/.git"):
            return False
        folder = os.path.dirname(folder)
    key = launch.env.get("ANTHROPIC_API_KEY", "")[-20:]
    asks_about_key = key and key not in state.get("customApiKeyResponses", {}).get("approved", [])
    bypasses = any("dangerously" in word or "bypassPermissions" in word for word in launch.args)
    return bool(launch.conversation or (state.get("hasCompletedOnboarding") and not asks_about_key and not bypasses))


AGENT = Claude()
