"""A real Prometheus with the shipped configuration and rules, and the dashboard's queries to put to it.

with Prometheus(tmp_path, prefix=network.enter, hold="2s") as prometheus:
    until(lambda: prometheus.alerts("HostagentResumedIdle", "firing"))
    empty = [query.name for query in dashboard_queries() if not prometheus.answer(query)]
"""

import json
import re
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlencode

import yaml

from tests.support.commands import missing, run
from tests.support.waiting import until

DEPLOY = Path(__file__).parents[2] / "deploy"
CONFIG = DEPLOY / "prometheus/prometheus.yml"
RULES = DEPLOY / "prometheus/hostagent.rules.yml"
DASHBOARD = DEPLOY / "grafana/hostagent.json"

# A process of its own, because it has to run under the same prefix as the server.
FETCH = """
import http.client, sys
connection = http.client.HTTPConnection(sys.argv[1])
connection.request("GET", sys.argv[2])
sys.stdout.buffer.write(connection.getresponse().read())
"""


def unavailable():
    """Why Prometheus cannot run here, or None."""
    return missing("prometheus", "promtool")


def alert_rules():
    return [rule for group in yaml.safe_load(RULES.read_text())["groups"] for rule in group["rules"]]


def dashboard():
    return json.loads(DASHBOARD.read_text())


@dataclass(frozen=True)
class Query:
    name: str  # "Panel title/A", or "$variable"
    expr: str
    instant: bool


def dashboard_queries(**chosen):
    """Every query of the dashboard's variables and panels, filled in as Grafana would.

    Each variable is at All unless `chosen` gives it a regular expression, as in `session="api|web"`.
    """
    board = dashboard()
    variables = [variable for variable in board["templating"]["list"] if variable["type"] == "query"]
    values = {"__range": "6h", "__rate_interval": "1m"} | {v["name"]: v["allValue"] for v in variables} | chosen

    def fill(expr):
        # $1 is label_replace's own.
        return re.sub(r"\$([a-z_]+)", lambda match: values[match[1]], expr)

    queries = []
    for variable in variables:
        selector, label = re.fullmatch(r"label_values\((.+), (\w+)\)", variable["query"]).groups()
        queries.append(Query(f"${variable['name']}", f"group by ({label}) ({fill(selector)})", instant=True))
    for panel in board["panels"]:
        for target in panel.get("targets", []):
            name = f"{panel['title']}/{target['refId']}"
            queries.append(Query(name, fill(target["expr"]), target.get("instant", False)))
    return queries


class Prometheus:
    """A context manager that runs Prometheus on a free loopback port, with its files under `directory`.

    `targets` maps each HOST:PORT of the hostagent job to its user. They are listed in a folder of the test's own, never
    in this machine's. None stands for root at the first user's address, which belongs to the test only inside a
    network of its own. `other_jobs` maps further job names to addresses. `prefix` is a command that changes the network
    and then execs, such as `Network.enter`. `interval` replaces the scrape and evaluation intervals and `hold` every
    rule's `for:`; None keeps what is shipped.
    """

    def __init__(self, directory, targets=None, *, other_jobs=None, prefix=(), interval="1s", hold=None):
        assert prefix or targets is not None, (
            "name the targets: the first user's address may be this machine's own watchdog"
        )
        self._directory = Path(directory) / "prometheus"
        self._log = self._directory / "log"
        self._prefix = list(prefix)

        self._config = yaml.safe_load(CONFIG.read_text())
        jobs = self._config["scrape_configs"]
        jobs[0]["file_sd_configs"][0]["files"] = ["targets.json"]
        self._targets = [
            {"targets": [address], "labels": {"instance": "box", "user": user}}
            for address, user in ({"127.0.0.1:19747": "root"} if targets is None else targets).items()
        ]
        for name, addresses in (other_jobs or {}).items():
            jobs.append({"job_name": name, "static_configs": [{"targets": list(addresses)}]})
        if interval:
            self._config["global"] = {"scrape_interval": interval, "evaluation_interval": interval}

        self._rules = yaml.safe_load(RULES.read_text())
        if hold:
            for group in self._rules["groups"]:
                for rule in group["rules"]:
                    rule["for"] = hold

    def __enter__(self):
        self._directory.mkdir(parents=True, exist_ok=True)
        (self._directory / CONFIG.name).write_text(yaml.safe_dump(self._config))
        (self._directory / "targets.json").write_text(json.dumps(self._targets))
        (self._directory / RULES.name).write_text(yaml.safe_dump(self._rules))
        options = [f"--config.file={CONFIG.name}", "--storage.tsdb.path=data", "--web.listen-address=127.0.0.1:0"]
        with self._log.open("w") as log:
            self._process = subprocess.Popen(
                [*self._prefix, "prometheus", *options],
                cwd=self._directory,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        try:
            self.address = until(self._ready_address, lambda: f"Prometheus to start:\n{self._log.read_text()}")
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self._process.kill()
        self._process.wait()

    def query(self, expr):
        """The samples of an instant query, as (labels, value) pairs. A query that Prometheus refuses fails."""
        return [(row["metric"], float(row["value"][1])) for row in self.api("query", query=expr)["result"]]

    def query_range(self, expr, seconds=300, step=1):
        """The series of the last `seconds`, as (labels, values) pairs."""
        now = time.time()
        rows = self.api("query_range", query=expr, start=now - seconds, end=now, step=step)["result"]
        return [(row["metric"], [float(value) for _, value in row["values"]]) for row in rows]

    def answer(self, query):
        """Run one of `dashboard_queries` the way its panel does."""
        return self.query(query.expr) if query.instant else self.query_range(query.expr)

    def alerts(self, name=None, state=None):
        """The active alerts, each with its `labels`, `annotations` and `state` (pending or firing)."""
        return [
            alert
            for alert in self.api("alerts")["alerts"]
            if name in (None, alert["labels"]["alertname"]) and state in (None, alert["state"])
        ]

    def api(self, endpoint, **parameters):
        """The data of a GET under /api/v1/."""
        path = f"/api/v1/{endpoint}?{urlencode(parameters)}"
        reply = json.loads(run(*self._prefix, sys.executable, "-ISc", FETCH, self.address, path).stdout)
        assert reply["status"] == "success", f"{reply['error']}\n{parameters}"
        return reply["data"]

    def _ready_address(self):
        log = self._log.read_text()
        assert self._process.poll() is None, f"Prometheus exited:\n{log}"
        # Only the log tells which port it was given.
        listening = re.search(r'msg="Listening on".* address=(\S+)\n', log)
        return "Server is ready" in log and listening and listening[1]
