"""A night of ten sessions, from the package and with the real Claude Code, and the morning's look at it."""

import time

import pytest

from tests.packaging import builds
from tests.packaging.hosts import TOOLS, need
from tests.packaging.test_upgrade import PATIENCE, furnish
from tests.support import agent_clis
from tests.support import box as boxes
from tests.support.terminal import Terminal
from tests.support.waiting import until

pytestmark = pytest.mark.hosts

SETTINGS = """\
notify: cat >>told
notify_events: [blocked, failed, turn-failed, turn-done]
profiles:
  worker: {agent: claude, directory: ~/project, trust: true, args: [--permission-mode, manual]}
"""
MORNING = {"asker": "person", "spender": "person", "broken": "person", "lead": None, "nightly": None, "lazy": None}


def evening(dev):
    def agent(name, *options):
        return dev.cli("add", name, "--profile", "worker", "--timeout", "3m", *options, check=False).stdout

    dev.configure(SETTINGS)
    assert agent("audit", "--reply", "--prompt", "List what is unused") == "REPLY-1\n"
    dev.cli("rename", "audit", "lead", "--timeout", "3m")
    agent("lazy")
    agent("nightly", "--park-after", "1s")
    agent("spender", "--budget", "5", "--prompt", "Spend")
    agent("broken", "--prompt", "Fail [[err 400]]")
    agent("child", "--report-to", "lead", "--prompt", "Take long [[hold]]")
    agent("asker")
    dev.cli("add", "load", "--", "vmstat", "60")
    dev.cli("add", "build", "--", "echo", "built")
    dev.cli("add", "scratch")
    dev.wait("spender", reason="budget")
    dev.wait("nightly", state="parked")
    dev.wait("lead", move="world")


def test_the_morning_after_a_power_cut_shows_what_each_session_did():
    need(boxes.unavailable(), builds.unavailable(), agent_clis.unavailable())
    with boxes.Box(packages=TOOLS, binds=[agent_clis.install("claude")]) as box:
        dev, model = furnish(box, builds.deb())
        evening(dev)
        until(lambda: model.turns("Take long"), "the child's turn", PATIENCE)
        dev.systemctl("stop", "hostagent-watchdog")  # so that the occurrence falls into the downtime
        due = int(time.time()) + 10
        dev.cli(
            "schedule",
            "add",
            "tidy",
            "--session",
            "nightly",
            "--on",
            time.strftime("%F %T UTC", time.gmtime(due)),
            "Tidy up",
        )
        box.power_cut(boot=False)
        until(lambda: time.time() > due, "the occurrence to pass")
        box.up()

        until(lambda: model.turns("child, which reports to you, has finished"), "the child's report", PATIENCE)
        until(lambda: model.turns("Tidy up"), "the occurrence", PATIENCE)
        dev.cli("send", "asker", "--timeout", "3m", "[[tool touch deployed]]")
        dev.cli("send", "broken", "--timeout", "3m", "Fail again [[err 400]]")
        for name, move in MORNING.items():
            dev.wait(name, lambda status: status["state"] not in ("queued", "starting", "working"), move=move)
        assert (len(model.turns("Tidy up")), len(model.turns("reports to you"))) == (1, 1)
        spent = {x["session"]: x["output_tokens"] for x in dev.json("usage")}
        assert spent["spender"] > 0 == spent.get("lazy", 0)
        until(lambda: "it has answered (REPLY-1)" in dev.read(f"{dev.home}/told"), "the notification of an answer")

        for columns in (160, 45):
            with Terminal(dev, f"at{columns}", columns=columns, rows=30) as terminal:
                terminal.type("hostagent ls; hostagent usage; echo listed=$?")
                print(terminal.shows("listed=0"))
                terminal.type("hostagent top")
                print(screen := terminal.shows("y allow"))
                rows = {
                    row[2:].split()[0]: row for row in reversed(screen.partition("─")[0].splitlines()) if row[0] in "> "
                }
                said = {
                    "asker": "touch deployed",
                    "spender": "budget",
                    "broken": "failed",
                    "child": "REPLY-",
                    "nightly": "REPLY-",
                }
                assert {name: text for name, text in said.items() if text in rows[name]} == said
                assert (len(rows), "REPLY-" in rows["lazy"], "finished" in rows["build"]) == (10, False, True)
                if columns == 45:
                    until(lambda: terminal.press("y") or dev.events("asker", "answer"), "the key to be taken")
        dev.wait("asker", state="idle")
        assert dev.run("ls", "project").stdout == "deployed\n"
