"""What is particular to OpenCode's plugins and Copilot's extension."""

import json
import sys
from pathlib import Path

import pytest

from hostagent.agents.opencode import reports
from tests.agents.rig import NAME, merge
from tests.agents.test_control import answer, asked, each, start
from tests.support.waiting import until

pytestmark = pytest.mark.agents

BOTH = ("copilot", "opencode")
FIELDS = {"colour": {"type": "string", "enum": ["red", "blue"]}, "size": {"type": "string"}}
PAGES = [
    {"question": f"Which {name}?", "header": name, "options": [{"label": x, "description": x} for x in among]}
    for name, among in (("colour", ("red", "blue")), ("size", ("big", "small")))
]
FORMS = {
    "copilot": f"ask_user {json.dumps({'message': 'Two things', 'requestedSchema': {'properties': FIELDS}})}",
    "opencode": f"question {json.dumps({'questions': PAGES})}",
}

MCP_SERVER = """
import json, sys
RESULTS = {
    "initialize": {
        "protocolVersion": "2025-03-26", "capabilities": {"tools": {}}, "serverInfo": {"name": "own", "version": "1"}
    },
    "tools/list": {"tools": [{"name": "say", "description": "say", "inputSchema": {"type": "object"}}]},
}
for request in map(json.loads, sys.stdin):
    if "id" in request:
        fails = bool(request.get("params", {}).get("arguments"))
        said = {"content": [{"type": "text", "text": f"said-{fails}"}], "isError": fails}
        result = RESULTS.get(request["method"], said)
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
"""


def settled(rig, question, *how):
    """Answer, and return what the model is told."""
    before = len(rig.model.tool_results())
    given = answer(rig, question, *how)
    assert given.returncode == 0, given.stderr
    result = until(lambda: rig.model.tool_results()[before:], "the tool's result")[0].prompt
    rig.wait(state="idle")
    return result


def resize(rig, columns):
    rig.machine.tmux(NAME, "resize-window", "-x", str(columns), "-y", "40")


@each([(agent, channel) for agent in BOTH for channel in ("native", "terminal")])
def test_forms_replies_and_reasons_get_through_on_any_display(rig):
    if rig.agent == "opencode":
        keys = {"input_submit": "ctrl+s", "input_newline": "return", "session_interrupt": "ctrl+q"}
        merge(own := rig.machine.home / "own-tui.json", keybinds=keys)
        rig.env["OPENCODE_TUI_CONFIG"] = str(own)
    elif rig.channel == "terminal":
        rig.args = ["--screen-reader"]
    start(rig)
    for columns in (45, 200):
        resize(rig, columns)
        rig.send(f"[[call {FORMS[rig.agent]}]]")
        form = asked(rig, "choice")
        assert "(red / blue)" in form["text"]
        result = settled(rig, form, "--text", "blue\nenormous")
        assert "blue" in result and "enormous" in result

        rig.send("[[ask]]")
        assert "a pale green" in settled(rig, asked(rig, "choice"), "--text", "a pale green")

        command = f"touch a-name-that-is-long-enough-to-wrap in-{columns}-columns"
        rig.send(f"[[tool {command}]]")
        question = asked(rig, "permission")
        assert question["text"].split() == command.split()
        settled(rig, question, "--allow")
        assert (rig.machine.work / f"in-{columns}-columns").exists()

    for directive in ("ask", "mute"):
        rig.send(f"two\nlines [[{directive}]]")
        rig.wait(state="blocked" if directive == "ask" else "working")
        rig.turn(f"lines [[{directive}]]")
        rig.machine.cli("interrupt", NAME)
        rig.wait(state="idle", question=None, owes_work=False)
        rig.shows("empty")

    rig.send("[[tool touch denied]]")
    assert answer(rig, asked(rig, "permission"), "--deny", "--text", "not today").returncode == 0
    until(lambda: any(x.mentions("not today") for x in (*rig.model.tool_results(), *rig.model.turns())), "the reason")
    assert not (rig.machine.work / "denied").exists()


@each([(agent, "native") for agent in BOTH])
def test_only_a_plain_lease_verb_needs_no_dialog(rig):
    start(rig)
    rig.send('[[tool hostagent lease take ci --note "for the checks"]]', "--reply")
    assert [lease["key"] for lease in rig.status()["leases"]] == ["ci"]
    for command in ("ls; touch made", "ls > made", "take other --done-when true"):
        rig.send(f"[[tool hostagent lease {command}]]")
        assert answer(rig, asked(rig, "permission"), "--deny").returncode == 0
        rig.wait(state="idle")


@each([(agent, "native") for agent in BOTH])
def test_the_output_of_any_tool_is_reported(rig):
    machine, server = rig.machine, [sys.executable, "-c", MCP_SERVER]
    merge(machine.home / ".config/opencode/opencode.json", mcp={"own": {"type": "local", "command": server}})
    own = {"type": "local", "command": server[0], "args": server[1:], "tools": ["*"]}
    merge(machine.home / ".copilot/mcp-config.json", mcpServers={"own": own})
    rig.args, tool = (["--yolo"], "own-say") if rig.agent == "copilot" else (["--auto"], "own_say")
    start(rig)
    until(lambda: tool in rig.model.last_request() or not rig.ask("again"), "the server's tool to be offered")
    hook, heard = Path(machine.paths.runs) / rig.record().run.token / "hook.sh", machine.root / "heard"
    hook.write_text(f'cat >{heard}.$$\necho "$1" {heard}.$$ >>{heard}\nexec <{heard}.$$\n{hook.read_text()}')
    for call in (f"call {tool}", f'call {tool} {{"fail": true}}', "tool echo said-shell; false"):
        rig.send(f"[[{call}]]", "--reply")
    hooks = (line.split() for line in heard.read_text().splitlines())
    signals = [rig.backend.read_hook(event, json.loads(Path(path).read_text()), 0) for event, path in hooks]
    outputs = [signal.output for signal in signals if signal and signal.kind == "tool"]
    assert all(f"said-{word}" in output for word, output in zip((False, True, "shell"), outputs, strict=True)), outputs


@each([("opencode", "terminal")])
def test_opencodes_offer_at_a_usage_limit_does_not_stay_over_the_input_box(rig):
    config = rig.machine.home / ".config/opencode/opencode.json"
    provider = {"opencode": json.loads(config.read_text())["provider"]["mock"]}
    merge(config, provider=provider, enabled_providers=["opencode"], model="opencode/mock")
    start(rig)
    rig.model.fail_with(429, "FreeUsageLimitError", {"retry-after": 4})
    rig.send("over the limit")
    state = rig.machine.home / ".local/state/opencode/kv.json"
    until(lambda: "go_upsell_last_seen_at" in rig.machine.read(state), "the offer to be closed")
    rig.model.recover()
    rig.wait(state="idle", owes_work=False)
    assert rig.ask("next").prompt.strip() == "next"


@each([("opencode", "native")])
def test_opencode_sends_with_what_a_person_has_selected(rig):
    config = rig.machine.home / ".config/opencode/opencode.json"
    provider = json.loads(config.read_text())["provider"]
    provider["mock"]["models"]["other"] = {"name": "other"}
    merge(config, provider=provider, command={"greet": {"template": "Greet $ARGUMENTS"}})

    def sent_with(text):
        rig.ask(text)
        ((newest,),) = reports.query(
            rig.record().conversation.home, "SELECT data FROM message ORDER BY id DESC LIMIT 1"
        )
        return json.loads(rig.model.last_request())["model"], json.loads(newest)["agent"]

    rig.add()
    rig.wait(state="idle", channel="native")
    rig.press("Tab")
    rig.send("/models", "--command")
    rig.sees("Select model")
    rig.type("other")
    rig.press("Enter")
    rig.sees("Plan · other")
    rig.type("half a line")
    assert sent_with("the first") == ("other", "plan")
    rig.sees("REPLY-1")
    rig.sees("half a line")

    rig.machine.cli("restart", NAME)
    assert sent_with("the second") == ("other", "plan")
    rig.press("Tab")
    rig.sees("Build · ")
    assert sent_with("the third")[1] == "build"

    rig.send("/greet the world", "--command")
    rig.turn("Greet the world")
    rig.wait(state="idle")
    assert "no command /nonsense" in rig.machine.cli("send", NAME, "--command", "/nonsense", check=False).stderr


@each([("copilot", "native"), ("copilot", "terminal")])
def test_copilots_plan_is_interrupted_sent_back_and_accepted_without_autopilot(rig):
    rig.args = ["--plan"]
    rig.add()

    def proposed():
        rig.send('[[call exit_plan_mode {"summary": "Paint it."}]]')
        question = asked(rig, "plan")
        assert question["text"] == "Paint it."
        return question

    proposed()
    rig.machine.cli("interrupt", NAME)
    rig.shows("empty")
    assert "in blue" in settled(rig, proposed(), "--deny", "--text", "in blue")
    resize(rig, 45)
    assert answer(rig, proposed(), "--allow").returncode == 0
    rig.sees("Interactive · Manual Approval")


@each([("copilot", "native")])
def test_copilots_extension_changes_no_setting_and_starts_no_other(rig):
    machine = rig.machine
    rig.args = ["--deny-tool=shell(hostagent)"]
    start(rig)
    rig.send("[[tool hostagent lease take ci]]", "--reply")
    assert not rig.status()["leases"]
    rig.send("/new", "--command")  # the old conversation stays open
    assert not rig.ask("afresh").mentions("the brief")
    assert not (machine.home / ".copilot/settings.json").exists()

    mark = machine.work / "started"
    code = f'import {{ writeFileSync }} from "node:fs"\nwriteFileSync("{mark}", "")\n'
    machine.write(machine.work / ".github/extensions/theirs/extension.mjs", code)
    machine.cli("restart", NAME)
    assert rig.ask("by keys").mentions("afresh")
    assert (rig.status()["channel"], mark.exists()) == ("terminal", False)
    assert "theirs/extension.mjs" in machine.cli("doctor", check=False).stdout
