"""One mock model for all the agents, and the means for a test to watch and steer it.

Turn number N is answered with "REPLY-N", and a tool's result with "TOOL-DONE-N". Directives in the newest user
prompt change the answer:

    [[slow N]]    stream N lines, a second apart; [[slow N GAP]] puts them GAP seconds apart
    [[hold]]      start the reply, then send nothing until `release()`, or until the client goes
    [[mute]]      the same, but before the first byte of the response
    [[err CODE]]  fail with that HTTP status
    [[tool CMD]]  call the agent's shell tool; agents ask first only about a command that writes, such as touch
    [[background CMD]]  the same, but the command is left running, in the agent's own way
    [[ask]]       call the agent's tool for asking the user
    [[delegate]]  give a subagent the prompt "subtask"; [[delegate hold]] adds [[hold]] to it, and so on
    [[delegate background hold]]  the same, but the agent does not wait for its subagent
    [[call NAME JSON]]  call any tool with these arguments
"""

import json
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

SCRIPT = Path(__file__).parent
PORT = 8099
URL = f"http://127.0.0.1:{PORT}"

BOX_FOLDER = "/var/lib/mock-model"
BOX_UNIT = f"""\
[Unit]
Before=systemd-user-sessions.service

[Service]
ExecStart=python3 /opt/mock_model {BOX_FOLDER} {PORT}
ExecStartPost=sh -c 'until curl --silent {URL}; do sleep 0.05; done'

[Install]
WantedBy=multi-user.target
"""


@dataclass(frozen=True)
class Turn:
    """A request, logged as it arrives. An agent's retry is another one."""

    number: int
    time: float
    prompt: str
    # [role, text] pairs, the prompt included; the roles are user, assistant, call and result.
    history: list
    # None when the connection was dropped.
    status: int | None
    reply: str

    def mentions(self, text):
        """Whether `text` is anywhere in the history."""
        return any(text in said for _, said in self.history)


class MockModel:
    """Reads and steers a mock through its folder, so it works from outside the mock's network or host."""

    def __init__(self, folder):
        self.folder = Path(folder)

    def turns(self, containing=""):
        """The prompts received so far, oldest first, without requests for titles and the like."""
        return [turn for turn in self._read("turns") if containing in turn.prompt]

    def last_request(self):
        """The whole body of the newest turn, system prompt included."""
        return (self.folder / "last-turn.json").read_text()

    def tool_results(self):
        """The requests that brought back a tool's result, which is their `prompt`."""
        return self._read("tool-results")

    def side_calls(self):
        """The requests for titles and the like."""
        return self._read("side-calls")

    def fail_with(self, status, message=None, headers=None, **error_fields):
        """Fail every request until `recover()`."""
        self._control(failure={"status": status, "message": message, "headers": headers, "fields": error_fields})

    def unreachable(self):
        """Drop every connection unanswered until `recover()`."""
        self.fail_with(None)

    def usage_limit(self, resets_at):
        """Refuse every request until `recover()`, naming the Unix time at which the limit resets."""
        headers = {
            "anthropic-ratelimit-unified-status": "rejected",
            "anthropic-ratelimit-unified-representative-claim": "five_hour",
            "anthropic-ratelimit-unified-reset": int(resets_at),
            "retry-after": max(0, int(resets_at - time.time())),
        }
        message = "The usage limit has been reached"
        self.fail_with(429, message, headers, type="usage_limit_reached", resets_at=int(resets_at))

    def hold(self):
        """Treat every turn as [[hold]] until `recover()`."""
        self._control(hold=True)

    def release(self):
        """Let the replies that are held now finish."""
        self._control(releases=time.monotonic_ns())

    def recover(self):
        """Answer normally again, and release what is held."""
        self._control(failure=None, hold=False)
        self.release()

    def _read(self, log):
        path = self.folder / f"{log}.jsonl"
        # What follows the last newline is still being written.
        lines = path.read_text().split("\n")[:-1] if path.exists() else []
        return [Turn(**json.loads(line)) for line in lines]

    def _control(self, **changes):
        path, draft = self.folder / "control.json", self.folder / "control.new"
        draft.write_text(json.dumps((json.loads(path.read_text()) if path.exists() else {}) | changes))
        draft.replace(path)


@contextmanager
def serve(folder, network):
    """Run a mock at `URL` inside a `Network`."""
    argv = [*network.prefix, sys.executable, SCRIPT, folder, str(PORT)]
    with subprocess.Popen(argv, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout.readline().strip() == URL, "the mock model did not start"
            yield MockModel(folder)
        finally:
            server.kill()


def serve_in(box):
    """Run a mock at `URL` inside a running `Box`, now and at every boot, ahead of any user's manager."""
    box.put(SCRIPT, "/opt/mock_model")
    box.write("/etc/systemd/system/mock-model.service", BOX_UNIT)
    box.root("systemctl", "enable", "--now", "mock-model.service")
    return MockModel(box.path(BOX_FOLDER))
