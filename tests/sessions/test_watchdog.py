"""Sessions do not depend on the watchdog, and the watchdog outlasts what goes wrong around it."""

import json
import os
import shutil
import signal
import sqlite3
from pathlib import Path

import pytest

from hostagent.host.tmux import snapshots
from tests.support.waiting import until


def crash_is_resumed(machine, name):
    before = machine.wait(name, state="running")
    machine.kill(before["pid"])
    machine.resumed(name, before)


def heartbeat(machine):
    return machine.systemctl("show", "--property=WatchdogTimestampMonotonic", "hostagent-watchdog").stdout


def test_killing_the_watchdog_changes_no_pid_and_it_comes_back(machine):
    before = machine.agent("api")
    watchdog = machine.watchdog_pid()
    machine.kill(watchdog)
    until(lambda: machine.watchdog_pid() not in (0, watchdog), "a new watchdog")
    machine.cli("send", "api", "still there")
    assert machine.status("api")["pid"] == before["pid"]


def test_with_the_watchdog_down_ls_is_true_stop_works_and_the_rest_says_so(machine):
    machine.agent("api")
    machine.cli("add", "web", "--", "sleep", "1000")
    machine.systemctl("stop", "hostagent-watchdog")
    machine.type("api", "[[hold]]")
    machine.wait("api", state="working")
    machine.kill(machine.status("web")["pid"])
    machine.wait("web", state="queued", pid=None)
    for words in (["add", "new"], ["send", "api", "hello"]):
        result = machine.cli(*words, check=False, timeout=30)
        assert (result.returncode, "the watchdog is not running" in result.stderr) == (1, True)
    assert machine.json("stop", "api")[0]["state"] == "stopped"
    machine.power_cut(boot=False)
    assert [(x["name"], x["pid"]) for x in machine.json("ls")] == [("api", None), ("web", None)]


def test_a_start_that_was_on_its_way_cannot_undo_a_stop(machine):
    machine.cli("add", "api", "--", "sh", "-c", "echo >>runs; exec sleep 1000")
    gate = machine.work / "gate"
    hold_start = f"[Service]\nExecStartPre=/bin/sh -c 'until test -e {gate}; do sleep 0.02; done'\n"
    machine.write(f"{machine.home}/.config/systemd/user/hostagent-session@api.service.d/gate.conf", hold_start)
    machine.systemctl("daemon-reload")
    machine.kill(machine.status("api")["pid"])
    machine.event("api", "launched", "run 2")
    watchdog = machine.watchdog_pid()
    until(lambda: "activating" in machine.systemctl("is-active", "hostagent-session@api", check=False).stdout)
    os.kill(watchdog, signal.SIGSTOP)
    machine.cli("stop", "api")
    gate.touch()
    machine.systemctl("start", "hostagent-session@api", check=False)  # as the paused watchdog's request would
    os.kill(watchdog, signal.SIGCONT)
    assert (machine.status("api")["state"], machine.read(machine.work / "runs")) == ("stopped", "\n")
    machine.systemctl("start", "hostagent-session@api")
    machine.wait("api", state="running")


def test_it_carries_on_through_a_reexec_a_new_bus_a_taken_port_and_odd_text(fresh_machine):
    machine = fresh_machine
    squatter = machine.spawn(
        "python3",
        "-c",
        "import socket; s = socket.create_server(('127.0.0.1', 19747)); print(); input()",
        stdin=-1,
        env={"PYTHONUNBUFFERED": "1"},
    )
    squatter.stdout.readline()
    machine.write(
        f"{machine.home}/.config/systemd/user/hostagent-watchdog.service.d/quick.conf", "[Service]\nWatchdogSec=8\n"
    )
    with pytest.raises(AssertionError, match=r"cannot serve the metrics at 127\.0\.0\.1:19747"):
        machine.boot()
    directory = machine.work / "漢字\udcff"
    directory.mkdir()
    machine.cli("add", "web", "-C", directory, "--lease", "審査", "--", "sleep", "1000")
    machine.configure("backoff: {first: 0.01s}")
    watchdog = machine.watchdog_pid()
    machine.systemctl("daemon-reexec")
    crash_is_resumed(machine, "web")
    machine.systemctl("restart", "dbus")
    crash_is_resumed(machine, "web")
    beat = heartbeat(machine)
    until(lambda: heartbeat(machine) != beat, "a heartbeat")
    until(lambda: "cannot serve the metrics at 127.0.0.1:19747" in machine.journal(), "the complaint")
    squatter.communicate("\n")
    assert machine.metric("session_restarts_total", session="web") == 2
    assert machine.watchdog_pid() == watchdog


def test_a_tmux_upgrade_under_live_sessions_is_no_obstacle(fresh_machine):
    machine = fresh_machine
    shutil.copy(shutil.which("tmux"), machine.bin / "tmux")
    machine.boot()
    before = machine.agent("api", "--lease", "pr-1")
    (machine.bin / "tmux").unlink()
    machine.program("tmux", "echo 'protocol version mismatch (client 9, server 8)' >&2; exit 1")
    machine.cli("send", "api", "after the upgrade")
    assert (machine.status("api")["pid"], machine.outcomes("api")) == (before["pid"], [])


def test_a_tmux_that_hangs_costs_one_session_and_status_says_why(machine):
    before = machine.agent("stuck", "--lease", "pr-1")
    machine.agent("fine")
    server = int(machine.tmux("stuck", "display", "-p", "#{pid}").stdout)
    os.kill(server, signal.SIGSTOP)
    machine.cli("send", "stuck", "hello", "--no-wait")
    machine.cli("send", "fine", "hello")
    stuck = machine.wait("stuck", lambda x: "cannot reach its tmux server" in (x["detail"] or ""))
    assert (stuck["pid"], machine.outcomes("stuck")) == (before["pid"], [])
    os.kill(server, signal.SIGCONT)
    until(lambda: machine.prompts("stuck") == ["the brief", "hello"], "the prompt")


def test_a_deleted_socket_is_made_again(machine):
    before = machine.agent("api")
    os.unlink(before["socket"])
    machine.cli("send", "api", "hello")
    assert machine.status("api")["pid"] == before["pid"]


def test_a_hook_never_holds_the_agent_up(machine):
    machine.agent("api")
    with sqlite3.connect(machine.paths.store, isolation_level=None) as db:
        db.execute("BEGIN IMMEDIATE")
        machine.type("api", "while the store is locked")
        until(lambda: len(machine.log("api", "turn-end")) == 2, "the turn to end")
    machine.cli("send", "api", "afterwards")


def test_metrics_go_where_the_settings_say(machine):
    textfile = machine.work / "hostagent.prom"
    machine.cli("add", "web", "--", "sleep", "1000")
    machine.scrape()
    listening = machine.run("ss", "-Hltn").stdout.split()
    assert (len(listening), listening[3]) == (5, "127.0.0.1:19747")
    machine.configure(f"metrics:\n  listen: off\n  textfile: {textfile}\n")
    machine.systemctl("restart", "hostagent-watchdog")
    until(textfile.exists, "the textfile")
    assert 'hostagent_session_state{session="web",state="running",user="root"} 1.0' in textfile.read_text()
    assert textfile.stat().st_mode & 0o777 == 0o644
    assert machine.run("ss", "-Hltn").stdout == ""
    assert 'hostagent_session_state{session="web",state="running",user="root"} 1.0' in machine.cli("metrics").stdout


def test_a_full_disk_is_named_and_loses_nothing_that_was_acknowledged(fresh_machine):
    machine = fresh_machine
    state = Path(machine.paths.state)
    state.mkdir(parents=True)
    machine.run("mount", "-t", "tmpfs", "-o", "size=4m,mode=700", "none", state)
    try:
        machine.boot()
        before = machine.agent("api", "--lease", "pr-1")
        machine.run("sh", "-c", f"cat /dev/zero >{state}/filler", check=False)
        refused = machine.cli("send", "api", "x" * 100_000, check=False)
        assert (refused.returncode, "disk is full" in refused.stderr, len(refused.stderr.splitlines())) == (1, True, 2)
        assert machine.status("api")["pid"] == before["pid"]
        machine.kill(before["pid"])
        machine.wait("api", pid=None)
        (state / "filler").unlink()
        machine.resumed("api", before, conversation=before["conversation"])
        assert machine.outcomes("api") == ["died:137"]
    finally:
        machine.power_cut(boot=False)
        machine.run("umount", state)


def test_a_damaged_store_is_named_and_left_as_it_is(machine):
    machine.cli("add", "web", "--", "sleep", "1000")
    machine.shut_down()
    store = Path(machine.paths.store)
    for leftover in store.parent.glob("store.db-*"):
        leftover.unlink()
    for damage in (b"", b"not a database" * 500):
        store.write_bytes(damage)
        for words in (["ls"], ["add", "new"], ["setup"]):
            result = machine.cli(*words, check=False)
            assert (result.returncode, f"the store {store} is damaged" in result.stderr) == (1, True)
        assert store.read_bytes() == damage


def test_a_restart_by_hand_that_is_under_way_cannot_undo_a_stop(machine):
    machine.cli("add", "api", "--", "sleep", "1000")
    hold_start = "[Service]\nExecStartPre=/bin/sleep 1000\n"
    machine.write(f"{machine.home}/.config/systemd/user/hostagent-session@api.service.d/gate.conf", hold_start)
    machine.systemctl("daemon-reload")
    machine.systemctl("restart", "--no-block", "hostagent-session@api")
    machine.event("api", "ended", "restarted")
    machine.cli("stop", "api")
    assert machine.systemctl("is-active", "hostagent-session@api", check=False).stdout == "inactive\n"
    assert machine.status("api")["state"] == "stopped"


def test_ls_watch_and_events_follow_keep_up(machine):
    machine.cli("add", "web", "--", "sleep", "1000")
    watching = machine.spawn("hostagent", "ls", "--watch", "--json")
    following = machine.spawn("hostagent", "events", "web", "--follow", "--json")
    assert json.loads(watching.stdout.readline())[0]["state"] == "running"
    machine.cli("stop", "web")
    assert any(json.loads(line)[0]["state"] == "stopped" for line in watching.stdout)
    assert any(json.loads(line)["kind"] == "ended" for line in following.stdout)


def test_a_slow_start_by_hand_is_not_overtaken_by_the_watchdog(machine):
    machine.cli("add", "api", "--", "sleep", "1000")
    machine.cli("stop", "api")
    scrollback = Path(machine.paths.session_state(1)) / snapshots.UNSYNCED
    scrollback.unlink(missing_ok=True)
    os.mkfifo(scrollback)
    starting = machine.spawn("systemctl", "--user", "start", "hostagent-session@api")
    with open(scrollback, "w"):  # the unit is laying its run out until this is closed
        scrollback.unlink()
        machine.cli("lease", "take", "soon", "--session", "api", "--ttl", "0.1s")
        machine.event("api", "alarm", "expired")  # so the watchdog has had its chance
    assert starting.wait(60) == 0
    machine.wait("api", state="running")
    assert (len(machine.events("api", "launched")), machine.events("api", "abandoned")) == (2, [])
