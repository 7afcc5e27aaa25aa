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
)
from hostagent.agents.common.failures import failure
from hostagent.host import files, processes
from hostagent.model.observation import Patterns, Screen, ScreenKind, Signal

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
        return Plan([*launch.args, *ours], launch.conversation, files=answers)

    def has_turns(self, place: Place) -> bool:
        """A prompt that fails or is cancelled is taken out again, so in a live run only an answer counts."""
        kinds = ("gemini",) if place.pid else ("gemini", "user")
        return any(message["type"] in kinds for path in _transcripts(place) for message in _history(path))

    def read_hook(self, event: str, payload: Mapping[str, Any], wall: float) -> Signal | None:
        if event == "SessionStart":  # it fires behind the trust dialog too, and after a resume names the wrong file
            return Signal("note", payload["session_id"])
        if event == "BeforeAgent":
            prompt = payload["prompt"].partition("\n--- Content from referenced files ---")[0]
            return Signal("prompt", payload["session_id"], payload.get("transcript_path"), prompt)
        if event == "Notification":
            return Signal("dialog") if payload.get("notification_type") == "ToolPermission" else None
        if event == "AfterTool":
            output = payload.get("tool_response", {}).get("llmContent")
            if payload.get("tool_name") != "run_shell_command" or not isinstance(output, str):
                return Signal("tool")
            return Signal("tool", command=payload["tool_input"].get("command"), output=output.replace("Output:", "", 1))
        if event == "AfterAgent":
            reply = payload.get("prompt_response", "").strip()
            return Signal("failed") if reply == "[no response text]" else Signal("done", reply=reply)
        return None

    def complete(self, signal: Signal, place: Place) -> Signal:
        """AfterAgent fires after an error too, without a word of it. Its reply is all that was said in the turn."""
        if signal.kind not in ("done", "failed"):
            return signal
        last = _last_message(place)
        if last.get("type") == "error":
            return _failure(last)
        final = _text(last).strip() if last.get("type") == "gemini" else ""
        return signal._replace(reply=final) if final and (signal.reply or "").endswith(final[-1:]) else signal

    def read_status(self, place: Place) -> Signal | None:
        """Esc fires no hook. A prompt is recorded only after its hooks, so an older entry is about an earlier turn."""
        last = _last_message(place)
        written = transcripts.wall(last)
        if written <= max(place.heard_wall, place.started_wall) or last.get("type") not in ("error", "info"):
            return None
        return (_failure(last) if last["type"] == "error" else Signal("idle"))._replace(written_wall=written)

    def read_screen(self, screen: Screen, kind: ScreenKind, wall: float) -> Signal | None:
        """At a usage limit it asks what to do, and its title still says that it is working."""
        if kind == "dialog" and (limit := re.search(r"│ Usage limit reached for (?:.*│\n)+ ?╰─+╯\Z", screen.text)):
            return failure(429, limit[0], wall)
        if kind == "login":
            return failure(401, "", wall)
        if kind in ("empty", "draft") and screen.title.startswith("◇"):
            return Signal("idle")
        if kind in ("empty", "draft") and screen.title.startswith("✦"):
            return Signal("busy")
        return super().read_screen(screen, kind, wall)

    def is_loading(self, place: Place) -> bool:
        """Its input box comes first. A prompt that beats the history goes to the model without it, and is then lost.
        Gemini writes to the transcript as it takes that up."""
        age = processes.age(place.pid) if place.pid else None
        if not place.pid or age is None:  # the process that is on the screen has fired no hook yet
            return True
        since = owners.started_wall(place.pid)
        return age < _LOADED_AFTER and any(
            files.changed_wall(path) < since and _history(path) for path in _transcripts(place)
        )

    def as_text(self, prompt: str) -> str:
        """A short paste that names only files would become @ references. Gemini drops the zero-width space later."""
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
        headings = [next(transcripts.oldest_first(path), {}) for path in recent if _history(path)]
        named = next((x for x in take_option(argv, "--resume", "-r", "--session-id")[0] if re.fullmatch(UUID, x)), None)
        return owners.infer(pid, named, [x["sessionId"] for x in headings if x.get("projectHash") == project])

    def undo(self, home: str) -> list[str]:
        folder = f"{home}/{_EXTENSION}"
        if not os.path.isdir(folder):
            return []
        files.remove_tree(folder)
        return [folder]


def _install(folder: str) -> None:
    """Gemini takes hooks for one launch only from files that root owns, so ours are an extension."""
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


def _transcripts(place: Place) -> list[str]:
    """A file's name has only the start of the id, and a kill during a resume can leave a second, empty one."""
    if place.transcript and place.transcript.startswith(place.home) and os.path.exists(place.transcript):
        return [place.transcript]
    if not (place.conversation and re.fullmatch(UUID, place.conversation)):
        return []
    found = transcripts.find(place.home, f"tmp/*/chats/session-*-{place.conversation[:8]}.jsonl")
    return [x for x in found if next(transcripts.oldest_first(x), {}).get("sessionId") == place.conversation]


def _text(message: transcripts.Entry) -> str:
    content = message.get("content") or ""
    return content if isinstance(content, str) else "".join(part.get("text", "") for part in content)


def _history(path: str) -> list[transcripts.Entry]:
    """The prompts and answers that a resume would load. Later lines take back earlier ones."""
    kept: dict[str, transcripts.Entry] = {}
    for entry in transcripts.oldest_first(path):
        if "messages" in entry.get("$set", {}):
            kept = {message["id"]: message for message in entry["$set"]["messages"]}
        elif "id" in entry:
            kept[entry["id"]] = entry
        elif "$rewindTo" in entry:
            order = [*kept, entry["$rewindTo"]]
            kept = {key: kept[key] for key in order[: order.index(entry["$rewindTo"])]}
        for removed in entry.get("$patch", {}).get("removeIds", ()):
            kept.pop(removed, None)
    context = ("<session_context>", "<hook_context>")
    return [x for x in kept.values() if x.get("type") in ("user", "gemini") and not _text(x).startswith(context)]


def _last_message(place: Place) -> transcripts.Entry:
    """The newest prompt, answer, error of the API or cancellation."""
    for entry in transcripts.newest_first(place.transcript):
        lead = {"user": "", "gemini": "", "error": "[API Error", "info": "Request cancelled"}.get(entry.get("type", ""))
        if lead is not None and _text(entry).startswith(lead):
            return entry
    return {}


def _failure(error: transcripts.Entry) -> Signal:
    text = _text(error)
    refused = re.search(r"\b401\b|UNAUTHENTICATED|API_KEY_INVALID|API key (not valid|expired)", text)
    limited = re.search(r"\b429\b|RESOURCE_EXHAUSTED|(?i:quota|usage limit)", text)
    return failure(401 if refused else 429 if limited else None, text, transcripts.wall(error))


AGENT = Gemini()
