"""How a run ends, what its leases are told, and what follows."""

import time

import pytest

from tests.support.waiting import until

UNIT = "hostagent-session@api"


def test_a_crash_resumes_the_same_conversation_with_one_outcome(machine):
    before = machine.agent("api", "--lease", "pr-1")
    machine.kill(before["pid"])
    after = machine.resumed("api", before, state="idle")
    assert (after["conversation"], after["restarts"]) == (before["conversation"], 1)
    assert machine.outcomes("api") == ["died:137"]
    assert [text.strip() for text in machine.log("api", "start")[-1]["history"]] == ["the brief"]


@pytest.mark.parametrize("how", ["kill-server", "kill-pane", "SIGKILL"])
def test_a_killed_tmux_server_is_vanished(machine, how):
    machine.cli("add", "api", "--lease", "pr-1", "--", "sleep", "1000")
    before = machine.status("api")
    if how == "SIGKILL":
        machine.kill(machine.tmux("api", "display", "-p", "#{pid}").stdout.strip())
    else:
        machine.tmux("api", how, check=False)
    machine.resumed("api", before)
    assert machine.outcomes("api") == ["vanished"]


def test_an_agent_that_exits_by_itself_is_finished_and_strands_its_lease(machine):
    machine.agent("api", "--lease", "pr-1")
    machine.type("api", "/exit")
    machine.event("api", "ended", "exited")
    machine.reboot()
    assert machine.status("api")["state"] == "finished"
    assert machine.outcomes("api") == ["exited"]
    assert machine.metric("leases_stranded") == 1


def test_commands_follow_their_restart_policy(machine):
    machine.cli("add", "good", "--lease", "job", "--", "true")
    failed = machine.cli("add", "bad", "--", "sh", "-c", "echo no such table; exit 3", check=False)
    machine.cli("add", "again", "--no-wait", "--restart", "always", "--", "sh", "-c", "echo >>runs")
    assert failed.returncode == 1
    assert "no such table" in failed.stderr
    assert "status 3" in failed.stderr
    good = machine.wait("good", lambda x: x["leases"][0]["state"] == "done", state="finished")
    assert good["owes_work"] is False
    until(lambda: machine.read(machine.work / "runs").count("\n") >= 2, "a second run")
    assert machine.status("bad")["state"] == "failed"
    assert len(machine.events("bad", "launched")) == 1


def test_systemctl_means_the_same_as_the_verbs_with_the_watchdog_down(machine):
    before = machine.agent("api", "--lease", "pr-1")
    machine.systemctl("stop", "hostagent-watchdog")
    machine.systemctl("restart", UNIT)
    after = machine.resumed("api", before, state="idle")
    assert (after["conversation"], after["restarts"]) == (before["conversation"], 1)
    assert "active (running)" in machine.systemctl("status", UNIT).stdout
    machine.systemctl("stop", UNIT)
    assert machine.status("api")["state"] == "stopped"
    assert machine.cli("status", "api", check=False).returncode == 3
    machine.reboot()
    machine.cli("add", "later", "--", "sleep", "1000")
    assert machine.status("api")["state"] == "stopped"
    machine.systemctl("start", UNIT)
    assert machine.wait("api", state="idle")["conversation"] == before["conversation"]
    assert machine.outcomes("api") == ["restarted", "stopped"]
    assert machine.prompts("api").count("the brief") == 1


def test_systemctl_start_fails_for_an_unknown_name(machine):
    assert machine.systemctl("start", "hostagent-session@nobody", check=False).returncode != 0
    assert "there is no session named nobody" in machine.journal()


def unit_is(machine, state, unit=UNIT):
    until(lambda: machine.systemctl("is-active", unit, check=False).stdout == f"{state}\n", f"{unit} to be {state}")


@pytest.mark.parametrize("watchdog", ["start", "stop"])
@pytest.mark.parametrize("down", ["in backoff", "cannot launch", "parked"])
def test_systemctl_means_what_it_says_for_a_session_that_is_down(machine, watchdog, down):
    machine.configure("backoff: {first: 1h, max: 1h}")
    if down == "in backoff":
        machine.cli("add", "api", "--no-wait", "--restart", "always", "--", "false")
        machine.event("api", "ended", "resumes in 1h")
    else:
        (machine.work / "gone").mkdir()
        machine.cli("add", "api", "-C", "gone", *["--attended"] * (down == "parked"), "--", "sleep", "1000")
        (machine.work / "gone").rmdir()
        machine.reboot()
    state = "parked" if down == "parked" else "failed"
    machine.wait("api", state=state)
    unit_is(machine, "inactive" if down == "parked" else "failed")
    unit_is(machine, "active", "hostagent-standby@api")
    machine.systemctl(watchdog, "hostagent-watchdog")
    machine.systemctl("try-restart", UNIT)
    assert machine.status("api")["state"] == state
    machine.systemctl("stop", UNIT)
    assert machine.status("api")["state"] == "stopped"
    machine.reboot()
    assert machine.status("api")["state"] == "stopped"


def test_a_stop_or_a_removal_leaves_no_failed_unit(machine):
    for verb in ("stop", "rm"):
        machine.cli("add", verb, "--", "false", check=False)
        unit_is(machine, "failed", f"hostagent-session@{verb}")
        machine.cli(verb, verb)
        unit_is(machine, "inactive", f"hostagent-session@{verb}")
    unit_is(machine, "inactive", "hostagent-standby@rm")


@pytest.mark.parametrize("script", ["sleep 1000", "trap 'exit 0' INT; while :; do sleep 1; done"])
def test_ctrl_c_stops_a_command_and_its_lease_is_not_done(machine, script):
    machine.cli("add", "api", "--lease", "job", "--restart", "always", "--", "sh", "-c", script)
    machine.press("api", "C-c")
    machine.event("api", "ended", "Ctrl-C")
    stopped = machine.status("api")
    assert (stopped["state"], stopped["restarts"], stopped["leases"][0]["state"]) == ("stopped", 0, "open")


def test_sigint_from_outside_is_a_crash(machine):
    machine.cli("add", "api", "--", "sleep", "1000")
    before = machine.status("api")
    machine.kill(before["pid"], "INT")
    assert machine.resumed("api", before)["last_outcome"] == "died:130"


@pytest.mark.parametrize("script", ["nohup sleep 1000 &", "setsid sleep 1000 &", "sleep 1000 &"])
def test_a_command_that_leaves_its_work_behind_has_not_done_its_lease(machine, script):
    machine.cli("add", "api", "--lease", "job", "--", "sh", "-c", script)
    assert "left sleep running" in machine.event("api", "lease", "job is not done")
    finished = machine.wait("api", state="finished", needs=["stranded"])
    assert "left sleep running" in finished["detail"]


def test_a_child_that_ends_just_after_its_command_is_not_left_behind(machine):
    machine.cli("add", "api", "--lease", "job", "--", "bash", "-c", "echo result > >(sleep 0.2; cat >out)")
    machine.event("api", "lease", "job done")
    assert (machine.work / "out").read_text() == "result\n"


def test_at_shutdown_every_status_is_shutdown_and_a_stopped_session_stays_stopped(machine):
    names = {"zero": 0, "one": 1, "hangup": 129, "signal": None}
    for name, code in names.items():
        machine.behave(name, on_term=code)
        machine.agent(name, "--lease", name)
    machine.agent("resting", "--lease", "resting")
    machine.cli("stop", "resting")
    machine.reboot()
    for name in names:
        machine.wait(name, state="idle")
        assert machine.outcomes(name) == ["shutdown"]
    assert machine.status("resting")["state"] == "stopped"
    assert machine.outcomes("resting") == ["stopped"]


def without_last_step(machine, name):
    """As when it runs out of time, because hundreds of units are stopped at once."""
    drop_in = f"{machine.home}/.config/systemd/user/hostagent-session@{name}.service.d/cut.conf"
    machine.write(drop_in, "[Service]\nExecStopPost=\n")
    machine.systemctl("daemon-reload")


def test_a_shutdown_is_known_although_a_units_last_step_did_not_run(machine):
    for name in ("api", "other"):
        machine.cli("add", name, "--lease", name, "--", "sleep", "1000")
    without_last_step(machine, "api")
    machine.reboot()
    machine.wait("api", state="running", last_outcome="shutdown")
    assert machine.outcomes("api") == ["shutdown"]


def test_systemctl_stop_holds_and_keeps_the_scrollback_although_the_last_step_did_not_run(machine):
    machine.cli("add", "api", "--lease", "pr-1", "--", "sh", "-c", "echo last words; exec sleep 1000")
    without_last_step(machine, "api")
    machine.systemctl("stop", UNIT)
    assert machine.event("api", "ended").startswith("stopped")
    assert (machine.status("api")["state"], machine.cli("logs", "api").stdout) == ("stopped", "last words\n")


def test_a_restart_whose_steps_both_fail_is_not_taken_for_a_stop(machine):
    machine.cli("add", "api", "--", "sleep", "1000")
    before = machine.status("api")
    drop_in = f"{machine.home}/.config/systemd/user/{UNIT}.service.d/zz.conf"
    machine.write(drop_in, "[Service]\nEnvironment=HOSTAGENT_PYTHON=/bin/false\n")
    machine.systemctl("daemon-reload")
    machine.systemctl("restart", UNIT, check=False)
    assert machine.resumed("api", before, state="running")["last_outcome"] == "vanished"


def test_a_shutdown_that_no_last_step_saw_is_not_taken_for_a_stop(machine):
    machine.cli("add", "api", "--", "sleep", "1000")
    before = machine.status("api")
    without_last_step(machine, "api")
    machine.reboot()
    assert machine.resumed("api", before)["state"] == "running"


def test_nothing_dangerous_runs_again_after_a_reboot(machine):
    machine.cli("add", "once", "--restart", "no", "--", "sh", "-c", "echo ran >>once; exec sleep 1000")
    machine.cli("add", "shell")
    machine.type("shell", "echo ran >>typed; sleep 1000")
    until(lambda: machine.read(machine.work / "typed"), "the shell to run the command")
    machine.reboot()
    machine.wait("shell", state="running")
    machine.type("shell", "touch after")
    until((machine.work / "after").exists, "the new shell")
    assert machine.read(machine.work / "typed") == machine.read(machine.work / "once") == "ran\n"
    once = machine.status("once")
    assert once["state"] == "failed"
    assert once["detail"].startswith("interrupted")


def test_ctrl_c_reaches_the_program_and_its_arguments_arrive_exact(machine):
    words = ["a b", "", "it's", "$(touch MARK)", "#{pid}", "x;", "-\n-", "é\udcff", "y" * 30_000]
    odd = machine.work / "#{pid} $HOME 'x'"
    odd.mkdir()
    script = 'printf "%s\\0" "$@" "$ODD" >args; trap ">interrupted; exit 7" INT; touch ready; while :; do sleep 1; done'
    machine.cli("add", "api", "-C", odd, "--env", "ODD=a'\n$b\\", "--", "sh", "-c", script, "sh", *words)
    until((odd / "ready").exists, "the program")
    assert (odd / "args").read_text(errors="surrogateescape").split("\0") == [*words, "a'\n$b\\", ""]
    machine.press("api", "C-c")
    machine.event("api", "ended", "Ctrl-C")
    assert (odd / "interrupted").exists()


def test_a_tmux_server_that_outlives_its_program_is_ended(machine):
    before = machine.agent("api", prompt="[[hold]]")
    machine.kill(machine.tmux("api", "display", "-p", "#{pid}").stdout.strip(), "STOP")
    machine.kill(before["pid"])
    assert machine.resumed("api", before)["last_outcome"] == "died:137"


def test_a_session_can_stop_or_remove_itself(machine):
    machine.cli("add", "stops", "--no-wait", "--", "sh", "-c", "hostagent stop stops; sleep 1000")
    machine.cli("add", "goes", "--no-wait", "--", "sh", "-c", "hostagent rm goes; sleep 1000")
    machine.wait("stops", state="stopped", last_outcome="stopped")
    machine.event("goes", "removed")
    assert [x["name"] for x in machine.json("ls")] == ["stops"]


def test_a_slow_stop_shows_progress_on_a_terminal(machine):
    stubborn = "trap '' HUP TERM; touch ready; until grep -q stopping shown; do sleep 0.1; done"
    machine.cli("add", "api", "--", "sh", "-c", stubborn)
    until((machine.work / "ready").exists, "the program")
    assert "stopping (" in machine.run("script", "-qfec", "hostagent stop api", "shown").stdout


def test_the_time_to_resume_counts_from_the_managers_start(machine):
    machine.cli("add", "api", "--", "sleep", "1000")
    began = time.monotonic()
    machine.power_cut()
    machine.wait("api", state="running", last_outcome="vanished")
    assert 0 <= machine.metric("session_boot_to_resumed_seconds", session="api") <= time.monotonic() - began + 0.1
