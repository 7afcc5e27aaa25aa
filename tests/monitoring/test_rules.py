"""The alert rules: their conventions, their runbook, and their promtool tests."""

import re

import pytest
import yaml

from tests.monitoring.exposition import unknown_in
from tests.support.commands import run
from tests.support.prometheus import CONFIG, DEPLOY, RULES, alert_rules, unavailable

RULE_TESTS = RULES.with_suffix(".test.yml")
DOCS = DEPLOY.parent / "docs"

each_rule = pytest.mark.parametrize("rule", alert_rules(), ids=lambda rule: rule["alert"])
needs_promtool = pytest.mark.skipif(bool(unavailable()), reason=str(unavailable()))


@each_rule
def test_an_alert_has_a_severity_and_says_what_to_run(rule):
    assert re.fullmatch(r"Hostagent([A-Z][a-z]+)+", rule["alert"])
    assert rule["labels"]["severity"] in ("warning", "critical")
    assert "{{" not in rule["annotations"]["summary"]
    assert "Run: hostagent " in rule["annotations"]["description"]


@each_rule
def test_an_alert_uses_only_exported_metrics(rule):
    assert unknown_in(rule["expr"]) == []


def test_a_misspelt_metric_or_label_value_is_noticed():
    assert unknown_in('hostagent_stalled or hostagent_session_state{job=~"$job", state=~"idle|busy"}') == [
        "hostagent_stalled",
        "hostagent_session_state state=busy",
    ]


def test_each_alert_links_to_its_own_runbook_section():
    sections = re.findall(r"^## (Hostagent\w+)$", (DOCS / "runbook.md").read_text(), re.MULTILINE)
    assert {rule["alert"]: rule["annotations"]["runbook_url"] for rule in alert_rules()} == {
        section: f"file:///usr/share/doc/hostagent/runbook.md#{section.lower()}" for section in sections
    }


@each_rule
def test_the_manual_gives_an_alerts_wait_and_severity(rule):
    name, severity = rule["alert"], rule["labels"]["severity"]
    row = f"| [{name}](runbook.md#{name.lower()}) | {rule['for']} | {severity} |"
    assert row in (DOCS / "monitoring.md").read_text()


@each_rule
def test_an_alert_has_a_promtool_test_of_its_whole_life(rule):
    names = [test["name"] for test in yaml.safe_load(RULE_TESTS.read_text())["tests"]]
    assert any(name.startswith(f"{rule['alert']} is pending, fires, recovers, and ends") for name in names)


@pytest.mark.monitoring
@needs_promtool
def test_promtool_accepts_the_configuration():
    assert f"{len(alert_rules())} rules found" in run("promtool", "check", "config", "--lint-fatal", CONFIG).stdout


@pytest.mark.monitoring
@needs_promtool
def test_the_promtool_tests_pass():
    assert "SUCCESS" in run("promtool", "test", "rules", RULE_TESTS).stdout


def test_every_alarm_has_an_alert():
    """HostagentSessionNeedsYou takes each alarm that it does not leave to one of these."""
    own_alerts = {
        "failed": 'state="failed"',
        "crash-looping": "hostagent_session_crash_looping == 1",
        "blocked": "hostagent_session_blocked == 1",
        "stalled": "hostagent_session_stalled == 1",
        "stranded": 'hostagent_session_leases{state="stranded"}',
        "expired": 'hostagent_session_leases{state="expired"}',
        "prompt-unconfirmed": 'hostagent_session_prompts{state="unconfirmed"}',
        **dict.fromkeys(("prompt-cancelled", "prompt-expired", "prompt-rejected"), "cancelled|expired|rejected"),
    }
    exprs = {rule["alert"]: rule["expr"] for rule in alert_rules()}
    left_out = "|".join(re.findall(r'alarm!~"(.*?)"', exprs.pop("HostagentSessionNeedsYou"))).split("|")
    assert sorted(left_out) == sorted(own_alerts)
    assert [
        alarm for alarm, text in own_alerts.items() if not any(text in x.split("\n")[0] for x in exprs.values())
    ] == []
