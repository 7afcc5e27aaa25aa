"""An agent's native channel: its own programming interface, which needs no screen and no key."""

import json
import os
import time

from hostagent.host import files, processes, wake
from hostagent.model.answers import Answer
from hostagent.model.errors import HostagentError
from hostagent.model.questions import Question

PATIENCE = 15.0


class Channel:
    """How to talk to one live run. A method raises HostagentError if the agent may not have heard it."""

    runs_commands = False
    interrupts = True

    def trouble(self) -> str | None:
        """Return why the channel cannot be used now. The watchdog asks this at each pass, so it must be quick."""
        raise NotImplementedError

    def is_coming(self) -> bool:
        """Return whether a channel that has trouble is still starting, so that a first prompt should wait for it."""
        return False

    def typing_reason(self) -> str | None:
        """Return why prompts have to be typed at the moment, although the channel can answer and interrupt."""
        return None

    def as_text(self, prompt: str) -> str:
        """Return what to send so that the prompt is not taken for a command."""
        return prompt

    def prompt(self, text: str) -> None:
        """Submit a prompt. The agent's prompt hook confirms it."""
        raise NotImplementedError

    def command(self, text: str) -> None:
        """Run a slash command, and return once the agent has taken it."""
        raise NotImplementedError

    def interrupt(self) -> None:
        raise NotImplementedError

    def takes(self, answer: Answer) -> bool:
        """Return whether the channel can give this answer. Keys give any other."""
        return True

    def answer(self, question: Question, answer: Answer) -> bool:
        """Answer a question that has a handle, whatever `trouble` says. Return False if it is no longer open."""
        raise NotImplementedError


class FifoChannel(Channel):
    """A channel to a plugin inside the agent, through the FIFO `channel` in the run's folder.

    The plugin opens the FIFO for reading and writing once it can take a prompt, and then fires any hook. Each line is
    the path of a JSON file with one order. The line is written in one step, so no order arrives in part or twice.
    The plugin answers every line, even one whose file is gone, in PATH.done: `ok`, `gone` or an error's text.
    """

    def __init__(self, folder: str) -> None:
        self.folder = folder
        self._fifo = f"{folder}/channel"
        self._unanswered = f"{folder}/channel.unanswered"

    def _is_open(self) -> bool:
        try:
            os.close(os.open(self._fifo, os.O_WRONLY | os.O_NONBLOCK))
        except OSError:
            return False
        return True

    def trouble(self) -> str | None:
        if not self._is_open():
            return "the agent has not loaded hostagent's plugin, or the plugin has ended"
        late = processes.read(self._unanswered)
        return "hostagent's plugin does not answer" if late and not os.path.exists(late) else None

    def order(self, **order: object) -> bool:
        """Have the plugin carry out an order. Return False if what the order is about has gone."""
        path = f"{self.folder}/order.{os.urandom(6).hex()}"
        done, deadline, pause = f"{path}.done", time.monotonic() + PATIENCE, 0.001
        try:
            files.write(path, json.dumps(order))
            if not wake.send(self._fifo, path):
                raise HostagentError("its native channel has closed", "try again")
            while not (result := processes.read(done).strip()):
                if not self._is_open() and not processes.read(done):
                    raise HostagentError("its native channel has closed", "try again")
                if time.monotonic() > deadline:
                    files.write(self._unanswered, done)
                    raise HostagentError("its native channel did not answer", "look at it with: hostagent attach")
                time.sleep(pause := min(pause * 1.3, 0.05))
        except OSError as error:
            raise HostagentError.of(error) from None
        finally:
            files.remove(path)
        files.remove(done)
        if result not in ("ok", "gone"):
            refusal = HostagentError("the agent has refused it", "look at it with: hostagent attach")
            refusal.output = result
            raise refusal
        return result == "ok"

    def prompt(self, text: str) -> None:
        self.order(do="prompt", text=text)

    def command(self, text: str) -> None:
        self.order(do="command", text=text)

    def interrupt(self) -> None:
        self.order(do="interrupt")

    def answer(self, question: Question, answer: Answer) -> bool:
        return self.order(do="answer", handle=question.handle, **answer._asdict())
