"""Reading conversations: each agent's entries, and transcripts that are large, torn or rewritten."""

import json
import sqlite3
import tracemalloc
from datetime import UTC, datetime

import pytest
import zstandard
from hypothesis import given, settings
from hypothesis import strategies as st

from hostagent.agents import conversations
from hostagent.agents.common import conversations as common
from hostagent.agents.common.base import Place

ID = "01a2e0d5-9ee2-7a51-b383-b94f82d0e639"
PATHS = {
    "claude": f"projects/work/{ID}.jsonl",
    "codex": f"sessions/2027/01/04/rollout-2027-01-04T13-13-45-{ID}.jsonl",
    "copilot": f"session-state/{ID}/events.jsonl",
    "gemini": f"tmp/work/chats/session-2027-01-04T13-15-{ID[:8]}.jsonl",
}
JUNK = [b'{"type":"user","mess', b"\xff\xfe user", b'["user"]', b"", b'{"user":' + b"[" * 5000, b"\0\0\0"]
SAID = [("prompt", "go"), ("answer", "on it"), ("tool", "sh: make test"), ("error", "overloaded")]


def claude(kind, content, **fields):
    return {"type": kind, "message": {"role": kind, "content": content}, **fields}


def codex(kind, **payload):
    return {"type": "response_item" if kind.endswith(("_call", "message")) else "event_msg"} | {
        "payload": {"type": kind, **payload}
    }


CALL = {"id": "c", "name": "sh", "args": {"command": "make\n  test"}}
ENTRIES = {
    "claude": [
        claude("user", "a reminder", isMeta=True),
        claude("user", "a summary", isCompactSummary=True),
        claude("user", "for a subagent", isSidechain=True),
        claude("user", '<system-reminder>x</system-reminder>\n<pasted_content id="1">\n go\n</pasted_content id="1">'),
        claude("assistant", [{"type": "thinking", "thinking": "hm"}, {"type": "text", "text": "on it"}]),
        claude("assistant", [{"type": "tool_use", "name": "sh", "input": CALL["args"]}]),
        claude("user", [{"tool_use_id": "c", "type": "tool_result", "content": "passed"}]),
        claude("user", "<task-notification>\n<task-id>1</task-id>"),
        claude("user", [{"type": "text", "text": "[Request interrupted by user]"}]),
        claude("user", [7]),
        claude("assistant", [{"type": "text", "text": "overloaded"}], isApiErrorMessage=True),
    ],
    "codex": [
        codex("message", role="user", content=[{"type": "input_text", "text": "<environment_context>"}]),
        codex("item_completed", item={"type": "UserMessage", "content": [{"type": "text", "text": "go"}]}),
        codex("item_completed", item={"type": "AgentMessage", "content": [{"type": "Text", "text": "on it"}]}),
        codex("agent_message", content=[{"type": "input_text", "text": "a subagent's"}]),
        codex("function_call", name="sh", arguments='{"cmd": "make test"}'),
        codex("item_completed", item={"type": "UserMessage"}),
        codex("task_complete", last_agent_message="on it"),
        codex("task_complete", error={"message": "overloaded"}),
    ],
    "copilot": [
        {"type": "user.message", "data": {"content": "go", "transformedContent": "<current_datetime>go"}},
        {"type": "user.message", "data": {"content": "a skill", "source": "skill-x"}},
        {"type": "assistant.message", "data": {"content": "a subagent's"}, "agentId": "1"},
        {
            "type": "assistant.message",
            "data": {"content": "on it", "toolRequests": [{"name": "sh", "arguments": CALL["args"]}]},
        },
        {"type": "assistant.message", "data": {"content": 7}},
        {"type": "session.error", "data": {"message": "overloaded"}},
    ],
    "gemini": [
        {"sessionId": ID},
        {"id": "0", "type": "user", "content": [{"text": "<session_context>"}]},
        {"id": "1", "type": "user", "content": [{"text": "go"}, {"text": "<hook_context>x</hook_context>"}]},
        {"id": "2", "type": "gemini", "content": "on it"},
        *[{"id": "2", "type": "gemini", "content": "on it", "toolCalls": [CALL]}] * 2,
        {"id": "3", "type": "user", "content": [{"functionResponse": {}}]},
        {"id": "4", "type": "error", "content": "overloaded"},
    ],
}


def line(entry):
    return json.dumps(entry, separators=(",", ":")).encode() + b"\n"


def at(second, kind, text):
    return line(claude(kind, text, timestamp=datetime.fromtimestamp(second, UTC).isoformat()))


def opened(home, agent="claude"):
    path = home / PATHS[agent]
    path.parent.mkdir(parents=True, exist_ok=True)
    return path, conversations.transcript(agent, Place(str(home), "/", ID), f"{home}/kept")


def said(transcript):
    return [(message.kind, message.text) for message in transcript.read()]


@pytest.mark.parametrize("agent", ENTRIES)
def test_only_what_was_said_is_read_between_torn_and_unknown_lines(agent, tmp_path):
    path, transcript = opened(tmp_path, agent)
    assert (transcript.exists(), said(transcript)) == (False, [])
    junk = b"".join(x + b"\n" for x in JUNK)
    path.write_bytes(b"\xef\xbb\xbf" + junk.join(line(x).replace(b"\n", b"\r\n") for x in ENTRIES[agent]))
    assert (said(transcript), said(transcript)) == (SAID, [])


def test_claudes_commands_and_queued_prompts_read_as_they_were_typed(tmp_path):
    path, transcript = opened(tmp_path)
    command = "<command-message>fix</command-message>\n<command-name>/fix</command-name><command-args>7</command-args>"
    entries = [claude("user", x) for x in (command, "<local-command-stdout>x", "<bash-input>ls</bash-input>")]
    entries.append({"type": "attachment", "attachment": {"type": "queued_command", "prompt": "and then"}})
    path.write_bytes(b"".join(map(line, entries)))
    assert said(transcript) == [("prompt", "/fix 7"), ("prompt", "!ls"), ("prompt", "and then")]


def test_a_compressed_transcript_is_read_and_a_damaged_one_is_named(tmp_path):
    path, transcript = opened(tmp_path, "codex")
    packed = path.with_suffix(".jsonl.zst")
    packed.write_bytes(zstandard.compress(b"".join(map(line, ENTRIES["codex"] * 2))))
    transcript.seek(lambda message: message.kind == "prompt")
    assert said(transcript) == SAID
    packed.write_bytes(b"damaged")
    with pytest.raises(OSError, match=packed.name):
        said(opened(tmp_path, "codex")[1])


@settings(max_examples=60)
@given(
    st.lists(st.tuples(st.sampled_from(["user", "assistant", "result"]), st.sampled_from([1, 9, 70_000])), max_size=12),
    st.lists(st.floats(0, 1), max_size=6),
)
def test_any_way_of_writing_and_of_seeking_reads_each_message_once(tmp_path_factory, plan, cuts):
    home = tmp_path_factory.mktemp("home")
    path, follower = opened(home)
    texts = [(kind, f"{n} " + "é" * size) for n, (kind, size) in enumerate(plan)]
    data = b"".join(
        line(claude("user", [{"tool_use_id": "c", "content": text}])) if kind == "result" else at(n + 1, kind, text)
        for n, (kind, text) in enumerate(texts)
    )
    wanted = [("prompt" if kind == "user" else "answer", text) for kind, text in texts if kind != "result"]
    followed = []
    for end in sorted({*(int(cut * len(data)) for cut in cuts), max(len(data) - 1, 0), len(data)}):
        path.write_bytes(data[:end])
        followed += said(follower)
    assert followed == wanted
    _, transcript = opened(home)
    transcript.seek(lambda message: message.kind == "prompt")
    assert said(transcript) == wanted[max((n for n, x in enumerate(wanted) if x[0] == "prompt"), default=0) :]


def test_a_follower_carries_on_after_a_rewind_and_in_the_kept_copy(tmp_path):
    path, transcript = opened(tmp_path)
    path.write_bytes(at(1, "user", "first") + at(2, "user", "taken back"))
    assert len(said(transcript)) == 2
    path.write_bytes(at(1, "user", "first") + at(3, "user", "a longer one in its place"))
    assert said(transcript) == [("prompt", "a longer one in its place")]
    with path.open("ab") as file:
        file.write(at(4, "assistant", "last"))
    (tmp_path / "kept").mkdir()
    path.rename(tmp_path / "kept" / path.name)
    assert said(transcript) == [("answer", "last")]


def test_tool_results_are_never_held_and_the_last_turn_is_found_from_the_end(tmp_path):
    path, transcript = opened(tmp_path)
    result = line(claude("user", [{"tool_use_id": "c", "content": "x" * 2**23}]))
    path.write_bytes(at(1, "user", "first") + result + at(2, "assistant", "done"))
    tracemalloc.start()
    found, peak = said(transcript), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (len(found), peak < 2**20) == (2, True)

    path.write_bytes(at(1, "user", "early") * 20_000)
    looked_at = []
    transcript.seek(lambda message: looked_at.append(message) or True)
    assert 0 < len(looked_at) < 1000


def test_opencodes_rows_are_read_once_they_are_complete(tmp_path):
    db = sqlite3.connect(path := tmp_path / "opencode.db", isolation_level=None)
    db.executescript(
        "PRAGMA synchronous = OFF; CREATE TABLE message (id PRIMARY KEY, session_id, time_created, data);"
        "CREATE TABLE part (id PRIMARY KEY, message_id, time_created, data)"
    )

    def write(number, role, *parts, **fields):
        data = json.dumps({"role": role, "time": {}, **fields})
        db.execute("REPLACE INTO message VALUES (?, ?, ?, ?)", (f"m{number}", ID, number, data))
        for n, part in enumerate(parts):
            text = part if isinstance(part, str) else json.dumps({"type": "text"} | part)
            db.execute("REPLACE INTO part VALUES (?, ?, ?, ?)", (f"p{number}-{n}", f"m{number}", number, text))

    transcript = conversations.transcript("opencode", Place(str(path), "/", ID), "")
    for number in range(1, 151):
        write(number, "user", {"text": "earlier"})
    write(200, "user", {"text": "go"}, {"text": "a reminder", "synthetic": True}, "{torn", {"type": "tool"})
    write(201, "assistant", {"text": "on"}, {"type": "tool", "tool": "sh", "state": {"status": "pending"}})
    write(202, "user", {"text": "queued"})
    assert said(transcript) == [*[("prompt", "earlier")] * 150, SAID[0], ("prompt", "queued")]
    running = {"type": "tool", "tool": "sh", "state": {"status": "running", "input": CALL["args"]}}
    error = {"name": "APIError", "data": {"message": "overloaded"}}
    write(201, "assistant", {"text": "on it", "time": {"end": 1}}, running, error=error)
    write(203, "assistant", {"text": "a summary", "time": {"end": 1}}, summary=True)
    assert (said(transcript), said(transcript)) == (SAID[1:], [])
    transcript = conversations.transcript("opencode", Place(str(path), "/", ID), "")
    transcript.seek(lambda message: message.text == "go")
    assert said(transcript) == [*SAID, ("prompt", "queued")]
    db.close()


@given(st.recursive(st.none() | st.text() | st.integers(), lambda x: st.lists(x) | st.dictionaries(st.text(), x)))
@settings(max_examples=40)
def test_a_tool_call_is_one_short_line_whatever_its_arguments(arguments):
    text = common.call("tool", arguments)
    assert (text.startswith("tool"), len(text.splitlines()), len(text) <= 200) == (True, 1, True)
