"""How Codex is started: with hostagent's hooks, in the directory and with the permissions that it last had."""

import json
import os
import re
from collections.abc import Mapping, Sequence
from typing import Any

from hostagent.agents.codex import reports
from hostagent.agents.common import transcripts
from hostagent.agents.common.base import (
    Launch,
    Plan,
    added_context,
    answering_hook_command,
    hook_command,
    take_option,
    without,
)
from hostagent.host import processes
from hostagent.model.errors import HostagentError

# Each hook's name in Codex's trust records, and its timeout. Codex allows an Interrupt hook three seconds at most.
_HOOKS = {
    "SessionStart": ("session_start", 10),
    "UserPromptSubmit": ("user_prompt_submit", 10),
    "PermissionRequest": ("permission_request", 10),
    "PostToolUse": ("post_tool_use", 10),
    "Stop": ("stop", 10),
    "Interrupt": ("interrupt", 3),
}
_PERMISSION_SWITCHES = ("--yolo", "--dangerously-bypass-approvals-and-sandbox", "--approve-for-me")
_PERMISSION_OPTIONS = ("-s", "--sandbox", "-a", "--ask-for-approval")
_PERMISSION_SETTINGS = r"\s*(approval_policy|approvals_reviewer|sandbox_mode|default_permissions)\b"


def plan(launch: Launch) -> Plan:
    given, args = take_option(without(launch.args, ["--no-daemon"]), "-c", "--config")
    last = _last_settings(launch)
    # Codex restores a conversation's permissions unless its arguments name some. A choice in /permissions has a
    # profile, which a sandbox that the arguments chose has not. `launch.mode` is None once the arguments have changed.
    if launch.mode and last.get("active_permission_profile"):
        args = without(args, _PERMISSION_SWITCHES, _PERMISSION_OPTIONS)
        given = [setting for setting in given if not re.match(_PERMISSION_SETTINGS, setting)]
        reviews_itself = last.get("approvals_reviewer", "user") != "user"
    else:
        reviews_itself = _reviews_itself(launch)
    # Its offer of an update would hold up every resume. The user's own -c comes later, and wins.
    settings = ["check_for_update_on_startup=false", *given, *_hooks(given, reviews_itself)]
    if launch.trust:
        project = {os.path.realpath(launch.directory): {"trust_level": "trusted"}}
        settings.append(f"projects={_toml(_given(given, 'projects') | project)}")
    # The shared daemon would run the turns outside the unit, and the hooks in another session's environment.
    ours = ["--no-daemon", *(word for setting in settings for word in ("-c", setting))]
    if launch.conversation:
        # Without -C, a conversation that began elsewhere asks which directory to use.
        theirs, args = take_option(args, "-C", "--cd")
        ours = ["resume", launch.conversation, "-C", launch.moved_to or [launch.directory, *theirs][-1], *ours]
    return Plan([*ours, *args], launch.conversation, files=added_context(launch.briefing, "SessionStart"))


def _last_settings(launch: Launch) -> Mapping[str, Any]:
    """Return the conversation's settings. Codex writes them to the transcript as soon as they change."""
    for path in reports.rollouts(launch.home, launch.conversation or ""):
        for entry in transcripts.newest_first(path, b'"thread_settings_applied"'):
            if settings := entry.get("payload", {}).get("thread_settings"):
                return dict(settings)
    return {}


def _reviews_itself(launch: Launch) -> bool:
    """Return whether a model answers the requests for permission. PermissionRequest then fires for no dialog."""
    if "--approve-for-me" in launch.args:
        return True
    settings = "\n".join([processes.read(f"{launch.home}/config.toml"), *launch.args])
    return bool(re.search(r"(?m)^approvals_reviewer *= *\W?(auto_review|guardian)", settings))


def _given(settings: Sequence[str], table: str) -> dict[str, Any]:
    """Return what the user's own -c options put in a table, which ours would otherwise replace."""
    import tomllib

    try:
        return dict(tomllib.loads("\n".join(x for x in settings if re.match(rf"{table}\b", x))).get(table, {}))
    except tomllib.TOMLDecodeError as error:
        raise HostagentError(f"its -c {table} cannot be read: {error}", "give each key once, as TOML") from None


def _hooks(given: Sequence[str], reviews_itself: bool) -> list[str]:
    """Return the setting with our hooks after the user's. Only ours get the hash that marks a hook as reviewed."""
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
