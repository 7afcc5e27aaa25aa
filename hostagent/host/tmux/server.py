"""A session's tmux server, behind one wrapper with a deadline."""

import os
import re
import time
from collections.abc import Sequence

from hostagent.host import programs
from hostagent.host.paths import PACKAGE
from hostagent.host.tmux import snapshots
from hostagent.model import keys
from hostagent.model.errors import HostagentError
from hostagent.model.observation import Screen
from hostagent.model.styled import unstyle, without_replay
from hostagent.model.terminal import Snapshot

DEADLINE = 5.0
# A program takes keys that come together for a paste, or an Escape and the next key for one key.
KEY_GAP = 0.12
# The program's pane is the first that its server makes, and tmux never reuses a pane's id.
PANE = "%0"
SESSION = "$0"

_FACTS = "#{cursor_x} #{cursor_y} #{pane_in_mode} #{pane_title}"


class Tmux:
    def __init__(self, socket: str, server: int) -> None:
        self.socket = socket
        # The server's own binary speaks its protocol even after an upgrade has replaced the file.
        self.binary = f"/proc/{server}/exe"

    def argv(self, *words: str) -> list[str]:
        """Return a client's command line. -N keeps it from starting a server, and -u from mangling text."""
        return ["tmux", "-N", "-u", "-S", self.socket, *words]

    def run(self, *words: str, data: bytes = b"") -> str:
        result = programs.run(self.argv(*words), DEADLINE, data=data, executable=self.binary)
        if not result.ok:
            raise HostagentError(
                f"cannot reach its tmux server: {result.complaint}", "if that lasts, restart the session"
            )
        return result.output

    def screen(self) -> Screen:
        output = self.run("display-message", "-p", "-t", PANE, _FACTS, ";", "capture-pane", "-p", "-e", "-t", PANE)
        facts, answered, styled = output.partition("\n")
        if not answered:  # a server that is going down can dismiss its client with status 0
            raise HostagentError("its tmux server did not answer", "if that lasts, restart the session")
        column, row, in_mode, title = facts.split(" ", 3)
        text, solid = unstyle(without_replay(styled))
        return Screen(text, solid, title, (int(column), int(row)), in_mode != "0")

    def paste(self, text: str) -> None:
        """Paste text into the program's pane, bracketed and with its newlines as they are."""
        self._send(text, "-p")

    def type(self, text: str, names: Sequence[str]) -> None:
        """Type text and then keys, as a person does, after leaving copy mode. Nothing is typed if a name is unknown."""
        for name in names:
            keys.sequence(name)
        self.run("copy-mode", "-q", "-t", PANE)
        self._send(text)
        time.sleep(KEY_GAP if text and names else 0)
        self.press(names)

    def _send(self, text: str, option: str = "") -> None:
        """Write to the pane. send-keys would also type into synchronized panes, and fails under a read-only client."""
        buffer = f"hostagent-{os.urandom(4).hex()}"  # a verb and the watchdog may both be typing
        # The server itself skips the paste in copy mode, so nobody can enter that mode in between.
        paste = f"paste-buffer -d -r {option} -b {buffer} -t {PANE}"
        choice = ("if-shell", "-F", "-t", PANE, "#{==:#{pane_in_mode},0}", paste, f"delete-buffer -b {buffer}")
        if text:
            self.run("load-buffer", "-b", buffer, "-", ";", *choice, data=text.encode(errors="surrogateescape"))

    def press(self, names: Sequence[str]) -> None:
        """Press keys, by tmux's names. No key is pressed if a name is unknown."""
        has_arrows = any(name.lower().endswith(tuple(keys.CURSOR_KEYS)) for name in names)
        application = has_arrows and self.ask("#{keypad_cursor_flag}") == "1"
        for index, sequence in enumerate([keys.sequence(name, application) for name in names]):
            time.sleep(KEY_GAP if index else 0)
            self._send(sequence)

    def ask(self, question: str) -> str:
        """Expand a format for the program's pane."""
        return self.run("display-message", "-p", "-t", PANE, question).removesuffix("\n")

    def swap(self, name: str, expected: Sequence[str], value: str) -> str:
        """Set a hidden variable of the server if it has an expected value, in one step. Return what it is then."""
        is_expected = f"#{{m/r:^({'|'.join(expected)})$,#{{{name}}}}}"
        change = ("if-shell", "-F", is_expected, f"set-environment -gh {name} '{value}'", ";")
        answer = self.run(*change, "display-message", "-p", "-t", PANE, f"=#{{{name}}}")
        if not answer:
            raise HostagentError("its tmux server did not answer", "if that lasts, restart the session")
        return answer.strip()[1:]

    def mark_keys(self) -> None:
        """Do what a person's key does first, because hostagent's own keys may change the permission mode too."""
        self.run("if-shell", "-F", "#{HOSTAGENT_MARK}", 'source-file "$HOSTAGENT_PACKAGE/unit/keys.conf"')

    def set_option(self, name: str, text: str, append: bool = False) -> None:
        self.run("set-option", "-ga" if append else "-g", name, text)

    def snapshot(self, lines: int) -> Snapshot:
        """Capture every pane with `lines` of its history. The dump at the end of the run then goes as deep."""
        depth = ("set-option", "-g", "@hostagent-lines", str(lines), ";")
        output = self.run(*depth, "source-file", _unglobbed(f"{PACKAGE}/unit/snapshot.conf"))
        if snapshot := snapshots.parse(output, output.partition(" ")[0]):
            return snapshot
        raise HostagentError("its terminal could not be captured", "if that lasts, restart the session")

    def add_conf(self, text: str) -> str | None:
        """Run the user's configuration, and put back what hostagent depends on. Returns what was wrong with it."""
        try:
            result = programs.run(self.argv("source-file", "-"), DEADLINE, data=text.encode(), executable=self.binary)
        finally:
            self.run("source-file", _unglobbed(f"{PACKAGE}/unit/fixed.conf"))
        if self.ask("#{pane_mode}") == "view-mode":  # where tmux shows what the file's commands have printed
            self.run("copy-mode", "-q", "-t", PANE)
        # The status is that of the last command to set one, and a mistake in syntax goes to standard output.
        return (
            None
            if result.ok and not result.errors
            else result._replace(errors=result.errors or result.output).complaint
        )


def _unglobbed(path: str) -> str:
    return re.sub(r"[][*?\\]|;\Z", r"\\\g<0>", path)
