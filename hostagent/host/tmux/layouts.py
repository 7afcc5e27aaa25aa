"""Rebuilding a session's windows and panes, with libtmux."""

import os
import re
import signal
from collections.abc import Callable, Sequence

from libtmux.server import Server

from hostagent.host.tmux.server import PANE, SESSION
from hostagent.model.errors import HostagentError
from hostagent.model.terminal import Window

DEADLINE = 30


def rebuild(socket: str, windows: Sequence[Window], directory: str, shell: Callable[[int], list[str]]) -> None:
    """Put the other windows and panes around the program's. `shell(n)` is what pane number n runs.

    libtmux sets no deadline and finds tmux on the PATH, so this takes over the alarm and the PATH of its process.
    """

    def give_up(*_: object) -> None:
        raise HostagentError(f"tmux did not finish within {DEADLINE}s", "restart the session")

    os.environ["PATH"] = os.path.dirname(os.environ["HOSTAGENT_TMUX"])
    signal.signal(signal.SIGALRM, give_up)
    signal.alarm(DEADLINE)
    server = Server(socket_path=socket)

    # Its listings split at a character that a title or a directory may hold, so only ids are ever read back.
    def do(*words: str) -> str:
        result = server.cmd(*words)
        if result.stderr:
            raise HostagentError(f"{words[0]}: {' '.join(result.stderr)}", "open the missing panes again")
        return "".join(result.stdout)

    def spawn(number: int, *how: str) -> str:
        return do(*how, "-d", "-P", "-F", "#{pane_id}", "-c", _literal(directory), *shell(number))

    if moved := next(x.position for x in windows if any(pane.main for pane in x.panes)):
        do("move-window", "-s", PANE, "-t", f"{SESSION}:{moved}")
    for window in windows:
        _rebuild_window(window, do, spawn)
    signal.alarm(0)


def _rebuild_window(window: Window, do: Callable[..., str], spawn: Callable[..., str]) -> None:
    """A layout is filled with the window's panes in their order, whatever ids it names."""
    target = f"{SESSION}:{window.position}"
    first = next((pane for pane in window.panes if pane.main), window.panes[0])
    ids = {first.number: PANE if first.main else spawn(first.number, "new-window", "-t", target)}
    place = window.panes.index(first)
    for index, pane in enumerate(window.panes):
        if index != place:
            beside = ("-b", "-t", ids[first.number]) if index < place else ("-t", ids[window.panes[index - 1].number])
            ids[pane.number] = spawn(pane.number, "split-window", *beside)
            do("select-layout", "-t", target, "tiled")  # or the next split may find no room
    if window.name:
        name = re.sub(r"\\([\\$])", r"\1", window.name)  # tmux has escaped these, and is about to do so again
        do("rename-window", "-t", target, "--", _literal(name))
    if len(window.panes) > 1:
        do("select-layout", "-t", target, window.layout)
        active = ids[next((pane for pane in window.panes if pane.active), first).number]
        do("select-pane", "-t", active)
        if window.zoomed:
            do("resize-pane", "-Z", "-t", active)
    if window.active:
        do("select-window", "-t", target)


def _literal(text: str) -> str:
    """For an argument that tmux expands as a format. It also takes a final ; for the end of the command."""
    return re.sub(r";\Z", r"\\;", text.replace("#", "##"))
