"""The checker can fail: each guarantee is broken on purpose, in a copy of hostagent inside a throwaway host."""

import re
from typing import NamedTuple

import pytest

from tests.chaos import campaign, plan
from tests.chaos.plan import step

pytestmark = pytest.mark.hosts

AUDIT = step("audit")
LAST_AUDIT = step("audit", seconds=4)
KILL = [AUDIT, step("kill-agent", "a")]
STOP = [AUDIT, step("verbs", "a", plan.plain("stop", "a"))]
SEND = [AUDIT, step("verbs", "a", plan.send("a", "k", "--no-wait", *plan.follow_up("k")))]


class Sabotage(NamedTuple):
    """`code` is added to the end of `file`. After `steps`, the checker has to say `verdict`."""

    verdict: str
    steps: list
    file: str
    code: str
    behaviour: tuple = ()
    host: str = "box"


SABOTAGES = {
    "a crash removes the session": Sabotage(
        "lost: session a is gone",
        KILL,
        "hostagent/policy/endings.py",
        "close = lambda *x, real=close: real(*x).with_intent(remove='now')",
    ),
    "a crash is not resumed": Sabotage(
        "lost: session a should run, and is failed", KILL, "hostagent/policy/endings.py", "resumes = lambda *_: False"
    ),
    "a crash releases the lease": Sabotage(
        "lost: lease lease-a of a is released",
        KILL,
        "hostagent/policy/leases.py",
        "add_outcome = lambda record, outcome, now: end(record, record.leases[0], 'released', '', now)",
    ),
    "send stores nothing": Sabotage(
        "lost: receipt k of a is gone",
        SEND,
        "hostagent/service/prompts.py",
        "_queue = lambda context, seen, wanted: (wanted, None)",
    ),
    "the store is not synced": Sabotage(
        "lost: session a is gone",
        [step("power-cut")],
        "hostagent/store/connection.py",
        "connect = lambda *x, real=connect: real(*x).execute('PRAGMA synchronous=OFF').connection",
        host="vm",
    ),
    "a resume starts afresh": Sabotage(
        "conversation: a had 1 turns", KILL, "hostagent/policy/runs.py", "choose_conversation = lambda *_: 'fresh'"
    ),
    "the agent is started twice": Sabotage(
        "two-processes: a started while",
        [],
        "hostagent/host/rundir.py",
        "RunDir.write_command = lambda self, folder, argv, *x, real=RunDir.write_command: "
        """real(self, folder, ['sh', '-c', '"$@" & exec "$@"', '-', *argv], *x)""",
    ),
    "a boot forgets a stop": Sabotage(
        "revived: a .*was stopped",
        [*STOP, AUDIT, step("reboot")],
        "hostagent/watchdog/loop.py",
        "def main(real=main):\n"
        "    context = Context()\n"
        "    for record in records.select(context.db):\n"
        "        context.change(record.id, lambda x: x.with_intent(stopped=False))\n"
        "    return real()",
    ),
    "a stop spares a detached child": Sabotage(
        "leftover: .*sleep 1000000", STOP, "units/hostagent-session@.service", "KillMode=process"
    ),
    "a repeated id is sent again": Sabotage(
        "twice: prompt k was handed over 2 times",
        [AUDIT, step("verbs", "a", *[plan.send("a", "k")] * 2)],
        "hostagent/service/prompts.py",
        "_queue = lambda context, seen, wanted, real=_queue: real(context, seen, wanted._replace(key=None))",
    ),
    "a resume is briefed again": Sabotage(
        "twice: prompt brief-a was handed over 2 times",
        KILL,
        "hostagent/policy/nudges.py",
        "text = lambda *_: '<brief-a>'",
    ),
    "a follow-up runs before it is taken": Sabotage(
        "twice: the follow-up of k ran",
        SEND,
        "hostagent/watchdog/jobs.py",
        "def take(self, record, receipt, real=Jobs._take_follow_up):\n"
        "    job = self._prepare(record, 'then', receipt.id, receipt.then, 60, HOSTAGENT_RECEIPT=receipt.key)\n"
        "    job.begin(), job.wait(), job.close()\n"
        "    return real(self, record, receipt)\n"
        "Jobs._take_follow_up = take",
    ),
    "a dialog is taken for the input box": Sabotage(
        "dialog: .*brief-a",
        [],
        "hostagent/policy/screens.py",
        "classify = lambda screen, *_, **__: 'empty' if screen.text else 'blank'",
        behaviour=(("then_screen", "Enter to confirm"),),
    ),
    "a crash leaves no outcome": Sabotage(
        "outcome: .*too few outcomes: 0", KILL, "hostagent/policy/leases.py", "add_outcome = lambda record, *_: record"
    ),
    "a reboot leaves two outcomes": Sabotage(
        "outcome: .*too many outcomes: 2",
        [AUDIT, step("reboot")],
        "hostagent/policy/leases.py",
        "add_outcome = lambda record, x, now, real=add_outcome: real(real(record, x, now), 'vanished', now)",
    ),
    "a stall is not signalled": Sabotage(
        "unsignalled: a owes work and is idle", [], "hostagent/policy/debts.py", "stalled = lambda *_: False"
    ),
    "a resume is not nudged": Sabotage(
        "unsignalled: .*no nudge", KILL, "hostagent/policy/nudges.py", "is_due = lambda *_: False"
    ),
}


def stage_of(sabotage):
    """One session, with a lease and a detached child."""
    sessions = [{**plan.add("a", "--lease", "lease-a", brief=plan.DETACH), "behaviour": dict(sabotage.behaviour)}]
    boots = [{"sessions": sessions, "steps": [], "ending": None}]
    for each in [*sabotage.steps, LAST_AUDIT]:
        boots[-1]["steps"].append(each)
        if each["fault"] in plan.ENDINGS:
            boots[-1]["ending"] = each["fault"]
            boots.append({"sessions": sessions, "steps": [], "ending": None})
    return plan.Stage(sabotage.host, boots)


@pytest.mark.parametrize("name", SABOTAGES)
def test_the_checker_notices_when(name, tmp_path):
    sabotage = SABOTAGES[name]
    stage = stage_of(sabotage)
    if reason := campaign.unavailable(stage):
        pytest.skip(reason)

    def tamper(host):
        path = f"/opt/hostagent/{sabotage.file}"
        host.write(path, f"{host.read(path)}\n{sabotage.code}\n")
        if sabotage.host == "vm":  # or its kernel may write the store out just before the cut
            host.root("sysctl", "vm.dirty_writeback_centisecs=0")

    said = [f"{kind}: {what}" for kind, what in campaign.play(stage, tmp_path / "records", tamper).violations]
    assert any(re.match(sabotage.verdict, line) for line in said), said
