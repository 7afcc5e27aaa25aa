"""Each real agent comes back in the directory and the permission mode that it last had."""

import pytest

from hostagent.model.observation import Screen
from hostagent.model.styled import unstyle
from tests.agents.rig import NAME, merge
from tests.support import agent_clis
from tests.support.waiting import until

pytestmark = pytest.mark.agents

BYPASS = {
    "claude": ["--dangerously-skip-permissions"],
    "codex": ["--yolo"],
    "copilot": ["--yolo"],
    "opencode": ["--auto"],
    "qwen": ["--yolo"],
    "gemini": ["--model", "gemini-2.5-flash", "--yolo"],
}
NARROWED = ("default", "build", "Interactive, Manual Approval")


def narrow(rig):
    """Make the agent ask for permission again, as a person does."""
    if rig.agent in ("claude", "qwen"):
        rig.press("BTab", "BTab")
    elif rig.agent == "codex":
        rig.command("/permissions")
        rig.sees("Read Only")
        rig.press("1")
        rig.sees("Permission selection")
    elif rig.agent == "copilot":
        rig.command("/allow-all off")
    elif rig.agent == "gemini":
        rig.press("C-y")
    else:
        rig.press("C-p")
        rig.type("auto-approve")
        rig.press("Enter")


def start_bypassing(rig):
    rig.args, rig.env["IS_SANDBOX"] = BYPASS[rig.agent], "1"  # Claude Code refuses root outside a sandbox
    merge(rig.machine.home / ".claude/settings.json", skipDangerousModePermissionPrompt=True)
    rig.start("--env", "IS_SANDBOX")


@pytest.mark.parametrize("agent", [x for x in agent_clis.AGENTS if x != "pi"], indirect=True)  # pi has no modes
def test_bypassing_is_kept_until_a_person_ends_it_and_then_stays_ended(rig):
    start_bypassing(rig)
    rig.machine.power_cut()
    rig.send("[[tool touch unasked]]", "--reply")
    assert (rig.machine.work / "unasked").exists()

    narrow(rig)
    until(lambda: rig.agent == "codex" or rig.record().conversation.mode in NARROWED, "the mode to be noticed")
    rig.machine.power_cut()
    rig.send("[[tool touch asked]]")
    rig.wait(state="blocked", reason="dialog")
    assert not (rig.machine.work / "asked").exists()


@pytest.mark.parametrize("agent", ["claude", "gemini", "opencode"], indirect=True)
def test_a_mode_that_only_the_last_screen_shows_is_kept(rig):
    start_bypassing(rig)
    rig.ask("hello")
    rig.machine.systemctl("stop", "hostagent-watchdog")
    narrow(rig)
    until(lambda: rig.backend.read_mode(Screen(*unstyle(rig.screen()))) in NARROWED, "the new mode to be drawn")
    rig.machine.systemctl("stop", f"hostagent-session@{NAME}")
    assert rig.record().conversation.mode in NARROWED


@pytest.mark.parametrize("agent", ["claude", "gemini", "opencode"], indirect=True)
def test_a_mode_that_nobody_saw_before_a_power_cut_does_not_come_back_wider(rig):
    start_bypassing(rig)
    rig.machine.cli("lease", "take", "work", "--session", NAME)
    rig.machine.systemctl("stop", "hostagent-watchdog")
    narrow(rig)
    rig.machine.power_cut()
    assert "permission mode" in rig.turn("This is hostagent").prompt
    rig.wait(state="idle")
    assert rig.backend.read_mode(Screen(*unstyle(rig.screen()))) == "plan"


@pytest.mark.parametrize("agent", BYPASS, indirect=True)
def test_bypassing_ends_when_it_is_taken_out_of_the_arguments(rig):
    usual = rig.args
    start_bypassing(rig)
    rig.machine.cli("set", NAME, "--", *usual)
    rig.machine.cli("restart", NAME)
    rig.send("[[tool touch asked]]")
    rig.wait(state="blocked", reason="dialog")
    assert not (rig.machine.work / "asked").exists()


def works_in(rig):
    rig.send("[[tool pwd]]", "--reply")
    return rig.model.tool_results()[-1].prompt.strip()


@pytest.mark.parametrize("agent", ["claude"], indirect=True)
def test_claude_stays_in_its_worktree(rig):
    machine = rig.machine
    machine.run("git", "-c", "user.name=a", "-c", "user.email=a@b", "commit", "--allow-empty", "-m", "first")
    rig.args = [*rig.args, "--worktree", "--allowedTools", "Bash"]
    rig.add()
    rig.wait(state="idle")
    machine.cli("restart", NAME)  # before any turn
    (tree,) = (machine.work / ".claude/worktrees").iterdir()
    assert works_in(rig) == str(tree)
    rig.send("[[tool mkdir below; cd below]]", "--reply")
    machine.cli("restart", NAME)
    assert works_in(rig) == str(tree)

    assert [*tree.parent.iterdir()] == [tree]


@pytest.mark.parametrize("agent", ["claude"], indirect=True)
def test_claude_returns_to_a_worktree_that_it_entered_until_the_session_is_moved(rig):
    machine = rig.machine
    machine.run("git", "-c", "user.name=a", "-c", "user.email=a@b", "commit", "--allow-empty", "-m", "first")
    rig.args = [*rig.args, "--allowedTools", "Bash", "EnterWorktree"]
    rig.start()
    rig.send('[[call EnterWorktree {"name": "entered"}]]', "--reply")
    machine.power_cut()
    assert works_in(rig) == str(machine.work / ".claude/worktrees/entered")

    (other := machine.root / "other").mkdir()
    machine.cli("set", NAME, "-C", other)
    machine.cli("restart", NAME)
    assert works_in(rig) == str(other)


@pytest.mark.parametrize("agent", ["copilot"], indirect=True)
def test_copilot_returns_to_the_directory_that_a_person_chose(rig):
    (below := rig.machine.work / "below").mkdir()
    rig.start()
    rig.command("/cwd below")
    rig.sees(f"{below} [")
    rig.ask("over here")
    rig.machine.cli("restart", NAME)
    assert works_in(rig).startswith(f"{below}\n")
