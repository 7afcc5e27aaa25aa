"""One real agent under hostagent, against the mock model, and what a person does differently with each."""

import contextlib
import functools
import hashlib
import json
import os
import pty
import shlex
import subprocess
import termios
import time
from pathlib import Path

from hostagent import agents
from hostagent.host.tmux.server import Tmux
from hostagent.policy import screens
from hostagent.service.context import Context
from hostagent.store import records
from tests.support import agent_clis
from tests.support.waiting import until

NAME = "real"
PATIENCE = 150
# Agents take an Enter that closely follows other keys for part of a paste, and show no sign of when that stops.
KEY_GAP_SECONDS = 0.5

INTERRUPT = {"copilot": ["Escape", "Escape"], "opencode": ["Escape", "Escape"]}
TRUST = {"claude": ["Down", "Enter"], "codex": ["Enter"], "copilot": ["Enter"], "gemini": ["Enter"]}
HEADLESS = {
    "claude": "claude -p inner",
    "codex": "codex exec inner",
    "copilot": "copilot -p inner",
    "opencode": "opencode run inner",
    "gemini": "gemini --skip-trust -m gemini-2.5-flash -p inner",
    "qwen": "qwen -p inner",
    "pi": "pi -p inner",
}
OWN_HOOKS = {
    "claude": ("UserPromptSubmit", "Stop"),
    "codex": ("UserPromptSubmit", "Stop"),
    "copilot": ("userPromptSubmitted", "agentStop"),
    "gemini": ("BeforeAgent", "AfterAgent"),
    "qwen": ("UserPromptSubmit", "Stop"),
}
TRANSCRIPTS = {
    "claude": ".claude/projects/*/*.jsonl",
    "codex": ".codex/sessions/*/*/*/*.jsonl",
    "copilot": ".copilot/session-state/*/events.jsonl",
    "opencode": ".local/share/opencode/opencode.db*",
    "gemini": ".gemini/tmp/*/chats/*.jsonl",
    "qwen": ".qwen/projects/*/chats/*.jsonl",
    "pi": ".pi/agent/sessions/*/*.jsonl",
}


class Rig:
    def __init__(self, agent, machine, model):
        self.agent, self.machine, self.model = agent, machine, model
        self.backend = agents.agent(agent)
        launch = agent_clis.prepare(agent, machine.home)
        self.args = launch.args
        self.env = launch.env | {"PATH": f"{launch.env['PATH'].partition(':')[0]}:{machine.env['PATH']}"}
        machine.run("git", "init", "--quiet")
        (machine.work / "notes.txt").write_text("some notes\n")

    def add(self, *options, trust=True, **run_options):
        words = ["add", NAME, "--agent", self.agent, *["--trust"] * trust, *options, "--", *self.args]
        return self.machine.cli(*words, env=self.env, **run_options)

    def start(self, *options):
        """Add the session, and let it finish its first turn."""
        self.add("--prompt", "the brief", *options)
        self.turn("the brief")
        status = self.wait(state="idle")
        # A verb can read the end of a turn before the watchdog has stored it.
        until(lambda: (run := self.record().run) and run.turns and not run.busy, "the store to have the turn's end")
        return status

    def status(self):
        return self.machine.status(NAME)

    def record(self):
        return records.named(self._context.db, NAME)

    @functools.cached_property
    def _context(self):
        return Context(self.machine.paths)

    def wait(self, condition=None, **fields):
        return self.machine.wait(NAME, condition, PATIENCE, **fields)

    def send(self, text, *options, **run_options):
        words = ["send", NAME, *options, *(() if "--no-wait" in options else ("--timeout", f"{2 * PATIENCE}s")), "-"]
        return self.machine.cli(*words, input=text, timeout=2 * PATIENCE + 30, **run_options).stdout.strip()

    def ask(self, text):
        """Have a whole turn, and return what the model was sent."""
        before = len(self.model.turns())
        reply = self.send(text, "--reply")
        (turn,) = self.model.turns()[before:]
        assert reply == turn.reply
        return turn

    def turn(self, containing):
        return until(lambda: self.model.turns(containing), f"a turn with {containing!r}", PATIENCE)[-1]

    def nudges(self):
        return self.model.turns("This is hostagent")

    def screen(self):
        return self.machine.screen(NAME)

    def screen_kind(self):
        socket = self.machine.paths.socket(NAME)
        server = int(self.machine.tmux(NAME, "display-message", "-p", "#{pid}").stdout)
        return screens.classify(Tmux(socket, server).screen(), self.backend.patterns)

    def shows(self, kind):
        until(lambda: self.screen_kind() == kind, lambda: f"a screen of the kind {kind}:\n{self.screen()}", PATIENCE)

    def press(self, *keys):
        """The keys go in one command, because the second of two Escapes must follow within a moment."""
        time.sleep(KEY_GAP_SECONDS)
        steps = [["send-keys", "-t", "%0", key, ";", "run-shell", "-d", "0.15", ";"] for key in keys]
        self.machine.tmux(NAME, *[word for step in steps for word in step][:-5])

    def type(self, text):
        self.machine.type(NAME, text, enter=False)
        self.sees(text)

    def command(self, text):
        self.type(text)
        self.press("Enter")

    def interrupt(self):
        self.press(*INTERRUPT.get(self.agent, ["Escape"]))

    def new_conversation(self):
        self.command("/new" if self.agent in ("opencode", "pi") else "/clear")
        until(lambda: "REPLY-" not in self.screen(), lambda: f"a cleared screen:\n{self.screen()}", PATIENCE)

    def approve(self, prompt):
        """Send a prompt that runs a command, and allow that."""
        self.send(prompt)
        self.wait(state="blocked", reason="dialog")
        self.shows("dialog")
        self.press("Enter")

    @contextlib.contextmanager
    def nothing_typed(self):
        """tmux itself notes any paste or key."""
        for command in ("paste-buffer", "send-keys"):
            self.machine.tmux(NAME, "set-hook", "-g", f"after-{command}", "set -g @typed yes")
        self.machine.tmux(NAME, "set", "-g", "@typed", "no")
        yield
        assert self.machine.tmux(NAME, "show", "-gv", "@typed").stdout.strip() == "no"

    @contextlib.contextmanager
    def attached(self, columns):
        ours, theirs = pty.openpty()
        termios.tcsetwinsize(theirs, (40, columns))
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
        client = self.machine.spawn("hostagent", "attach", NAME, env={"TERM": "xterm-256color"}, **streams)
        reader = self.machine.spawn("cat", stdin=ours, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        os.close(theirs)
        os.close(ours)
        width = ("display-message", "-p", "-t", "%0", "#{pane_width}")
        until(lambda: int(self.machine.tmux(NAME, *width).stdout) == columns, "the client's size")
        yield
        self.machine.tmux(NAME, "detach-client", "-s", NAME)
        client.wait(PATIENCE)
        reader.wait(PATIENCE)

    def processes(self):
        """The agent's own: a launcher, if there is one, and the program."""
        found = [self.status()["pid"]]
        # Qwen Code has two launchers. Claude Code has none, and its children are the helpers of its mod.
        for _ in range({"qwen": 2, "claude": 0}.get(self.agent, 1)):
            found += map(int, Path(f"/proc/{found[-1]}/task/{found[-1]}/children").read_text().split())
        return found

    def signal(self, name, pids=None):
        self.machine.run("kill", "-s", name, *(pids or self.processes()), check=False)

    def give_own_hook(self):
        """Configure the agent as its user might, to make a file at each prompt."""
        mark = self.machine.root / "own-hook"
        command = shlex.join(["touch", str(mark)])
        if self.agent == "opencode":
            home, hook = self.machine.home, f'"chat.message": async () => {{ await $`{command}` }}'
            self.machine.write(home / "own.js", f"export const Own = async ({{ $ }}) => ({{ {hook} }})\n")
            merge(home / ".config/opencode/opencode.json", plugin=[f"file://{home}/own.js"])
        elif self.agent == "pi":
            hook = f'pi.on("input", async () => void (await pi.exec("touch", ["{mark}"])))'
            self.machine.write(self.machine.home / ".pi/agent/extensions/own.js", f"export default (pi) => {hook}\n")
        else:
            self.give_own_hooks(command, "true")
        return mark

    def give_own_hooks(self, at_prompt, at_stop):
        """Configure the agent as its user might, to run these commands at each prompt and at the end of each turn."""
        home, commands = self.machine.home, dict(zip(OWN_HOOKS[self.agent], (at_prompt, at_stop), strict=True))
        groups = {event: [{"hooks": [{"type": "command", "command": str(x)}]}] for event, x in commands.items()}
        if self.agent == "copilot":
            hooks = {event: [{"type": "command", "bash": str(x)}] for event, x in commands.items()}
            merge(home / ".copilot/hooks/own.json", version=1, hooks=hooks)
        elif self.agent == "codex":
            merge(path := home / ".codex/hooks.json", hooks=groups)
            with open(home / ".codex/config.toml", "a") as config:
                config.write(codex_review(path, "user_prompt_submit", at_prompt) + codex_review(path, "stop", at_stop))
        else:
            merge(home / f".{self.agent}/settings.json", hooks=groups)

    def lose_hooks(self):
        """Make the current run's hooks report nothing."""
        (Path(self.machine.paths.runs) / self.record().run.token / "hook.sh").write_text("cat >/dev/null\n")

    def debts(self, *expected, **fields):
        """Wait until the debts are these pairs of kind and move, and return the status."""
        return self.wait(lambda status: [(x["kind"], x["move"]) for x in status["debts"]] == [*expected], **fields)

    def sees(self, text):
        until(lambda: text in self.screen(), lambda: f"{text!r} on this screen:\n{self.screen()}", PATIENCE)

    def describe(self):
        """For the report of a test that has failed."""
        said = [self.machine.cli(verb, NAME, check=False).stdout for verb in ("status", "receipts", "events")]
        socket = self.machine.paths.socket(NAME)
        screen = self.machine.run("tmux", "-N", "-u", "-S", socket, "capture-pane", "-p", check=False).stdout
        return "\n".join([*said, screen, repr([turn.prompt[:80] for turn in self.model.turns()])])


def merge(path, **settings):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps((json.loads(path.read_text()) if path.exists() else {}) | settings))


def codex_review(path, event, command):
    """Return what Codex records when its user has reviewed a hook."""
    hook = {"async": False, "command": str(command), "timeout": 600, "type": "command"}
    identity = json.dumps({"event_name": event, "hooks": [hook]}, separators=(",", ":"))
    digest = hashlib.sha256(identity.encode()).hexdigest()
    return f'\n[hooks.state."{path}:{event}:0:0"]\ntrusted_hash = "sha256:{digest}"\n'
