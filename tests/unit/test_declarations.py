"""Declarations: their mistakes, their fields, and what a declared agent makes of its files."""

import json
import os
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hostagent import agents
from hostagent.agents.common import declarations
from hostagent.agents.common.base import Launch, Place, take_option
from hostagent.agents.common.generic import fields, status
from hostagent.agents.common.generic.agent import Generic
from hostagent.agents.qwen.channel import handle_of
from hostagent.model.answers import Answer
from hostagent.model.modes import UNSEEN
from hostagent.model.observation import Screen, Signal
from hostagent.model.questions import Question
from tests.sessions.test_declared import EXAMPLE
from tests.support.user import ROOT


def declared(folder, text):
    (path := folder / "acme.yaml").write_text(text, errors="surrogatepass")
    found = Generic()
    found.name = "acme"
    found.declaration = declarations.Declaration(str(path), Generic, lambda: ("", False), Generic.required)
    return found


@pytest.mark.parametrize("name", agents.AGENTS)
def test_a_built_in_declaration_has_no_mistake(name):
    assert agents.agent(name).declaration.trouble is None


def test_the_manual_names_every_key():
    def keys(hint):
        hint = declarations.bare(hint)
        own = hint.__annotations__ if hasattr(hint, "_fields") else {}
        return {*own}.union(*map(keys, [*own.values(), *(x for x in getattr(hint, "__args__", ()))]))

    schema = declarations.schema(Generic)
    named = {*re.findall(r"`(\w+)", (ROOT / "docs/declarations.md").read_text())}
    assert {*schema}.union(*map(keys, schema.values())) - named == set()


MISTAKES = [
    ("$ACME_HOME $HOME/.acme", "$ACME_HOME", "homes: the last one is the default"),
    ("routes:", "roots:", "accounts.roots: unknown key; did you mean routes?"),
    ("$run/settings", "$rum/settings", "launch.always: $rum is not known"),
    ("settings.json: '", "../settings.json: '", "launch.files.../settings.json: expected a relative path"),
    ("signal: ready", "signal: steady", "hooks.signal: expected one of ready,"),
    ("tool_input.command", "tool_input..command", "hooks.command: 'tool_input..command' is not a field"),
    ("on_screen: true", "on_screen: maybe", "status_on_screen: expected true or false"),
    ("projects/$slug", "/projects/$slug", "transcript.folder: it must lie within the agent's home"),
    ("$conversation.jsonl", "chat.jsonl", "transcript.file: it must hold $conversation"),
    ("kind: answer, ", "", "transcript.messages: it needs kind"),
    ("user|assistant", "user|(assistant", "transcript.marks.when.type: not a valid regular expression"),
    ("empty: '^${rule}", "empty: '^${ruler}", "patterns.empty: there is no fragment ruler"),
    ("deny: [Escape]", "deny: [Escap]", "dialogs.questions.deny: "),
]


def test_all_mistakes_are_reported_at_once_with_their_lines(tmp_path):
    text, expected = EXAMPLE, []
    for old, new, problem in MISTAKES:
        line = EXAMPLE[: EXAMPLE.index(old)].count("\n") + 1
        text = text.replace(old, new, 1)
        expected.append(f"{tmp_path}/acme.yaml:{line}: {problem}")
    found = declared(tmp_path, text).declaration.trouble.problems
    assert [problem[: len(start)] for problem, start in zip(found, expected, strict=True)] == expected


@given(data=st.data())
def test_any_edit_gives_mistakes_or_an_agent_that_can_be_used(tmp_path, data):
    pieces = re.findall(r"\w+|\W", EXAMPLE)
    for _ in range(data.draw(st.integers(1, 3))):
        at, length = data.draw(st.integers(0, len(pieces))), data.draw(st.integers(0, 8))
        pieces[at : at + length] = data.draw(st.sampled_from(["", "~", "[]", "{}", "\n", "x: y", "[~]", "$x", "''"]))
    agent = declared(tmp_path, "".join(pieces))
    if trouble := agent.declaration.trouble:
        assert all(x.startswith(f"{tmp_path}/acme.yaml:") for x in trouble.problems)
    else:
        assert all(getattr(agent, key) is not ... for key in declarations.schema(Generic))
        plan = agent.plan(Launch([], "/", {}, agent.home({"HOME": str(tmp_path)}), "/run", "id", True, "Leases."))
        assert plan.conversation == "id"
        assert agent.read_hook("Unknown", {}, 0) is None


ENTRY = {"a": [{"k": "x", "b": "one"}, {"k": True, "b": ["two", 0]}, "stray"], "none": None, "map": {"é": 1}}


@pytest.mark.parametrize(
    ("field", "expected"),
    [
        ("a.b", "one\ntwo\n0"),
        ("a[k=x].b", "one"),
        ("a[k!=true].b", "one"),
        ("none|missing.b|map", '{"é": 1}'),
        ("{a[k=x].b}: {none}", "one: "),
    ],
)
def test_a_field_is_found(field, expected):
    assert fields.text(ENTRY, field) == expected


@pytest.mark.parametrize(
    ("newest", "shown", "state", "expected"),
    [
        ("failed", "", {}, "failed"),
        ("failed", "working", {}, None),
        ("done", "cancelled", {}, "cancelled"),
        ("busy", "", {}, "idle"),
        ("busy", "", {"stopping": True}, "done"),
        ("busy", "refused: no", {"offered": True, "turn_wall": 2000}, "rejected"),
        ("busy", "error: 500", {}, "failed"),
        ("done", "", {"look": None}, None),
    ],
)
def test_a_tentative_end_counts_only_once_the_agent_rests(newest, shown, state, expected):
    signs = status.Signs("working", "cancelled", failed="error: (.*)", rejected="refused: (.*)")
    mark = Signal(newest, tentative=newest != "busy", written_wall=1000)
    place = Place("", "", "id", in_turn=True, busy=True, look=lambda: ("empty", Screen(shown, shown)))._replace(**state)
    found = status.read(iter([mark]), place, signs)
    assert (found and found.kind) == expected


def launch(folder, args=(), **changes):
    return Launch(args, str(folder), {}, f"{folder}/home", f"{folder}/run", None, False, None)._replace(**changes)


@pytest.mark.parametrize(
    ("args", "mode", "expected"),
    [
        ("-y -m x", "auto-edit", "-m x --approval-mode auto-edit"),
        ("--approval-mode=yolo", "yolo", "--approval-mode=yolo"),
        ("--approval-mode plan", "yolo", "--approval-mode plan LOST"),
        ("--yolo", UNSEEN, "--approval-mode plan LOST"),
    ],
)
def test_a_declared_mode_is_kept_or_said_to_be_lost_and_never_widened(tmp_path, args, mode, expected):
    plan = agents.agent("qwen").plan(launch(tmp_path, args.split(), mode=mode))
    assert " ".join([*plan.args, *["LOST"] * plan.lost_mode]) == expected


def test_qwen_keeps_the_machines_defaults_and_the_users_system_prompt(tmp_path):
    (path := tmp_path / "theirs.json").write_text('// ours\n{"hooks": {"Stop": ["own"]}, "ui": {"theme": "dark"}}')
    env = {"QWEN_CODE_SYSTEM_DEFAULTS_PATH": str(path)}
    plan = agents.agent("qwen").plan(launch(tmp_path, ["--append-system-prompt=Be brief."], env=env, briefing="Hi."))
    defaults = json.loads(plan.files["defaults.json"])
    assert (defaults["hooks"]["Stop"][0], len(defaults["hooks"]["Stop"]), defaults["ui"]["theme"]) == ("own", 2, "dark")
    assert take_option(plan.args, "--append-system-prompt")[0] == ["Be brief.\n\nHi."]


def test_qwens_events_are_dropped_and_a_later_request_is_still_answered(tmp_path):
    channel = agents.agent("qwen").channel(Place("", "", "id", heard_wall=1), str(tmp_path))
    request = {"type": "control_request", "request_id": "r", "request": {"tool_name": "ls", "input": {"a": 1}}}
    with open(tmp_path / "events.jsonl", "wb", buffering=0) as events:
        assert channel.trouble()
        events.write(b'{"type":"stream_event"}\n' * 100_000)
        assert channel.trouble() is None
        events.write(json.dumps(request).encode() + b"\n")
    assert os.stat(events.name).st_blocks * 512 < 100_000
    assert channel.answer(Question(handle=handle_of('ls {"a": 1}')), Answer("deny"))
    assert json.loads((tmp_path / "input.jsonl").read_text())["request_id"] == "r"


def test_a_conversation_is_moved_with_its_session(tmp_path):
    layout, old = agents.agent("pi").transcript, Place(f"{tmp_path}/home", "/old", "abc")
    with open(f"{layout.make_folder(old)}/1_abc.jsonl", "w") as file:
        file.write('{"cwd":"/old"}\n{"text": "/old"}\n{"cut')
    plan = agents.agent("pi").plan(launch(tmp_path, conversation="abc"))
    with open(moved := take_option(plan.args, "--session")[0][0]) as file:
        assert file.read() == f'{{"cwd":"{tmp_path}"}}\n{{"text": "/old"}}\n{{"cut'
    assert (layout.find(old), layout.written_since(old._replace(directory=str(tmp_path)), 0)) == (moved, ["abc"])
