"""Leases: taking, ending, expiring and checking them."""

from tests.support import gh
from tests.support.waiting import until


def lease(machine, key):
    return next(x for x in machine.json("lease", "ls") if x["key"] == key)


def reaches(machine, key, state):
    until(lambda: lease(machine, key)["state"] == state, f"the lease {key} to be {state}")


def test_an_open_key_has_one_holder_and_addresses_it(machine):
    machine.agent("api", prompt="[[tool hostagent lease take pr-1 --note 'in review']]")
    machine.cli("add", "other", "--", "sleep", "1000")
    assert (lease(machine, "pr-1")["session"], lease(machine, "pr-1")["note"]) == ("api", "in review")
    taken = machine.cli("lease", "take", "pr-1", "--session", "other", check=False)
    assert (taken.returncode, "held by api" in taken.stderr) == (2, True)
    assert machine.cli("add", "third", "--lease", "pr-1", check=False).returncode == 2
    assert machine.cli("lease", "take", "pr-2", check=False).returncode == 2
    assert [x["name"] for x in machine.json("ls")] == ["api", "other"]
    machine.cli("send", "--lease", "pr-1", "by key")
    assert machine.prompts("api")[-1] == "by key"
    assert machine.json("lease", "release", "pr-1")["state"] == "released"
    machine.cli("lease", "take", "pr-1", "--session", "other")
    assert [machine.json("lease", "done", "pr-1")["state"] for _ in range(2)] == ["done", "done"]
    assert machine.cli("lease", "done", "never-taken", check=False).returncode == 2


def test_expiry_is_a_signal_until_it_is_answered(machine):
    machine.cli("add", "api", "--lease", "pr-1", "--ttl", "0.2s", "--", "sleep", "1000")
    machine.event("api", "alarm", "expired")
    assert machine.metric("leases_expired") == 1
    assert machine.json("ls", "--needs-me")[0]["needs"] == ["expired"]
    assert machine.json("lease", "renew", "pr-1", "--ttl", "1h")["state"] == "open"
    assert machine.metric("leases_expired") == 0


def test_work_that_was_finished_during_the_downtime_costs_no_turn(machine):
    machine.agent("api", "--lease", "pr-1", "--done-when", "test -e merged")
    machine.power_cut(boot=False)
    (machine.work / "merged").touch()
    machine.boot()
    machine.event("api", "no-nudge", "owes no work")
    machine.wait("api", state="idle")
    assert (lease(machine, "pr-1")["state"], machine.prompts("api")) == ("done", ["the brief"])


def test_a_check_that_hangs_leaves_the_lease_open_and_the_nudge_goes_out(machine):
    machine.configure("leases: {check_timeout: 0.3s}")
    machine.agent("api", "--lease", "pr-1", "--done-when", "sleep 1000")
    machine.power_cut()
    machine.event("api", "nudge", "confirmed")
    assert "did not finish" in machine.event("api", "lease", "not done")
    assert lease(machine, "pr-1")["state"] == "open"


def test_rm_when_done_lets_the_turn_end_first(machine):
    machine.agent("api", "--lease", "pr-1", "--rm-when-done", prompt="[[tool hostagent lease done pr-1]] [[hold]]")
    reaches(machine, "pr-1", "done")
    assert machine.status("api")["state"] == "working"
    machine.press("api", "Escape")
    until(lambda: machine.cli("status", "api", check=False).returncode == 4, "its removal")
    assert machine.log("api", "cancelled")


def test_the_briefing_and_pull_request_leases_can_be_turned_off(machine):
    machine.program("gh", gh.SCRIPT)
    machine.agent("told")
    machine.agent("attended", "--attended")
    machine.configure("leases: {tell_agent: false, pull_requests: false}")
    machine.agent("untold", prompt="[[tool gh pr create --fill]]")
    told = {
        name: "hostagent lease take" in str(machine.log(name, "start")[0]["argv"])
        for name in ("told", "attended", "untold")
    }
    assert told == {"told": True, "attended": False, "untold": False}
    assert machine.status("untold")["debts"] == []
