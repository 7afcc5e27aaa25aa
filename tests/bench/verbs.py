"""Every verb at 10 and at 1,000 sessions, with a year's history in the store."""

import time

from tests.bench.bench_host import MANAGER

# A thousand events and a hundred receipts a day, none of them old enough to be pruned.
HISTORY = """
import os, sqlite3
db = sqlite3.connect(os.path.expanduser("~/.local/state/hostagent/store.db"), timeout=60)
sessions = db.execute("SELECT id, name FROM sessions").fetchall()
(clock,) = db.execute("SELECT clock FROM host").fetchone()
with db:
    db.executemany(
        "INSERT INTO events (session, name, clock, wall, kind, text) VALUES (?, ?, ?, 1e9, 'prompt', ?)",
        ((*sessions[n % len(sessions)], clock, f"prompt {n} is confirmed: it was reported") for n in range(365_000)),
    )
    db.executemany(
        "INSERT INTO receipts (session, key, state, live, changed_at, fields) VALUES (?, ?, 'confirmed', 0, ?, ?)",
        ((sessions[n % len(sessions)][0], n, clock, '{"kind": "send", "state": "confirmed"}') for n in range(36_500)),
    )
"""
# Each verb, with what has to come before and after it.
VERBS = {
    "ls": (),
    "ls --json": (),
    "ls --needs-me": (),
    "status s5": (),
    "explain s5": (),
    "events": (),
    "events s5": (),
    "logs s5": (),
    "receipts": (),
    "lease ls": (),
    "lease take k --session s5": (None, "hostagent lease done k"),
    "lease renew k": ("hostagent lease take k --session s5",),
    "lease done k": ("hostagent lease take k --session s5",),
    "lease release k": ("hostagent lease take k --session s5",),
    "add new -- sleep 1000": (None, "hostagent rm new"),
    "add new --no-wait -- sleep 1000": (None, "hostagent wait new --until running && hostagent rm new"),
    "rm new": ("hostagent add new -- sleep 1000",),
    "set agent --memory-max 1G": (None, "hostagent set agent --memory-max off"),
    "stop agent": (None, "hostagent start agent"),
    "start agent": ("hostagent stop agent",),
    "restart agent": (),
    "send agent hello": ("hostagent wait agent --until idle",),
    "wait --all --until running,idle": (),
    "apply sessions.yaml": (),
    "export": (),
    "metrics": (),
    "doctor": (),
    "discover": (),
    "setup": (),
}
BULK = ("stop --all", "start --all", "restart --all", "rm --all")


def run(bench, report, count):
    column = f"{count:,} sessions"
    report.row("`apply` of them all, until all run", {column: bench.declare(count)["seconds"]}, "s")
    bench.agent("agent")
    bench.cli("wait", "--all", "--until", "running,idle")
    bench.run("python3", "-c", HISTORY)
    time.sleep(20)  # the watchdog looks once at every session that has new events
    bench.cli("setup")
    for verb, around in VERBS.items():
        untimed = dict(zip(("before", "after"), around, strict=False))
        report.row(
            f"`{verb}`", {column: bench.measure("command", argv=["hostagent", *verb.split()], runs=5, **untimed)}, "ms"
        )
    report.row("`attach agent`", {column: bench.measure("attach", name="agent")}, "ms")
    report.row("Scrape", {column: bench.measure("scrape", runs=5)}, "ms")
    watchdog = f"{MANAGER}/app.slice/hostagent-watchdog.service"
    report.row("Watchdog's RSS", {column: bench.measure("memory", cgroups=[watchdog], field="Rss")}, "MB")
    report.row(
        "The store", {column: int(bench.run("stat", "-c%s", ".local/state/hostagent/store.db").stdout) / 1e6}, "MB"
    )
    for verb in BULK:
        report.row(f"`{verb}`", {column: bench.measure("bulk", argv=["hostagent", *verb.split()])}, "s")
