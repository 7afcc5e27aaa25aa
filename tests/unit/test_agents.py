"""Each agent's launch, hooks and conversations, in the forms that the real CLIs gave them."""

import json
import os
import sqlite3
import subprocess
import tomllib
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hostagent import agents
from hostagent.agents.common import transcripts
from hostagent.agents.common.base import Launch, Place, answering_hook_command, take_option
from hostagent.model.errors import HostagentError

ID = "01a2d59b-7e10-7a11-bc3d-7a2231b74878"
START = 1_700_000_000
claude, codex, copilot, gemini, opencode = map(agents.agent, "claude codex copilot gemini opencode".split())


def launch(folder, args=(), env=None, conversation=None, trust=False, briefing=None, **last):
    env = {"HOME": str(folder), **(env or {})}
    return Launch(args, str(folder), env, f"{folder}/home", f"{folder}/run", conversation, trust, briefing, **last)


def transcript(home, agent, *entries):
    """Each entry is written a second after the one before."""
    path = home / {
        "claude": f"projects/-work/{ID}.jsonl",
        "codex": f"sessions/2027/01/02/rollout-2027-01-02T08-54-27-{ID}.jsonl",
        "copilot": f"session-state/{ID}/events.jsonl",
        "gemini": f"tmp/work/chats/session-2027-01-02T08-54-{ID[:8]}.jsonl",
    }[agent.name]  # fmt: skip
    path.parent.mkdir(parents=True, exist_ok=True)
    times = (datetime.fromtimestamp(START + 1 + x, UTC).isoformat() for x in range(len(entries)))
    path.write_text("".join(line(t, x) for t, x in zip(times, entries, strict=True)))
    return Place(str(home), "/work", ID, str(path), started_wall=START)


def line(time, entry):
    return json.dumps({"timestamp": time, **entry}, separators=(",", ":")) + "\n"


def rollout(kind, **fields):
    return {"type": "event_msg", "payload": {"type": kind, **fields}}


def event(kind, **data):
    return {"type": kind, "data": data}


def message(kind, text, key=None):
    return {"id": key or text, "type": kind, "content": [{"text": text}] if kind == "user" else text}


HEADING = {"sessionId": ID}


@pytest.mark.parametrize(
    ("agent", "preamble", "prompt"),
    [
        (claude, [{"type": "summary"}], {"type": "user"}),
        (codex, [rollout("task_started")], rollout("item_completed", item={"type": "UserMessage"})),
        (copilot, [event("session.start")], event("user.message")),
        (gemini, [HEADING, message("user", "<session_context>")], message("user", "hello")),
    ],
    ids=["claude", "codex", "copilot", "gemini"],
)
def test_only_a_whole_prompt_counts_as_a_turn(agent, preamble, prompt, tmp_path):
    unknown = Place(str(tmp_path), "/work", ID)
    assert not agent.has_turns(unknown)
    transcript(tmp_path, agent, *preamble)
    assert not agent.has_turns(unknown)
    path = transcript(tmp_path, agent, *preamble, prompt).transcript
    assert agent.has_turns(unknown)
    assert not agent.has_turns(unknown._replace(conversation=ID[:-1] + "0"))
    assert not agent.has_turns(unknown._replace(conversation=ID[-12:]))
    os.truncate(path, os.path.getsize(path) - 3)
    assert not agent.has_turns(unknown)


@pytest.mark.parametrize("undoing", [{"$rewindTo": "hello"}, {"$patch": {"removeIds": ["hello"]}}])
def test_a_prompt_that_gemini_takes_back_is_no_turn(undoing, tmp_path):
    place = transcript(tmp_path, gemini, HEADING, message("user", "hello"))
    assert gemini.has_turns(place) and not gemini.has_turns(place._replace(pid=1))
    assert not gemini.has_turns(transcript(tmp_path, gemini, HEADING, message("user", "hello"), undoing))


def test_gemini_is_loading_until_it_has_taken_up_its_transcript(tmp_path):
    place = transcript(tmp_path, gemini, HEADING, message("user", "hello"))
    os.utime(place.transcript, (0, 0))
    assert gemini.is_loading(place)
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as process:
        assert gemini.is_loading(place._replace(pid=process.pid))
        os.utime(place.transcript, (2**32, 2**32))
        assert not gemini.is_loading(place._replace(pid=process.pid))
    assert gemini.is_loading(place._replace(pid=process.pid))


def test_a_database_that_cannot_be_read_is_not_a_missing_conversation(tmp_path):
    place = Place(opencode.home({"HOME": "/", "OPENCODE_DB": f"{tmp_path}/a?b.db"}), "/work", "ses_1")
    assert not opencode.has_turns(place)
    database = sqlite3.connect(place.home)
    with pytest.raises(OSError, match="no such table"):
        opencode.has_turns(place)
    database.executescript("CREATE TABLE message (id, session_id); INSERT INTO message VALUES ('msg_1', 'ses_1')")
    database.close()
    assert opencode.has_turns(place)


@given(
    entries=st.lists(st.dictionaries(st.text(max_size=3), st.text(max_size=5))),
    damage=st.binary(max_size=9),
    size=st.integers(0, 70_000),
)
def test_a_damaged_line_costs_only_itself_and_a_long_one_nothing(entries, damage, size, tmp_path):
    entries = [*entries[:2], {"long": "x" * size}, *entries[2:]]
    lines = [json.dumps(entry, ensure_ascii=False).encode() for entry in entries]
    (tmp_path / "t").write_bytes(b"\n".join([*lines[:1], b'{"cut' + damage.replace(b"}", b""), *lines[1:]]))
    assert list(transcripts.oldest_first(f"{tmp_path}/t")) == entries
    assert list(transcripts.newest_first(f"{tmp_path}/t")) == entries[::-1]


@pytest.mark.parametrize(
    ("agent", "hook", "payload"),
    [
        (claude, "Stop", {"agent_id": "a"}),
        (codex, "UserPromptSubmit", {"agent_id": "a", "session_id": "inner", "prompt": "subtask"}),
        (copilot, "userPromptSubmitted", {"agentId": "a", "sessionId": "a", "prompt": "subtask"}),
        (copilot, "notification", {"notification_type": "shell_completed"}),
        *((agents.agent(name), "SomethingNew", {}) for name in agents.AGENTS),
    ],
)
def test_a_subagents_hook_or_an_unknown_one_says_nothing(agent, hook, payload):
    assert agent.read_hook(hook, payload, START) is None


def test_a_turn_of_gemini_that_ends_in_an_error_has_failed_whatever_it_said_before(tmp_path):
    signal = gemini.read_hook("AfterAgent", {"prompt_response": "Let me look.\nAll done. "}, START)
    assert gemini.complete(signal, transcript(tmp_path, gemini, message("gemini", "All done."))).reply == "All done."
    assert gemini.complete(signal, transcript(tmp_path, gemini, message("error", "[API Error: 500]"))).kind == "failed"


@given(st.text(st.characters(blacklist_categories=["Cs"], blacklist_characters="\0/"), min_size=1))
def test_codex_is_told_to_trust_exactly_that_directory(name):
    plan = codex.plan(launch(f"/nowhere/x{name}", trust=True))
    settings = tomllib.loads("\n".join(take_option(plan.args, "-c")[0]))
    assert settings["projects"] == {f"/nowhere/x{name}": {"trust_level": "trusted"}}


def test_hooks_among_codex_arguments_stay_ahead_of_ours(tmp_path):
    own = 'hooks.Stop=[{hooks=[{type="command",command="own"}]}]'
    plan = codex.plan(launch(tmp_path, ["--no-daemon", "--config", own, "--approve-for-me"], conversation=ID))
    hooks = tomllib.loads(take_option(plan.args, "-c")[0][-1])["hooks"]
    assert plan.args[:2] == ["resume", ID] and plan.args.count("--no-daemon") == 1
    assert hooks["Stop"][0]["hooks"][0]["command"] == "own"
    assert [key.split(":", 1)[1] for key in hooks["state"] if ":stop:" in key] == ["stop:1:0"]
    assert "PermissionRequest" not in hooks


def test_claudes_own_settings_and_system_prompt_are_merged_with_ours(tmp_path):
    own = ["--settings", '{"model": "opus", "hooks": {"Stop": ["own"]}}', "--append-system-prompt", "Be brief."]
    plan = claude.plan(launch(tmp_path, own, briefing="Leases."))
    settings = json.loads(plan.files["settings.json"])
    assert (settings["model"], settings["hooks"]["Stop"][0], len(settings["hooks"]["Stop"])) == ("opus", "own", 2)
    assert take_option(plan.args, "--append-system-prompt")[0] == ["Be brief.\n\nLeases."]


@pytest.mark.parametrize(
    "given", ["{", '{"hooks": ["x"]}', '{"hooks": {"Stop": 1}}', '{"permissions": {"allow": 1}}', "missing.json"]
)
def test_claudes_own_settings_are_refused_by_name_when_they_cannot_be_merged(tmp_path, given):
    with pytest.raises(HostagentError, match="--settings"):
        claude.plan(launch(tmp_path, ["--settings", given], briefing="Leases."))


@pytest.mark.parametrize(
    ("leaving", "started", "written", "believed"),
    [(True, 0, 10, True), (False, 0, 10, False), (False, 0, 30, True), (True, 20, 30, False)],
    ids=["announced", "behind the hook", "its hook was lost", "another process"],
)
def test_claudes_status_names_a_new_conversation_only_for_the_process_that_left_the_old(
    tmp_path, leaving, started, written, believed
):
    (tmp_path / "sessions").mkdir()
    status = {"sessionId": "other", "status": "idle", "startedAt": (START + started) * 1000}
    (tmp_path / "sessions/7.json").write_text(json.dumps(status))
    os.utime(tmp_path / "sessions/7.json", (START + written, START + written))
    signal = claude.read_status(Place(str(tmp_path), "/work", ID, None, 7, START, START + 10, leaving=leaving))
    assert (signal and signal.conversation) == ("other" if believed else None)


def test_opencodes_variable_keeps_the_users_entries_and_loses_another_sessions(tmp_path):
    name = "OPENCODE_CONFIG_CONTENT"
    outer = opencode.plan(launch("/outer", env={name: '{"plugin": ["own"], "model": "a/b"}'}, briefing="Leases."))
    config = json.loads(opencode.plan(launch("/in ner", env=outer.env)).env[name])
    assert config == {"plugin": ["own", "file:///in%20ner/run/hostagent-plugin.js"], "model": "a/b", "instructions": []}
    with pytest.raises(HostagentError, match=name):
        opencode.plan(launch(tmp_path, env={name: "{"}))


def test_a_lock_that_copilot_still_holds_is_left(tmp_path):
    folder = tmp_path / f"home/session-state/{ID}"
    folder.mkdir(parents=True)
    (folder / f"inuse.{os.getppid()}.lock").touch()
    with open(folder / f"inuse.{os.getpid()}.hold", "w"):
        copilot.plan(launch(tmp_path, conversation=ID))
    assert os.listdir(folder) == [f"inuse.{os.getpid()}.hold"]


def test_geminis_extension_is_loaded_beside_the_users_and_undone(tmp_path):
    assert gemini.plan(launch(tmp_path, ["-e", "own"])).args == ["-e", "own", "--extensions=hostagent"]
    assert gemini.undo(f"{tmp_path}/home") == [f"{tmp_path}/home/extensions/hostagent"]
    assert os.listdir(tmp_path / "home/extensions") == gemini.undo(f"{tmp_path}/home") == []


def test_a_hook_answers_once_and_does_nothing_outside_hostagent(tmp_path):
    def fire(**env):
        command = ["/bin/sh", "-c", answering_hook_command("Event", once=True)]
        return subprocess.run(command, env={"PATH": os.defpath, **env}, capture_output=True, check=True).stdout

    (tmp_path / "Event.answer").write_text("answer ")
    (tmp_path / "hook.sh").write_text("printf $1")
    assert [fire(), fire(HOSTAGENT_RUN=tmp_path), fire(HOSTAGENT_RUN=tmp_path)] == [b"", b"answer Event", b"Event"]


MAY_SKIP = "--allow-dangerously-skip-permissions"
MODES = [
    (claude, "--dangerously-skip-permissions", "plan", "--permission-mode plan"),
    (claude, "--permission-mode=bypassPermissions", "default", f"--permission-mode default {MAY_SKIP}"),
    (claude, "--permission-mode plan --verbose", "acceptEdits", "--permission-mode acceptEdits --verbose"),
    (claude, "--permission-mode plan", "bypassPermissions", "--permission-mode plan"),
    (claude, "--permission-mode auto", "something new", "--permission-mode default LOST"),
    (gemini, "-y -m pro", "plan", "-m pro --approval-mode=plan"),
    (gemini, "--approval-mode yolo", "yolo", "--approval-mode yolo"),
    (gemini, "--approval-mode plan", "yolo", "--approval-mode plan LOST"),
    (opencode, "--auto --agent build", "plan", "--agent plan"),
    (opencode, "--auto --agent my-own", "my-own auto", "--auto --agent my-own"),
    (opencode, "", "build auto", "--agent build LOST"),
    (copilot, "--yolo --autopilot", "Plan, Manual Approval", "--mode plan"),
    (copilot, "--yolo --autopilot", "Autopilot, Allow All", "--yolo --autopilot"),
]  # fmt: skip


@pytest.mark.parametrize(("agent", "args", "mode", "expected"), MODES, ids=[f"{x[0].name} {x[2]}" for x in MODES])
def test_the_last_mode_is_kept_or_said_to_be_lost_and_never_widened(agent, args, mode, expected, tmp_path):
    def theirs(plan):
        return " ".join(
            take_option(plan.args, "--session-id", "--settings", "--plugin-dir")[1] + ["LOST"] * plan.lost_mode
        )

    assert theirs(agent.plan(launch(tmp_path, args.split(), mode=mode))) == expected
    assert theirs(agent.plan(launch(tmp_path, args.split()))) == args


def test_a_change_of_permissions_that_only_the_transcript_has_is_not_undone(tmp_path):
    settings = {"active_permission_profile": {"id": ":read-only"}, "approvals_reviewer": "user"}
    transcript(tmp_path / "home", codex, rollout("thread_settings_applied", thread_settings=settings))
    args = ["--yolo", "-c", "sandbox_mode=danger-full-access", "--search"]
    plan = codex.plan(launch(tmp_path, args, conversation=ID, mode="bypassPermissions"))
    assert [word for word in plan.args if word in args and word != "-c"] == ["--search"]
    assert "--yolo" in codex.plan(launch(tmp_path, args, conversation=ID)).args

    transcript(tmp_path / "home", copilot, event("session.permissions_changed", allowAllPermissions=False))
    plan = copilot.plan(launch(tmp_path, ["--yolo"], conversation=ID, mode="Interactive, Allow All"))
    assert ("--yolo" in plan.args, plan.env) == (False, {"COPILOT_ALLOW_ALL": "false"})


@pytest.mark.parametrize("option", ["--worktree", "-w name", "--worktree=name", "-wname"])
def test_claude_makes_another_worktree_only_when_it_has_none_to_return_to(option, tmp_path):
    def planned(directory=tmp_path, **last):
        given = launch(tmp_path, [*option.split(), "--verbose"], conversation=ID, **last)
        plan = claude.plan(given._replace(directory=str(directory)))
        return " ".join(plan.args[4:]), plan.directory

    (tree := tmp_path / "tree").mkdir()
    assert planned(last_directory=str(tree)) == ("--verbose", str(tree))
    assert planned(last_directory=str(tmp_path)) == ("--verbose", None)
    assert planned(last_directory=f"{tmp_path}/gone") == planned() == (f"{option} --verbose", None)

    state = {"originalCwd": str(tmp_path), "worktreePath": str(tree)}
    transcript(tmp_path / "home", claude, {"type": "worktree-state", "worktreeSession": state})
    assert planned(last_directory=str(tree)) == planned() == ("--verbose", None)
    assert planned(tmp_path / "home") == (f"{option} --verbose", None)
