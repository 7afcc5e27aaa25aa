"""GitHub Copilot CLI."""

import json
import os
import re
import time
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
)
from hostagent.agents.common.failures import failure
from hostagent.host import files
from hostagent.model.observation import Patterns, Signal

_HOOKS = {
    "sessionStart": answering_hook_command("sessionStart"),
    **{event: hook_command(event) for event in ("userPromptSubmitted", "notification", "postToolUse", "agentStop")},
}
# The transcript lags behind the hooks. Until it has caught up, its end is about an earlier turn.
_WRITTEN_WITHIN = 30.0
_STATUSES = {"authentication": 401, "rate_limit": 429, "quota": 429}

# The input box lies between two faint rules. Where Copilot knows the terminal's colours it is shaded instead.
_FOOTER = r"(?:\n (?!.*(?:Loading|any key close|exit shell mode)).++){1,3}\Z"
# Logged out, it shows its input box all the same, and discards what is sent.
_LOGGED_OUT = r"^Please use /login\b"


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
            _remove_stale_locks(_folder(launch.home, launch.conversation))
        hooks = {event: [{"type": "command", "bash": command, "timeoutSec": 10}] for event, command in _HOOKS.items()}
        written = {
            "plugin/plugin.json": {"name": "hostagent", "version": __version__, "hooks": "hooks.json"},
            "plugin/hooks.json": {"version": 1, "hooks": hooks},
            **({"sessionStart.answer": {"additionalContext": launch.briefing}} if launch.briefing else {}),
        }
        conversation = launch.conversation or new_uuid()
        # --session-id resumes too, and in this directory; --resume would go back to the one that it began in.
        ours = ["--session-id", conversation, "--plugin-dir", f"{launch.folder}/plugin"]
        return Plan([*ours, *launch.args], conversation, files={k: json.dumps(v) for k, v in written.items()})

    def has_turns(self, place: Place) -> bool:
        return any(entry.get("type") == "user.message" for entry in transcripts.oldest_first(_transcript(place)))

    def read_hook(self, event: str, payload: Mapping[str, Any], wall: float) -> Signal | None:
        if event == "notification":
            asks = payload.get("notification_type") in ("permission_prompt", "elicitation_dialog")
            return Signal("dialog") if asks else None
        if event == "postToolUse":
            if payload.get("toolName") != "bash":
                return Signal("tool")
            command, result = payload["toolArgs"].get("command"), payload["toolResult"]
            return Signal("tool", command=command, output=result.get("textResultForLlm"))
        if payload.get("agentId"):  # a subagent has an id of its own, but its turns are part of its parent's
            return None
        if event == "userPromptSubmitted":
            return Signal("prompt", payload["sessionId"], prompt=payload["prompt"])
        return None  # agentStop only wakes the watchdog: the reply is in the transcript, a moment later

    def complete(self, signal: Signal, place: Place) -> Signal:
        """A large paste is saved to a file, and the prompt merely names that."""
        saved = re.fullmatch(r'\s*<pasted_content file="[^"]*/files/([\w.-]+)"[^>]*>\s*', signal.prompt or "")
        if saved and os.path.isfile(path := f"{_folder(place.home, signal.conversation)}/files/{saved[1]}"):
            with open(path, encoding="utf-8", errors="replace") as file:
                return signal._replace(prompt=file.read())
        return signal

    def read_status(self, place: Place) -> Signal | None:
        """Esc fires no hook, and the hook for an error does not say whether the turn is over."""
        if files.changed_wall(_transcript(place)) < place.heard_wall > time.time() - _WRITTEN_WITHIN:
            return None
        for entry in transcripts.newest_first(_transcript(place)):
            kind, data, written = entry.get("type"), entry.get("data", {}), transcripts.wall(entry)
            hook = data.get("hookType") if kind == "hook.start" else None
            if entry.get("agentId"):
                continue
            if written < place.started_wall or kind == "user.message" or hook == "userPromptSubmitted":
                return None
            if kind == "abort":
                return Signal("idle", written_wall=written)
            if kind == "session.error" and data.keys() & {"originatingMessageId", "statusCode"}:
                status = _STATUSES.get(data.get("errorType"), data.get("statusCode"))
                return failure(status, data.get("message", ""), written)._replace(written_wall=written)
            if hook == "agentStop":
                return Signal("done", reply=_reply(place), written_wall=written)
            if kind == "assistant.turn_start":  # a call of the model; in autopilot, no prompt comes before it
                return None if place.busy else Signal("busy", written_wall=written)
        return None

    def credentials(self, home: str) -> Sequence[str]:
        return [f"{home}/config.json"]

    def resume_command(self, conversation: str) -> Sequence[str]:
        return ["copilot", f"--resume={conversation}"]

    def conversation_of(self, pid: int, argv: Sequence[str], home: str) -> str | None:
        """It holds a lock in every conversation that it has open."""
        held = [path for member in owners.family(pid) for path in owners.open_files(member) if "/inuse." in path]
        latest = max(map(os.path.dirname, held), key=lambda x: files.changed_wall(f"{x}/events.jsonl"), default=None)
        return latest and os.path.basename(latest)


def _folder(home: str, conversation: str | None) -> str:
    return f"{home}/session-state/{conversation}"


def _transcript(place: Place) -> str:
    return f"{_folder(place.home, place.conversation)}/events.jsonl"


def _reply(place: Place) -> str | None:
    for entry in transcripts.newest_first(_transcript(place)):
        if entry.get("type") in ("assistant.message", "user.message") and not entry.get("agentId"):
            return entry["data"].get("content") if entry["type"] == "assistant.message" else None
    return None


def _remove_stale_locks(folder: str) -> None:
    """Copilot asks before it resumes if the pid in a lock's name is alive, whatever process that is by now."""
    for lock in transcripts.find(folder, "inuse.*.*"):
        pid = os.path.basename(lock).split(".")[1]
        if pid.isdigit() and not any(x.startswith(os.path.realpath(folder)) for x in owners.open_files(int(pid))):
            files.remove(lock)


AGENT = Copilot()
