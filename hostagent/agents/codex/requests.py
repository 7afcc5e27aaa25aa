"""The requests with which Codex's app-server asks a person: the question in each, and the form of its answer."""

import json
import shlex
from collections.abc import Mapping
from typing import Any

from hostagent.model.answers import Answer
from hostagent.model.errors import BadInputError
from hostagent.model.questions import Question

_COMMAND = "item/commandExecution/requestApproval"
EDIT = "item/fileChange/requestApproval"
_PERMISSIONS = "item/permissions/requestApproval"
_INPUT = "item/tool/requestUserInput"
_MCP = "mcpServer/elicitation/request"


def question(request: Mapping[str, Any], edited: str = "") -> Question | None:
    """Return what a request asks, or None if only the screen can tell. `edited` names the files of an edit."""
    method, asked, handle = request["method"], request["params"], str(request["id"])
    if method == _INPUT:
        parts = [(x["question"], tuple(option["label"] for option in x["options"] or ())) for x in asked["questions"]]
        if len(parts) == 1:
            return Question("choice", *parts[0], handle)
        lines = (f"{text} ({' / '.join(labels)})" if labels else text for text, labels in parts)
        return Question("choice", "\n".join(lines), (), handle)
    text = None
    if method == _COMMAND:
        text = _command(asked)
    elif method == EDIT and edited:
        text = f"Edit: {edited}" + (f"\nand anything in {asked['grantRoot']}" if asked.get("grantRoot") else "")
    elif method == _PERMISSIONS:
        text = f"Permissions for this turn: {json.dumps(asked['permissions'])}"
    elif method == _MCP and (about := asked.get("_meta") or {}).get("codex_approval_kind") == "mcp_tool_call":
        text = f"{asked['message']} {json.dumps(about.get('tool_params'), ensure_ascii=False)}"
    return Question("permission", text, (), handle) if text else None


def _command(asked: Mapping[str, Any]) -> str | None:
    """Return the command without the shell that Codex has put around it, and whatever else is asked for."""
    lines = []
    if command := asked.get("command"):
        try:
            words = shlex.split(command)
        except ValueError:
            words = []
        shells = [f"{folder}/{name}" for folder in ("/bin", "/usr/bin") for name in ("sh", "bash", "zsh")]
        is_wrapped = len(words) == 3 and words[0] in shells and words[1] in ("-c", "-lc")
        lines.append(f"Bash: {words[2] if is_wrapped else command}")
    if network := asked.get("networkApprovalContext"):
        lines.append(f"Network: {network['host']}")
    if more := asked.get("additionalPermissions"):
        lines.append(f"Permissions: {json.dumps(more)}")
    return "\n".join(lines) or None


def result(request: Mapping[str, Any], answer: Answer) -> dict[str, Any]:
    """Return the response to a request. What it allows is allowed once."""
    method, asked, allows = request["method"], request["params"], answer.verdict == "allow"
    if method == _INPUT:
        names = [x["id"] for x in asked["questions"]]
        if answer.verdict == "deny":
            return {"answers": {}}
        replies = answer.text.splitlines() if len(names) > 1 else [answer.text]
        if len(replies) != len(names):
            raise BadInputError(f"it asks {len(names)} questions", "give --text with one line for each")
        return {"answers": {name: {"answers": [reply]} for name, reply in zip(names, replies, strict=True)}}
    if method == _MCP:
        return {"action": "accept", "content": {}} if allows else {"action": "decline"}
    if method == _PERMISSIONS:
        return {"permissions": asked["permissions"] if allows else {}, "scope": "turn"}
    return {"decision": "accept" if allows else "decline"}
