"""A real Prometheus on a real watchdog."""

import json
import time

import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.monitoring.exposition import LABELS
from tests.support import prometheus
from tests.support.commands import run
from tests.support.waiting import until

pytestmark = pytest.mark.monitoring


def test_an_ignored_nudge_fires_the_alert_a_turn_clears_it_and_every_panel_has_data(machine, tmp_path):
    if reason := prometheus.unavailable():
        pytest.skip(reason)
    machine.configure("prompts: {confirm_within: 1s}")
    machine.agent("owes", "--lease", "pr-1")
    machine.agent("free")
    [(free,)] = machine.stored("SELECT id FROM sessions WHERE name = 'free'")
    limit = {"kind": "five_hour", "percentUsed": 25, "resetsAt": "2200-01-01T00:00:00Z"}
    stated = {"usd": 0.5, "at": time.time() * 1000, "limits": [limit]}  # as Claude Code's mod writes it
    machine.write(f"{machine.paths.session_state(free)}/cost-run.json", json.dumps(stated))
    assert machine.json("usage", "free")[0]["cost_usd"] == 0.5
    machine.behave("owes", never_submits=True)
    machine.power_cut()
    machine.wait("free", resumed_idle=True)
    machine.event("owes", "nudge", "unconfirmed")

    exposition = machine.scrape()
    run("promtool", "check", "metrics", input=exposition)
    served = {
        x.name: set(x.labels) - {"session", "user"}
        for family in text_string_to_metric_families(exposition)
        for x in family.samples
    }
    assert served == {name: set(labels) for name, labels in LABELS.items()}

    with prometheus.Prometheus(tmp_path, prefix=machine.network.enter, hold="2s") as server:
        until(lambda: server.alerts("HostagentResumedIdle", "firing"), "the alert")
        assert [alert["labels"]["session"] for alert in server.alerts("HostagentResumedIdle")] == ["owes"]
        for query in prometheus.dashboard_queries():
            until(lambda query=query: server.answer(query), f"data for {query.name}")
        machine.behave("owes")
        machine.press("owes", "C-u")
        machine.cli("send", "owes", "carry on", "--reply")
        until(lambda: not server.alerts("HostagentResumedIdle"), "the alert to clear")


def test_a_queue_behind_max_active_raises_nothing_and_a_persons_move_raises_its_alert(machine, tmp_path):
    if reason := prometheus.unavailable():
        pytest.skip(reason)
    machine.configure("groups: {batch: {max_active: 1}}\nnudge: {enabled: false}")
    machine.agent("first", "--group", "batch", prompt="[[hold]]")
    machine.cli("add", "second", "--agent", "claude", "--group", "batch", "--prompt", "go", "--no-wait")
    machine.agent("broke", prompt="[[err 529]]")
    until(lambda: machine.metric("session_waits_for_group", session="second"), "the wait for a place")
    assert machine.status("second")["state"] == "queued"

    with prometheus.Prometheus(tmp_path, prefix=machine.network.enter, hold="1s") as server:
        [alert] = until(lambda: server.alerts("HostagentSessionNeedsYou", "firing"), "the alert")
        assert alert["annotations"]["description"].startswith("broke on root@box waits for a person (turn-failed).")
        assert [x["labels"] for x in server.alerts() if "session" in x["labels"]] == [alert["labels"]]
