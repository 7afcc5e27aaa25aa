"""The real agents outside hostagent: their options, their conversations, and what is left in their homes."""

import json
import re
import shlex

import pytest

from hostagent.agents import storage
from tests.agents.rig import HEADLESS, NAME, PATIENCE
from tests.support.waiting import until

pytestmark = pytest.mark.agents

BY_HAND = {"codex": ["--no-daemon"], "gemini": ["--skip-trust"]}
OPENING = {"copilot": ["-i"], "opencode": ["--prompt"], "gemini": ["-i"], "qwen": ["-i"]}
# Options that make sense only beside one that is refused already.
ONLY_HEADLESS = "--forward-subagent-text --include-hook-events --include-partial-messages --replay-user-messages"


class OwnTmux:
    """A person's tmux, in a PID namespace in which no other agent can be seen."""

    def __init__(self, rig):
        self.rig, self.machine = rig, rig.machine
        socket = self.machine.root / "own.sock"
        self.tmux = ["tmux", "-u", "-f", "/dev/null", "-S", socket]
        self.server = self.machine.spawn("unshare", "--pid", "--fork", "--mount-proc", *self.tmux, "-D", env=rig.env)
        until(socket.exists, "the tmux server")
        if rig.agent in storage.SAVING_TRUST:  # the person's own answer to the trust dialog
            saved = storage.trust(rig.agent)
            saved.set_trust(saved.state_file(rig.env), str(self.machine.work), True)
        if rig.agent == "codex":
            with open(self.machine.home / ".codex/config.toml", "a") as config:
                config.write(f'[projects."{self.machine.work}"]\ntrust_level = "trusted"\n')

    def run(self, *words):
        return self.machine.run(*self.tmux, *words, env=self.rig.env).stdout

    def start(self, command, expected):
        command += " " + shlex.join(BY_HAND.get(self.rig.agent, []))
        self.run("new-session", "-d", "-y", "50", "sh", "-c", command)
        until(lambda: expected in self.run("capture-pane", "-p"), lambda: self.run("capture-pane", "-p"), PATIENCE)

    def discover(self):
        self.run("run-shell", f"hostagent discover --json >{self.machine.root}/found")
        return json.loads(self.machine.read(self.machine.root / "found"))

    def close(self):
        self.run("kill-server")
        self.server.wait(PATIENCE)


def test_every_switch_and_subcommand_in_its_help_is_known(rig):
    shown = rig.machine.run(rig.agent, "--help", env=rig.env)
    text = shown.stdout + shown.stderr
    options = rig.backend.options
    if "[boolean]" in text:  # yargs
        entries = re.split(r"\n(?= +-)", text)
        switches = {re.search(r"--[\w-]+", entry)[0] for entry in entries if "[boolean]" in entry}
        commands = set(re.findall(rf"(?m)^  {rig.agent} ([a-z]\S*)", text))
    elif rig.agent == "pi":
        switches = set(re.findall(r"(?m)^  (--[\w-]+)(?:, -\w+)?  ", text))
        commands = set(re.findall(r"(?m)^  pi ([a-z]+)", text.partition("Commands:\n")[2].partition("\n\n")[0]))
    else:
        switches = set(re.findall(r"(?m)^ {2,6}(?:-\w, |--[\w-]+, )?(--[\w-]+)(?:  |$)", text))
        commands = set(re.findall(r"(?m)^  ([a-z][\w-]*)", text.partition("Commands:\n")[2].partition("\n\n")[0]))
    assert len(switches) > 5 and len(commands) > 5
    refused = {*options.conversations, *options.headless, *options.unwatched}
    assert switches - {*options.switches, *refused, *ONLY_HEADLESS.split()} == set()
    assert commands - refused == set()


def test_an_agent_started_by_hand_is_discovered_and_can_be_taken_over(rig):
    own = OwnTmux(rig)
    own.start(shlex.join([rig.agent, *rig.args, *OPENING.get(rig.agent, []), "by hand"]), "REPLY-1")
    (found,) = until(lambda: [x for x in own.discover() if "--conversation" in x["command"]], "its conversation")
    assert (found["agent"], found["directory"]) == (rig.agent, str(rig.machine.work))
    own.close()

    rig.add("--conversation", found["conversation"], "--prompt", "taken over")
    assert rig.turn("taken over").mentions("by hand")


def test_undo_leaves_nothing_in_the_home_and_names_a_way_to_resume(rig):
    machine = rig.machine
    conversation = rig.start()["conversation"]
    if rig.agent == "gemini":  # the only one that is given a lasting file
        assert "REPLY-2" in machine.run(*HEADLESS["gemini"].split(), env=rig.env).stdout
        assert "hostagent lease" not in rig.model.last_request()
        rig.wait(state="idle", conversation=conversation)

    command = machine.json("setup", "--undo", "--yes")["resume"][NAME]
    ours = {machine.home / ".config/systemd", machine.home / ".local/state/hostagent"}
    assert [path for path in machine.home.rglob("hostagent*") if not ours & {path, *path.parents}] == []
    OwnTmux(rig).start(command, "REPLY-1")


@pytest.mark.parametrize("agent", ["copilot"], indirect=True)
def test_a_stale_lock_whose_pid_is_in_use_again_does_not_block_a_resume(rig):
    folder = rig.machine.home / ".copilot/session-state" / rig.start()["conversation"]
    rig.machine.power_cut(boot=False)
    stranger = rig.machine.spawn("sleep", "600")
    locks = list(folder.glob("inuse.*"))
    assert locks
    for lock in locks:
        lock.write_text(str(stranger.pid))
        lock.rename(folder / f"inuse.{stranger.pid}{lock.suffix}")
    rig.machine.boot()
    assert rig.ask("after the boot").mentions("the brief")
    assert stranger.poll() is None
