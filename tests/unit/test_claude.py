"""Claude Code's launch and keys, where the real agent is not needed."""

import json

import pytest

from hostagent import agents
from hostagent.agents.common.base import Launch
from hostagent.model.modes import UNSEEN


@pytest.mark.parametrize("mode", [UNSEEN, "plan"])
@pytest.mark.parametrize("args", [["--dangerously-skip-permissions"], ["--permission-mode=bypassPermissions"], []])
def test_plan_mode_comes_back_without_a_way_to_run_commands_unasked(tmp_path, mode, args):
    home = str(tmp_path)
    plan = agents.agent("claude").plan(Launch(args, home, {"HOME": home}, home, "/run", "id", False, None, mode))
    assert plan.args[4:] == ["--permission-mode", "plan"]
    assert json.loads(plan.files["settings.json"])["useAutoModeDuringPlan"] is False
    assert plan.lost_mode == (mode == UNSEEN)


@pytest.mark.parametrize(
    ("bindings", "keys"),
    [
        ({"ctrl+e": "chat:externalEditor"}, "Enter"),
        ({"Enter": "chat:newline", "shift+enter": "chat:submit"}, "C-x Enter"),
        ({"return": None, "ctrl+x enter": None, "ctrl+enter": "chat:submit", "alt+enter": "chat:submit"}, "M-Enter"),
        ("not a mapping", "Enter"),
    ],
)
def test_a_prompt_is_submitted_with_a_key_that_the_user_has_left_for_it(tmp_path, bindings, keys):
    text = json.dumps({"bindings": [{"context": "Chat", "bindings": bindings}]}, indent=1)
    (tmp_path / "keybindings.json").write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert agents.agent("claude").submit_keys(str(tmp_path)) == keys.split()
