"""With the real Claude Code against the mock model: sending, hooks, and getting 20 back to work after a boot."""

import shlex
import statistics
import time

from tests.bench.bench_host import START_WATCHDOG
from tests.support import agent_clis, mock_model
from tests.support.waiting import until

COUNT = 20
ROUNDS = 7


def until_each_works(bench, model, command, env=None):
    """The seconds that each agent took, the quickest first."""
    bench.power_cut()
    before, began = len(model.turns()), time.time()
    bench.run("sh", "-c", command, env=env)
    until(lambda: len(model.turns()) >= before + COUNT, "every agent's turn", timeout=300, poll=1)
    return [turn.time - began for turn in model.turns()[before : before + COUNT]]


def run(bench, report):
    model = mock_model.serve_in(bench.host)
    launch = agent_clis.prepare("claude", bench.home, box=bench.host)
    bench.configure("nudge: {max_per_day: 100}")
    bench.run("mkdir", "project")
    for n in range(COUNT):
        options = ["--agent", "claude", "-C", "project", "--trust", "--lease", f"pr-{n}", "--prompt", "hello"]
        bench.cli("add", f"a{n}", *options, "--", *launch.args, env=launch.env)
    bench.cli("wait", "--all", "--until", "idle")
    sessions = bench.json("ls")

    send = bench.measure(
        "command", argv=["hostagent", "send", "a0", "hello"], before="hostagent wait a0 --until idle; sleep 1"
    )
    hook = bench.measure("hook", pid=sessions[1]["pid"], python="/usr/bin/python3")
    report.row("`send` to an idle agent, until confirmed", {"hostagent": send}, "ms")
    report.row("One hook; the floor is a bare Python", {"hostagent": hook["hook"], "floor": hook["python"]}, "ms")

    resumes = (
        shlex.join(["env", "-C", "project", "claude", "--resume", x["conversation"], *launch.args, "--", "carry on"])
        for x in sessions
    )
    by_hand = "; ".join(f"tmux new-session -d {shlex.quote(resume)}" for resume in resumes)
    times = {"hostagent": [], "floor": []}
    for _ in range(ROUNDS):
        times["hostagent"].append(until_each_works(bench, model, START_WATCHDOG))
        bench.cli("wait", "--all", "--until", "idle")
        times["floor"].append(until_each_works(bench, model, by_hand, launch.env))
    for count in (1, COUNT // 2, COUNT):
        boot = {name: statistics.median(x[count - 1] for x in rounds) for name, rounds in times.items()}
        report.row(f"{count} of {COUNT} agents working again; the floor is by hand", boot, "s")

    report.target("`send`, ms", send * 1000, at_most=500)
    report.target("Hook / bare Python", hook["hook"] / hook["python"], at_most=1)
    report.target(f"{COUNT} agents working again: hostagent / by hand", boot["hostagent"] / boot["floor"], at_most=1.25)
