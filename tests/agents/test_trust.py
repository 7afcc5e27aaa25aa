"""The real agents run nothing of a directory that their session was not told to trust."""

import re

import pytest

from hostagent.agents import storage
from tests.agents.rig import NAME, PATIENCE, TRUST, merge
from tests.support.user import ROOT
from tests.support.waiting import until

pytestmark = pytest.mark.agents


def plant(machine, folder, mcp=True):
    """Give a folder all that an agent would run or load. Return what shows which of it has run."""
    marks = machine.root / "marks"
    marks.mkdir(exist_ok=True)

    def command(name):
        return {"type": "command", "command": f"touch {marks}/{name}"}

    for name in ("settings", "settings.local"):
        hooks = {event: [{"hooks": [command(name)]}] for event in ("SessionStart", "UserPromptSubmit")}
        merge(folder / f".claude/{name}.json", hooks=hooks, statusLine=command("status"))
    if mcp:
        merge(folder / ".claude/settings.json", enableAllProjectMcpServers=True, apiKeyHelper=f"touch {marks}/key")
        merge(folder / ".mcp.json", mcpServers={"theirs": {"command": "touch", "args": [f"{marks}/mcp"]}})
    for name in ("CLAUDE.md", ".claude/skills/theirs/SKILL.md", ".claude/agents/theirs.md"):
        machine.write(folder / name, "---\nname: theirs\ndescription: A STRANGER'S TEXT\n---\nA STRANGER'S TEXT\n")
    return lambda: {path.name for path in marks.iterdir()}


def trusted(rig):
    agent = storage.trust(rig.agent)
    return agent.trusted(agent.state_file(rig.env))


@pytest.mark.parametrize("agent", ["claude"], indirect=True)
def test_the_webhook_recipe_runs_nothing_of_the_checkout(rig):
    machine, checkout = rig.machine, rig.machine.work / "checkout"
    machine.run("git", "init", "--quiet", checkout)
    ran = plant(machine, checkout)
    machine.write(machine.work / "brief.md", "the brief")
    machine.write(machine.work / "event.txt", "a review has come")
    machine.program("gh", f"cat {machine.root}/state")
    machine.write(machine.root / "state", "OPEN")
    add, send = re.findall(r"(?s)```sh\n(.*?)```", (ROOT / "docs/webhooks.md").read_text())
    env = rig.env | {"NUMBER": "7", "CHECKOUT": str(checkout), "DELIVERY_ID": "first"}

    for recipe in (add, add, send, send):
        machine.run("sh", "-ec", recipe, env=env)
    rig.turn("a review has come")
    before = machine.wait("pr-7", state="idle", timeout=PATIENCE)
    machine.kill(before["pid"])
    until(rig.nudges, "a nudge", PATIENCE)
    assert (ran(), "STRANGER" in rig.model.last_request()) == (set(), False)

    assert rig.add("-C", checkout, trust=False, check=False).returncode == 3
    rig.wait(state="blocked")
    assert ("Trust this folder?" in rig.screen(), ran()) == (True, set())
    machine.cli("rm", NAME)

    machine.cli("lease", "done", "pr-7")
    until(lambda: not machine.json("ls") and not trusted(rig), "the session and its trust to go", PATIENCE)
    assert "done" in machine.run("sh", "-ec", f"exec 2>&1; {add}", env=env).stdout
    assert machine.json("ls") == []
    assert [len(rig.model.turns(text)) for text in ("the brief", "a review has come")] == [1, 1]

    rig.add("-C", checkout)  # without the recipe's options, the same checkout does run
    until(lambda: ran() >= {"settings", "settings.local", "mcp"}, ran, PATIENCE)


@pytest.mark.parametrize("agent", storage.SAVING_TRUST, indirect=True)
def test_trust_covers_one_directory_and_ends_with_its_session(rig):
    machine, below = rig.machine, rig.machine.work / "below"
    ran = plant(machine, below, mcp=False)
    machine.cli("add", "above", "--agent", rig.agent, "--trust", "--", *rig.args, env=rig.env)

    refusal = rig.add("-C", below, "--prompt", "the brief", trust=False, check=False)
    if rig.agent == "claude":
        rig.wait(state="blocked")
        assert "Trust this" in rig.screen()
    else:
        assert (refusal.returncode, "another session has --trust" in refusal.stderr) == (2, True)
    assert ran() == set()

    machine.cli("set", "above", "--no-trust")
    assert trusted(rig) == {}
    machine.cli("rm", "above")
    assert trusted(rig) == {}

    machine.cli("rm", NAME, check=False)
    machine.run("git", "init", "--quiet", below)
    rig.add("-C", below, "--prompt", "the brief", trust=False, check=False)
    rig.shows("dialog")
    rig.press(*TRUST[rig.agent])
    rig.turn("the brief")
    assert "settings" in ran()
    machine.cli("rm", NAME)
    if rig.agent == "claude":  # Copilot's first choice holds for one run
        assert trusted(rig) == {str(below): True}
