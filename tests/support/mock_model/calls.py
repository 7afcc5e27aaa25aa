"""Calls of each agent's own shell and question tools, chosen by the tools that its request offers."""

import json

QUESTION = {
    "question": "Which colour?",
    "header": "Colour",
    "options": [{"label": colour, "description": colour} for colour in ("red", "blue")],
}
# Codex takes its plain tools even when it offers only exec, which wraps them in a script.
CODEX_TOOLS = {"exec", "exec_command"}
ASK_ARGUMENTS = {
    "AskUserQuestion": {"questions": [{**QUESTION, "multiSelect": False}]},
    "ask_user_question": {"questions": [{**QUESTION, "multiSelect": False}]},
    "question": {"questions": [QUESTION]},
}


def shell(command, tools, body):
    if tools.keys() & CODEX_TOOLS:
        # Codex asks only about a command that would leave its sandbox, and refuses one where it may not ask.
        may_ask = "policy is currently never" not in json.dumps(body).rpartition("<permissions instructions>")[2]
        escalation = {"sandbox_permissions": "require_escalated", "justification": "mock"} if may_ask else {}
        return "exec_command", {"cmd": command, "yield_time_ms": 30000, **escalation}
    name = next(name for name in ("Bash", "bash", "run_shell_command") if name in tools)
    return name, {"command": command, "description": "mock"}


def ask(tools):
    if tools.keys() & CODEX_TOOLS:
        return "request_user_input", {"questions": [{**QUESTION, "id": "colour"}]}
    # Copilot and Gemini give their question tools the same name.
    if "requestedSchema" in json.dumps(tools.get("ask_user")):
        schema = {"properties": {"colour": {"type": "string", "enum": ["red", "blue"]}}}
        return "ask_user", {"message": QUESTION["question"], "requestedSchema": schema}
    if "ask_user" in tools:
        return "ask_user", {"questions": [{**QUESTION, "type": "choice"}]}
    return next((name, arguments) for name, arguments in ASK_ARGUMENTS.items() if name in tools)


def background(command, tools, body):
    name, arguments = shell(command, tools, body)
    ways = {
        "Bash": {"run_in_background": True},
        "exec_command": {"yield_time_ms": 250},
        "run_shell_command": {"is_background": True},
        # Copilot's has modes. OpenCode's and pi's have the same name, and no way but the shell's.
        "bash": {"mode": "async"} if "read_bash" in tools else {"command": f"{command} >/dev/null 2>&1 &"},
    }
    return name, arguments | ways[name]


def delegate(tools, directive):
    """`directive` is for the subagent, such as "hold". After "background", the parent does not wait for it."""
    background = directive.startswith("background")
    inner = directive.removeprefix("background").strip()
    prompt = f"subtask [[{inner}]]" if inner else "subtask"
    task = {"description": "mock", "prompt": prompt}
    if tools.keys() & CODEX_TOOLS:
        return "collaboration.spawn_agent", {"task_name": "mock", "message": prompt, "fork_turns": "none"}
    if "invoke_agent" in tools:
        return "invoke_agent", {"agent_name": "generalist", "prompt": prompt}
    if name := next((x for x in ("Agent", "agent") if x in tools), None):
        return name, {**task, "subagent_type": "general-purpose", "run_in_background": background}
    if "read_bash" in tools:
        mode = "background" if background else "sync"
        return "task", {**task, "name": "mock", "agent_type": "general-purpose", "mode": mode}
    return "task", {**task, "subagent_type": "general", **({"background": True} if background else {})}
