"""Each real agent CLI works against the mock model."""

import json
import time

import pytest

from tests.support import agent_clis, mock_model
from tests.support.box import Box
from tests.support.host import DEV_HOME
from tests.support.network import Network
from tests.support.waiting import until

REASON = agent_clis.unavailable()
pytestmark = [pytest.mark.agents, pytest.mark.skipif(bool(REASON), reason=str(REASON))]

# Codex asks about trust only in a git repository, and OpenCode never does.
TRUST = {"claude": "Trust this folder?", "copilot": "Do you trust the files", "gemini": "Do you trust the files"}
READY = {
    "claude": "? for shortcuts",
    "codex": "Ask Codex to do anything",
    "copilot": "/ commands",
    "opencode": "ctrl+p commands",
    "gemini": "Type your message",
    "qwen": "Type your message",
    "pi": "(auto)",
}
PERMISSION = {
    "claude": "Do you want to proceed?",
    "codex": "Would you like to run",
    "copilot": "Do you want to run this command?",
    "opencode": "Permission required",
    "gemini": "Allow execution",
    "qwen": "Allow execution",
    "pi": "Run this command?",
}
# Gemini takes an Enter that closely follows a paste as part of it, and shows no sign of when that stops.
PASTE_GAP_SECONDS = 0.5


class Terminal:
    """An agent in a tmux server that ends with its network."""

    def __init__(self, agent, network, folder):
        self.agent, self.network, self.folder = agent, network, folder
        self.launch = agent_clis.prepare(agent, folder / "home")
        self.work = folder / "work"
        self.work.mkdir()

    def start(self, *args):
        command = ["env", self.agent, *self.launch.args, *args]
        self.tmux("new-session", "-d", "-x160", "-y50", "-c", self.work, *command)

    def tmux(self, *argv):
        return self.network.run(
            "tmux", "-u", "-f", "/dev/null", "-S", "tmux.sock", *argv, env=self.launch.env, cwd=self.folder
        ).stdout

    def screen(self):
        return self.tmux("capture-pane", "-p")

    def expect(self, text):
        until(lambda: text in self.screen(), lambda: f"{text!r} on this screen:\n{self.screen()}", 120)

    def submit(self, text):
        self.tmux("set-buffer", text, ";", "paste-buffer", "-p")
        self.expect(text)
        time.sleep(PASTE_GAP_SECONDS)
        self.tmux("send-keys", "Enter")


@pytest.fixture
def network():
    with Network() as network:
        yield network


@pytest.fixture
def model(network, tmp_path):
    with mock_model.serve(tmp_path / "model", network) as model:
        yield model


def start_trusted(terminal):
    """Start the agent past its folder trust dialog."""
    home, work = terminal.folder / "home", str(terminal.work)
    if terminal.agent == "claude":
        state = {"hasCompletedOnboarding": True, "projects": {work: {"hasTrustDialogAccepted": True}}}
        (home / ".claude.json").write_text(json.dumps(state))
    elif terminal.agent == "copilot":
        (home / ".copilot").mkdir()
        (home / ".copilot/config.json").write_text(json.dumps({"trustedFolders": [work]}))
    terminal.start(*{"codex": ["--no-daemon"], "gemini": ["--skip-trust"]}.get(terminal.agent, []))
    terminal.expect(READY[terminal.agent])


@pytest.mark.parametrize("agent", agent_clis.AGENTS)
def test_an_agent_completes_a_turn_and_asks_before_a_command(agent, network, model, tmp_path):
    terminal = Terminal(agent, network, tmp_path)
    start_trusted(terminal)
    prompts = ["hello [[hold]]", "now [[tool touch made]]"]

    terminal.submit(prompts[0])
    until(model.turns, "the first turn")
    model.release()
    terminal.expect("REPLY-1")

    terminal.submit(prompts[1])
    terminal.expect(PERMISSION[agent])
    assert not (terminal.work / "made").exists()
    assert [turn.prompt for turn in model.turns()] == prompts
    assert model.turns()[1].mentions("REPLY-1")


@pytest.mark.parametrize("agent", TRUST)
def test_a_prepared_home_trusts_no_folder(agent, network, tmp_path):
    terminal = Terminal(agent, network, tmp_path)
    terminal.start()
    terminal.expect(TRUST[agent])


def test_an_agent_sees_the_model_fail_and_recover(network, model, tmp_path):
    launch = agent_clis.prepare("claude", tmp_path / "home")

    def ask(prompt):
        return network.run("claude", "--print", prompt, env=launch.env, cwd=tmp_path, check=False)

    assert "mock 400" in ask("[[err 400]]").stdout
    model.usage_limit(resets_at=time.time() + 3600)
    assert "limit" in ask("limited").stdout
    model.unreachable()
    assert ask("dropped").returncode == 1
    model.recover()
    assert ask("[[slow 1]]").stdout.strip() == model.turns()[-1].reply


@pytest.mark.hosts
@pytest.mark.skipif(bool(Box.unavailable()), reason=str(Box.unavailable()))
def test_agents_run_in_a_box_as_its_user():
    with Box(binds=[agent_clis.install(agent) for agent in agent_clis.AGENTS]) as box:
        model = mock_model.serve_in(box)
        for agent, package in agent_clis.PACKAGES.items():
            launch = agent_clis.prepare(agent, DEV_HOME, box=box)
            shown = box.user(agent, "--version", env=launch.env)
            assert package.rpartition("@")[2] in (shown.stderr if agent == "pi" else shown.stdout)
        launch = agent_clis.prepare("claude", DEV_HOME, box=box)
        assert box.user("claude", "--print", "hello", env=launch.env).stdout.strip() == "REPLY-1"
        assert [turn.prompt for turn in model.turns()] == ["hello"]
