"""OpenAI Codex CLI."""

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
)
from hostagent.agents.common.failures import failure
from hostagent.host import files, processes
from hostagent.model.errors import HostagentError
from hostagent.model.observation import Patterns, Screen, ScreenKind, Signal

# Each hook's name in Codex's trust records, and its timeout. Codex allows an Interrupt hook three seconds at most.
_HOOKS = {
    "SessionStart": ("session_start", 10),
    "UserPromptSubmit": ("user_prompt_submit", 10),
    "PermissionRequest": ("permission_request", 10),
    "PostToolUse": ("post_tool_use", 10),
    "Stop": ("stop", 10),
    "Interrupt": ("interrupt", 3),
}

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
        given, args = take_option([word for word in launch.args if word != "--no-daemon"], "-c", "--config")
        # Its offer of an update would hold up every resume. The user's own -c comes later, and wins.
        settings = ["check_for_update_on_startup=false", *given, *_hooks(given, _reviews_itself(launch))]
        if launch.trust:
            project = {os.path.realpath(launch.directory): {"trust_level": "trusted"}}
            settings.append(f"projects={_toml(_given(given, 'projects') | project)}")
        # The shared daemon would run the turns outside the unit, and the hooks in another session's environment.
        ours = ["--no-daemon", *(word for setting in settings for word in ("-c", setting))]
        if launch.conversation:
            # Without -C, a conversation that began elsewhere asks which directory to use.
            here = [] if take_option(args, "-C", "--cd")[0] else ["-C", launch.directory]
            ours = ["resume", launch.conversation, *here, *ours]
        return Plan([*ours, *args], launch.conversation, files=added_context(launch.briefing, "SessionStart"))

    def has_turns(self, place: Place) -> bool:
        known = place.transcript
        here = known and known.startswith(place.home) and os.path.exists(known)
        for path in [known] if known and here else _rollouts(place.home, place.conversation or ""):
            if path.endswith(".zst") or any(map(_is_prompt, transcripts.oldest_first(path))):  # old ones are compressed
                return True
        return False

    def read_hook(self, event: str, payload: Mapping[str, Any], wall: float) -> Signal | None:
        if event == "PostToolUse":
            output, given = payload.get("tool_response"), payload.get("tool_input")
            if payload.get("tool_name") == "Bash" and isinstance(output, str) and isinstance(given, dict):
                return Signal("tool", command=given.get("command"), output=output)
            return Signal("tool")
        if payload.get("agent_id"):  # a subagent's turns are part of its parent's
            return None
        about = Signal("note", payload.get("session_id"), payload.get("transcript_path"))
        return {
            "SessionStart": about,
            "UserPromptSubmit": about._replace(kind="prompt", prompt=payload.get("prompt")),
            "PermissionRequest": Signal("dialog"),
            "Stop": Signal("done", reply=payload.get("last_assistant_message")),
            "Interrupt": Signal("idle"),
        }.get(event)

    def read_status(self, place: Place) -> Signal | None:
        """An error fires no hook, and neither does a turn that begins by itself or that a Stop hook prolongs."""
        for entry in transcripts.newest_first(place.transcript):
            if entry.get("type") == "event_msg" and (signal := _turn_event(entry)):
                known = signal.kind == "busy" and place.busy  # and it may be at a dialog since
                return None if known or (signal.written_wall or 0) < place.started_wall else signal
        return None

    def read_screen(self, screen: Screen, kind: ScreenKind, wall: float) -> Signal | None:
        """A question to the user fires no hook, and neither does an answer to a dialog."""
        if re.match(r"\[ . \] Action Required", screen.title):
            return Signal("dialog")
        return super().read_screen(screen, kind, wall)

    def credentials(self, home: str) -> Sequence[str]:
        return [f"{home}/auth.json"]

    def resume_command(self, conversation: str) -> Sequence[str]:
        return ["codex", "resume", conversation]

    def conversation_of(self, pid: int, argv: Sequence[str], home: str) -> str | None:
        """It keeps open every conversation that it has shown. Under the shared daemon it has none open itself."""
        held = [path for member in owners.family(pid) for path in owners.open_files(member) if "/rollout-" in path]
        if shown := [about["id"] for about in map(_about, sorted(held, key=files.changed_wall)) if about]:
            return str(shown[-1])
        since, directory = owners.started_wall(pid), owners.directory(pid)
        recent = [_about(path) for path in _rollouts(home, "*") if files.changed_wall(path) >= since]
        named = next((word for word in argv if re.fullmatch(UUID, word)), None) if "resume" in argv else None
        return owners.infer(pid, named, [about["id"] for about in recent if about.get("cwd") == directory])


def _rollouts(home: str, conversation: str) -> list[str]:
    whole = conversation == "*" or re.fullmatch(UUID, conversation)
    return transcripts.find(home, f"sessions/*/*/*/rollout-*-{conversation}.jsonl*") if whole else []


def _about(path: str) -> dict[str, Any]:
    """A transcript's heading, unless it is a subagent's or that of `codex exec`."""
    about = next(transcripts.oldest_first(path), {}).get("payload", {})
    return about if about.get("source") in ("cli", "vscode") and "id" in about else {}


def _is_prompt(entry: transcripts.Entry) -> bool:
    event = entry.get("payload", {}) if entry.get("type") == "event_msg" else {}
    return bool(event.get("type") == "user_message" or event.get("item", {}).get("type") == "UserMessage")


def _turn_event(entry: transcripts.Entry) -> Signal | None:
    event = entry.get("payload", {})
    if event.get("type") not in ("task_started", "task_complete", "turn_aborted"):
        return None
    written = transcripts.wall(entry)
    if event["type"] != "task_complete":
        return Signal("busy" if event["type"] == "task_started" else "idle", written_wall=written)
    if not (error := event.get("error")):
        return Signal("done", reply=event.get("last_agent_message"), written_wall=written)
    kind = json.dumps(error.get("codex_error_info"))
    status = 401 if re.search(r"unauthorized|\b401\b", kind) else 429 if re.search(r"_limit|\b429\b", kind) else None
    return failure(status, error.get("message", ""), written)._replace(written_wall=written)


def _reviews_itself(launch: Launch) -> bool:
    """Then PermissionRequest fires although nobody is asked."""
    if "--approve-for-me" in launch.args:
        return True
    settings = "\n".join([processes.read(f"{launch.home}/config.toml"), *launch.args])
    return bool(re.search(r"(?m)^approvals_reviewer *= *\W?(auto_review|guardian)", settings))


def _given(settings: Sequence[str], table: str) -> dict[str, Any]:
    """What the user's own -c options put in a table, which ours would otherwise replace."""
    import tomllib

    try:
        return dict(tomllib.loads("\n".join(x for x in settings if re.match(rf"{table}\b", x))).get(table, {}))
    except tomllib.TOMLDecodeError as error:
        raise HostagentError(f"its -c {table} cannot be read: {error}", "give each key once, as TOML") from None


def _hooks(given: Sequence[str], reviews_itself: bool) -> list[str]:
    """Ours after the user's, each with the hash that marks it as reviewed. The user's own still need their review."""
    import hashlib

    hooks = _given(given, "hooks")
    for event, (name, timeout) in _HOOKS.items():
        if event == "PermissionRequest" and reviews_itself:
            continue
        command = answering_hook_command(event) if event == "SessionStart" else hook_command(event)
        hook = {"async": False, "command": command, "timeout": timeout, "type": "command"}
        identity = json.dumps({"event_name": name, "hooks": [hook]}, separators=(",", ":"))
        groups = hooks.setdefault(event, [])
        hooks.setdefault("state", {})[f"/<session-flags>/config.toml:{name}:{len(groups)}:0"] = {
            "trusted_hash": f"sha256:{hashlib.sha256(identity.encode()).hexdigest()}"
        }
        groups.append({"hooks": [hook]})
    return [f"hooks={_toml(hooks)}"]


def _toml(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ",".join(f"{_toml(key)}={_toml(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(_toml, value)) + "]"
    return json.dumps(value, ensure_ascii=False).replace("\x7f", r"\u007f")


AGENT = Codex()
