"""Each agent's launch, hooks and transcripts, in the forms that the real CLIs gave them."""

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
START = 1_798_880_000
claude, codex, copilot, gemini, opencode = map(agents.agent, "claude codex copilot gemini opencode".split())


def launch(folder, args=(), env=None, conversation=None, trust=False, briefing=None):
    env = {"HOME": str(folder), **(env or {})}
    return Launch(args, str(folder), env, f"{folder}/home", f"{folder}/run", conversation, trust, briefing)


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
    path.write_text("".join(json.dumps({"timestamp": t, **x}) + "\n" for t, x in zip(times, entries, strict=True)))
    return Place(str(home), "/work", ID, str(path), started_wall=START)


def rollout(kind, **fields):
    return {"type": "event_msg", "payload": {"type": kind, **fields}}


def event(kind, **data):
    return {"type": kind, "data": data}


def message(kind, text, key=None):
    return {"id": key or text, "type": kind, "content": [{"text": text}] if kind == "user" else text}


def codex_error(info, text=""):
    return rollout("task_complete", error={"message": text, "codex_error_info": info})


STOP = event("hook.start", hookType="agentStop")
HEADING = {"sessionId": ID}
ENDINGS = [
    (codex, [rollout("task_complete", last_agent_message="yes"), rollout("token_count")], ("done", None, "yes")),
    (codex, [rollout("task_complete"), rollout("task_started")], ("busy", None, None)),
    (codex, [rollout("turn_aborted")], ("idle", None, None)),
    (codex, [codex_error("other", "a 429 and a 401 in the text")], ("failed", None, None)),
    (codex, [codex_error({"http_connection_failed": {"http_status_code": 401}})], ("failed", "login", None)),
    (codex, [codex_error("usage_limit_exceeded")], ("failed", "limit", None)),
    (copilot, [event("assistant.message", content="yes"), STOP], ("done", None, "yes")),
    (copilot, [event("assistant.turn_start"), STOP | {"agentId": "inner"}], ("busy", None, None)),
    (copilot, [event("abort")], ("idle", None, None)),
    (copilot, [event("session.error", errorType="quota", statusCode=402)], ("failed", "limit", None)),
    (copilot, [event("session.error", errorType="mcp")], None),
    (copilot, [event("abort"), event("hook.start", hookType="userPromptSubmitted")], None),
    (gemini, [message("info", "Request cancelled."), {"$set": {}}], ("idle", None, None)),
    (gemini, [message("error", "[API Error: API key not valid]"), message("info", "F12")], ("failed", "login", None)),
    (gemini, [message("error", "[API Error: You have exhausted your daily quota]")], ("failed", "limit", None)),
    (gemini, [message("gemini", "[API Error: 429] is what you saw")], None),
    (gemini, [message("error", "[API Error: 500]"), message("user", "again")], None),
]


@pytest.mark.parametrize(("agent", "entries", "expected"), ENDINGS, ids=[x[0].name for x in ENDINGS])
def test_the_end_of_a_transcript_tells_the_state_of_this_run_only(agent, entries, expected, tmp_path):
    place = transcript(tmp_path, agent, *entries)
    signal = agent.read_status(place)
    assert (signal and (signal.kind, signal.block, signal.reply)) == expected
    assert agent.read_status(place._replace(started_wall=START + 60)) is None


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


@pytest.mark.parametrize(
    ("agent", "entry"), [(codex, rollout("task_started")), (copilot, event("assistant.turn_start"))]
)
def test_the_start_of_a_known_turn_does_not_end_its_dialog(agent, entry, tmp_path):
    assert agent.read_status(transcript(tmp_path, agent, entry)._replace(busy=True)) is None


def test_a_database_that_cannot_be_read_is_not_a_missing_conversation(tmp_path):
    place = Place(opencode.home({"HOME": "/", "OPENCODE_DB": f"{tmp_path}/a?b.db"}), "/work", "ses_1")
    assert not opencode.has_turns(place)
    database = sqlite3.connect(place.home)
    with pytest.raises(OSError, match="no such table"):
        opencode.has_turns(place)
    database.executescript("CREATE TABLE message (id, session_id); INSERT INTO message VALUES ('msg_1', 'ses_1')")
    database.close()
    assert opencode.has_turns(place)


@given(entries=st.lists(st.dictionaries(st.text(max_size=3), st.text(max_size=5))), damage=st.binary(max_size=9))
def test_a_damaged_line_costs_only_itself(entries, damage, tmp_path):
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


def test_copilots_transcript_is_not_believed_while_it_is_behind_the_hooks(tmp_path):
    place = transcript(tmp_path, copilot, STOP)
    written = os.path.getmtime(place.transcript)
    assert copilot.read_status(place._replace(heard_wall=written - 1)).kind == "done"
    assert copilot.read_status(place._replace(heard_wall=written + 600)) is None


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


@pytest.mark.parametrize("given", ["{", '{"hooks": ["x"]}', '{"hooks": {"Stop": 1}}', "missing.json"])
def test_claudes_own_settings_are_refused_by_name_when_they_cannot_be_merged(tmp_path, given):
    with pytest.raises(HostagentError, match="--settings"):
        claude.plan(launch(tmp_path, ["--settings", given]))


@pytest.mark.parametrize(
    ("leaving", "started", "believed"), [(True, START, True), (False, START, False), (True, START + 20, False)]
)
def test_claudes_status_names_a_new_conversation_only_for_the_process_that_left_the_old(
    tmp_path, leaving, started, believed
):
    (tmp_path / "sessions").mkdir()
    status = {"sessionId": "other", "status": "idle", "startedAt": started * 1000}
    (tmp_path / "sessions/7.json").write_text(json.dumps(status))
    os.utime(tmp_path / "sessions/7.json", (START + 30, START + 30))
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
