"""What Claude Code's permission requests ask."""

import json
from collections.abc import Mapping
from typing import Any

from hostagent.model.questions import Question

# The argument that says what a tool would do. `description` is the model's own account, which is no basis for a Yes.
_SUBJECTS = ("command", "file_path", "notebook_path", "url")
_UNSHOWN = ("description", "timeout", "run_in_background")
# The tools whose dialog on the screen can be matched with their request.
RECOGNISED = ("Bash", "AskUserQuestion", "ExitPlanMode")


def of_request(tool: str, arguments: Mapping[str, Any], handle: str) -> Question:
    if tool == "ExitPlanMode":
        plan = (arguments.get("plan") or "").strip()
        return Question("plan", f"{plan}\n\nWould you like to proceed?" if plan else "Exit plan mode?", handle=handle)
    if tool != "AskUserQuestion":
        return Question("permission", _call(tool, arguments), handle=handle)
    asked = [(x["question"], tuple(option["label"] for option in x.get("options", ()))) for x in arguments["questions"]]
    if len(asked) == 1:
        return Question("choice", *asked[0], handle=handle)
    return Question("choice", "\n".join(f"{text} ({' / '.join(labels)})" for text, labels in asked), handle=handle)


def _call(tool: str, arguments: Mapping[str, Any]) -> str:
    """Return the tool with its subject, and below that its other arguments."""
    subject = next((name for name in _SUBJECTS if name in arguments), None)
    hidden = (subject, *_UNSHOWN) if tool == "Bash" else (subject,)
    rest = [f"{name}: {json.dumps(x, ensure_ascii=False)}" for name, x in arguments.items() if name not in hidden]
    return "\n".join([f"{tool}: {arguments[subject]}" if subject else tool, *rest])
