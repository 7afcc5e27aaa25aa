"""Nothing that hostagent does by itself destroys a prompt, a draft, a terminal or a request."""

import pytest

from tests.support.terminal import Terminal
from tests.support.waiting import until

RECIPE = ("add", "pr-7", "--if-absent", "--agent", "claude", "--lease", "pr-7", "--rm-when-done", "--prompt", "brief")


def removed(machine, name):
    until(lambda: machine.cli("status", name, check=False).returncode == 4, lambda: machine.cli("explain", name).stdout)


def waits(machine, name, reason):
    return machine.wait(name, lambda status: reason in (status["detail"] or ""))


def test_removal_waits_for_queued_prompts_and_leaves_its_history(machine):
    machine.agent("api", "--lease", "pr-1", "--rm-when-done", prompt="[[hold]]")
    for text in ("first", "second"):
        machine.cli("send", "api", text, "--no-wait", "--id", text, "--then", f"touch {text}")
    machine.cli("lease", "done", "pr-1")
    machine.press("api", "Escape")
    removed(machine, "api")
    assert machine.prompts("api") == ["[[hold]]", "first", "second"]
    assert [(x["state"], x["follow_up"]) for x in machine.receipts("api", "send")] == [
        ("confirmed", "exited with status 0")
    ] * 2
    assert machine.events("api", "removed")
    assert machine.json("lease", "done", "pr-1")["state"] == "done"


def test_removal_waits_for_a_client_and_for_a_draft(machine):
    machine.agent("api", "--lease", "pr-1", "--rm-when-done")
    with Terminal(machine) as terminal:
        terminal.attach("api")
        machine.cli("lease", "done", "pr-1")
        waits(machine, "api", "the removal waits: a client is attached")
        machine.type("api", "half a thought", enter=False)
        terminal.shows("half a thought")
        terminal.detach()
    waits(machine, "api", "the removal waits: there is a draft")
    machine.press("api", "C-u")
    removed(machine, "api")


def test_a_restart_when_idle_waits_for_prompts_and_background_work(machine):
    before = machine.agent("api", prompt="[[background until test -e over; do sleep 0.1; done]] [[hold]]")
    machine.cli("send", "api", "queued", "--no-wait")
    machine.cli("restart", "api", "--when-idle", "--no-wait")
    machine.press("api", "Escape")
    until(lambda: machine.prompts("api")[-1] == "queued", "the queued prompt")
    assert waits(machine, "api", "the restart waits: it waits for background work")["pid"] == before["pid"]
    (machine.work / "over").touch()
    assert machine.resumed("api", before, state="idle")["debts"] == []
    assert machine.log("api", "notified")


@pytest.mark.parametrize("restart", [["--when-idle"], []])
@pytest.mark.parametrize("restart_first", [True, False])
def test_a_restart_does_not_undo_a_removal(machine, restart, restart_first):
    machine.behave("api", hold=True)
    machine.agent("api", "--lease", "pr-1", "--rm-when-done", prompt="[[hold]]")
    requests = [("restart", "api", *restart, "--no-wait"), ("lease", "done", "pr-1")]
    for words in requests if restart_first else reversed(requests):
        machine.cli(*words)
    machine.behave("api")
    if restart:
        machine.press("api", "Escape")
    removed(machine, "api")


def test_work_that_is_done_and_removed_is_not_started_again(machine):
    machine.cli(*RECIPE)
    machine.cli("lease", "done", "pr-7")
    removed(machine, "pr-7")
    assert "nothing is added: pr-7 has done the lease pr-7" in machine.cli(*RECIPE).stdout
    assert machine.json(*RECIPE)["created"] is False
    declared = "sessions: {pr-7: {agent: claude, lease: pr-7, rm_when_done: true, prompt: brief}}"
    assert [x["action"] for x in machine.json("apply", "-", input=declared)["plan"]] == ["done"]
    assert (machine.json("ls"), machine.prompts("pr-7")) == ([], ["brief"])
    assert machine.json(*(word for word in RECIPE if word != "--if-absent"))["created"] is True


def test_a_lease_that_is_taken_while_rm_asks_is_not_destroyed(machine):
    machine.cli("add", "api", "--", "sleep", "1000")
    with Terminal(machine) as terminal:
        terminal.type("hostagent rm --all; echo code=$?")
        terminal.shows("[y/N]")
        machine.cli("lease", "take", "late", "--session", "api")
        terminal.type("y")
        assert "holds the open lease late" in terminal.shows("code=1")
    assert machine.status("api")["state"] == "running"
