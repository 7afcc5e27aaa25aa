"""A parent hears once of each child that finishes, fails or needs a person."""

from hostagent.model.leases import Lease
from hostagent.model.record import Record
from hostagent.model.session import Run, Session, Spec
from hostagent.model.settings import Settings
from hostagent.model.time import DAY, Now
from hostagent.policy import debts, delegation
from tests.sessions.test_reach import as_agent
from tests.support.waiting import until


def reports(machine, count):
    def told():
        return [x for x in machine.prompts("lead") if "reports to you" in x]

    until(lambda: len(told()) >= count, lambda: f"{count} reports: {told()}")
    machine.wait("lead", lambda status: all(x["kind"] != "prompt" for x in status["debts"]))
    assert len(told()) == count
    return told()[-1]


def test_a_parent_sleeps_until_each_child_reports_through_a_power_cut(machine):
    machine.agent("lead", "--park-after", "1s")
    machine.behave("one", hold=True)
    machine.cli("add", "one", "--agent", "claude", "--report-to", "lead", "--prompt", "the task")
    machine.wait("lead", state="parked", move="world", owes_work=False, needs=[])
    machine.power_cut(boot=False)
    machine.behave("one")
    machine.boot()
    assert "one, which reports to you, has finished. Read the result with `hostagent read one" in reports(machine, 1)

    machine.cli("send", "one", "[[dialog]] [[say secret]]")
    assert "needs a person (blocked)" in reports(machine, 2)
    machine.press("one", "Enter")
    assert "secret" not in reports(machine, 3)
    machine.cli("add", "two", "--report-to", "lead", "--no-wait", "--", "false")
    assert "two, which reports to you, has failed for good" in reports(machine, 4)
    machine.cli("add", "three", "--report-to", "lead", "--", "sleep", "1000")
    machine.systemctl("stop", "hostagent-watchdog")
    machine.cli("rm", "three", "two", "one")
    machine.systemctl("start", "hostagent-watchdog")
    assert "three, which reports to you, was removed" in reports(machine, 5)
    machine.wait("lead", debts=[])


def test_a_lease_does_not_stall_a_parent_while_it_waits_for_a_child():
    parent = Record(Session(1, "lead"), Spec("claude", "/", "claude"), Run(ready_at=0), (Lease("task"),))
    waiting, later = delegation.waiting_for(parent, 2, "child"), Now(DAY, DAY, "")
    assert [debts.stalled(x, Settings(), later) for x in (parent, waiting)] == [True, False]


def test_a_profile_serves_a_bare_environment_and_depth_is_limited(machine):
    machine.write(machine.home / "worker.env", "ANTHROPIC_API_KEY=made-up\n")
    profile = f"{{agent: claude, args: [--model, small], env_file: ~/worker.env, env: {{PATH: '{machine.bin}:/bin'}}}}"
    machine.configure(f"Profiles:\r\n  worker: {profile}\r\n")
    words = ["add", "d0", "--profile", "worker", "--reply", "--prompt", "[[say 42]]", "--", "--verbose"]
    assert machine.run(machine.bin / "hostagent", *words, env={"PATH": "/usr/bin", "LANG": None}).stdout == "42\n"
    (start,) = machine.log("d0", "start")
    assert (start["argv"][-3:], start["env"]["ANTHROPIC_API_KEY"]) == (["--model", "small", "--verbose"], "made-up")

    for depth in range(3):
        add = f"hostagent add d{depth + 1} --profile worker --reply --prompt hello"
        assert as_agent(machine, f"d{depth}", add)[0] == 0
    code, said = as_agent(machine, "d3", "hostagent add d4 --profile worker --reply --prompt hello")
    assert (code, "3 levels deep" in said) == (2, True)
    for options, code in ((["--profile", "x"], 2), (["--reply"], 2), (["--report-to", "nobody"], 4)):
        assert machine.cli("add", "new", "--agent", "claude", *options, check=False).returncode == code
    machine.configure("profiles: {worker: {agent: claude, lease: k}}")
    assert "config.yaml:1: profiles.worker.lease: unknown key" in machine.cli("add", "new", check=False).stderr
