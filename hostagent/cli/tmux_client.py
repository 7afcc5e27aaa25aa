"""A tmux client on one run, with what goes with it: the status line, the user's bindings and their SSH agent."""

import contextlib
import curses
import os
import signal
import subprocess
import time

from hostagent.cli import output
from hostagent.host import endings as host_endings
from hostagent.host import ssh_agent
from hostagent.host.tmux.server import SESSION, Tmux
from hostagent.model.errors import HostagentError
from hostagent.model.record import Record
from hostagent.service import modes, reports, terminals, views
from hostagent.service.context import Context

USUAL_TERM = "xterm-256color"
REFRESH = 0.5


def _term() -> str:
    """Return the TERM to give tmux, which refuses one that this machine has no description of."""
    with contextlib.suppress(curses.error):
        curses.setupterm(fd=0)
        if curses.tigetstr("cup") and curses.tigetstr("clear"):
            return os.environ["TERM"]
    return USUAL_TERM


def _outer_prefix() -> str | None:
    """Return the prefix key of the tmux that this terminal is a pane of."""
    with contextlib.suppress(HostagentError, ValueError):
        socket, server, _ = os.environ.get("TMUX", "").rsplit(",", 2)
        return Tmux(socket, int(server)).run("display-message", "-p", "#{prefix}").strip()
    return None


class TmuxClient:
    def __init__(self, context: Context, record: Record, server: int, read_only: bool) -> None:
        self._context = context
        self._record = record
        self._rundir = context.rundir(record)
        self._tmux = terminals.connect(context, record, server)
        self._read_only = read_only
        self._state = ""
        self._mistake: str | None = None

    def show(self) -> bool:
        """Show the run. Return True if the user has detached, and False if the run has ended."""
        # A session's own link is resolved, or attaching from one session to another and back would make a loop.
        agent = None if self._read_only else os.path.realpath(os.environ.get("SSH_AUTH_SOCK") or os.devnull)
        if agent:
            ssh_agent.offer(self._rundir.path, agent)
        try:
            code = self._attend()
        finally:
            if agent:
                # When a connection drops, both the kernel and the login shell send SIGHUP.
                mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGHUP])
                ssh_agent.withdraw(self._rundir.path, agent)
                signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        if self._mistake:
            output.warn(self._mistake)
        if not self._goes_on():
            return False
        if code:
            raise HostagentError(
                f"the tmux client ended with status {code}", f"{self._record.name} keeps running; attach again"
            )
        return True

    def _goes_on(self) -> bool:
        """Return whether the run goes on. A server that is ending may outlive its clients, but takes no new ones."""
        try:
            self._tmux.ask("")
        except HostagentError:
            time.sleep(REFRESH)
            return bool(self._rundir.program() and self._rundir.server() and not host_endings.last_dump(self._rundir))
        return bool(self._rundir.program())

    def _attend(self) -> int:
        env = {name: value for name, value in os.environ.items() if name not in ("TMUX", "TMUX_PANE")}
        features = ["-T", "RGB"] if os.environ.get("COLORTERM") in ("truecolor", "24bit") else []
        argv = self._tmux.argv(*features, "attach-session", "-t", SESSION, *(["-r"] if self._read_only else []))
        self._show_state()
        try:
            # The server draws on standard input. All that the client prints is a remark such as [server exited].
            client = subprocess.Popen(
                argv, executable=self._tmux.binary, env=env | {"TERM": _term()}, stdout=subprocess.DEVNULL
            )
        except FileNotFoundError:  # the server has just ended
            return 1
        try:
            with contextlib.suppress(HostagentError):
                self._configure(client)
            is_known = False
            while client.poll() is None:
                self._wait(client)
                self._show_state()
                # The watchdog may be down, and a terminal also reports a change of focus as a key.
                with contextlib.suppress(HostagentError, OSError):
                    modes.read(self._context, self._record, self._tmux, self._tmux.screen)
                is_known = is_known or self._context.wake(self._record.id)  # the watchdog looks more often meanwhile
            return client.returncode
        finally:
            client.terminate()

    def _wait(self, client: "subprocess.Popen[bytes]") -> None:
        try:
            client.wait(REFRESH)
        except subprocess.TimeoutExpired:
            with contextlib.suppress(ChildProcessError):
                # suspend-client stops only the client, and the shell is waiting for this process.
                if os.waitid(os.P_PID, client.pid, os.WSTOPPED | os.WNOHANG):
                    os.kill(os.getpid(), signal.SIGTSTP)
                    client.send_signal(signal.SIGCONT)

    def _configure(self, client: "subprocess.Popen[bytes]") -> None:
        if prefix := _outer_prefix():
            self._tmux.set_option("@hostagent-nested", f" {client.pid}={prefix} ", append=True)
        if path := self._context.settings.tmux_conf:
            # With no client attached, destroy-unattached in that file would end the run before it could be undone.
            while str(client.pid) not in self._tmux.run("list-clients", "-F", "#{client_pid}").split():
                if client.poll() is not None:
                    return
                time.sleep(0.01)
            try:
                with open(path, encoding="utf-8-sig", errors="replace") as file:
                    mistake = self._tmux.add_conf(file.read())
            except OSError as error:
                mistake = error.strerror
            if mistake:
                self._mistake = f"tmux_conf {path}: {mistake.replace('-:', 'line ', mistake.startswith('-:'))}"
                self._tmux.run("display-message", "-d", "2500", "tmux_conf has a mistake; detach to see it")

    def _show_state(self) -> None:
        with contextlib.suppress(HostagentError):
            state = reports.state_text(views.look_at(self._context, self._record.id))
            if state != self._state:
                self._tmux.set_option("@hostagent-state", state)
                self._state = state
