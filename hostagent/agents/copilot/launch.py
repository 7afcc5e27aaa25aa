"""How Copilot is started. A plugin in the run's folder holds the hooks and the extension."""

import json
import os
import re
import shlex
import sys
import time
from collections.abc import Sequence
from typing import Any

from hostagent import __version__
from hostagent.agents.common import owners, shipped, transcripts
from hostagent.agents.common.base import Launch, Plan, answering_hook_command, hook_command, new_uuid, without
from hostagent.agents.common.leases import PLAIN_LEASE
from hostagent.agents.copilot import reports, storage
from hostagent.host import files
from hostagent.model.modes import UNSEEN

_FLAGS = "COPILOT_CLI_ENABLED_FEATURE_FLAGS"
_PERMISSIONS = "session.permissions_changed"
_EXTENSION = "plugin/extensions/hostagent"


def plan(launch: Launch, events: Sequence[str], allow_all: Sequence[str], allow_some: Sequence[str]) -> Plan:
    if launch.conversation:
        _remove_stale_locks(reports.folder(launch.home, launch.conversation))
        is_granted = without(launch.args, allow_all) != list(launch.args) or launch.env.get("COPILOT_ALLOW_ALL")
        if launch.mode == UNSEEN or (launch.mode is None and not is_granted):  # None follows a change of arguments
            _end_allow_all(launch)
    commands = {event: hook_command(event) for event in events}
    commands["sessionStart"] = answering_hook_command("sessionStart")
    if launch.briefing and not _denies_leases(launch.args):
        commands["permissionRequest"] = _allow_leases(launch)
    hooks = {event: [{"type": "command", "bash": command, "timeoutSec": 10}] for event, command in commands.items()}
    hooks["preToolUse"] = [{"type": "command", "bash": hook_command("preToolUse"), "matcher": "ask_user"}]
    written = {
        "plugin/plugin.json": {"name": "hostagent", "version": __version__, "hooks": "hooks.json"},
        "plugin/hooks.json": {"version": 1, "hooks": hooks},
        **({"sessionStart.answer": {"additionalContext": launch.briefing}} if launch.briefing else {}),
    }
    conversation = launch.conversation or new_uuid()
    # --session-id resumes too, and in this directory; --resume would go back to the one that it began in.
    ours = ["--session-id", conversation, "--plugin-dir", f"{launch.folder}/plugin"]
    args, env = _in_last_mode(launch, allow_all, allow_some)
    texts = {name: json.dumps(content) for name, content in written.items()}
    texts["allow_leases.py"] = shipped.script("copilot/allow_leases.py")
    no_channel = _why_no_extension(launch) if launch.native else ""
    if launch.native and not no_channel:
        texts[f"{_EXTENSION}/extension.mjs"] = shipped.script("copilot/extension.mjs")
        texts[f"{_EXTENSION}/channel.mjs"] = shipped.script("common/channel.mjs")
        # --experimental would do too, but Copilot saves that in the user's settings.
        env[_FLAGS] = ",".join(dict.fromkeys([*_flags(launch), "EXTENSIONS"]))
    plan = Plan([*ours, *args], conversation, env, texts, directory=launch.moved_to, no_channel=no_channel)
    return plan._replace(lost_mode=launch.mode == UNSEEN)


def _allow_leases(launch: Launch) -> str:
    """Return the command of the hook that allows a plain lease verb. Python starts only for a request that has one."""
    python = shlex.join([sys.executable, "-I", "-S", f"{launch.folder}/allow_leases.py", PLAIN_LEASE])
    return f"""asked=$(cat); case $asked in *'"hostagent lease '*) printf %s "$asked" | {python};; esac; exit 0"""


def _denies_leases(args: Sequence[str]) -> bool:
    """Return whether a --deny-tool may cover a lease verb. A hook that allows a command would overrule that."""
    denied = re.findall(r"(?:\A|\0)--deny-tool((?:=[^\0]*)?(?:\0(?!-)[^\0]*)*)", "\0".join(args))
    return any(re.search(r"\bshell(?!\((?![*:]|hostagent\b))", rules) for rules in denied)


def _flags(launch: Launch) -> list[str]:
    return re.findall(r"[^,\s]+", launch.env.get(_FLAGS, ""))


def _why_no_extension(launch: Launch) -> str:
    """Return why extensions must stay off: the flag that loads hostagent's would also start code of somebody else's."""
    if "EXTENSIONS" in _flags(launch) or "--experimental" in launch.args or storage.is_experimental(launch.home):
        return ""
    projects = [f"{x}/.github" for x in storage.covering(os.path.realpath(launch.moved_to or launch.directory))]
    others = [path for x in (launch.home, *projects) for path in transcripts.find(x, "extensions/*/extension.*")]
    others += transcripts.find(launch.home, "installed-plugins/*/*/extensions/*/extension.*")
    return (
        f"it needs extensions, and would start {others[0]} too; set {_FLAGS}=EXTENSIONS to allow that" if others else ""
    )


def _in_last_mode(
    launch: Launch, allow_all: Sequence[str], allow_some: Sequence[str]
) -> tuple[Sequence[str], dict[str, str]]:
    """Return the arguments and variables without those that would undo a change made in the session.

    Copilot restores a conversation's mode and permissions by itself, unless the launch names others.
    """
    if launch.mode is None:
        return launch.args, {}
    mode, _, approval = launch.mode.partition(", ")
    args: Sequence[str] = without(launch.args, ["--autopilot", "--plan"], ["--mode"])
    if mode == UNSEEN:
        narrow = without(args, [*allow_all, *allow_some, "--assisted-approval"])
        return ["--mode", "plan", *narrow], {"COPILOT_ALLOW_ALL": "false"}
    if not launch.conversation:  # then there is nothing to restore from
        args = launch.args if mode == "Autopilot" else ["--mode", mode.lower(), *args]
    # The screen may have changed since it was last read, and the transcript is written at once.
    change = _last_permissions(launch)
    if change.get("allowAllPermissions") if change else approval == "Allow All":
        return args, {}
    if not change:
        return without(args, allow_all), {}
    return without(args, [*allow_all, *allow_some]), {"COPILOT_ALLOW_ALL": "false"}


def _last_permissions(launch: Launch) -> dict[str, Any] | None:
    entries = transcripts.newest_first(reports.transcript(launch.home, launch.conversation), b"permissions_changed")
    return next((x["data"] for x in entries if x.get("type") == _PERMISSIONS), None)


def _end_allow_all(launch: Launch) -> None:
    """Note in the transcript that each permission is asked for again. No argument keeps Copilot from restoring them."""
    was, path = _last_permissions(launch) or {}, reports.transcript(launch.home, launch.conversation)
    if not was.get("allowAllPermissions") and was.get("allowAllPermissionMode", "off") == "off":
        return
    entry = {
        "type": _PERMISSIONS,
        "data": {
            "previousAllowAllPermissions": was.get("allowAllPermissions"),
            "allowAllPermissions": False,
            "allowAllPermissionMode": "off",
        },
        "id": new_uuid(),
        "timestamp": time.strftime("%Y-%m-%dT%H:%M:%S.000Z", time.gmtime()),
        "parentId": next(transcripts.newest_first(path)).get("id"),
    }
    with open(path, "r+b") as file:
        file.seek(-1, os.SEEK_END)
        file.write(b"\n" * (file.read() != b"\n") + json.dumps(entry).encode() + b"\n")  # a line may be cut short


def _remove_stale_locks(folder: str) -> None:
    """Remove the locks that no process holds. Copilot asks before it resumes if any process has a lock's pid."""
    for lock in transcripts.find(folder, "inuse.*.*"):
        pid = os.path.basename(lock).split(".")[1]
        if pid.isdigit() and not any(x.startswith(os.path.realpath(folder)) for x in owners.open_files(int(pid))):
            files.remove(lock)
