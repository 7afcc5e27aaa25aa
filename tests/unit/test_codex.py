"""Codex's launch, permissions and questions, without the program."""

import json
import shlex
import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hostagent import agents
from hostagent.agents.codex import permissions, requests
from hostagent.agents.codex.permissions import Words
from hostagent.agents.common import dialogs, hook_switches
from hostagent.agents.common.base import Launch, take_option
from hostagent.model.answers import Answer
from hostagent.model.errors import BadInputError
from hostagent.model.modes import UNSEEN
from hostagent.model.styled import unstyle
from tests.unit.test_agents_screens import CAPTURED

codex = agents.agent("codex")
READ_ONLY = {
    "approval_policy": "on-request",
    "approvals_reviewer": "user",
    "permission_profile": {"type": "managed", "file_system": {"entries": [{"access": "read"}]}},
}
BYPASSED = {"approval_policy": "never", "approvals_reviewer": "user", "permission_profile": {"type": "disabled"}}


def launch(home, args="", conversation=None, **fields):
    return Launch(args.split(), str(home), {}, str(home), "/run/x", conversation, False, None)._replace(**fields)


def settings(plan):
    return tomllib.loads("\n".join(take_option(plan.args, "-c")[0]))


def test_offers_are_turned_off_for_the_run_and_no_question_of_trust_is(tmp_path):
    catalogue = {"models": [{"slug": "old", "upgrade": {"model": "new"}}, {"slug": "new", "upgrade": None}]}
    (tmp_path / "models_cache.json").write_text(json.dumps(catalogue))
    found = settings(codex.plan(launch(tmp_path)))
    assert set(found) == {"check_for_update_on_startup", "notice", "hooks"}
    migrations = {**codex.successors, "old": "new"}
    assert found["notice"] == {"hide_rate_limit_model_nudge": True, "model_migrations": migrations}


def test_a_policy_that_allows_only_managed_hooks_is_named(tmp_path):
    (path := tmp_path / "etc/codex/requirements.toml").parent.mkdir(parents=True)
    path.write_text("allow_managed_hooks_only = true\n")
    switches = [x._replace(files=[f"{tmp_path}{name}" for name in x.files]) for x in codex.hook_switches]
    assert hook_switches.first_off(switches, "/home", "/work") == ("allow_managed_hooks_only", str(path))


@pytest.mark.parametrize(
    ("args", "reason"),
    [
        ("-m x --search --yolo --enable=y -C below", ""),
        ("-p work", "-p"),
        ("--add-dir=/opt", "--add-dir"),
        ("-c sandbox_workspace_write.writable_roots=[]", "writable_roots"),
    ],
)
def test_an_option_that_the_app_server_would_not_honour_means_the_terminal(tmp_path, args, reason):
    plan = codex.plan(launch(tmp_path, args, native=True))
    assert (plan.no_channel.rpartition(" ")[2], "commands.sh" in plan.files) == (reason, not reason)


@pytest.mark.parametrize(
    "args", ["--yolo", "-s workspace-write", "--sandbox=danger-full-access", "-a never", "--approve-for-me"]
)
def test_arguments_never_widen_a_conversation_that_has_inherited_a_narrower_choice(tmp_path, args):
    resumed, words = launch(tmp_path, args, "id", mode="default"), Words(args.split(), [])
    assert permissions.kept(resumed, words, READ_ONLY) == (Words([], []), False)
    assert permissions.kept(resumed._replace(mode=None), words, READ_ONLY)[0] == words  # the user has changed them
    assert permissions.for_app_server(resumed, words, READ_ONLY) is None
    assert permissions.for_app_server(resumed, words, BYPASSED) == (Words([], []) if args == "--yolo" else None)


def test_an_unseen_mode_before_the_first_prompt_comes_back_as_the_narrowest(tmp_path):
    plan = codex.plan(launch(tmp_path, "--yolo", mode=UNSEEN))
    assert "--yolo" not in plan.args and plan.lost_mode
    assert settings(plan)["default_permissions"] == ":read-only"
    assert permissions.chosen_on("• Permission selection requested: Ask for\napproval\n\n›\n") == "Ask for approval"


@given(st.text(min_size=1))
def test_a_question_shows_the_whole_command(command):
    asked = {"command": shlex.join(["/bin/bash", "-lc", command])}
    question = requests.question({"method": "item/commandExecution/requestApproval", "id": 0, "params": asked})
    assert (question.text, question.handle) == (f"Bash: {command}", "0")


def test_several_questions_need_a_line_each():
    request = {"method": "item/tool/requestUserInput", "params": {"questions": [{"id": "a"}, {"id": "b"}]}}
    with pytest.raises(BadInputError, match="2 questions"):
        requests.result(request, Answer("text", "only one"))


def test_each_captured_dialog_is_allowed_once_and_no_other_is_known():
    screens = {what: unstyle(styled)[0] for agent, _, what, styled in CAPTURED if agent is codex}
    shown = {what: found for what, text in screens.items() if (found := dialogs.read(codex.dialogs, text))}
    assert [x.question.kind for x in shown.values()] == ["permission", "choice", "permission", "choice", "plan"]
    for found in (x for x in shown.values() if x.question.kind != "choice"):
        assert dialogs.steps(found, Answer("allow")) == [("key", "1")]
