"""doctor on the embedded manager. What needs a machine that has booted with systemd is in tests/hosts."""

import sys
from pathlib import Path

import pytest

from tests.support.waiting import until


def files(folder):
    return {path: path.read_bytes() if path.is_file() else None for path in Path(folder).rglob("*")}


def test_before_setup_it_says_so_and_makes_nothing(fresh_machine):
    before = files(fresh_machine.root)
    assert {"manager", "store"} <= fresh_machine.failures().keys()
    said = fresh_machine.cli("doctor", check=False).stdout
    assert "fix: run: hostagent setup" in said
    assert max(map(len, said.splitlines())) <= 80
    assert files(fresh_machine.root) == before


def test_each_fault_is_named_until_it_is_mended(machine):
    machine.agent("api")
    assert machine.failures() == {}
    assert "claude 2.1.0" in machine.cli("doctor").stdout

    (machine.work / "gone").mkdir()
    machine.cli("add", "lost", "-C", "gone")
    (machine.work / "gone").rmdir()
    machine.write(machine.work / ".claude/settings.json", '{"disableAllHooks": true}')
    machine.configure("stalled_after: soon\nnudge:\n  enabeld: no\n")
    machine.systemctl("disable", "--now", "hostagent-watchdog")
    (machine.home / ".config/systemd/user/hostagent.slice").unlink()
    found = machine.failures()
    assert found.keys() == {"units", "watchdog", "settings", "sessions", "hooks"}
    assert "config.yaml:1: stalled_after" in found["settings"]
    assert "config.yaml:3: nudge.enabeld" in found["settings"]
    assert f"disableAllHooks in {machine.work}/.claude/settings.json" in found["hooks"]
    assert "hostagent.slice" in found["units"]
    assert max(map(len, machine.cli("doctor", check=False).stdout.splitlines())) <= 80

    (machine.work / "gone").mkdir()
    machine.write(machine.work / ".claude/settings.local.json", '{"disableAllHooks": false}')
    machine.configure("")
    machine.cli("setup")
    assert machine.failures() == {}


def test_a_metrics_port_that_another_program_holds(machine):
    hold = "import socket, time; held = socket.create_server(('127.0.0.1', 19748)); print(flush=True); time.sleep(99)"
    machine.spawn(sys.executable, "-c", hold).stdout.readline()
    machine.configure("metrics: {listen: '127.0.0.1:19748', textfile: /gone/x.prom}")
    assert machine.failures() == {
        "metrics": "cannot serve the metrics at 127.0.0.1:19748: Address already in use\n"
        "cannot write the metrics to /gone/x.prom: No such file or directory"
    }


@pytest.mark.parametrize("damage", [lambda x: b"", lambda x: b"junk" * 999, lambda x: x[:8192] + b"\xff" * 9000])
def test_a_damaged_store_is_reported_and_left_alone(machine, damage):
    machine.systemctl("stop", "hostagent-watchdog")
    machine.cli("ls")
    machine.run(sys.executable, "-c", f"import sqlite3; sqlite3.connect({machine.paths.store!r}).execute('VACUUM')")
    store = Path(machine.paths.store)
    store.write_bytes(damage(store.read_bytes()))
    before = files(store.parent)
    assert "is damaged" in machine.failures()["store"]
    assert files(store.parent) == before


def test_an_agent_that_was_upgraded_under_its_session(machine):
    machine.agent("api")
    until(lambda: machine.status("api")["version"], "its version")
    machine.program("claude", "echo 3.0.0")
    (found,) = (x for x in machine.json("doctor")["checks"] if x["detail"].startswith("claude"))
    assert (found["result"], found["fix"]) == ("warning", "run: hostagent restart --when-idle --agent claude")
