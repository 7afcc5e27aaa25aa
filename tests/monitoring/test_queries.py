"""The rules and the dashboard's queries in a real Prometheus that scrapes stand-ins for watchdogs."""

import pytest

from tests.monitoring.exposition import STATES, exposition, serving
from tests.support.prometheus import Prometheus, dashboard, dashboard_queries, unavailable
from tests.support.waiting import until

pytestmark = [pytest.mark.monitoring, pytest.mark.skipif(bool(unavailable()), reason=str(unavailable()))]

RESUMED_IDLE = "state=idle resumed_idle owes_work leases=open move=agent"
LISTENER = {
    "api": RESUMED_IDLE,
    "docs": "state=idle resumed_idle",
    "web": "state=blocked blocked=login needs=blocked move=person",
    "loop": "state=failed crash_looping needs=failed needs=crash-looping",
    "old": "state=stopped leases=stranded needs=stranded move=person",
    "slow": "state=idle owes_work stalled leases=expired prompts=unconfirmed prompts=cancelled needs=stalled",
    "held": "state=idle owes_work needs=prompt-held move=person",
    "cut": "state=idle owes_work move=person",
    "halted": "state=stopped owes_work move=person",
    "waits": "state=idle resumed_idle move=world",
    "next": "state=queued waits_for_group owes_work move=agent",
}


def textfiles():
    """One box with three users who each have a session named api."""
    return (
        exposition({"api": RESUMED_IDLE}, user="ci")
        + exposition({"api": "state=working owes_work"}, user="dev")
        + exposition({"api": "state=idle resumed_idle"}, user="ops")
    )


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    with (
        serving(lambda: exposition(LISTENER, user="me")) as listener,
        serving(lambda: exposition({"api": RESUMED_IDLE}, user="intruder")) as displaced,
        serving(textfiles) as node,
        serving(lambda: "not metrics") as broken,
        Prometheus(
            tmp_path_factory.mktemp("fleet"),
            {listener: "me", broken: "down", displaced: "displaced"},
            other_jobs={"node": [node], "unrelated": [broken]},
            hold="1s",
        ) as prometheus,
    ):
        scraped = "count_over_time(hostagent_build_info[1m]) > 2 or count_over_time(up[1m]) > 2"
        until(lambda: len(prometheus.query(scraped)) == 9, "every target to be scraped")
        yield prometheus


def answer(prometheus, name, **chosen):
    [query] = [query for query in dashboard_queries(**chosen) if query.name == name]
    return until(lambda: prometheus.answer(query), name)


@pytest.mark.parametrize("job", [".+", "hostagent", "node"])
def test_every_dashboard_query_returns_data(fleet, job):
    queries = dashboard_queries(job=job)
    until(lambda: all(map(fleet.answer, queries)), lambda: [query.name for query in queries if not fleet.answer(query)])


@pytest.mark.parametrize(
    ("panel", "everywhere"),
    [
        ("Your move", 6),
        ("The agent's move", 3),
        ("The world's move", 1),
        ("Unsent notifications", 0),
        ("Resumed idle", 2),
        ("Stalled", 1),
        ("Blocked", 1),
        ("Failing", 1),
        ("Stranded leases", 1),
        ("Expired leases", 1),
        ("Failed prompts", 2),
        ("Watchdogs down", 2),
    ],
)
def test_the_top_row_counts_what_needs_a_person(fleet, panel, everywhere):
    assert answer(fleet, f"{panel}/A") == [({}, everywhere)]
    assert answer(fleet, f"{panel}/A", job="node", user="dev") == [({}, 0)]


def test_no_panel_shows_a_reassuring_zero_without_a_watchdog(fleet):
    assert [query.name for query in dashboard_queries(job="unrelated") if fleet.answer(query)] == ["$job"]


def test_the_table_gives_each_session_with_its_cause(fleet):
    rows = answer(fleet, "Sessions that need you/A")
    assert {(labels.get("user"), labels["session"], labels["why"]) for labels, _ in rows} == {
        ("me", "api", "resumed idle, owes work"),
        ("ci", "api", "resumed idle, owes work"),
        ("me", "web", "blocked: login"),
        ("me", "loop", "crash loop"),
        ("me", "loop", "failed"),
        ("me", "old", "stranded lease"),
        ("me", "slow", "stalled"),
        ("me", "slow", "expired lease"),
        ("me", "slow", "unconfirmed prompt"),
        ("me", "slow", "cancelled prompt"),
        ("me", "held", "prompt-held"),
        ("me", "cut", "your move"),
    }


def test_the_timeline_has_a_lane_for_each_users_session(fleet):
    names = dict(enumerate([*STATES, "resumed idle"], start=1))
    lanes = {labels["user"]: names[values[-1]] for labels, values in answer(fleet, "State/A", job="node")}
    assert lanes == {"ci": "resumed idle", "dev": "working", "ops": "idle"}


def test_each_fault_fires_its_alert(fleet):
    expected = {
        ("HostagentResumedIdle", "me", "api"),
        ("HostagentResumedIdle", "ci", "api"),
        ("HostagentSessionBlocked", "me", "web"),
        ("HostagentSessionCrashLooping", "me", "loop"),
        ("HostagentLeaseStranded", "me", "old"),
        ("HostagentSessionStalled", "me", "slow"),
        ("HostagentLeaseExpired", "me", "slow"),
        ("HostagentPromptUnconfirmed", "me", "slow"),
        ("HostagentPromptUndelivered", "me", "slow"),
        ("HostagentSessionNeedsYou", "me", "held"),
        ("HostagentSessionNeedsYou", "me", "cut"),
        ("HostagentWatchdogDown", "down", None),
        ("HostagentWatchdogDisplaced", "displaced", None),
    }

    def firing():
        labels = [alert["labels"] for alert in fleet.alerts(state="firing")]
        return {(each["alertname"], each.get("user"), each.get("session")) for each in labels}

    until(lambda: firing() == expected, lambda: f"these to change: {firing() ^ expected}")


def test_a_query_that_does_not_parse_is_refused(fleet):
    with pytest.raises(AssertionError, match="parse error"):
        fleet.query("sum(")


def test_a_removed_session_leaves_no_row_in_any_table(tmp_path):
    sessions = {"api": RESUMED_IDLE, "gone": RESUMED_IDLE}
    tables = {panel["title"] for panel in dashboard()["panels"] if panel["type"] == "table"}
    queries = [query for query in dashboard_queries() if query.name.partition("/")[0] in tables]

    def rows(name):
        return {x.name for x in queries if any(labels.get("session") == name for labels, _ in server.answer(x))}

    with (
        serving(lambda: exposition(dict(sessions), user="me")) as address,
        Prometheus(tmp_path, {address: "me"}) as server,
    ):
        until(lambda: "All sessions/D" in rows("gone"), "the session's restarts")
        del sessions["gone"]
        until(lambda: not rows("gone"), lambda: rows("gone"))
        assert "All sessions/D" in rows("api")


def test_the_shipped_configuration_reports_a_box_without_a_watchdog(tmp_path):
    with Prometheus(tmp_path, {}, hold="1s") as prometheus:
        until(lambda: prometheus.alerts("HostagentNoWatchdogs", "firing"), "the alert")
