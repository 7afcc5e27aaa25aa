"""How Codex is started: with hostagent's hooks, with an app-server if it can have one, and without offers."""

import contextlib
import json
import os
import re
import shlex
from collections.abc import Mapping, Sequence
from typing import Any

from hostagent.agents.codex import permissions
from hostagent.agents.codex.permissions import Words
from hostagent.agents.common.base import (
    Launch,
    Plan,
    added_context,
    answering_hook_command,
    hook_command,
    take_option,
    without,
)
from hostagent.host.paths import PACKAGE
from hostagent.model.errors import HostagentError
from hostagent.model.modes import UNSEEN

# Each hook's name in Codex's trust records, and its timeout. Codex allows an Interrupt hook three seconds at most.
_HOOKS = {
    "SessionStart": ("session_start", 10),
    "UserPromptSubmit": ("user_prompt_submit", 10),
    "PermissionRequest": ("permission_request", 10),
    "PostToolUse": ("post_tool_use", 10),
    "Stop": ("stop", 10),
    "Interrupt": ("interrupt", 3),
}
# The app-server, or the terminal interface that joins it, refuses or ignores any other argument.
_SERVED_SWITCHES = (*permissions.BYPASS, "--approve-for-me", "--search", "--no-alt-screen", "--strict-config")
_SERVED_OPTIONS = "-m --model -s --sandbox -a --ask-for-approval --enable --disable".split()


def plan(launch: Launch, successors: Mapping[str, str]) -> Plan:
    given, args = take_option(without(launch.args, ["--no-daemon"]), "-c", "--config")
    directories, args = take_option(args, "-C", "--cd")
    last = permissions.last_settings(launch)
    words, reviews_itself = permissions.kept(launch, Words(args, given), last)
    # Without -C, a conversation that began elsewhere asks which directory to use, and an app-server asks for no trust.
    directory = os.path.join(launch.directory, *directories[-1:])
    start = ["-C", directory]
    if launch.conversation:
        start = ["resume", launch.conversation, "-C", launch.moved_to or directory]
    quiet, hooks, trust = _no_offers(launch.home, successors), _hooks(given, reviews_itself), _trust(launch, given)
    # The user's own -c comes after ours, and wins. The shared daemon would run the turns outside the unit, and the
    # hooks in another session's environment.
    alone = [*start, "--no-daemon", *_options(*quiet, *words.settings, *hooks, *trust), *words.args]
    files = added_context(launch.briefing, "SessionStart")
    plain = Plan(alone, launch.conversation, files=files, wrapper=["/bin/sh", f"{PACKAGE}/agents/codex/start.sh"])
    plain = plain._replace(lost_mode=launch.mode == UNSEEN and not launch.conversation)
    if not launch.native:
        return plain
    served = permissions.for_app_server(launch, words, last)
    if served is None:
        return plain._replace(no_channel="Codex cannot resume through its app-server with permissions as arguments")
    if unserved := _unserved(served):
        return plain._replace(no_channel=f"Codex's app-server does not work with {unserved}")
    address = f"unix://{launch.folder}/server.sock"
    # With no delay, the one conversation that is loaded is the one that the terminal shows.
    settings = _options(*quiet, *served.settings, *hooks, *trust, "thread_unload_delay_secs=0")
    commands = {
        "server": ["app-server", "--listen", address, *settings, *_for_server(served.args)],
        "client": [*start, "--remote", address, *_options(*quiet, *served.settings, *trust), *served.args],
        "alone": alone,
    }
    script = "".join(f'{name}() {{ exec "$@" {shlex.join(argv)}; }}\n' for name, argv in commands.items())
    return plain._replace(args=[], files={**files, "commands.sh": script})


def _options(*settings: str) -> list[str]:
    return [word for setting in settings for word in ("-c", setting)]


def _unserved(words: Words) -> str | None:
    """Return the first of the user's options that an app-server would not honour."""
    roots = ("writable_roots" for setting in words.settings if "writable_roots" in setting)
    others = (word.partition("=")[0] for word in without(words.args, _SERVED_SWITCHES, _SERVED_OPTIONS))
    return next(others, None) or next(roots, None)


def _for_server(args: Sequence[str]) -> list[str]:
    """Return those of the user's arguments that the app-server has to know itself."""
    features = [f"{option}={name}" for option in ("--enable", "--disable") for name in take_option(args, option)[0]]
    return [
        *features,
        *["--strict-config"] * ("--strict-config" in args),
        *["-cweb_search=live"] * ("--search" in args),
    ]


def _no_offers(home: str, successors: Mapping[str, str]) -> list[str]:
    """Return the settings that turn off the offers of an update, of a cheaper model near a limit, and of a new one."""
    declined = dict(successors)
    with contextlib.suppress(OSError, ValueError, LookupError, TypeError), open(f"{home}/models_cache.json") as file:
        declined |= {x["slug"]: x["upgrade"]["model"] for x in json.load(file)["models"] if x.get("upgrade")}
    notices = ["notice.hide_rate_limit_model_nudge=true", f"notice.model_migrations={_toml(declined)}"]
    return ["check_for_update_on_startup=false", *notices]


def _trust(launch: Launch, given: Sequence[str]) -> list[str]:
    project = {os.path.realpath(launch.directory): {"trust_level": "trusted"}}
    return [f"projects={_toml(_given(given, 'projects') | project)}"] if launch.trust else []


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
