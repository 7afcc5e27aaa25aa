"""What only Codex has: an app-server beside its terminal interface, a sandbox, and its own settings and offers."""

import json
import os
import shlex
from pathlib import Path

import pytest

from tests.agents.rig import NAME, PATIENCE
from tests.support import agent_clis, cache, gh
from tests.support.waiting import until

pytestmark = [pytest.mark.agents, pytest.mark.parametrize("agent", ["codex"], indirect=True)]
on_terminal = pytest.mark.parametrize("channel", ["terminal"])
on_both = pytest.mark.parametrize("channel", ["native", "terminal"])

QUESTIONS = [
    {
        "id": name,
        "header": name,
        "question": f"Which {name}?",
        "options": [{"label": x, "description": x} for x in "ab"],
    }
    for name in ("colour", "size")
]
MCP_SERVER = """\
import json, sys
for line in sys.stdin:
    asked = json.loads(line)
    given = asked.get("params", {}).get("arguments", {})
    result = {
        "initialize": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}},
                       "serverInfo": {"name": "forge", "version": "1"}},
        "tools/list": {"tools": [{"name": "create_pull_request", "inputSchema": {"type": "object"}}]},
        "tools/call": {"content": [{"type": "text", "text": given.get("say")}], "isError": "fail" in given},
    }.get(asked["method"], {})
    if "id" in asked:
        print(json.dumps({"jsonrpc": "2.0", "id": asked["id"], "result": result}), flush=True)
"""


def call(tool, **arguments):
    """Return the mock's directive to call a tool. One among the arguments is hidden from the mock until later."""
    text = json.dumps(arguments).replace("[[", r"\u005b[").replace("]]", r"]\u005d")
    return f"[[call {tool} {text} ]]"


def in_sandbox(rig, command):
    """Have the agent run a command without asking to leave its sandbox, and return the output."""
    rig.send(call("exec_command", cmd=command, login=False, yield_time_ms=30000), "--reply")
    return rig.model.tool_results()[-1].prompt.partition("Output:\n")[2]


def asked(rig, text):
    return rig.wait(lambda status: status["question"] and text in status["question"]["text"], state="blocked")[
        "question"
    ]


def answer(rig, prompt, *how):
    """Send a prompt that leads to a question, answer that, and return the question."""
    rig.send(prompt)
    question = rig.wait(lambda status: status["question"] and status["question"]["kind"] != "screen")["question"]
    rig.machine.cli("answer", NAME, "--question", question["id"], *how)
    rig.wait(state="idle", question=None, owes_work=False)
    return question


def run_folder(rig):
    return Path(rig.machine.paths.runs) / rig.record().run.token


def sandbox_of(rig):
    """Have a turn, and return the sandbox that the model was told of."""
    rig.ask("which sandbox")
    return rig.model.last_request().rpartition("`sandbox_mode` is `")[2].partition("`")[0]


def use_node_20(rig):
    """Node 20 cannot execute another program in its place, so each Codex is the child of a launcher."""

    def build(folder):
        cache.build_step("npm", "install", "--no-audit", "--no-fund", "--prefix", folder, "node@20.19.5")

    rig.env["PATH"] = f"{cache.build_once('node20', 'node@20.19.5', build)}/node_modules/.bin:{rig.env['PATH']}"


@pytest.mark.parametrize("node", [20, 24])
def test_the_app_server_lives_and_dies_with_the_run(rig, node):
    if node == 20:
        use_node_20(rig)
    rig.args = ["--yolo"]
    rig.start()
    first = rig.wait(channel="native")
    socket = (run_folder(rig) / "server.sock").resolve()
    rig.send("busy [[hold]]")
    rig.turn("busy [[hold]]")
    rig.signal("KILL", [(run_folder(rig) / "server.pid").read_text().strip()])
    until(rig.nudges, "the nudge after the resume", PATIENCE)
    rig.wait(state="idle", channel="native", restarts=1, conversation=first["conversation"])
    assert not socket.exists()
    assert sandbox_of(rig) == "danger-full-access"

    rig.send("again [[hold]]")
    rig.turn("again [[hold]]")
    server = (run_folder(rig) / "server.pid").read_text().strip()
    rig.machine.cli("stop", NAME)
    assert not os.path.exists(f"/proc/{server}")
    assert "timed out" not in rig.machine.journal()  # the app-server would have waited for its turn to end
    assert [debt["kind"] for debt in rig.status()["debts"]] == ["interrupted"]


def test_a_run_without_an_app_server_uses_the_terminal_and_doctor_says_why(rig):
    real = shlex.quote(f"{agent_clis.install('codex')}/node_modules/.bin/codex")
    broken = rig.machine.program("codex", f'[ "$1" != app-server ] || exit 7\nexec {real} "$@"')
    rig.env["PATH"] = f"{rig.machine.bin}:{rig.env['PATH']}"
    rig.args = ["--sandbox", "read-only"]
    assert rig.start()["channel"] == "terminal"
    assert "app-server has ended with status 7" in " ".join(rig.machine.cli("doctor", check=False).stdout.split())

    broken.unlink()
    rig.machine.cli("restart", NAME)
    rig.send("/clear", "--command")
    assert (sandbox_of(rig), rig.status()["channel"]) == ("read-only", "terminal")
    assert "with permissions as arguments" in " ".join(rig.machine.cli("doctor", check=False).stdout.split())


def test_no_prompt_passes_a_question_of_trust(rig):
    rig.give_own_hooks("true", "true")
    config = rig.machine.home / ".codex/config.toml"
    config.write_text(config.read_text().replace("sha256:", "sha256:0"))
    rig.add("--prompt", "the brief", "--no-wait", trust=False)
    for dialog, keys in (("Trust this folder?", ["Enter"]), ("Hooks need review", ["3"])):
        asked(rig, dialog)
        assert not rig.model.turns()
        rig.press(*keys)
    rig.turn("the brief")
    rig.wait(state="idle", channel="native")


@on_both
def test_every_kind_of_question_is_answered_and_every_tool_is_heard(rig):
    machine = rig.machine
    machine.write(server := machine.root / "forge.py", MCP_SERVER)
    rig.args = ["-s", "read-only", "-c", f'mcp_servers.forge={{command="python3",args=["{server}"]}}']
    rig.start()

    patch = "apply_patch <<E\n*** Begin Patch\n*** Add File: made.txt\n+x\n*** End Patch\nE"
    assert "made.txt" in answer(rig, call("exec_command", cmd=patch), "--allow")["text"]
    assert (machine.work / "made.txt").exists()

    answer(rig, "[[tool touch no]]", "--deny", "--text", "not that one")
    until(lambda: "not that one" in rig.model.last_request(), "the reason to reach the model")
    rig.wait(state="idle")
    answer(rig, "[[ask]]", "--text", "green")
    assert "green" in rig.model.tool_results()[-1].prompt
    rig.send(call("request_user_input", questions=QUESTIONS))
    for text, reply in [("size", "b\nhuge")] if rig.channel == "native" else [("colour", "b"), ("size", "huge")]:
        machine.cli("answer", NAME, "--question", asked(rig, f"Which {text}?")["id"], "--text", reply)
    rig.wait(state="idle")
    answers = json.loads(rig.model.tool_results()[-1].prompt)["answers"]
    assert answers["colour"]["answers"] == ["b"] and "huge" in answers["size"]["answers"][-1]

    failure = {"fail": True} if rig.channel == "terminal" else {}  # a call that fails fires no hook
    rig.send(call("mcp__forge.create_pull_request", say=gh.URL, **failure))
    question = asked(rig, 'run tool "create_pull_request"')
    machine.run(machine.program("gh", gh.SCRIPT), "pr", "create")
    machine.cli("answer", NAME, "--question", question["id"], "--allow")
    rig.wait(lambda status: [lease["key"] for lease in status["leases"]] == [gh.KEY])
    assert not (machine.work / "no").exists()


def test_a_subagents_dialog_is_seen_after_its_parents_turn_and_closes_when_it_is_answered(rig):
    rig.start()
    for name, how in (("allowed", "--allow"), ("denied", "--deny")):
        task = {"task_name": name, "message": f"[[tool touch {name}]]", "fork_turns": "none"}
        rig.send(call("collaboration.spawn_agent", **task))
        rig.wait(lambda status: status["question"] and status["question"]["kind"] == "permission")
        rig.machine.cli("answer", NAME, how)
        rig.shows("empty")
        rig.wait(state="idle", question=None, debts=[])
    assert [path.name for path in rig.machine.work.glob("*ed")] == ["allowed"]


@on_both
def test_the_sandbox_reaches_its_own_leases_and_nothing_else(rig):
    machine = rig.machine
    machine.cli("add", "other", "--lease", "theirs", "--", "sleep", "999")
    rig.args = ["--sandbox", "read-only", "--ask-for-approval", "never"]
    rig.start()
    config = (machine.home / ".codex/config.toml").read_text()

    assert "cannot look from this sandbox" in in_sandbox(rig, "hostagent ls")
    assert "Read-only file system" in in_sandbox(rig, f"touch {machine.paths.store}")
    said = in_sandbox(rig, "hostagent lease take one --note 'a b' & hostagent lease take two; wait; hostagent lease ls")
    assert "a b" in said and "theirs" not in said
    assert "is done" in in_sandbox(rig, "hostagent lease renew one && hostagent lease done one")
    for refused in ("done theirs", "take three --session other", "take three --done-when 'touch escaped'"):
        said = in_sandbox(rig, f"hostagent lease {refused}; echo status $?")
        assert "may not" in said and "status 2" in said
    held = {(x["session"], x["key"]) for x in machine.json("lease", "ls") if x["state"] == "open"}
    assert held == {(NAME, "two"), ("other", "theirs")}
    assert (machine.home / ".codex/config.toml").read_text() == config


@on_both
def test_permissions_that_were_narrowed_before_the_first_prompt_stay_narrow(rig):
    rig.args = ["--yolo"]
    rig.add()
    rig.wait(state="idle")
    with rig.attached(100):
        rig.command("/permissions")
        rig.sees("Read Only")
        rig.press("4")
        rig.sees("Permission selection")
    rig.machine.cli("restart", NAME)
    for _ in range(2):  # a new conversation, and then its resume
        assert sandbox_of(rig) == "read-only"
        rig.machine.power_cut()


@on_terminal
def test_it_returns_to_its_last_directory(rig):
    (below := rig.machine.work / "below").mkdir()
    rig.start()
    rig.command("/cd below")
    rig.sees(f"· {below}")
    rig.ask("over here")
    rig.machine.cli("restart", NAME)
    assert in_sandbox(rig, "pwd").strip() == str(below)


@on_terminal
@pytest.mark.parametrize(
    ("columns", "node", "settings"),
    [
        (45, 20, 'model_reasoning_effort="ultra" tui.vim_mode_default=true'),
        (200, 24, 'model="gpt-5.5" tui.alternate_screen="never" tui.status_line=[] tui.terminal_title=[]'),
        (120, 24, 'tui.raw_output_mode=true tui.max_conversation_width=80 tui.keymap.composer.submit="f9"'),
    ],
)
def test_keys_work_at_any_width_and_with_any_display_settings(rig, columns, node, settings):
    """Codex would also offer gpt-5.5's successor before it shows its input box."""
    if node == 20:
        use_node_20(rig)
    config = rig.machine.home / ".codex/config.toml"
    config.write_text("\n".join([*settings.split(), config.read_text()]))
    rig.start()
    with rig.attached(columns):
        command = "touch a-file-with-a-long-name and-another-one-that-makes-it-wrap"
        assert answer(rig, f"[[tool {command}]]", "--allow")["text"].split()[-3:][0] == "touch"
        assert answer(rig, "[[ask]]", "--choice", "2")["choices"] == ["red", "blue"]
        assert "blue" in rig.model.tool_results()[-1].prompt
        rig.send("wait [[hold]]")
        rig.turn("wait [[hold]]")
        rig.machine.cli("interrupt", NAME)
        assert rig.ask("next").prompt.strip() == "next"
    assert (rig.machine.work / "a-file-with-a-long-name").exists()
