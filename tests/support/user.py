"""What a test does as hostagent's user, the same on the embedded manager and in a throwaway host."""

import json
from pathlib import Path

from prometheus_client.parser import text_string_to_metric_families

from tests.support.waiting import until

ROOT = Path(__file__).parents[2]
STANDIN = ROOT / "tests/support/standin.py"


class User:
    """A subclass gives `run(*argv, env=, cwd=, input=, check=, timeout=)`, `home` (as the user sees it), `read(path)`
    (nothing for a file that is missing) and `write(path, text)`."""

    patience = 60
    metrics_address = "127.0.0.1:19747"  # a box's first user has it

    def cli(self, *words, **options):
        return self.run("hostagent", *words, **options)

    def json(self, *words, **options):
        split = words.index("--") if "--" in words else len(words)
        return json.loads(self.cli(*words[:split], "--json", *words[split:], **options).stdout)

    def systemctl(self, *words, **options):
        return self.run("systemctl", "--user", *words, **options)

    def status(self, name):
        return self.json("status", name)

    def wait(self, name, condition=None, timeout=None, **fields):
        """Wait until `status --json` has these fields and meets the condition, and return it."""

        def reached():
            status = self.status(name)
            matches = all(status[key] == value for key, value in fields.items())
            return matches and (condition is None or condition(status)) and status

        return until(
            reached,
            lambda: f"{name} to have {fields}\n{self.cli('status', name, check=False).stdout}",
            timeout or self.patience,
        )

    def resumed(self, name, before, **fields):
        """Wait for a run other than the one in the status `before`."""
        return self.wait(name, lambda status: status["pid"] not in (None, before["pid"]), **fields)

    def events(self, name, kind=None):
        return [x["reason"] for x in self.json("events", name) if kind in (None, x["kind"])]

    def event(self, name, kind, containing=""):
        """Wait for an event, and return its reason."""
        return until(
            lambda: next((x for x in self.events(name, kind) if containing in x), None),
            lambda: f"a {kind} event with {containing!r}\n{self.cli('events', name).stdout}",
        )

    def outcomes(self, name):
        return [x["outcome"] for lease in self.status(name)["leases"] for x in lease["outcomes"]]

    def receipts(self, name, kind=None):
        return [x for x in self.json("receipts", name) if kind in (None, x["kind"])]

    def failures(self, **options):
        """What doctor finds wrong, by check. Each has its fix, and the exit code agrees."""
        result = self.cli("doctor", "--json", check=False, **options)
        failed = [x for x in json.loads(result.stdout)["checks"] if x["result"] == "failed"]
        assert result.returncode == bool(failed)
        assert {x["check"] for x in failed} == {x["check"] for x in failed if x["fix"]}
        return {x["check"]: "\n".join(y["detail"] for y in failed if y["check"] == x["check"]) for x in failed}

    def scrape(self):
        """What the watchdog serves, once it does."""
        url = f"http://{self.metrics_address}/metrics"
        return until(lambda: self.run("curl", "-s", url, check=False).stdout, "the metrics")

    def metric(self, name, **labels):
        """One served value, or None. The `user` label may be left out."""
        samples = (x for family in text_string_to_metric_families(self.scrape()) for x in family.samples)
        named = (x for x in samples if x.name == f"hostagent_{name}")
        return next((x.value for x in named if x.labels == {"user": x.labels.get("user"), **labels}), None)

    def configure(self, text):
        self.write(f"{self.home}/.config/hostagent/config.yaml", text)

    def watchdog_pid(self):
        return int(self.systemctl("show", "--property=MainPID", "--value", "hostagent-watchdog").stdout)

    def kill(self, pid, signal="KILL"):
        assert pid, "there is no such process"
        self.run("kill", "-s", signal, str(pid))

    def tmux(self, name, *words, **options):
        return self.run("tmux", "-N", "-u", "-S", self.status(name)["socket"], *words, **options)

    def screen(self, name):
        return self.tmux(name, "capture-pane", "-p", "-t", "%0").stdout

    def type(self, name, text, enter=True):
        """As a person at the keyboard."""
        self.tmux(name, "send-keys", "-t", "%0", "-l", "--", text)
        if enter:
            self.press(name, "Enter")

    def press(self, name, key):
        self.tmux(name, "send-keys", "-t", "%0", key)

    # The stand-in agent.

    def behave(self, name, **behaviour):
        self.write(f"{self.home}/standin/{name}.json", json.dumps(behaviour))

    def log(self, name, kind):
        """The stand-in's own record."""
        entries = map(json.loads, self.read(f"{self.home}/standin/{name}.log").split("\n")[:-1])
        return [entry for entry in entries if entry["kind"] == kind]

    def prompts(self, name):
        return [turn["prompt"].strip() for turn in self.log(name, "turn")]

    def agent(self, name, *options, prompt="the brief", **run_options):
        """Add a stand-in, and wait until it has had a turn."""
        self.cli("add", name, "--agent", "claude", "--prompt", prompt, *options, **run_options)
        return self.wait(name, state="working" if "[[hold]]" in prompt else "idle")
