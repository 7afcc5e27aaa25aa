"""`read` shows each real agent's conversation, and nothing that the agent or hostagent has added to it."""

import json

import pytest

from tests.agents.rig import NAME, PATIENCE
from tests.support.waiting import until

pytestmark = pytest.mark.agents


def said(messages):
    """Tools have other names in each agent, and only some agents record a slash command."""
    kept = (x for x in messages if x["text"] != "/clear")
    return [(x["kind"], x["text"].partition(": ")[2] if x["kind"] == "tool" else x["text"]) for x in kept]


def test_read_shows_prompts_tool_calls_and_answers_live_cleared_and_stopped(rig):
    machine, log, prompt = rig.machine, rig.machine.root / "followed", "two lines\n[[tool touch made]]"
    rig.start("--lease", "work")  # the lease adds a briefing, which is no prompt
    with log.open("w") as file:
        follower = machine.spawn("hostagent", "read", NAME, "-f", "--json", stdout=file)
    rig.send(prompt)
    if rig.wait(lambda status: status["state"] in ("blocked", "idle"))["state"] == "blocked":
        rig.shows("dialog")
        rig.press("Enter")
    until(lambda: "TOOL-DONE" in log.read_text(), lambda: f"the answer after:\n{log.read_text()}", PATIENCE)
    rig.wait(state="idle")
    first = [("prompt", "the brief"), ("answer", rig.turn("the brief").reply)]
    last = [("prompt", prompt), ("tool", "touch made"), ("answer", rig.model.tool_results()[-1].reply)]
    assert said(machine.json("read", NAME, "--last")) == last
    if machine.tmux(NAME, "display-message", "-p", "-t", "%0", "#{alternate_on}").stdout == "1\n":
        assert f"hostagent read {NAME}" in machine.cli("logs", NAME).stderr
    assert said(machine.json("read", NAME, "--since", "1h")) == first + last

    rig.new_conversation()
    cleared = [("prompt", "afresh"), ("answer", rig.ask("afresh").reply)]
    machine.cli("stop", NAME)
    assert follower.wait(PATIENCE) == 0
    assert said(map(json.loads, log.read_text().splitlines())) == first + last + cleared
    assert said(machine.json("read", NAME)) == cleared
