"""The user's commands that the watchdog runs: lease checks, --then and notify."""

import sys
from pathlib import Path

from hostagent.host import processes
from hostagent.watchdog.jobs import CHECKS_AT_ONCE, FOLLOW_UPS_AT_ONCE
from tests.support.user import ROOT
from tests.support.waiting import until

HANG = "echo $$ >>{}; exec sleep 1000"


def python(machine, script):
    """Run a script that has a `client`. Many requests are quicker from one process."""
    opening = f"import sys; sys.path.insert(0, {str(ROOT)!r}); import hostagent; client = hostagent.Client()"
    machine.run(sys.executable, "-c", f"{opening}\n{script}")


def take_leases(machine, session, count, check):
    python(
        machine,
        f"for n in range({count}): client.lease_take(f'{session}-{{n}}', session={session!r}, done_when={check!r})",
    )


def pids(machine, name):
    return [int(pid) for pid in machine.read(machine.work / name).split()]


def alive(machine, name):
    return [pid for pid in pids(machine, name) if processes.identity(pid)]


def test_alarms_checks_and_nudges_wait_for_no_other_sessions_checks(machine):
    machine.configure("notify: cat >>notices\nleases: {check_every: 0.2s, check_timeout: 10m}")
    for number in range(4):
        machine.cli("add", f"other{number}", "--", "sleep", "1000")
        take_leases(machine, f"other{number}", 6, HANG.format("hanging"))
    until(lambda: len(alive(machine, "hanging")) == 4 * CHECKS_AT_ONCE, "the checks to hang")
    before = machine.agent("api", "--lease", "pr-1", "--done-when", "test -e merged")
    machine.kill(before["pid"])
    machine.event("api", "nudge", "confirmed")
    machine.cli("stop", "api")
    until(lambda: '"stranded"' in machine.read(machine.home / "notices"), "the notification")
    (machine.work / "merged").touch()
    machine.event("api", "lease", "its check succeeded")
    assert len(pids(machine, "hanging")) == len(alive(machine, "hanging")) == 4 * CHECKS_AT_ONCE
    machine.cli("rm", "--force", "other0")
    until(lambda: len(alive(machine, "hanging")) == 3 * CHECKS_AT_ONCE, "rm to end its own session's checks")


def test_the_checks_before_a_nudge_all_run_at_once(machine):
    machine.configure("leases: {check_timeout: 10m}")
    before = machine.agent("api")
    take_leases(machine, "api", 32, HANG.format("hanging"))
    machine.kill(before["pid"])
    until(lambda: len(alive(machine, "hanging")) == 32, "every check to run")
    assert machine.receipts("api", "nudge") == []
    machine.run("kill", *alive(machine, "hanging"))
    machine.event("api", "nudge", "confirmed")
    assert len(pids(machine, "hanging")) == 32


def test_a_check_leaves_no_child_and_its_last_words_reach_the_alarm(machine):
    machine.configure("notify: cat >>notices\nleases: {check_every: 0.1s, check_timeout: 10m}")
    child = "setsid sh -c 'echo $$ >>children; exec sleep 1000' & until grep -qs $! children; do :; done"
    check = f"{child}; seq 200000 >&2; echo cannot reach the $WHAT >&2; exit 1"
    machine.cli("add", "job", "--env", "WHAT=forge", "--lease", "k", "--done-when", check, "--", "sleep", "1000")
    until(lambda: "(cannot reach the forge)" in machine.read(machine.home / "notices"), "the notification")
    assert machine.status("job")["needs"] == ["check-failed"]
    assert "the forge" not in machine.journal() + machine.cli("events").stdout
    assert len(pids(machine, "children")) >= 3
    assert not set(pids(machine, "children")[:3]) & set(alive(machine, "children"))


def test_a_job_has_its_sessions_variables_and_is_not_the_agent(machine):
    bus = "DBUS_SESSION_BUS_ADDRESS=unix:path=/dev/null"
    machine.agent("api", "--env", bus, "--env", "TOKEN=hunter2")
    then = "env >seen; hostagent lease take k --session api --done-when false"
    then += "; DBUS_SESSION_BUS_ADDRESS= systemctl --user show 'hostagent-job-*' >properties"
    machine.cli("send", "api", "hello", "--id", "one", "--then", then)
    machine.event("api", "follow-up", "status 0")
    seen = machine.read(machine.work / "seen").splitlines()
    assert {bus, "TOKEN=hunter2", "HOSTAGENT_RECEIPT=one"} <= set(seen)
    assert [x for x in seen if x.startswith("HOSTAGENT_JOB")] == []
    properties = machine.read(machine.work / "properties")
    assert ("RuntimeMaxUSec=10min" in properties, "hunter2" in properties) == (True, False)
    assert machine.status("api")["leases"][0]["done_when"] == "false"


def test_a_restart_of_the_watchdog_ends_neither_notify_nor_a_follow_up(machine):
    wait = "echo $$ >>{0}/{1}; until test -e {0}/{1}-go; do sleep 0.05; done; echo words >&2; exit {2}"
    machine.configure(f"notify: {wait.format(machine.work, 'notify', 0)}")
    machine.agent("api", "--lease", "pr-1", "--ttl", "0.1s")
    for name, status in (("early", 5), ("late", 6)):
        machine.cli("send", "api", name, "--then", wait.format(machine.work, name, status))
    until(lambda: all(pids(machine, name) for name in ("notify", "early", "late")), "the commands to run")
    machine.systemctl("stop", "hostagent-watchdog")
    (machine.work / "early-go").touch()
    until(lambda: not alive(machine, "early"), "one command to end while no watchdog runs")
    machine.systemctl("start", "hostagent-watchdog")
    machine.event("api", "follow-up", "exited with status 5")
    for name in ("late", "notify"):
        (machine.work / f"{name}-go").touch()
    machine.event("api", "follow-up", "exited with status 6")
    until(lambda: not machine.stored("SELECT id FROM notifications"), "the delivery to be recorded")
    assert [len(pids(machine, name)) for name in ("notify", "early", "late")] == [1, 1, 1]
    until(lambda: not any(Path(machine.paths.runtime, "jobs").iterdir()), "the jobs' folders to go")


def test_hanging_follow_ups_are_bounded_and_rm_ends_them(machine):
    machine.agent("api")
    python(machine, f"for n in range(12): client.send('api', 'hello', then={HANG.format('hanging')!r})")
    until(lambda: len(pids(machine, "hanging")) >= FOLLOW_UPS_AT_ONCE, "the commands to hang")
    assert [x["follow_up"] for x in machine.receipts("api", "send")].count("started") == FOLLOW_UPS_AT_ONCE
    machine.kill(pids(machine, "hanging")[0])
    until(lambda: len(pids(machine, "hanging")) == FOLLOW_UPS_AT_ONCE + 1, "the next command to take the place")
    machine.cli("rm", "api")
    until(lambda: not alive(machine, "hanging"), "the commands to end")
    assert len(pids(machine, "hanging")) == FOLLOW_UPS_AT_ONCE + 1


def test_the_next_watchdog_ends_the_jobs_of_a_session_that_was_removed_meanwhile(machine):
    machine.agent("api")
    machine.cli("send", "api", "hello", "--then", HANG.format("hanging"))
    until(lambda: pids(machine, "hanging"), "the command to hang")
    machine.systemctl("stop", "hostagent-watchdog")
    machine.cli("rm", "api")
    machine.systemctl("start", "hostagent-watchdog")
    until(lambda: not alive(machine, "hanging"), "the command to end")


def test_a_follow_up_that_times_out_or_loses_power_says_so_and_never_runs_again(machine):
    machine.agent("api")
    machine.cli("send", "api", "one", "--then", HANG.format("hanging"))
    until(lambda: pids(machine, "hanging"), "the command to hang")
    machine.configure("prompts: {then_timeout: 2s}")
    machine.power_cut()
    machine.event("api", "follow-up", "was cut off")
    machine.cli("send", "api", "two", "--then", "trap '' TERM; " + HANG.format("hanging"))
    machine.event("api", "follow-up", "did not finish within 2s")
    until(lambda: not alive(machine, "hanging"), "the command to be killed")
    machine.configure("")
    machine.cli("send", "api", "three", "--then", "hostagent rm api && touch removed")
    until((machine.work / "removed").exists, "a command to outlive its own rm")
    assert len(pids(machine, "hanging")) == 2


def test_a_completed_turn_is_announced_only_on_request(machine):
    machine.configure("notify: cat >>notices")
    machine.agent("api", prompt="[[say first answer]]")
    machine.configure("notify: cat >>notices\nnotify_events: [turn-done]")
    machine.cli("send", "api", "[[say second answer]]", "--reply")
    notices = until(lambda: machine.read(machine.home / "notices"), "the notification")
    assert "turn-done: it has answered (second answer)" in notices
    assert ("first answer" in notices, machine.events("api", "alarm")) == (False, [])
