"""How Claude Code is started: with hostagent's hooks, in the directory and the permission mode that it last had."""

import contextlib
import json
import os
import re
from collections.abc import Mapping, Sequence
from typing import Any

from hostagent.agents.claude import Claude, reports, storage
from hostagent.agents.common import hook_switches, transcripts
from hostagent.agents.common.base import (
    ALIVE_COMMAND,
    Launch,
    Place,
    Plan,
    hook_command,
    json_object,
    new_uuid,
    take_option,
    without,
)
from hostagent.host import processes
from hostagent.model.errors import BadInputError, HostagentError
from hostagent.model.modes import UNSEEN

_ALIVE = {"type": "command", "command": ALIVE_COMMAND, "timeout": 10}

_BYPASS = "bypassPermissions"
_SKIP, _ALLOW_SKIP = "--dangerously-skip-permissions", "--allow-dangerously-skip-permissions"


def plan(agent: Claude, launch: Launch) -> Plan:
    check(agent, launch.args, launch.env, launch.directory)
    # Only the last of each of these options counts, so the user's own is merged with ours.
    settings, args = _own_settings(launch.args, launch.directory), without(launch.args, [], ["--settings"])
    storage.approve_key(storage.state_file(launch.env), launch.env.get("ANTHROPIC_API_KEY", ""))
    if launch.briefing:
        settings = _allowing_leases(settings)
    if launch.briefing and not take_option(args, "--append-system-prompt-file")[0]:
        given, args = take_option(args, "--append-system-prompt")
        args = ["--append-system-prompt", "\n\n".join([*given[-1:], launch.briefing]), *args]
    lost_mode = launch.mode not in (None, *agent.modes.values())
    # Plan mode may stand for an unseen one. It runs commands unasked if a classifier or bypassing is available in it.
    if launch.mode == UNSEEN or (launch.mode == "plan" and take_option(args, "--permission-mode")[0][-1:] != ["plan"]):
        args = _in_last_mode(without(args, [_SKIP, _ALLOW_SKIP], ["--permission-mode"]), "plan")
        settings = {**settings, "useAutoModeDuringPlan": False}
    else:
        args = _in_last_mode(args, "default" if lost_mode else launch.mode)
    theirs, directory = _in_last_directory(args, launch)
    conversation = launch.conversation or new_uuid()
    ours = ["--resume" if launch.conversation else "--session-id", conversation]
    # A prompt that is handed over behind a start-up dialog is lost if nobody answers that before the run ends.
    takes_prompt = _expects_no_dialog(launch)
    planned = Plan(
        [*ours, "--settings", f"{launch.folder}/settings.json", *theirs],
        conversation,
        env=_unless_set(agent.quiet_env, launch),
        files=_with_hooks(settings, agent.hooks),
        if_prompted=_with_hooks(settings, {**agent.hooks, **agent.hooks_if_prompted}) if takes_prompt else None,
        directory=directory,
        lost_mode=lost_mode,
    )
    return _with_mod(planned, agent, launch) if launch.native else planned


def check(agent: Claude, args: Sequence[str], env: Mapping[str, str], directory: str) -> None:
    """Refuse a variable or a setting that turns off the hooks or the transcript."""
    named = [x for x in agent.unwatched_env if env.get(x, "").lower() in ("1", "true", "yes", "on")]
    with contextlib.suppress(HostagentError):  # the launch says what is wrong with the settings
        named += ["disableAllHooks"] * (_own_settings(args, directory).get("disableAllHooks") is True)
    if named:
        raise BadInputError(f"with {named[0]}, hostagent cannot tell what claude is doing", f"leave {named[0]} out")


def _with_mod(planned: Plan, agent: Claude, launch: Launch) -> Plan:
    if policy := hook_switches.first_off(agent.mod_switches, launch.home, launch.directory):
        return planned._replace(no_channel="mods are turned off by {} in {}".format(*policy))
    with open(os.path.join(os.path.dirname(__file__), "mod.js"), encoding="utf-8") as source:
        mod = {
            "mod/.claude-plugin/plugin.json": '{"name": "hostagent"}',
            "mod/.claude-plugin/types": "",  # in the place of a folder that would get 1.3 MB of type declarations
            "mod/hooks/hooks.json": '{"hooks": {}, "modules": ["./mod.js"]}',
            "mod/hooks/mod.js": source.read(),
            "mod/cost.path": launch.cost_file,
        }
    args = ["--plugin-dir", f"{launch.folder}/mod", *planned.args]
    env = {**_unless_set(agent.mod_env, launch), **planned.env}
    return planned._replace(args=args, env=env, files={**planned.files, **mod})


def _unless_set(variables: Mapping[str, str], launch: Launch) -> dict[str, str]:
    return {name: value for name, value in variables.items() if name not in launch.env}


def _in_last_mode(args: Sequence[str], mode: str | None) -> list[str]:
    """Replace the launch's permission mode. Only the user's own arguments or settings can allow bypassing."""
    may_bypass = bool({_SKIP, _ALLOW_SKIP} & {*args}) or _BYPASS in take_option(args, "--permission-mode")[0]
    if mode is None or (mode == _BYPASS and not may_bypass):
        return list(args)
    rest = without(args, [_SKIP, _ALLOW_SKIP], ["--permission-mode"])
    return ["--permission-mode", mode, *[_ALLOW_SKIP] * may_bypass, *rest]


def _in_last_directory(args: Sequence[str], launch: Launch) -> tuple[Sequence[str], str | None]:
    """Return the arguments and the directory that bring the conversation back to where it was.

    Claude Code returns by itself to a worktree that it entered from the session's directory. It is then started
    in that directory as before, because the user's arguments may hold relative paths.
    """
    rest = _without_worktree(args)
    if not launch.moved_to and rest == list(args):
        return args, None
    worktree = _entered_worktree(launch)
    if worktree and launch.moved_to in (None, worktree):
        return rest, None
    has_left = launch.conversation and launch.last_directory and os.path.isdir(launch.last_directory)
    return (rest if launch.moved_to or has_left else args), launch.moved_to


def _without_worktree(args: Sequence[str]) -> list[str]:
    """Return the arguments without --worktree, whose value is optional."""
    rest, after_option = [], False
    for word in args:
        is_option = word.partition("=")[0] == "--worktree" or word.startswith("-w")
        if not is_option and not (after_option and not word.startswith("-")):
            rest.append(word)
        after_option = word in ("-w", "--worktree")
    return rest


def _entered_worktree(launch: Launch) -> str | None:
    """Return the worktree that the transcript says was entered from the session's directory, if it still exists."""
    path = reports.transcript(Place(launch.home, launch.directory, launch.conversation))
    entries = transcripts.newest_first(path, b'"worktree-state"')
    state = next((x.get("worktreeSession") for x in entries if x.get("type") == "worktree-state"), None) or {}
    worktree: str = state.get("worktreePath", "")
    from_here = os.path.realpath(launch.directory) in (state.get("originalCwd"), state.get("preEnterOriginalCwd"))
    return worktree if from_here and os.path.isdir(worktree) else None


def _own_settings(args: Sequence[str], directory: str) -> dict[str, Any]:
    given = ["{}", *take_option(args, "--settings")[0]][-1]
    if given.lstrip().startswith("{"):
        return json_object(given, "its --settings")
    try:
        return storage.read_json(os.path.join(directory, given))
    except OSError as error:
        raise HostagentError(
            f"its --settings cannot be read: {error}", "give a JSON object, or a file that holds one"
        ) from None


def _allowing_leases(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Allow `hostagent lease` without a dialog. The user's own rules to deny or to ask come first in Claude Code."""
    permissions = settings.get("permissions") or {}
    if not (isinstance(permissions, dict) and isinstance(allowed := permissions.get("allow", []), list)):
        raise HostagentError("the permissions in its --settings have no list of rules to allow", "repair them")
    return {**settings, "permissions": {**permissions, "allow": [*allowed, "Bash(hostagent lease:*)"]}}


def _with_hooks(settings: Mapping[str, Any], matchers: Mapping[str, str]) -> dict[str, str]:
    hooks = settings.get("hooks") or {}
    if not (isinstance(hooks, dict) and all(isinstance(x, list) for x in hooks.values())):
        raise HostagentError("the hooks in its --settings are not an object of lists", "repair them")
    hooks = dict(hooks)
    for event, matcher in matchers.items():
        hook = {"type": "command", "command": hook_command(event), "timeout": 10}
        hooks[event] = [*hooks.get(event, []), {"matcher": matcher, "hooks": [hook]}]
    hooks["MessageDisplay"] = [*hooks.get("MessageDisplay", []), {"hooks": [_ALIVE]}]
    return {"settings.json": json.dumps({**settings, "hooks": hooks})}


def _expects_no_dialog(launch: Launch) -> bool:
    """Return whether Claude Code will start without asking about trust, the project's files or bypassing."""
    state, directory = storage.read_state(storage.state_file(launch.env)), os.path.realpath(launch.directory)
    trusted = any(storage.trusts(state, x) for x in storage.covering(directory))
    if not trusted or storage.IGNORE_SAVED_TRUST.keys() & launch.env.keys() or _may_ask_about(directory):
        return False
    bypasses = any("dangerously" in word or _BYPASS in word for word in launch.args)
    return bool(launch.conversation or (state.get("hasCompletedOnboarding") and not bypasses))


def _may_ask_about(directory: str) -> bool:
    """Return whether a directory, or one above it, names MCP servers or imports instructions from outside."""
    memories = (processes.read(f"{directory}/{name}") for name in ("CLAUDE.md", "CLAUDE.local.md"))
    if os.path.exists(f"{directory}/.mcp.json") or any(re.search(r"(?<!\S)@(?:~|\.\.)?/", x) for x in memories):
        return True
    return directory != "/" and _may_ask_about(os.path.dirname(directory))
