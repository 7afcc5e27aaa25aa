"""The dashboard's structure, after Grafana's schema (dashboard_kind.cue) and the rules of its dashboard-linter."""

import re

import pytest
import yaml

from tests.monitoring.exposition import STATES, unknown_in
from tests.support.prometheus import CONFIG, DEPLOY, dashboard

BOARD = dashboard()
PANELS = [panel for panel in BOARD["panels"] if panel["type"] != "row"]
VARIABLES = {variable["name"]: variable for variable in BOARD["templating"]["list"]}
DATASOURCE = {"type": "prometheus", "uid": "${datasource}"}

# The parts of the schema that the dashboard uses. A dict lists the keys allowed, a list gives the type of its items,
# and a set or range the values allowed. Grafana ignores a key that it does not know, so a typo would go unseen.
FIELD = {
    "unit": {"none", "s", "bytes", "percentunit", "currencyUSD"},
    "decimals": int,
    "min": int,
    "noValue": str,
    "displayName": str,
    "color": {"mode": {"thresholds", "palette-classic", "fixed"}, "fixedColor": str},
    "thresholds": {"mode": {"absolute", "percentage"}, "steps": [{"color": str, "value": int | None}]},
    "mappings": [{"type": {"value", "range", "regex", "special"}, "options": dict}],
    "custom": dict,
}
OVERRIDE = {"matcher": {"id": {"byName"}, "options": str}, "properties": [{"id": str, "value": object}]}
PANEL = {
    "id": int,
    "type": {"row", "stat", "table", "timeseries", "bargauge", "state-timeline"},
    "title": str,
    "description": str,
    "collapsed": bool,
    "panels": list,
    "gridPos": {"x": range(24), "y": range(1000), "w": range(1, 25), "h": range(1, 1000)},
    "datasource": {"type": str, "uid": str},
    "targets": [{"refId": str, "expr": str, "instant": bool, "range": bool, "format": {"table"}, "legendFormat": str}],
    "fieldConfig": {"defaults": FIELD, "overrides": [OVERRIDE]},
    "options": dict,
    "transformations": [{"id": {"merge", "organize"}, "options": dict}],
}
VARIABLE = {
    "name": str,
    "label": str,
    "description": str,
    "type": {"query", "datasource"},
    "datasource": {"type": str, "uid": str},
    "query": str,
    "refresh": range(3),
    "sort": range(7),
    "multi": bool,
    "includeAll": bool,
    "allValue": str,
    "current": {"text": str, "value": str},
}
SCHEMA = {
    "uid": str,
    "title": str,
    "description": str,
    "tags": [str],
    "editable": bool,
    "graphTooltip": range(3),
    "schemaVersion": range(36, 2**16),
    "refresh": str,
    "time": {"from": str, "to": str},
    "timezone": str,
    "templating": {"list": [VARIABLE]},
    "panels": [PANEL],
}

each_panel = pytest.mark.parametrize("panel", PANELS, ids=lambda panel: panel["title"])


def check(value, schema, path):
    if isinstance(schema, dict):
        for key, item in value.items():
            assert key in schema, f"{path}.{key}"
            check(item, schema[key], f"{path}.{key}")
    elif isinstance(schema, list):
        assert isinstance(value, list), path
        for index, item in enumerate(value):
            check(item, schema[0], f"{path}[{index}]")
    else:
        assert value in schema if isinstance(schema, set | range) else isinstance(value, schema), path


def test_the_dashboard_fits_the_schema():
    check(BOARD, SCHEMA, "dashboard")


def test_the_dashboard_can_be_provisioned():
    assert re.fullmatch(r"[\w-]{8,40}", BOARD["uid"])
    assert "id" not in BOARD
    assert BOARD["editable"] is False
    assert VARIABLES["datasource"] == {
        "name": "datasource",
        "label": "Data source",
        "type": "datasource",
        "query": "prometheus",
    }


def test_the_provisioning_files_agree_with_prometheus_and_the_manual():
    provisioning = DEPLOY / "grafana/provisioning"
    [source] = yaml.safe_load((provisioning / "datasources/hostagent.yml").read_text())["datasources"]
    [provider] = yaml.safe_load((provisioning / "dashboards/hostagent.yml").read_text())["providers"]
    assert source["type"] == VARIABLES["datasource"]["query"]
    assert source["jsonData"]["timeInterval"] == yaml.safe_load(CONFIG.read_text())["global"]["scrape_interval"]
    assert provider["options"]["path"] in (DEPLOY.parent / "docs/monitoring.md").read_text()


@pytest.mark.parametrize("name", ["job", "instance", "user", "session"])
def test_a_filter_is_multi_select_and_follows_the_time_range(name):
    variable = VARIABLES[name]
    assert variable["label"] == name.title()
    assert variable["datasource"] == DATASOURCE
    assert variable["multi"] and variable["includeAll"]
    assert variable["refresh"] == 2
    # A target may be listed without a user label, which only .* matches.
    assert variable["allValue"] == (".*" if name == "user" else ".+")
    assert unknown_in(variable["query"]) == []


def test_panels_have_their_own_id_title_and_place():
    panels = BOARD["panels"]
    assert len({panel["id"] for panel in panels}) == len(panels)
    assert len({panel["title"] for panel in PANELS}) == len(PANELS)
    cells = [
        (x, y)
        for place in (panel["gridPos"] for panel in panels)
        for x in range(place["x"], place["x"] + place["w"])
        for y in range(place["y"], place["y"] + place["h"])
    ]
    assert len(set(cells)) == len(cells)
    assert max(x for x, _ in cells) < 24


@each_panel
def test_a_panel_is_described_and_has_a_unit_and_queries(panel):
    assert panel["description"]
    assert panel["datasource"] == DATASOURCE
    assert panel["fieldConfig"]["defaults"]["unit"]
    assert 0 < len({target["refId"] for target in panel["targets"]}) == len(panel["targets"])


@each_panel
def test_a_panel_uses_only_exported_metrics_and_obeys_the_filters(panel):
    for target in panel["targets"]:
        assert unknown_in(target["expr"]) == []
        selectors = re.findall(r"\b(hostagent_\w+|up)\b(\{.*?\})?", target["expr"])
        assert selectors
        for metric, matchers in selectors:
            filters = ["job", "instance", "user"]
            filters += (
                ["session"] if metric.startswith(("hostagent_session_", "hostagent_tokens", "hostagent_cost")) else []
            )
            assert [name for name in filters if f'{name}=~"${name}"' not in matchers] == [], metric


@each_panel
def test_a_counter_is_shown_as_a_rate_or_an_increase(panel):
    for target in panel["targets"]:
        rates = re.findall(r"\brate\(\w+_total\{.*?\}\[(.*?)\]\)", target["expr"])
        assert set(rates) <= {"$__rate_interval"}
        increases = re.findall(r"\bincrease\(\w+_total\{", target["expr"])
        assert len(rates) + len(increases) == target["expr"].count("_total")


@pytest.mark.parametrize("panel", [p for p in PANELS if p["type"] == "table"], ids=lambda panel: panel["title"])
def test_a_table_names_or_hides_every_column(panel):
    targets = panel["targets"]
    values = {f"Value #{target['refId']}" for target in targets} if len(targets) > 1 else {"Value"}
    labels = {label for target in targets for label in re.search(r"by \((.*?)\)", target["expr"])[1].split(", ")}
    options = panel["transformations"][-1]["options"]
    assert {*options["renameByName"], *options["excludeByName"]} == {"Time", *labels, *values}

    mentioned = [override["matcher"]["options"] for override in panel["fieldConfig"]["overrides"]]
    mentioned += [order["displayName"] for order in panel["options"]["sortBy"]]
    assert set(mentioned) <= set(options["renameByName"].values())


def test_the_timeline_names_the_number_of_every_state():
    [panel] = [panel for panel in PANELS if panel["type"] == "state-timeline"]
    numbers = re.findall(r'(\d+) \* hostagent_session_state\{[^}]*state="(\w+)"', panel["targets"][0]["expr"])
    names = panel["fieldConfig"]["defaults"]["mappings"][0]["options"]
    assert [names[number]["text"] for number, _ in numbers] == [state for _, state in numbers] == STATES
