"""`usage` against the mock model's own count, and a budget, with real agents."""

import pytest

from tests.agents.rig import NAME
from tests.support.waiting import until

pytestmark = pytest.mark.agents


def counted(rig):
    (row,) = rig.machine.json("usage", NAME)
    return row


def agrees(rig):
    """Wait until the tokens are those of the mock's requests, apart from titles, and return the row."""

    def compared():
        row, requests = counted(rig), len(rig.model.turns()) + len(rig.model.tool_results())
        kinds = ("input", "output", "cache_read", "cache_write")
        return [row[f"{kind}_tokens"] for kind in kinds], [7 * requests, 5 * requests, 3 * requests, 0]

    until(lambda: len({*map(tuple, compared())}) == 1, lambda: f"these to agree: {compared()}", 60)
    return counted(rig)


def test_the_tokens_are_those_that_the_model_has_counted(rig):
    rig.start()
    if rig.agent == "pi":  # it has no subagents
        rig.send('[[call read {"path": "notes.txt"}]]')
    else:
        rig.send("[[delegate]]")
        rig.turn("subtask")
    until(rig.model.tool_results, "the tool's result", 150)
    agrees(rig)
    assert rig.agent == "claude" or counted(rig)["cost_usd"] is None


@pytest.mark.parametrize("agent", ["claude"])
def test_totals_are_right_through_a_kill_a_clear_and_a_subagent(rig):
    def priced():
        """Every request of a turn costs the same, and one for a title costs no more."""
        row = agrees(rig)
        requests = row["output_tokens"] // 5
        least, most = requests * 0.999, (requests + len(rig.model.side_calls())) * 1.001
        return least <= (row["cost_usd"] or 0) / price <= most

    rig.start()
    first = until(lambda: counted(rig)["cost_usd"], "the cost", 60)
    rig.ask("second")
    price = until(lambda: counted(rig)["cost_usd"] - first, "the cost of the second turn", 60)
    rig.machine.cli("restart", NAME, "--timeout", "150s", timeout=180)  # the next run inherits the total
    before = rig.wait(state="idle")
    rig.ask("third")
    until(priced, lambda: counted(rig), 60)
    rig.signal("KILL")
    rig.wait(lambda status: status["pid"] not in (None, before["pid"]), state="idle")
    rig.ask("fourth")
    rig.send("/clear", "--command")
    rig.wait(lambda status: status["conversation"] != before["conversation"], state="idle")
    rig.send("[[delegate]]")
    rig.turn("subtask")
    until(rig.model.tool_results, "the tool's result", 150)
    until(priced, lambda: counted(rig), 60)
    total = counted(rig)
    assert total["output_tokens"] >= 5 * 7
    rig.machine.cli("rm", NAME)
    assert counted(rig)["output_tokens"] >= total["output_tokens"]


@pytest.mark.parametrize(("agent", "budget"), [("claude", "0.000001usd"), ("codex", "12")])
def test_a_turn_is_interrupted_at_its_budget_and_goes_on_when_that_is_raised(rig, budget):
    rig.start()
    rig.send("[[hold]]")
    rig.turn("[[hold]]")
    rig.machine.cli("set", NAME, "--budget", budget, env=rig.env)
    rig.debts(("interrupted", "agent"), ("budget", "person"), state="blocked", reason="budget")
    assert rig.nudges() == []
    rig.machine.cli("set", NAME, "--budget", "1M", env=rig.env)
    assert "daily budget" in rig.turn("This is hostagent").prompt
    rig.debts(state="idle")
    assert len(rig.machine.events(NAME, "interrupt")) == 1
