"""What needs no dialog, and how OpenCode and Copilot are started when their mode was not seen."""

import json
import re
import shlex
import subprocess

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from hostagent import agents
from hostagent.agents.common.base import Launch
from hostagent.agents.common.leases import PLAIN_LEASE
from hostagent.model.modes import UNSEEN

OPTIONS = ("--note", "--ttl", "--pr", "--session", "--json", "--help")
PIECES = [*" ' \" ; & | > < $ ( ) ` \\ * ~ { } # ! = - -H --watch a $a".split(), *OPTIONS, " ", " ", " ", "\n"]


def plan(name, folder, args=(), env=None, **fields):
    launch = Launch(args, str(folder), env or {}, str(folder), f"{folder}/run", None, False, "Leases.")
    return agents.agent(name).plan(launch._replace(**fields))


@given(st.lists(st.sampled_from(PIECES), max_size=5).map("".join))
@example('k --note "it\'s; done" --ttl=2h --pr https://forge/a/b/pull/1')
@example("k --note '$(a) `a` \"'")
def test_a_plain_lease_verb_is_one_command_with_the_words_that_it_shows(rest):
    command = f"hostagent lease take {rest}"
    if re.fullmatch(PLAIN_LEASE, command):
        script = f'hostagent() {{ printf "%s\\0" "$@"; }}; {command}'
        ran = subprocess.run(["/bin/sh", "-c", script], capture_output=True, text=True, env={}, check=True)
        words = ran.stdout.split("\0")[:-1]
        assert (words, ran.stderr) == (shlex.split(command)[1:], "")
        assert all(word.partition("=")[0] in OPTIONS for word in words if word.startswith("-"))
    else:
        assert not rest.startswith("k --note")


@pytest.mark.parametrize(
    ("args", "allowed"),
    [
        ("--deny-tool write shell(git:*) --allow-tool shell", True),
        ("--deny-tool write shell", False),
        ("--deny-tool=write,shell(hostagent:*)", False),
    ],
)
def test_copilots_own_denial_of_a_lease_verb_stands(args, allowed, tmp_path):
    hooks = json.loads(plan("copilot", tmp_path, args.split()).files["plugin/hooks.json"])["hooks"]
    assert ("permissionRequest" in hooks) == allowed


def test_an_unseen_mode_comes_back_as_the_narrowest(tmp_path):
    opencode = plan("opencode", tmp_path, ["--auto", "--agent", "build"], mode=UNSEEN)
    assert (opencode.args, opencode.lost_mode) == (["--agent", "plan"], True)

    (transcript := tmp_path / "session-state/id/events.jsonl").parent.mkdir(parents=True)
    widened = {"type": "session.permissions_changed", "data": {"allowAllPermissions": True}, "id": "last"}
    transcript.write_text(json.dumps(widened) + '\n{"cut')
    for _ in range(2):
        copilot = plan("copilot", tmp_path, ["--yolo", "--autopilot"], mode=UNSEEN, conversation="id")
    assert (copilot.args[4:], copilot.env, copilot.lost_mode) == (
        ["--mode", "plan"],
        {"COPILOT_ALLOW_ALL": "false"},
        True,
    )
    (added,) = map(json.loads, transcript.read_text().splitlines()[2:])
    assert (added["data"]["allowAllPermissions"], added["parentId"]) == (False, "last")


def test_opencodes_own_interface_file_is_kept_or_named_as_the_obstacle(tmp_path):
    env = {"OPENCODE_TUI_CONFIG": "own.json"}
    (tmp_path / "own.json").write_text('\ufeff{"theme": "own", "plugin": ["npm", ["./own.js", {}]]}\r\n')
    config = json.loads(plan("opencode", tmp_path, env=env, native=True).files["hostagent-tui.json"])
    assert (config["theme"], config["plugin"][:2]) == ("own", ["npm", [f"{tmp_path}/./own.js", {}]])
    (tmp_path / "own.json").write_text("// a comment\n{}")
    planned = plan("opencode", tmp_path, env=env, native=True)
    assert "OPENCODE_TUI_CONFIG" in planned.no_channel and "OPENCODE_TUI_CONFIG" not in planned.env
