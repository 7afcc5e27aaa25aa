"""GitHub Copilot CLI."""

import json
import os
import re
from collections.abc import Mapping, Sequence
from typing import Any

from hostagent import __version__
from hostagent.agents.common import owners, transcripts
from hostagent.agents.common.base import (
    Agent,
    Launch,
    Options,
    Place,
    Plan,
    answering_hook_command,
    folder_from,
    hook_command,
    new_uuid,
    without,
)
from hostagent.agents.copilot import reports
from hostagent.host import files
from hostagent.model.observation import Patterns, Screen, Signal

_HOOKS = {
    "sessionStart": answering_hook_command("sessionStart"),
    **{event: hook_command(event) for event in ("userPromptSubmitted", "notification", "postToolUse", "agentStop")},
}
_ALLOW_ALL = ("--yolo", "--allow-all")
_ALLOW_SOME = ("--allow-all-tools", "--allow-all-paths", "--allow-all-urls")

# The input box lies between two faint rules. Where Copilot knows the terminal's colours it is shaded instead.
_FOOTER = r"(?:\n (?!.*(?:Loading|any key close|exit shell mode)).++){1,3}\Z"
# Logged out, it shows its input box all the same, and discards what is sent.
_LOGGED_OUT = r"^Please use /login\b"
_MODE = r"\b(Interactive|Plan|Autopilot) · ([A-Z][A-Za-z ]+?)(?: ·|  |$).*(?:\n .*){0,2}\Z"


class Copilot(Agent):
    name = "copilot"
    title = "GitHub Copilot CLI"
    options = Options(
        switches=(
            "--fleet --trust-folder -s --silent --disable-client-telemetry --enable-memory --allow-all-tools "
            "--allow-all-paths --disallow-temp-dir --banner --screen-reader --plain-diff --share-gist "
            "--disable-builtin-mcps --enable-all-github-mcp-tools --allow-all-mcp-server-instructions --allow-all-urls "
            "--allow-all --yolo --autopilot --plan --experimental --remote --remote-export --assisted-approval "
            "--no-custom-instructions --no-auto-update --no-ask-user --no-color --no-experimental --no-bash-env "
            "--no-mouse --no-remote --no-remote-export --no-eager-powershell-resolution"
        ).split(),
        lists=(
            "--allow-tool --deny-tool --available-tools --excluded-tools --secret-env-vars --allow-url --deny-url"
        ).split(),
        prompts="-i --interactive --attachment".split(),
        conversations="-r --resume --continue --session-id --connect -n --name -w --worktree".split(),
        headless=(
            "-p --prompt --acp -h --help -v --version app login help init config update version workflow sessions "
            "memories plugin mcp skill instruction lsp sandbox completion"
        ).split(),
        unwatched=["--config-dir"],
    )
    patterns = Patterns(
        overlay=_LOGGED_OUT,
        empty=r"^(?:(?:─{10,})?\n❯\n(?:─{10,})?|╻▄{10,}\n┃\n╹▀{10,})" + _FOOTER,
        draft=r"^(?:─{10}.*+\n[❯ ].*+(?:\n(?!─{10}).*+)*\n─{10,}|╻▄{10,}(?:\n┃.*+)+\n╹▀{10,})" + _FOOTER,
        login=_LOGGED_OUT + r"|What account do you want to log into|Waiting for authorization|Enter one-time code",
        dialog=r"(?i)enter (to )?(select|confirm|accept)|esc (to )?cancel|Session in use|any key close|exit shell",
        loading=r"(?:^ \S Loading.*|Pull requests +Gists|▔▔▔▔)\Z",
    )
    markers = ("COPILOT_CLI", "COPILOT_AGENT_SESSION_ID", "COPILOT_LOADER_PID", "COPILOT_MULTIPLEXER")
    exits_quietly = True
    status_on_screen = True

    def home(self, env: Mapping[str, str]) -> str:
        return folder_from(env, "COPILOT_HOME", ".copilot")

    def plan(self, launch: Launch) -> Plan:
        if launch.conversation:
            _remove_stale_locks(reports.folder(launch.home, launch.conversation))
        hooks = {event: [{"type": "command", "bash": command, "timeoutSec": 10}] for event, command in _HOOKS.items()}
        written = {
            "plugin/plugin.json": {"name": "hostagent", "version": __version__, "hooks": "hooks.json"},
            "plugin/hooks.json": {"version": 1, "hooks": hooks},
            **({"sessionStart.answer": {"additionalContext": launch.briefing}} if launch.briefing else {}),
        }
        conversation = launch.conversation or new_uuid()
        # --session-id resumes too, and in this directory; --resume would go back to the one that it began in.
        ours = ["--session-id", conversation, "--plugin-dir", f"{launch.folder}/plugin"]
        args, env = _in_last_mode(launch)
        texts = {name: json.dumps(content) for name, content in written.items()}
        return Plan([*ours, *args], conversation, env, texts, directory=launch.moved_to)

    def has_turns(self, place: Place) -> bool:
        entries = transcripts.oldest_first(reports.transcript(place.home, place.conversation))
        return any(entry.get("type") == "user.message" for entry in entries)

    def read_hook(self, event: str, payload: Mapping[str, Any], wall: float) -> Signal | None:
        return reports.read_hook(event, payload)

    def complete(self, signal: Signal, place: Place) -> Signal:
        return reports.with_whole_prompt(signal, place)

    def read_status(self, place: Place) -> Signal | None:
        return reports.read_status(place)

    def last_progress(self, place: Place) -> float:
        """Return when the transcript was last written. It holds the subagents' entries too."""
        return files.changed_wall(reports.transcript(place.home, place.conversation))

    def read_mode(self, screen: Screen) -> str | None:
        shown = re.search(_MODE, screen.text, re.MULTILINE)
        return f"{shown[1]}, {shown[2]}" if shown else None

    def credentials(self, home: str) -> Sequence[str]:
        return [f"{home}/config.json"]

    def resume_command(self, conversation: str) -> Sequence[str]:
        return ["copilot", f"--resume={conversation}"]

    def conversation_of(self, pid: int, argv: Sequence[str], home: str) -> str | None:
        """Return the latest of the conversations in which the process holds a lock."""
        held = [path for member in owners.family(pid) for path in owners.open_files(member) if "/inuse." in path]
        latest = max(map(os.path.dirname, held), key=lambda x: files.changed_wall(f"{x}/events.jsonl"), default=None)
        return latest and os.path.basename(latest)


def _in_last_mode(launch: Launch) -> tuple[Sequence[str], dict[str, str]]:
    """Return the arguments and variables without those that would undo a change made in the session.

    Copilot restores a conversation's mode and permissions by itself, unless the launch names others.
    """
    if launch.mode is None:
        return launch.args, {}
    mode, _, approval = launch.mode.partition(", ")
    args: Sequence[str] = without(launch.args, ["--autopilot", "--plan"], ["--mode"])
    if not launch.conversation:  # then there is nothing to restore from
        args = launch.args if mode == "Autopilot" else ["--mode", mode.lower(), *args]
    # The screen may have changed since it was last read, and the transcript is written at once.
    entries = transcripts.newest_first(reports.transcript(launch.home, launch.conversation), b"permissions_changed")
    change = next((x["data"] for x in entries if x.get("type") == "session.permissions_changed"), None)
    if change.get("allowAllPermissions") if change else approval == "Allow All":
        return args, {}
    if not change:
        return without(args, _ALLOW_ALL), {}
    return without(args, _ALLOW_ALL + _ALLOW_SOME), {"COPILOT_ALLOW_ALL": "false"}


def _remove_stale_locks(folder: str) -> None:
    """Remove the locks that no process holds. Copilot asks before it resumes if any process has a lock's pid."""
    for lock in transcripts.find(folder, "inuse.*.*"):
        pid = os.path.basename(lock).split(".")[1]
        if pid.isdigit() and not any(x.startswith(os.path.realpath(folder)) for x in owners.open_files(int(pid))):
            files.remove(lock)


AGENT = Copilot()
