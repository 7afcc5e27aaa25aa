"""A session's tmux server, behind one wrapper with a deadline."""

import re

from hostagent.host import programs
from hostagent.host.paths import PACKAGE
from hostagent.host.tmux import snapshots
from hostagent.model.errors import HostagentError
from hostagent.model.observation import Screen
from hostagent.model.styled import unstyle, without_replay
from hostagent.model.terminal import Snapshot

DEADLINE = 5.0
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
        paste = f"paste-buffer -d -p -r -b hostagent -t {PANE}"
        self.run("load-buffer", "-b", "hostagent", "-", ";", *_unless_scrolled(paste), data=text.encode())

    def press_enter(self) -> None:
        """Press Enter. send-keys would also type into synchronized panes, and fails under a read-only client."""
        paste = f"paste-buffer -d -r -b hostagent -t {PANE}"
        self.run("load-buffer", "-b", "hostagent", "-", ";", *_unless_scrolled(paste), data=b"\r")

    def ask(self, question: str) -> str:
        """Expand a format for the program's pane."""
        return self.run("display-message", "-p", "-t", PANE, question).removesuffix("\n")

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


def _unless_scrolled(command: str) -> tuple[str, ...]:
    """Wrap a command so that the server skips it in copy mode. Nobody can enter that mode in between."""
    return "if-shell", "-F", "-t", PANE, "#{==:#{pane_in_mode},0}", command
