"""What each agent's transcript adds to its hooks, in the forms that the real CLIs wrote."""

import json
import os
import sqlite3
import time

import pytest

from hostagent.model.observation import Screen
from tests.unit.test_agents import (
    ID,
    START,
    claude,
    codex,
    copilot,
    event,
    gemini,
    message,
    opencode,
    rollout,
    transcript,
)


def said(kind, content, stop_reason=None, **fields):
    return {"type": kind, "message": {"content": content, "stop_reason": stop_reason}, **fields}


def claude_error(error, text):
    return said("assistant", [{"type": "text", "text": text}], isApiErrorMessage=True, error=error)


def item(kind, text=""):
    return rollout("item_completed", item={"type": kind, "content": [{"text": text}]})


def codex_error(info, text):
    return rollout("task_complete", error={"message": text, "codex_error_info": info})


def hook_end(kind, **output):
    return event("hook.end", hookType=kind, output=output)


def copilot_error(text, **fields):
    return event("session.error", message=text, originatingMessageId="1", **fields)


ANSWER = said("assistant", [{"type": "text", "text": "yes"}], "end_turn")
DURATION = {"type": "system", "subtype": "turn_duration"}
ESC = said("user", [{"type": "text", "text": "[Request interrupted by user]"}])
REFUSAL = {"type": "system", "subtype": "informational", "promptSubmitEnding": {"ending": {"reason": "no way"}}}
REWIND = event("session.usage_checkpoint", promptCacheBreakState=[{"pendingRewriteSources": ["rewind"]}])
# The first entry comes before the prompt's hook, which fires at HOOK.
OPENINGS = {
    claude: [said("user", "go", permissionMode="default")],
    codex: [rollout("task_started"), item("UserMessage", "go")],
    copilot: [event("hook.start", hookType="userPromptSubmitted"), event("user.message", content="go")],
    gemini: [message("user", "<session_context>"), message("user", "go")],
}
HOOK = START + 1.5
ENDINGS = [
    (claude, [ANSWER, DURATION, {"type": "last-prompt"}], "done yes"),
    (claude, [ANSWER, said("user", "Stop hook feedback:", isMeta=True, hookFeedback={"event": "Stop"})], None),
    (claude, [ESC], "cancelled"),
    (claude, [ESC, DURATION], "cancelled"),
    (claude, [said("user", [{"type": "tool_result", "content": "[Request interrupted by user]"}])], None),
    (claude, [claude_error("server_error", "API Error: 529 x")], "failed transient API Error: 529 x"),
    (claude, [claude_error("unknown", "Connection error.")], "failed transient Connection error."),
    (claude, [claude_error("unknown", "API Error: 400 bad timeout")], "failed API Error: 400 bad timeout"),
    (claude, [claude_error("authentication_failed", "Please run /login")], "failed login Please run /login"),
    (codex, [rollout("task_complete", last_agent_message="yes"), item("CommandExecution")], "done yes"),
    (codex, [rollout("task_complete")], "done"),
    (codex, [item("AgentMessage"), item("HookPrompt")], None),
    (codex, [rollout("turn_aborted", reason="interrupted")], "cancelled"),
    (codex, [rollout("turn_aborted", reason="replaced")], "idle"),
    (codex, [codex_error("other", '{"error": {"message": "a 429"}}')], "failed a 429"),
    (codex, [codex_error("other", "stream disconnected")], "failed transient stream disconnected"),
    (codex, [codex_error({"x": {"http_status_code": 529}}, "529, url: u?key=k")], "failed transient 529"),
    (codex, [codex_error({"x": {"http_status_code": 401}}, "no")], "failed login no"),
    (codex, [codex_error("usage_limit_exceeded", "no")], "failed limit no"),
    (copilot, [event("assistant.message", content="yes"), hook_end("agentStop")], "done yes"),
    (copilot, [event("assistant.message", content="yes"), hook_end("agentStop", decision="block")], None),
    (copilot, [event("assistant.turn_start"), hook_end("agentStop") | {"agentId": "inner"}], None),
    (copilot, [event("abort", reason="user_abort")], "cancelled"),
    (copilot, [copilot_error("retried 5 times. Last error: gone")], "failed transient gone"),
    (copilot, [copilot_error("no", errorType="quota", statusCode=402)], "failed limit no"),
    (copilot, [event("session.error", errorType="mcp")], None),
    (gemini, [message("info", "Request cancelled."), {"$set": {}}], "cancelled"),
    (gemini, [message("error", "[API Error: 401]"), message("info", "F12")], "failed login API Error: 401"),
    (gemini, [message("error", '[API Error: {"error":{"message":"x","code":503}}]')], "failed transient API Error: x"),
    (gemini, [message("error", "[API Error: daily quota]")], "failed limit API Error: daily quota"),
    (gemini, [message("gemini", "[API Error: 429] is what you saw")], None),
]  # fmt: skip
every_agent = pytest.mark.parametrize("agent", OPENINGS, ids=lambda x: x.name)


def summary(signal):
    facts = signal and (signal.kind, signal.transient and "transient", signal.block, signal.error, signal.reply)
    return signal and " ".join(filter(None, facts))


def in_turn(place, since=HOOK, **fields):
    return place._replace(in_turn=True, busy=True, turn_wall=since, heard_wall=since, **fields)


def showing(kind, title=""):
    return lambda: (kind, Screen("", "", title))


@pytest.mark.parametrize(("agent", "entries", "expected"), ENDINGS, ids=[f"{x[0].name} {x[2]}" for x in ENDINGS])
def test_a_turn_ends_as_its_transcript_says_whichever_hooks_are_lost(agent, entries, expected, tmp_path):
    place = transcript(tmp_path, agent, *OPENINGS[agent], *entries)
    assert summary(agent.read_status(in_turn(place))) == expected

    prompt = agent.read_status(place)
    assert (prompt.kind, prompt.prompt, prompt.tentative) == ("prompt", "go", False)
    place = place._replace(turn_wall=prompt.written_wall)
    assert summary(agent.read_status(place._replace(in_turn=True, busy=True))) == expected
    if expected:
        assert agent.read_status(place) is None

    # The end of an earlier turn or run says nothing of this one.
    assert agent.read_status(in_turn(place, START + 60)) is None
    assert agent.read_status(place._replace(started_wall=START + 60, turn_wall=0)) is None


@every_agent
def test_a_prompt_is_accepted_only_once_it_is_in_the_transcript(agent, tmp_path):
    place = in_turn(transcript(tmp_path, agent, *OPENINGS[agent][:-1]), offered=True)
    assert agent.read_status(place) is None
    transcript(tmp_path, agent, *OPENINGS[agent])
    assert agent.read_status(place).kind == "accepted"


@pytest.mark.parametrize(
    ("agent", "entries", "reason"),
    [
        (claude, [{"type": "mode"}, REFUSAL], "no way"),
        (codex, [rollout("task_started"), rollout("task_complete")], "see its screen for the reason"),
        (copilot, [OPENINGS[copilot][0], hook_end("userPromptSubmitted", decision="block", reason="no way")], "no way"),
        (gemini, [{}, message("warning", "Agent execution blocked: no way"), message("info", "F12")], "no way"),
    ],
    ids=["claude", "codex", "copilot", "gemini"],
)
def test_a_rejected_prompt_is_reported_with_the_reason(agent, entries, reason, tmp_path):
    place = in_turn(transcript(tmp_path, agent, *entries), offered=True)
    assert summary(agent.read_status(place)) == f"rejected {reason}"


def claude_place(home, status, *entries, written=START + 30, **fields):
    (home / "sessions").mkdir(exist_ok=True)
    (home / "sessions/7.json").write_text(json.dumps({"sessionId": ID, "status": status, "cwd": "/tree", **fields}))
    os.utime(home / "sessions/7.json", (written, written))
    return transcript(home, claude, *OPENINGS[claude], *entries)._replace(pid=7, turn_wall=HOOK, heard_wall=HOOK)


def test_claudes_silent_esc_needs_the_prompt_back_in_the_box(tmp_path):
    place = in_turn(claude_place(tmp_path, "idle"))
    assert claude.read_status(place._replace(look=showing("draft"))).kind == "cancelled"
    assert claude.read_status(place._replace(look=showing("empty"))).kind == claude.read_status(place).kind == "idle"
    assert claude.read_status(in_turn(claude_place(tmp_path, "idle", written=time.time()))) is None


def test_a_prompt_that_claude_left_unanswered_earlier_does_not_confirm_the_next(tmp_path):
    place = in_turn(claude_place(tmp_path, "busy", promptedAt=(START + 29) * 1000), START + 30, offered=True)
    assert claude.read_status(place).kind == "busy"
    place = in_turn(claude_place(tmp_path, "busy"), START + 30, offered=True, started_wall=START + 29)
    assert claude.read_status(place).kind == "busy"


def test_a_prompt_that_is_rejected_during_claudes_turn_does_not_end_it(tmp_path):
    assert claude.read_status(in_turn(claude_place(tmp_path, "busy", REFUSAL))).kind == "busy"


@pytest.mark.parametrize(
    ("status", "entries", "expected"),
    [
        ("shell", [ESC], ("idle", True)),
        ("idle", [ANSWER, DURATION], ("idle", False)),
        ("idle", [said("assistant", [{"type": "tool_use", "name": "CronCreate", "input": {}}])], ("idle", None)),
        ("busy", [ANSWER, DURATION | {"pendingBackgroundAgentCount": 1}], ("idle", True)),
        ("busy", [ANSWER, DURATION], ("busy", None)),
    ],
    ids=["a shell", "its end", "a timer", "a subagent", "compacting"],
)
def test_claudes_background_work_is_not_a_turn(status, entries, expected, tmp_path):
    signal = claude.read_status(claude_place(tmp_path, status, *entries)._replace(background=True))
    assert (signal.kind, signal.background, signal.directory) == (*expected, "/tree")


def test_copilots_rewind_cancels_only_a_turn_that_it_has_cut_out(tmp_path):
    ended = [*OPENINGS[copilot], event("assistant.message", content="yes"), hook_end("agentStop"), REWIND]
    place = transcript(tmp_path, copilot, *ended)
    assert copilot.read_status(in_turn(place)).kind == "done"
    assert copilot.read_status(in_turn(place, START + 4.5)).kind == "cancelled"


def test_geminis_unheard_prompt_is_found_after_a_turn_that_failed_at_once(tmp_path):
    entries = [*OPENINGS[gemini], message("error", "[API Error: 400]"), message("user", "next")]
    place = transcript(tmp_path, gemini, *entries)
    assert gemini.read_status(place._replace(turn_wall=START + 3)).prompt == "next"


def test_geminis_turn_goes_on_until_its_hooks_have_let_it_end(tmp_path):
    entries = [*OPENINGS[gemini], message("gemini", "yes")]
    place = in_turn(transcript(tmp_path, gemini, *entries), stopping=True)._replace(heard_wall=START + 3.5)
    assert gemini.read_status(place._replace(look=showing("empty", "✦  Working…"))) is None
    assert summary(gemini.read_status(place._replace(look=showing("empty", "◇  Ready")))) == "done yes"

    transcript(tmp_path, gemini, *entries, message("warning", "Agent execution blocked: again"))
    assert gemini.read_status(place._replace(look=showing("empty", "✦  Working…"))) is None
    for prompt, kind in (("again", "tool"), ("a person's", "prompt")):
        signal = gemini.read_hook("BeforeAgent", {"session_id": ID, "prompt": prompt}, START + 5)
        assert gemini.complete(signal, place).kind == kind


@pytest.mark.parametrize(
    ("answer", "part", "pid", "expected"),
    [
        ({"finish": "stop"}, {"type": "text", "text": "yes"}, None, "done yes"),
        ({"finish": "tool-calls"}, {"state": {"error": "no such file"}}, os.getpid(), None),
        ({"finish": "tool-calls"}, {"state": {"error": "The user rejected permission"}}, os.getpid(), "cancelled"),
        ({"error": {"name": "MessageAbortedError"}}, {}, os.getpid(), "cancelled"),
        ({"error": {"name": "MessageAbortedError"}}, {}, None, None),
        ({"error": {"name": "APIError", "data": {"statusCode": 529, "message": "x"}}}, {}, None, "failed transient x"),
    ],
    ids=["answered", "a tool failed", "refused", "esc", "a signal", "529"],
)
def test_opencodes_database_supplies_a_turn(answer, part, pid, expected, tmp_path):
    place = transcript(tmp_path, claude)._replace(home=f"{tmp_path}/opencode.db", pid=pid)
    rows = [({"role": "user"}, {"type": "text", "text": "go"}), ({"role": "assistant", **answer}, part)]
    database = sqlite3.connect(place.home, isolation_level=None)
    database.execute("CREATE TABLE message (id, session_id, time_created, data)")
    database.execute("CREATE TABLE part (id, message_id, time_updated, data)")
    for key, (data, content) in enumerate(rows, 1):
        stamp = (START + key) * 1000
        database.execute(
            "INSERT INTO message VALUES (?, ?, ?, ?)",
            (key, ID, stamp, json.dumps(data | {"time": {"completed": stamp}})),
        )
        database.execute("INSERT INTO part VALUES (?, ?, ?, ?)", (key, key, stamp, json.dumps(content)))
    database.close()
    assert opencode.read_status(place).prompt == "go"
    assert summary(opencode.read_status(in_turn(place))) == expected
    assert opencode.last_progress(place) == START + 2


@pytest.mark.parametrize(("agent", "below"), [(claude, f"{ID}/subagents/a.jsonl"), (gemini, f"{ID}/a.jsonl")])
def test_a_subagents_transcript_shows_life(agent, below, tmp_path):
    place = transcript(tmp_path, agent, *OPENINGS[agent])
    os.utime(place.transcript, (START, START))
    assert agent.last_progress(place) == START
    inner = tmp_path / os.path.dirname(place.transcript) / below
    inner.parent.mkdir(parents=True)
    inner.touch()
    assert agent.last_progress(place) == inner.stat().st_mtime
