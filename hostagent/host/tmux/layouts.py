"""Rebuilding a session's windows and panes, through libtmux's objects."""

import os
import re
import signal
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from hostagent.host.tmux.server import PANE
from hostagent.model import terminal
from hostagent.model.errors import HostagentError

if TYPE_CHECKING:
    from libtmux.pane import Pane
    from libtmux.session import Session

DEADLINE = 30
# Makes a pane: with this command, on this session or beside this pane, for the saved pane of this number.
Spawn = Callable[[str, "Session | Pane", Sequence[str], int], "Pane"]


def rebuild(socket: str, windows: Sequence[terminal.Window], directory: str, shell: Callable[[int], list[str]]) -> None:
    """Put the other windows and panes around the program's pane. `shell(n)` is what pane number n runs.

    Call it in a process of its own. libtmux sets no deadline and is configured by the environment, so this function
    takes over both the timer and the environment.
    """

    def give_up(*_: object) -> None:
        raise TimeoutError(f"tmux did not finish within {DEADLINE}s")

    # libtmux splits a listing at newlines and at its separator, and a title or a directory may hold either. For a
    # client in the C locale, tmux prints _ in place of a newline, and no text holds a random separator.
    os.environ.pop("TMUX", None)
    os.environ.update(
        LC_ALL="C",
        LIBTMUX_TMUX_FORMAT_SEPARATOR=f"<{os.urandom(4).hex()}>",
        PATH=os.path.dirname(os.environ["HOSTAGENT_TMUX"]),
    )
    signal.signal(signal.SIGALRM, give_up)
    signal.setitimer(signal.ITIMER_REAL, DEADLINE, 1)  # it repeats, because some of libtmux's methods swallow errors
    try:
        _rebuild(socket, windows, directory, shell)
    except Exception as error:  # libtmux's errors have no common base
        raise HostagentError(str(error) or repr(error), "open the missing panes again") from error
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


def _rebuild(
    socket: str, windows: Sequence[terminal.Window], directory: str, shell: Callable[[int], list[str]]
) -> None:
    # libtmux reads its separator when it is imported.
    from libtmux.pane import Pane
    from libtmux.server import Server

    server = Server(socket_path=socket)

    def spawn(command: str, parent: "Session | Pane", options: Sequence[str], number: int) -> Pane:
        """Open a pane. libtmux's new_window and split would use the user's shell, which may be nologin."""
        made = parent.cmd(command, *options, "-d", "-P", "-F", "#{pane_id}", "-c", _literal(directory), *shell(number))
        if made.stderr:
            raise RuntimeError(f"{command}: {' '.join(made.stderr)}")
        return Pane.from_pane_id(server, made.stdout[0])

    program = Pane.from_pane_id(server, PANE)
    if position := next(saved.position for saved in windows if any(pane.main for pane in saved.panes)):
        program.window.move_window(str(position))
    for saved in windows:
        _rebuild_window(saved, program, spawn)


def _rebuild_window(saved: terminal.Window, program: "Pane", spawn: Spawn) -> None:
    """Rebuild one window. tmux fills a layout with the window's panes in their order, whatever ids the layout names."""
    session = program.session
    first = next((pane for pane in saved.panes if pane.main), saved.panes[0])
    place = ["-t", f"{session.session_id}:{saved.position}"]
    anchor = program if first.main else spawn("new-window", session, place, first.number)
    window, panes = anchor.window, {first.number: anchor}
    start = saved.panes.index(first)
    for index, pane in enumerate(saved.panes):
        if index != start:
            beside, side = (anchor, ["-b"]) if index < start else (panes[saved.panes[index - 1].number], [])
            panes[pane.number] = spawn("split-window", beside, side, pane.number)
            window.select_layout("tiled")  # or the next split may find no room
    if saved.name:
        name = re.sub(r"\\([\\$])", r"\1", saved.name)  # tmux has escaped these, and is about to do so again
        # Only newer versions of rename_window escape a name. The empty format keeps a first - from being an option.
        window.cmd("rename-window", "#{l:}" + _literal(name))
    if len(saved.panes) > 1:
        window.select_layout(saved.layout)
        active = panes[next((pane for pane in saved.panes if pane.active), first).number]
        window.select_pane(str(active.pane_id))
        if saved.zoomed:
            active.cmd("resize-pane", "-Z")  # the method for this has another name in each version of libtmux
    if saved.active:
        session.select_window(str(saved.position))


def _literal(text: str) -> str:
    """Escape text for an argument that tmux expands as a format. tmux also takes a final ; for the command's end."""
    return re.sub(r";\Z", r"\\;", text.replace("#", "##"))
