"""A real agent's conversation outlives the agent's own sweep, and the box."""

import os
import re
import time
from datetime import UTC, datetime

import pytest

from hostagent.agents import storage
from tests.agents.rig import NAME, PATIENCE, TRANSCRIPTS, Rig
from tests.support import mock_model
from tests.support.machine import Machine
from tests.support.waiting import until

pytestmark = pytest.mark.agents


def let_a_month_pass(path):
    then = time.time() - 32 * 24 * 3600
    stamp = datetime.fromtimestamp(then, UTC).strftime("%Y-%m-%dT%H:%M:%S.000Z")
    path.write_text(re.sub(r'(?<="lastUpdated":")[^"]*', stamp, path.read_text()))
    os.utime(path, (then, then))


def sweep(rig, path):
    """Run Gemini outside hostagent until it has deleted the transcript. Claude Code's sweep cannot be brought on."""
    if rig.agent == "claude":
        path.unlink()
        return
    tmux = ("tmux", "-f", "/dev/null", "-S", rig.machine.root / "own.sock")
    rig.machine.run(*tmux, "new-session", "-d", "env", rig.agent, *rig.args, "--skip-trust", env=rig.env)
    until(lambda: not path.exists(), "the sweep", PATIENCE)
    rig.machine.run(*tmux, "kill-server")


@pytest.mark.parametrize("agent", storage.SWEEPING, indirect=True)
def test_a_conversation_outlives_the_sweep_of_an_agent_outside_hostagent(rig):
    conversation = rig.start()["conversation"]
    (path,) = rig.machine.home.glob(TRANSCRIPTS[rig.agent])
    rig.machine.shut_down()
    let_a_month_pass(path)
    sweep(rig, path)
    rig.machine.boot()
    assert rig.ask("a month later").mentions("the brief")

    let_a_month_pass(path)
    sweep(rig, path)
    rig.ask("while it was idle")
    rig.machine.cli("restart", NAME)
    turn = rig.ask("after the restart")
    assert all(map(turn.mentions, ("the brief", "a month later", "while it was idle")))
    assert rig.status()["conversation"] == conversation


def test_a_backup_brings_the_conversation_to_a_box_with_another_home(rig):
    (project := rig.machine.home / "project").mkdir()
    conversation = rig.start("-C", project)["conversation"]
    backup = rig.machine.root / "backup"
    assert rig.machine.json("backup", backup)["conversations"] == [NAME]
    rig.ask("after the backup")
    rig.machine.cli("restore", backup, "--yes")
    rig.machine.cli("start", NAME)
    assert rig.ask("on the same box").mentions("after the backup")
    rig.machine.cli("stop", NAME)

    with Machine() as machine, mock_model.serve(machine.root / "model", machine.network) as model:
        other = Rig(rig.agent, machine, model)
        (machine.home / "project").mkdir()
        machine.boot()
        other.add("--prompt", "other work")  # so the agent has files and databases of its own here
        other.turn("other work")
        machine.cli("restore", backup)
        assert other.wait(state="stopped")["directory"] == str(machine.home / "project")
        machine.cli("start", "--all")
        turn = other.ask("on the other box")
        assert [turn.mentions(x) for x in ("the brief", "after the backup", "other work")] == [True, False, False]
        assert (other.status()["conversation"], len(model.turns())) == (conversation, 2)
