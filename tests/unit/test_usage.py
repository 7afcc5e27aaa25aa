"""Reading usage, and the decisions about budgets."""

import json

import pytest

from hostagent.agents import usage as sources
from hostagent.agents.common.base import Place
from hostagent.agents.common.usage import Reading
from hostagent.model import values
from hostagent.model.prompts import Receipt
from hostagent.model.usage import Quota, Usage
from hostagent.policy import alarms, budgets, debts, prompts, reconcile, status
from hostagent.store import usage
from hostagent.store.database import Database
from tests.unit.builders import SETTINGS, at, defined, hear, launched

TALK = "0" * 8 + "-0000" * 3 + "-" + "0" * 12


def line(key, output, year=2027):
    message = {"id": key, "usage": {"output_tokens": output}}
    return json.dumps({"type": "assistant", "timestamp": f"{year}-01-01T00:00:00Z", "message": message}) + "\n"


def test_each_request_counts_once_whatever_becomes_of_its_file(tmp_path):
    db, record, positions = Database(str(tmp_path / "store"), "boot"), defined(), {}
    path = tmp_path / "talk.jsonl"

    def read(text):
        path.write_text(text)
        reading = Reading(positions)
        reading.since_wall = 1.7e9
        sources.read("claude", Place(str(tmp_path), "/", "talk", str(path)), str(tmp_path), reading)
        positions.update(reading.moved)
        for request in reading.requests:
            usage.book(db, record, request, "today")
        return len(reading.requests), usage.sums(db, "session")["s1"].output

    odd = "".join(line("x", count) for count in (-1, "9", 1e30, float("nan"), [1])) + line(None, 1) + line("\ud800", 1)
    first = line("before", 1000, 2020) + odd + line("a", 1) + line("a", 5)
    assert read(first + line("b", 20)[:-5]) == (2, 5)
    assert read(first + line("b", 20)) == (1, 25)
    assert read(first + line("b", 20)) == (0, 25)
    assert read(line("b", 20) + line("c", 300)) == (2, 325)
    db.close()


def test_the_quota_is_read_where_an_agent_states_it(tmp_path):
    limit = {"kind": "five_hour", "percentUsed": 25, "resetsAt": "2033-05-18T03:33:20Z"}
    (tmp_path / "cost-run.json").write_text(json.dumps({"usd": 1.5, "at": 1e12, "limits": [limit]}))
    limits = {"primary": {"used_percent": 25, "window_minutes": 300, "resets_at": 2e9}, "secondary": None}
    event = {"timestamp": "2001-09-09T01:46:40Z", "type": "event_msg"}
    (path := tmp_path / f"{TALK}.jsonl").write_text(
        json.dumps(event | {"payload": {"type": "token_count", "rate_limits": limits}}) + "\n"
    )
    for agent, costs in (("claude", [1.0]), ("codex", [])):
        reading = Reading({"cost-run.json": "0.5 0"})
        sources.read(agent, Place(str(tmp_path), "/", TALK, str(path)), str(tmp_path), reading)
        assert [*reading.quotas.values()] == [Quota("five_hour", 0.25, 2e9, 1e9)]
        assert [request.usage.cost for request in reading.requests] == costs


def test_a_halted_turn_is_nudged_when_the_day_turns():
    now = at(10)
    record = prompts.enqueue(launched(defined(budget="100"), at(0)), Receipt("send"), True, now)
    record = hear(record, now, "prompt", prompt="<task-notification>", automatic=True)
    by_day = {budgets.day(now.wall): Usage(50, 30, 10**6, 20)}
    assert budgets.is_spent("100", by_day, now)
    assert not budgets.is_spent("101", by_day, now)
    record = budgets.review(record, "its budget is spent", False, now)
    assert budgets.must_halt(record, now)
    assert not budgets.must_halt(hear(record, now, "prompt", prompt="typed"), now)
    assert not budgets.must_halt(hear(record, now, "dialog"), now)
    record = budgets.halt(record, now)
    assert not budgets.must_halt(record, now)
    record, told = alarms.announce(status.stamp(record, hear(record, now, "cancelled"), now), SETTINGS, now)
    assert [alarm.episode for alarm in told] == [alarms.OVER_BUDGET]

    late, tomorrow = (at(10 + budgets.until_tomorrow(now) + seconds) for seconds in (-1, 1))
    assert budgets.is_spent("100", by_day, late)
    assert (reconcile.due(record, SETTINGS, late), alarms.announce(record, SETTINGS, late)[1]) == (None, [])
    assert not debts.stalled(record, SETTINGS, late)
    assert not budgets.is_spent("100", by_day, tomorrow)
    record = budgets.review(record, None, False, tomorrow)
    assert reconcile.due(record, SETTINGS, tomorrow) == "nudge"
    assert alarms.announce(record, SETTINGS, tomorrow)[1] == []


def test_a_budget_is_tokens_or_dollars():
    given = ["1.1k", "2M", " 7 ", "5USD", "0.50 usd", "10usd"]
    assert [*map(values.budget, given)] == ["1100", "2000000", "7", "5usd", "0.5usd", "10usd"]
    for text in ("0", "0usd", "1.5", "-1", "$5", "5eur", "", "1e9"):
        with pytest.raises(ValueError, match="a budget is"):
            values.budget(text)
