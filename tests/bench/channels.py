"""Each real agent that has a native channel, with it and without: the time to confirm a `send`, and the memory."""

import statistics
import time
from pathlib import Path

from hostagent.host.systemd import unit_names
from hostagent.service.context import Context
from hostagent.store import history
from tests.agents.rig import NAME, Rig
from tests.bench import stopwatch
from tests.support import agent_clis, cgroups, mock_model
from tests.support.machine import Machine
from tests.support.waiting import until

ROUNDS = 5
# An agent tidies up after a turn, which is no part of the next prompt's time.
PAUSE = 0.7
# The reply is held, so that its work does not compete with the verb for the processor.
SEND = f"TIMEFORMAT=%R; time hostagent send {NAME} 'hello [[hold]]' >/dev/null"
VERB, RECEIPT, MEMORY = "`send`, whole process", "queued to confirmed, by the receipt", "PSS of the unit"


def unit_cgroup(pid):
    path = Path(f"/proc/{pid}/cgroup").read_text().partition("0::")[2].strip()
    unit = unit_names.of(NAME)
    return f"{cgroups.hierarchy()}{path[: path.index(unit)]}{unit}"


def one_round(rig, cgroup):
    time.sleep(PAUSE)
    memory, turns = stopwatch.memory([cgroup], "Pss"), len(rig.model.turns())
    seconds = float(rig.machine.run("bash", "-c", SEND).stderr.split()[-1])
    ((_, receipt),) = history.receipts(Context(rig.machine.paths).db, 1, NAME)
    assert receipt.state == "confirmed"
    until(lambda: len(rig.model.turns()) > turns, "the model's turn")
    rig.model.release()
    rig.machine.cli("wait", NAME, "--until", "idle", "--timeout", "1m")
    return {VERB: seconds, RECEIPT: receipt.changed_wall - receipt.created_wall, MEMORY: memory}


def measure(agent, channel):
    """The medians, or None if the agent does not use that channel. It runs alone, since PSS divides shared pages."""
    with Machine() as machine, mock_model.serve(machine.root / "model", machine.network) as model:
        machine.configure(f"prompts: {{native: {channel == 'native'}}}")
        machine.boot()
        rig = Rig(agent, machine, model)
        cgroup = unit_cgroup(rig.start()["pid"])
        one_round(rig, cgroup)  # the channel may come up after the opening prompt
        if rig.status()["channel"] != channel:
            return None
        rounds = [one_round(rig, cgroup) for _ in range(ROUNDS)]
    return {what: statistics.median(x[what] for x in rounds) for what in rounds[0]}


def run(report, agents=agent_clis.AGENTS):
    for agent in agents:
        if not (native := measure(agent, "native")):
            report.note(f"{agent} has used no native channel.")
            continue
        terminal = measure(agent, "terminal")
        for what, unit in ((VERB, "ms"), (RECEIPT, "ms"), (MEMORY, "MB")):
            report.row(f"{agent}: {what}", {"native": native[what], "terminal": terminal[what]}, unit)
        for what in (VERB, RECEIPT):
            report.target(f"{agent}: {what}: terminal / native", terminal[what] / native[what], at_least=3)
        report.target(f"{agent}: PSS: native / terminal", native[MEMORY] / terminal[MEMORY], at_most=1.15)
