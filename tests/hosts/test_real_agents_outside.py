"""discover and doctor with the real agents, in a box: its PID namespace hides this machine's processes."""

import json
import tomllib

import pytest

from tests.support import agent_clis, mock_model
from tests.support.waiting import until

UNAVAILABLE = agent_clis.unavailable()
pytestmark = [pytest.mark.hosts, pytest.mark.skipif(bool(UNAVAILABLE), reason=str(UNAVAILABLE))]

PATIENCE = 120
WORK = "/home/dev/work"
OPENING = {
    "claude": ["by hand"],
    "codex": ["--no-daemon", "by hand"],
    "copilot": ["-i", "by hand"],
    "opencode": ["--prompt", "by hand"],
    "gemini": ["--skip-trust", "-i", "by hand"],
    "qwen": ["-i", "by hand"],
    "pi": ["by hand"],
}
HOOKS_OFF = {
    "claude": (".claude/settings.json", {"disableAllHooks": True}),
    "codex": (".codex/config.toml", None),
    "gemini": (".gemini/settings.json", {"hooksConfig": {"enabled": False}}),
}


@pytest.fixture
def dev(agent, new_dev):
    user = new_dev(binds=[agent_clis.install(agent)])
    user.host.root("rm", "/usr/local/bin/claude")
    launch = agent_clis.prepare(agent, user.home, box=user.host)
    user.env, user.args, user.model = launch.env, launch.args, mock_model.serve_in(user.host)
    user.set_up()
    user.run("git", "init", "--quiet", WORK)
    return user


@pytest.mark.parametrize("agent", agent_clis.AGENTS)
def test_an_agent_that_was_started_by_hand_moves_in_with_the_printed_line(agent, dev):
    def screen():
        return dev.run("tmux", "capture-pane", "-p").stdout

    dev.cli("add", "trusting", "--agent", agent, "-C", WORK, "--trust", "--", *dev.args)
    assert dev.json("discover") == []
    dev.cli("stop", "trusting")
    if agent == "codex":
        trust = f'[projects."{WORK}"]\ntrust_level = "trusted"\n'
        dev.write(f"{dev.home}/.codex/config.toml", dev.read(f"{dev.home}/.codex/config.toml") + trust)
    dev.run("tmux", "-u", "new-session", "-d", "-c", WORK, "env", agent, *dev.args, *OPENING[agent])
    until(lambda: "REPLY-1" in screen(), screen, PATIENCE)

    (found,) = until(
        lambda: [x for x in dev.json("discover") if not x["notes"]], lambda: dev.cli("discover").stdout, PATIENCE
    )
    assert (found["agent"], found["directory"], len(dev.json("discover"))) == (agent, WORK, 1)
    assert "by hand" not in found["command"]
    assert found["args"][: len(dev.args)] == dev.args
    assert f"open in process {found['pid']}" in dev.run("bash", "-c", found["command"], check=False).stderr

    dev.run("tmux", "kill-server")
    until(lambda: not dev.json("discover"), "the agent to end")
    dev.run("bash", "-c", found["command"])
    dev.cli("send", "work", "taken over")
    assert until(lambda: dev.model.turns("taken over"), "the turn", PATIENCE)[0].mentions("by hand")
    assert dev.failures() == {}


@pytest.mark.parametrize("agent", HOOKS_OFF)
def test_doctor_names_the_setting_that_silences_an_agent(agent, dev):
    path, change = f"{dev.home}/{HOOKS_OFF[agent][0]}", HOOKS_OFF[agent][1]
    if change:
        dev.write(path, json.dumps(json.loads(dev.read(path) or "{}") | change))
    else:
        dev.write(path, dev.read(path).replace("features = { ", "features = { hooks = false, "))
        assert tomllib.loads(dev.read(path))["features"]["hooks"] is False
    dev.cli("add", "mute", "--agent", agent, "-C", WORK, "--trust", "--prompt", "hello", "--no-wait", "--", *dev.args)
    assert f"in {path}" in dev.failures()["hooks"]
    until(lambda: "never spoken" in dev.failures()["hooks"], lambda: dev.cli("explain", "mute").stdout, PATIENCE)
