"""How Gemini is started: its hooks, its approval mode, and the policy that allows the lease verbs."""

import json
import os
from collections.abc import Mapping, Sequence

from hostagent.agents.common.base import (
    Launch,
    Plan,
    added_context,
    answering_hook_command,
    hook_command,
    take_option,
    without,
)
from hostagent.agents.gemini import settings
from hostagent.host import files, processes
from hostagent.model.modes import UNSEEN

# A plain lease verb, up to the closing quote. Gemini matches a command as JSON, with no look-ahead or repeated group.
_OPTION = "--(?:note|ttl|pr|session|json|help)"
_VALUE = r"""(?:[A-Za-z0-9_][A-Za-z0-9_@%+=:,./#-]*|'[^'"\\-][^'"\\]*'|\\"[^"$`\\!-][^"$`\\!]*\\")"""
LEASE = "hostagent lease (?:take|renew|done|release|ls)" + f"(?: {_OPTION}|)(?:[ =]{_VALUE}|)" * 7 + '"'
# At the lowest priority, so that any rule of the user's goes first. Plan mode keeps refusing every command.
_POLICY = f"""\
[[rule]]
toolName = "run_shell_command"
commandRegex = {json.dumps(LEASE)}
decision = "allow"
priority = 0
modes = ["default", "autoEdit"]
"""


def plan(launch: Launch, extension: str, hooks: Mapping[str, str], editors: Sequence[str]) -> Plan:
    settings.check(launch.home, launch.directory, launch.env)
    _install(extension, hooks)
    # It chooses a new id itself: after the trust dialog it starts again with the same arguments.
    ours = ["--resume", launch.conversation] if launch.conversation else []
    if launch.trust and "--skip-trust" not in launch.args:
        ours.append("--skip-trust")
    if take_option(launch.args, "-e", "--extensions")[0]:  # then only those named are loaded
        ours.append("--extensions=hostagent")
    written = added_context(launch.briefing, "SessionStart")
    if launch.conversation:  # loading the history drops what SessionStart has added
        written |= added_context(launch.briefing, "BeforeAgent")
    if launch.briefing and (policies := _policies(launch)):
        written["leases.toml"] = _POLICY
        ours += [f"--policy={path}" for path in policies]
    args, lost_mode = _in_last_mode(launch.args, launch.mode)
    env = {name: "" for name in editors if name in launch.env}
    return Plan([*args, *ours], launch.conversation, env, files=written, lost_mode=lost_mode)


def _policies(launch: Launch) -> list[str]:
    """Return the paths to add with --policy, which replaces the user's policies unless they are named too."""
    given = take_option(launch.args, "--policy")[0]
    theirs = [] if given else settings.policy_paths(launch.home, launch.directory, launch.env)
    if theirs is None:
        return []
    paths = [*theirs, f"{launch.folder}/leases.toml"]
    return [] if any("," in path for path in paths) else paths  # Gemini splits a path at each comma


def _install(folder: str, events: Mapping[str, str]) -> None:
    """Install the hooks as an extension. Gemini takes hooks for one launch only from files that root owns."""
    # While Gemini draws a long prompt it leaves the payload half written. The hook's own deadline starts after that.
    read_first = '[ -n "$HOSTAGENT_RUN" ] || exit 0; hostagent_payload=$(cat); printf %s "$hostagent_payload"'
    hooks = {}
    for event, tools in events.items():
        answers = event in ("SessionStart", "BeforeAgent")
        command = answering_hook_command(event, once=event == "BeforeAgent") if answers else hook_command(event)
        hook = {
            "type": "command",
            "name": "hostagent",
            "timeout": 180_000,
            "command": f"{read_first} | {{ {command}; }}",
        }
        hooks[event] = [{"hooks": [hook], **({"matcher": tools} if tools else {})}]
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
    rest = without(args, ["-y", "--yolo"], ["--approval-mode"])
    return [*rest, f"--approval-mode={'plan' if mode == UNSEEN else mode}"], mode == UNSEEN
