"""Gemini has only the terminal, so it is tried across its display settings, widths and versions of Node."""

import json
import shlex

import pytest

from tests.agents import test_control
from tests.agents.rig import NAME, PATIENCE, merge
from tests.agents.test_control import answer
from tests.support import cache
from tests.support.waiting import until

pytestmark = [pytest.mark.agents, pytest.mark.parametrize("agent", ["gemini"], indirect=True)]

OLD_NODE = "node@20.19.5"
COLOURS = [{"label": colour, "description": "a colour"} for colour in ("red", "blue")]
QUESTIONS = [
    {"question": "Which colour?", "header": "Colour", "type": "choice", "options": COLOURS},
    {"question": "Which name?", "header": "Name", "type": "text"},
]


def configure(rig, **sections):
    path = rig.machine.home / ".gemini/settings.json"
    old = json.loads(path.read_text())
    merge(path, **{name: old.get(name, {}) | section for name, section in sections.items()})


def asked(rig, kind):
    rig.shows("dialog")
    return test_control.asked(rig, kind)


def result_after(rig, count):
    return until(lambda: rig.model.tool_results()[count:], "the tool's result to reach the model", PATIENCE)[0].prompt


def allow(rig, command):
    """Have a command asked about, and allow it. The question is the command to the letter, however it is wrapped."""
    results = len(rig.model.tool_results())
    rig.send(f"[[tool {command}]]")
    question = asked(rig, "permission")
    assert question["text"] == f"Shell: {command}"
    assert answer(rig, question, "--allow").returncode == 0
    result_after(rig, results)
    rig.wait(state="idle")


def test_default_settings_on_node_20_at_any_width(rig):
    def install(folder):
        cache.build_step("npm", "install", "--no-audit", "--no-fund", "--prefix", folder, OLD_NODE)

    rig.env["PATH"] = f"{cache.build_once('node', [OLD_NODE], install)}/node_modules/.bin:{rig.env['PATH']}"
    rig.env["TERMINAL_EMULATOR"] = "JetBrains-JediTerm"  # Gemini would offer to connect to it
    rig.start("--env", "TERMINAL_EMULATOR")
    assert "▄▄▄▄▄▄▄▄▄▄" not in rig.screen()
    with rig.attached(45):
        allow(rig, "touch a-name-that-is-far-too-long-for-one-line-of-this-pane second")
        allow(rig, f"touch {' '.join(f'file-number-{number}' for number in range(120))}")
    with rig.attached(200):
        assert rig.ask("two\nlines").prompt.strip() == "two\nlines"
    rig.send('[[call write_file {"file_path": "new.txt", "content": "some text"}]]')
    question = asked(rig, "permission")
    assert ("new.txt" in question["text"], "some text" in question["text"]) == (True, True)
    assert answer(rig, question, "--deny", "--text", "use another name").returncode == 0
    rig.turn("use another name")
    assert not (rig.machine.work / "new.txt").exists()


def test_vim_mode_with_enter_rebound_and_little_decoration(rig):
    plain = {"useBackgroundColor": False, "useAlternateBuffer": True, "hideWindowTitle": True, "hideFooter": True}
    configure(rig, general={"vimMode": True}, ui=plain)
    keys = [("-input.submit", "enter"), ("input.newline", "enter"), ("input.submit", "alt+enter")]
    keys.append(("-input.newline", "alt+enter"))
    bindings = json.dumps([{"command": command, "key": key} for command, key in keys])
    (rig.machine.home / ".gemini/keybindings.json").write_text(f"// mine\n{bindings}")
    rig.start()
    rig.send("wait [[hold]]")
    rig.turn("wait")
    rig.machine.cli("interrupt", NAME)
    rig.sees("for NORMAL mode")  # it is back in insert mode

    rig.send("again [[hold]]")
    rig.turn("again")
    rig.type("a person's draft")
    rig.machine.cli("interrupt", NAME)
    rig.wait(state="idle", owes_work=False)
    assert "a person's draft" in rig.screen()


def test_several_questions_and_a_reply(rig):
    configure(rig, general={"vimMode": True})
    rig.start()
    rig.send(f"[[call ask_user {json.dumps({'questions': QUESTIONS})} ]]")
    question = asked(rig, "choice")
    assert (question["text"], question["choices"]) == ("Which colour? (red, blue)\nWhich name?", [])
    assert answer(rig, question, "--text", "Blue\nBo").returncode == 0
    assert json.loads(json.loads(result_after(rig, 0))["output"]) == {"answers": {"0": "blue", "1": "Bo"}}
    rig.send("[[ask]]")
    assert answer(rig, asked(rig, "choice"), "--text", "green, 2").returncode == 0
    assert "green, 2" in result_after(rig, 1)


def test_a_plan_is_sent_back_and_then_approved_without_widening_the_mode(rig):
    rig.args = [*rig.args, "--approval-mode", "plan"]
    configure(rig, ui={"terminalBuffer": True, "useAlternateBuffer": True, "loadingPhrases": "all"})
    folder = rig.machine.home / ".gemini/tmp/work" / rig.start()["conversation"]
    rig.machine.write(folder / "plans/plan.md", "1. First step\n2. Second step\n")
    for count, (how, told) in enumerate([(["--deny", "--text", "more"], "feedback: more"), (["--allow"], "Default")]):
        rig.send('[[call exit_plan_mode {"plan_filename": "plan.md"}]]')
        question = asked(rig, "plan")
        assert "Second step" in question["text"]
        assert answer(rig, question, *how).returncode == 0
        assert told in result_after(rig, count)


def test_a_screen_reader(rig):
    rig.args = [*rig.args, "--screen-reader", "--approval-mode", "auto_edit"]
    rig.start()
    allow(rig, "touch made")
    assert rig.record().conversation.mode == "auto_edit"
    rig.send("[[ask]]")
    assert asked(rig, "choice")["choices"] == ["red", "blue"]
    rig.machine.cli("interrupt", NAME)
    with rig.attached(45):
        rig.ask("a prompt that is longer than one line of this narrow pane")


def test_only_a_plain_lease_verb_needs_no_dialog(rig):
    rule = (
        'toolName = "run_shell_command"\ncommandPrefix = "hostagent lease release"\ndecision = "ask_user"\npriority = 1'
    )
    rig.machine.write(rig.machine.home / ".gemini/policies/own.toml", f"[[rule]]\n{rule}\n")
    rig.start()
    rig.send('[[tool hostagent lease take first --note "wait for CI; then merge"]]', "--reply")
    rig.send(f"[[tool hostagent lease take second --note {shlex.quote('a $(plain) note')}]]", "--reply")
    until(lambda: len(rig.status()["leases"]) == 2, "both leases")
    for rest in ("ls; touch x", "ls >x", "take k --done-when true", 'take k --note "`touch x`"', "release first"):
        rig.send(f"[[tool hostagent lease {rest}]]")
        assert answer(rig, asked(rig, "permission"), "--deny").returncode == 0, rest
        rig.wait(state="idle")
    assert not (rig.machine.work / "x").exists()


def test_a_sandbox_from_its_settings_is_refused_by_name(rig):
    configure(rig, tools={"sandbox": "docker"})
    refusal = rig.add(check=False)
    assert (refusal.returncode, "tools.sandbox in" in refusal.stderr) == (2, True), refusal.stderr
    assert rig.machine.json("ls") == []
