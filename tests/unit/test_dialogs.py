"""Reading a dialog from a screen, the keys that answer it, and what Gemini reports and may do unasked."""

import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hostagent import agents
from hostagent.agents.common import dialogs
from hostagent.agents.common.leases import PLAIN_LEASE
from hostagent.agents.gemini import launch, settings
from hostagent.model import keys
from hostagent.model.answers import Answer
from hostagent.model.errors import BadInputError
from hostagent.model.questions import Question

MENU = {
    "kind": "choice",
    "pattern": r"^╭─+╮\n(?P<text>(?:│.*\n)+?)(?P<rows>│ . 1\. (?:.*\n)+)╰─+╯\Z",
    "typing_row": True,
    "choose": ["{move}", "Enter"],
    "reply": ["{number:last}", "{text}", "Enter"],
}
SCREEN = "╭──╮\n│ Which │\n│   │\n│ colour? │\n│   1. red │\n│   2. blue │\n│ ● 3. Other │\n╰──╯"


def test_a_dialog_is_read_without_its_frame_and_answered_from_where_the_selection_is():
    shown = dialogs.read({"questions": [MENU]}, SCREEN)
    assert shown.question == Question("choice", "Which\ncolour?", ("red", "blue"))
    assert dialogs.read({"questions": [MENU]}, f"{SCREEN}\n> ") is None

    def steps(answer):
        return [step.value for step in dialogs.steps(shown, answer)]

    assert steps(Answer("choice", "red", 1)) == ["Up", "Up", "0", "Enter"]
    assert steps(dialogs.line_as_answer(shown, "Blue")) == ["Up", "1", "Enter"]
    assert steps(dialogs.line_as_answer(shown, "{move}")) == ["3", "{move}", "Enter"]
    for impossible in (Answer("allow"), Answer("choice", "green", 1), Answer("choice", "red", 4)):
        with pytest.raises(BadInputError):
            steps(impossible)


@pytest.mark.parametrize(
    ("shown", "fits"),
    [
        ("Shell: touch one\ntwo", True),
        ("touch one two", True),
        ("Shell: […]\ntwo", True),
        ("Shell: touch one", False),
        ("Shell: touch one two; rm -r ~", False),
        ("Shell: […]\nthree", False),
        ("Shell: […]", False),
        ("", False),
    ],
)
def test_a_permission_fits_only_the_same_command(shown, fits):
    assert dialogs.fits(Question("permission", "Bash: touch one two"), Question("permission", shown)) == fits


def test_each_mistake_in_the_data_has_its_place():
    wrong = {"kind": "plan", "pattern": "(", "allow": [1], "deny": ["Nope"], "reply": ["{see}"], "alow": []}
    found = dialogs.mistakes({"interrupt": "Escape", "questions": [MENU, wrong, {}]})
    places = {("questions", 1, key) for key in wrong if key != "kind"}
    assert {path for path, _ in found} == {("interrupt",), ("questions", 2), *places}


def test_keys_have_tmuxs_names():
    sent = [keys.sequence(key, application=True) for key in ("C-c", "M-Enter", "Up", "BTab", "F5", "é", ";", "M-X")]
    assert sent == ["\x03", "\x1b\r", "\x1bOA", "\x1b[Z", "\x1b[15~", "é", ";", "\x1bX"]


PIECES = [
    " ",
    " ",
    " k",
    " --note",
    " --watch",
    " -H",
    "=",
    "'",
    '"',
    "a b",
    ";",
    "$(x)",
    "`",
    "\\",
    "\n",
    ">",
    "-",
    "*",
]


@given(st.lists(st.sampled_from([*PIECES, " 'a; $b'", ' "a b"', " '--watch'", ' "--watch"']), max_size=5))
def test_geminis_policy_allows_nothing_but_a_plain_lease_verb(pieces):
    command = f"hostagent lease take key{''.join(pieces)}"
    if re.match(launch.LEASE, json.dumps(command)[1:]):
        assert re.fullmatch(PLAIN_LEASE, re.sub(r"=(?=[\w'\"])", " ", command))


def test_geminis_own_policies_stay_and_a_key_that_cannot_be_pressed_is_refused(tmp_path):
    home, work = tmp_path / "home", tmp_path / "work"
    env = {"GEMINI_CLI_SYSTEM_SETTINGS_PATH": str(tmp_path / "system.json")}
    for folder in (home, work / ".gemini"):
        folder.mkdir(parents=True)
    (home / "settings.json").write_text('\ufeff{/* mine */ "policyPaths": ["/a//b"]} // end\r\n')
    assert settings.policy_paths(str(home), str(work), env) == ["/a//b"]
    (work / ".gemini/settings.json").write_text('{"policyPaths": ["/theirs"]}')
    assert settings.policy_paths(str(home), str(work), env) is None
    bindings = [{"command": "-input.submit", "key": "enter"}, {"command": "input.submit", "keys": ["cmd+enter"]}]
    (home / "keybindings.json").write_text(json.dumps(bindings))
    with pytest.raises(BadInputError, match=r"input\.submit"):
        settings.check(str(home), str(work), env)


@pytest.mark.parametrize("content", ["a pull request", [{"text": "a pull request"}, {"inlineData": {}}]])
def test_gemini_reports_the_output_of_any_tool(content):
    payload = {"tool_name": "mcp_forge_open", "tool_input": {}, "tool_response": {"llmContent": content}}
    assert agents.agent("gemini").read_hook("AfterTool", payload, 0).output.strip() == "a pull request"
