"""What is Claude Code's own: its mod, its dialogs on both channels, and the settings that have stopped prompts."""

import json
import re
import sys
import time
from pathlib import Path

import pytest

from hostagent.host import processes
from hostagent.host.systemd import embedded
from tests.agents.rig import NAME, PATIENCE, merge
from tests.support.machine import START_MANAGER
from tests.support.waiting import until

pytestmark = [pytest.mark.agents, pytest.mark.parametrize("agent", ["claude"], indirect=True)]

PULL_REQUEST = "https://github.com/acme/app/pull/7"
MCP_SERVER = f"""
import json, sys
about = dict(name="forge", version="1")
results = {{
    "initialize": dict(protocolVersion="2024-11-05", capabilities=dict(tools={{}}), serverInfo=about),
    "tools/list": dict(tools=[dict(name="create_pull_request", inputSchema=dict(type="object"))]),
    "tools/call": dict(content=[dict(type="text", text="{PULL_REQUEST}")]),
}}
for request in map(json.loads, sys.stdin):
    if "id" in request:
        reply = dict(jsonrpc="2.0", id=request["id"], result=results.get(request["method"], {{}}))
        print(json.dumps(reply), flush=True)
"""


def call(tool, **arguments):
    return f"[[call {tool} {json.dumps(arguments, indent=0).replace(chr(10), ' ')}]]"


def choice(text, *labels, several=False):
    options = [{"label": label, "description": "an option"} for label in labels]
    return {"question": text, "header": text.split()[-1][:-1], "options": options, "multiSelect": several}


def settle(rig, prompt, kind, shown, *how):
    """Have a question asked and answer it. Return what the model is told next."""
    before = time.time()
    rig.send(prompt)

    def is_asked(status):
        return (
            status["question"] and status["question"]["kind"] == kind and re.search(shown, status["question"]["text"])
        )

    question = rig.wait(is_asked)["question"]
    rig.shows("dialog")
    rig.machine.cli("answer", NAME, "--question", question["id"], *how)

    def requests():
        return [x for x in (*rig.model.tool_results(), *rig.model.turns()) if x.time > before and "[[" not in x.prompt]

    told = until(requests, "the answer to reach the model", PATIENCE)
    rig.wait(state="idle", question=None, owes_work=False)
    return told[0].prompt


def run_folder(rig):
    return Path(rig.machine.paths.runs) / rig.record().run.token


def children(pid):
    """Return the command lines of all that descends from a process."""
    found = [int(x) for path in Path(f"/proc/{pid}/task").glob("*/children") for x in processes.read(path).split()]
    return [line for x in found for line in (processes.read(f"/proc/{x}/cmdline").replace("\0", " "), *children(x))]


def own_settings(rig, **settings):
    merge(rig.machine.home / ".claude/settings.json", **settings)


def typed_for_the_classifier(rig):
    (safeguard,) = json.loads(rig.model.last_request())["safeguards"]
    return len(safeguard["classifier_context"]["text_provenance"]["typed"])


@pytest.mark.parametrize(
    ("channel", "columns", "settings"),
    [("native", 80, {}), ("terminal", 45, {}), ("terminal", 200, {"tui": "default", "editorMode": "vim"})],
)
def test_each_kind_of_dialog_is_read_and_answered(rig, columns, settings):
    own_settings(rig, **settings)
    rig.start()
    work, long = rig.machine.work, "long" * 20
    with rig.attached(columns):
        settle(rig, f"[[tool touch {long} && echo it]]", "permission", f"^Bash: touch {long} && echo it$", "--allow")
        settle(rig, call("Write", file_path=f"{work}/new", content="hello"), "permission", "(?s)new.*hello", "--allow")
        assert (work / long).exists() and (work / "new").read_text() == "hello"

        assert '="green"' in settle(rig, "[[ask]]", "choice", "Which colour", "--text", "green")
        colour, size = choice("Which colour?", "red", "blue"), choice("Which size?", "big", "small", several=True)
        assert '="small"' in settle(rig, call("AskUserQuestion", questions=[size]), "choice", "size", "--choice", "2")
        both = call("AskUserQuestion", questions=[colour, size])
        told = settle(rig, both, "choice", r"colour\? \(red / blue\)\nWhich size", "--text", "blue\nhuge")
        assert '"Which colour?"="blue"' in told and '"Which size?"="huge"' in told

        rig.press("BTab", "BTab")
        until(lambda: rig.record().conversation.mode == "plan", "plan mode to be noticed")
        rig.ask("make a plan")
        path = re.findall(r"/tmp/\S+/plans/[\w-]+\.md", rig.model.last_request())[-1]
        rig.machine.write(path, "# The plan\n\n1. Yes, do **this**\n")
        assert "too bold" in settle(rig, call("ExitPlanMode"), "plan", "The plan", "--deny", "--text", "too bold")
        assert "approved" in settle(rig, call("ExitPlanMode"), "plan", "The plan", "--allow")
        until(lambda: rig.record().conversation.mode in ("default", "acceptEdits"), "a mode that was there before")


def test_the_mod_leaves_nothing_behind_and_hides_no_dialog(rig):
    rig.give_own_hooks("true", "sleep 1")  # a subagent then asks before its parent's turn has ended
    pid = rig.start()["pid"]
    rig.wait(channel="native")
    at_rest = until(lambda: (found := children(pid)) == ["cat "] and found, "only the channel's reader")

    rig.send("[[tool touch started; sleep 98765]]")
    first = rig.wait(lambda status: status["question"] and status["question"]["text"])["question"]
    rig.shows("dialog")
    rig.press("Enter")
    until((rig.machine.work / "started").exists, "the command that a person allowed")
    assert rig.machine.cli("answer", NAME, "--question", first["id"], "--deny", check=False).returncode == 3
    with rig.nothing_typed():
        rig.machine.cli("interrupt", NAME)
    until(lambda: children(pid) == at_rest, lambda: f"the end of {children(pid)}")
    rig.debts(state="idle")

    rig.type("a draft")
    rig.send("[[tool touch denied]]")
    rig.wait(lambda status: status["question"] and "denied" in status["question"]["text"])
    with rig.nothing_typed():
        rig.machine.cli("answer", NAME, "--deny", "--text", "not today")
    until(lambda: any("not today" in x.prompt for x in rig.model.tool_results()), "the reason to reach the model")
    rig.sees("❯\xa0a draft")
    rig.press("C-u")

    rig.send("[[delegate background tool touch inner]]")
    until(lambda: not rig.record().run.in_turn, "the turn to end behind the subagent's dialog")
    rig.wait(lambda status: status["question"] and status["question"]["text"] == "Bash: touch inner")
    rig.shows("dialog")
    rig.machine.cli("answer", NAME, "--allow")
    until((rig.machine.work / "inner").exists, "the subagent's command")
    rig.sees("TOOL-DONE-4")  # the parent has heard of the subagent's end
    rig.debts(state="idle")

    rig.model.hold()
    rig.send("/compact", "--command")
    rig.wait(state="working")
    rig.machine.cli("interrupt", NAME)
    rig.wait(state="idle", owes_work=False)
    assert sum(path.lstat().st_size for path in run_folder(rig).rglob("*") if path.is_file()) < 100_000


def test_a_prompt_is_typed_where_claude_would_not_take_it_for_the_users_own(rig):
    rig.args = ["--permission-mode", "auto"]
    rig.start()
    rig.wait(channel="native")
    before = typed_for_the_classifier(rig)
    rig.ask("in auto mode")
    assert typed_for_the_classifier(rig) == before + 1

    rig.machine.systemctl("stop", "hostagent-watchdog")
    rig.press("BTab")
    until(lambda: (run_folder(rig) / "channel.typing").read_text() == "no", "the mod to hear of manual mode")
    rig.machine.systemctl("start", "hostagent-watchdog")
    with rig.nothing_typed():
        rig.send("in manual mode [[hold]]")
    rig.turn("in manual mode")
    rig.press("Escape")
    rig.wait(state="idle", owes_work=False)
    rig.ask("after a person's Esc")
    with rig.nothing_typed():
        rig.ask("and then natively again")


@pytest.mark.parametrize("channel", ["terminal"])
@pytest.mark.parametrize("settings", [{}, {"editorMode": "vim"}])
def test_keys_interrupt_and_strand_no_prompt(rig, settings):
    own_settings(rig, **settings)
    rig.start()
    rig.send("[[mute]] one\n\nthree " + "word " * 60)
    rig.turn("[[mute]]")
    rig.machine.cli("interrupt", NAME)
    assert rig.ask("next").prompt.strip() == "next"


@pytest.mark.parametrize("mode", ["manual", "auto"])
def test_prompts_arrive_with_enter_rebound(rig, mode):
    bindings = [{"context": "Chat", "bindings": {"enter": "chat:newline", "ctrl+enter": "chat:submit"}}]
    merge(rig.machine.home / ".claude/keybindings.json", bindings=bindings)
    rig.args = ["--permission-mode", mode]
    rig.start()
    assert rig.ask("one\ntwo").prompt.strip() == "one\ntwo"


@pytest.mark.parametrize(("channel", "mode"), [("native", "auto"), ("terminal", "manual")])
def test_a_screen_readers_screen_is_understood(rig, mode):
    rig.args = ["--ax-screen-reader", "--permission-mode", mode]
    rig.add()
    with rig.attached(45):
        assert rig.ask("one\n\nthree").prompt.strip() == "one\n\nthree"
        assert '="green"' in settle(rig, "[[ask]]", "choice", "Which colour", "--text", "green")
        if mode == "manual":
            settle(rig, "[[tool touch made]]", "permission", "(?s)Bash command.*touch made", "--allow")
            assert (rig.machine.work / "made").exists()
        rig.press("BTab")
        after = {"auto": "default", "manual": "acceptEdits"}[mode]
        until(lambda: rig.record().conversation.mode == after, "the next mode to be noticed")


@pytest.mark.parametrize("asks_about", ["MCP server", "external"])
def test_an_opening_prompt_outlasts_a_restart_at_a_projects_dialog(rig, asks_about):
    machine = rig.machine
    if asks_about == "MCP server":
        merge(machine.work / ".mcp.json", mcpServers={"theirs": {"command": "cat"}})
    else:
        machine.write(machine.root / "outside.md", "some rules\n")
        machine.write(machine.work / "CLAUDE.md", "@../outside.md\n")
    rig.add("--prompt", "the brief", check=False)
    first = rig.wait(state="blocked")
    machine.cli("restart", NAME, check=False)
    rig.wait(lambda status: status["pid"] != first["pid"], state="blocked")
    rig.sees(asks_about)
    rig.press("Enter")
    rig.turn("the brief")
    rig.wait(state="idle", receipts=[])
    assert len(rig.model.turns("the brief")) == 1


def test_giving_a_key_answers_the_question_about_it_but_overrules_no_refusal(rig):
    state, refused = rig.machine.home / ".claude.json", "sk-ant-made-up-" + "r" * 20
    merge(state, customApiKeyResponses={"approved": [], "rejected": [refused[-20:]]})
    del rig.env["ANTHROPIC_AUTH_TOKEN"]
    rig.env["ANTHROPIC_API_KEY"] = "sk-ant-made-up-" + "n" * 20
    rig.start()
    rig.machine.cli("rm", NAME)
    rig.env["ANTHROPIC_API_KEY"] = refused
    rig.add(check=False)
    assert json.loads(state.read_text())["customApiKeyResponses"] == {"approved": ["n" * 20], "rejected": ["r" * 20]}


def test_no_offer_stops_a_run(rig):
    del rig.env["ANTHROPIC_AUTH_TOKEN"]
    rig.env |= {"CLAUDE_CODE_OAUTH_TOKEN": "made-up", "CLAUDE_CODE_SUBSCRIPTION_TYPE": "max"}
    pid = rig.start("--env", "CLAUDE_CODE_SUBSCRIPTION_TYPE")["pid"]
    assert "for agents" not in rig.screen()
    assert "CLAUDE_CODE_RESUME_THRESHOLD_MINUTES=" in processes.read(f"/proc/{pid}/environ")

    limit = {"status": "rejected", "representative-claim": "seven_day", "reset": int(time.time()) + 4 * 86400}
    rig.model.fail_with(429, headers={f"anthropic-ratelimit-unified-{name}": x for name, x in limit.items()})
    rig.send("too much")
    rig.sees("weekly limit")
    assert rig.wait(state="blocked", reason="limit")["question"] is None
    rig.model.recover()
    rig.command("a person tries again")
    rig.turn("a person tries again")


@pytest.mark.parametrize("policy", ["disableSideloadFlags", "allowManagedModsOnly", "disableAllHooks"])
def test_a_policy_is_named_and_a_run_without_mods_falls_back(rig, policy):
    """Only the manager and what it starts see the policy, in a mount namespace of their own."""
    machine, path = rig.machine, "/etc/claude-code/managed-settings.d/20-ours.json"
    merge(machine.root / path[1:], **{policy: True})
    merge((machine.root / path[1:]).with_name("10-earlier.json"), **{policy: False})
    mount = f'mount -t overlay overlay -o lowerdir={machine.root}/etc:/etc /etc && exec "$@"'
    inside = ["unshare", "--mount", "sh", "-c", mount, "-"]
    if policy != "disableAllHooks":
        machine.shut_down()
        if embedded.booted_with_systemd():
            machine.run(*inside, sys.executable, "-c", START_MANAGER)
        machine.run(*inside, "hostagent", "setup")
        rig.start()
        assert rig.ask("typed").prompt.strip() == "typed"
        assert rig.status()["channel"] == "terminal"
    assert (
        f"{policy} in {path}" in machine.run(*inside, "hostagent", "doctor", "--json", env=rig.env, check=False).stdout
    )


def test_a_mode_without_hooks_is_refused_by_name(rig):
    for name in ("CLAUDE_CODE_SIMPLE", "CLAUDE_CODE_SAFE_MODE"):
        refusal = rig.add("--env", f"{name}=1", check=False)
        assert (refusal.returncode, name in refusal.stderr, rig.machine.json("ls")) == (2, True, [])
    rig.start()


def test_leases_need_no_dialog_and_any_tool_shows_its_output(rig):
    machine = rig.machine
    machine.write(machine.root / "server.py", MCP_SERVER)
    servers = {"forge": {"command": sys.executable, "args": [str(machine.root / "server.py")]}}
    machine.program("gh", f'[ "$2" != create ] || echo {PULL_REQUEST}0')
    rig.args = [
        *rig.args,
        "--mcp-config",
        json.dumps({"mcpServers": servers}),
        "--allowedTools",
        "Bash(gh:*)",
        "Bash(false)",
    ]
    rig.start()
    rig.send("[[tool hostagent lease take review --note 'waits for a review']]", "--reply")
    assert [lease["key"] for lease in rig.status()["leases"]] == ["review"]
    rig.send("[[tool hostagent lease done review && hostagent lease ls]]", "--reply")
    assert not machine.events(NAME, "blocked")

    reports = machine.root / "reports"
    hook = run_folder(rig) / "hook.sh"
    machine.write(hook.with_name("real.sh"), hook.read_text())
    machine.write(hook, f"tee -a {reports}.$1 | sh {hook.with_name('real.sh')} $1")
    rig.send("[[tool gh pr create --fill && false]]", "--reply")
    settle(rig, call("mcp__forge__create_pull_request", title="t"), "permission", "title", "--allow")
    for event, address in (("PostToolUseFailure", f"{PULL_REQUEST}0"), ("PostToolUse", PULL_REQUEST)):
        signal = rig.backend.read_hook(event, json.loads(machine.read(f"{reports}.{event}")), 0)
        assert (signal.kind, address in signal.output.splitlines()) == ("tool", True)
