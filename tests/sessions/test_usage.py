"""Usage and budgets, with the stand-in."""

from pathlib import Path

from tests.support.waiting import until


def used(machine, *words):
    return {next(iter(row.values())): row["input_tokens"] for row in machine.json("usage", *words)}


def test_totals_survive_odd_lines_a_clear_a_rename_and_a_removal(machine):
    machine.agent("api", "--group", "g", prompt="[[spend 100]]")
    until(lambda: machine.metric("tokens_total", session="api", kind="input") == 100, "the watchdog's own reading")
    (transcript,) = Path(machine.home).glob(".claude/projects/*/*.jsonl")
    with open(transcript, "a") as file:
        file.write('"usage"\n{"type":"assistant","usage":1}\n{"usage\n')
    machine.cli("send", "api", "[[spend 20]]", "--reply")
    machine.cli("send", "api", "/clear", "--command")
    machine.cli("send", "api", "[[spend 3]]", "--reply")
    machine.cli("rename", "api", "web")
    machine.cli("send", "web", "[[spend 4000]]", "--reply")
    machine.cli("rm", "web")
    counts = {"input_tokens": 4123, "output_tokens": 0, "cache_read_tokens": 41230, "cache_write_tokens": 0}
    assert machine.json("usage") == [{"session": "web", **counts, "cost_usd": None}]
    assert used(machine, "--by", "group", "--since", "1h") == {"g": 4123}
    assert "4,123" in machine.cli("usage", "web").stdout
    assert machine.cli("usage", "api", check=False).returncode == 4
    assert "Traceback" not in machine.journal()


def test_an_adopted_conversation_counts_from_its_adoption(machine):
    conversation = machine.agent("old", prompt="[[spend 100]]")["conversation"]
    machine.cli("rm", "old")
    machine.cli("add", "new", "--agent", "claude", "--conversation", conversation)
    machine.cli("send", "new", "[[spend 7]]", "--reply")
    assert used(machine) == {"old": 100, "new": 7}


def test_a_budget_interrupts_once_holds_prompts_and_lets_go_when_raised(machine):
    machine.cli("add", "api", "--agent", "claude", "--budget", "100", "--prompt", "[[spend 99]]", "--reply")
    machine.cli("send", "api", "[[spend 1]] [[hold]]")
    blocked = machine.wait("api", state="blocked", reason="budget")
    assert [debt["kind"] for debt in blocked["debts"]] == ["interrupted", "budget"]
    assert "its budget (100 tokens a day) is spent" in machine.cli("ls").stdout
    machine.cli("send", "api", "later", "--no-wait")
    machine.event("api", "waiting", "the prompt waits for the budget")
    assert len(machine.prompts("api")) == 2
    machine.cli("set", "api", "--budget", "1k")
    machine.wait("api", lambda _: len(machine.prompts("api")) == 4, state="idle", move=None)
    assert "daily budget" in machine.prompts("api")[2]
    assert [len(machine.events("api", kind)) for kind in ("interrupt", "alarm")] == [1, 1]


def test_a_group_shares_its_budget_and_a_typed_turn_is_left_alone(machine):
    machine.configure("groups: {g: {budget: 100}}")
    machine.agent("one", "--group", "g", prompt="[[spend 60]]")
    machine.agent("two", "--group", "g")
    machine.behave("two", hold=True)
    machine.type("two", "[[spend 40]]")
    machine.wait("one", state="blocked", reason="budget")
    machine.event("two", "blocked", "the budget of its group g")
    assert machine.status("two")["state"] == "working"
    machine.behave("two")
    assert [debt["kind"] for debt in machine.wait("two", reason="budget")["debts"]] == ["budget"]
    machine.configure("groups: {g: {budget: 1k}}")
    machine.cli("send", "one", "go on", "--reply")
    assert len(machine.events("one", "alarm") + machine.events("two", "alarm")) == 1
    assert machine.events("two", "interrupt") == []


def test_a_dollar_budget_needs_a_stated_cost(machine):
    machine.program("codex", "exit 1")
    refused = machine.cli("add", "x", "--agent", "codex", "--budget", "5usd", check=False)
    assert (refused.returncode, "states no cost" in refused.stderr) == (2, True)
    machine.agent("api", "--budget", "5usd")
    machine.configure("prompts: {native: false}")
    machine.cli("restart", "api")
    machine.event("api", "alarm", "only on the native channel")
    machine.wait("api", state="blocked", reason="budget")
