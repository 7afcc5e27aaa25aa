"""The SSH agent in a session's panes.

A program cannot be given a new SSH_AUTH_SOCK, so that names a link in the run's folder, `agent`. It leads to the
newest agent that `attach` has offered and that is still there, or else through `agent.usual` to the user manager's.
"""

import contextlib
import os
import stat

from hostagent.host import files, processes

_USUAL = "agent.usual"


def _is_there(path: str) -> bool:
    """Return whether a path is a socket of this user. Once a login has ended, anybody may make one at its path."""
    try:
        found = os.stat(path)
    except OSError:
        return False
    return stat.S_ISSOCK(found.st_mode) and found.st_uid == os.getuid()


def lay_out(run: str) -> str:
    if _is_there(usual := os.environ.get("SSH_AUTH_SOCK", "")):
        os.symlink(usual, f"{run}/{_USUAL}")
    os.symlink(_USUAL, f"{run}/agent")
    return f"{run}/agent"


def _offers(run: str) -> list[str]:
    return processes.read(f"{run}/agent.offers").split("\0")[:-1]


def _use(run: str, offers: list[str]) -> None:
    draft = f"{run}/agent.{os.urandom(4).hex()}"
    with contextlib.suppress(FileNotFoundError):  # the run has ended
        files.replace(f"{run}/agent.offers", "".join(f"{x}\0" for x in offers), sync=False)
        os.symlink(offers[-1] if offers else _USUAL, draft)
        os.replace(draft, f"{run}/agent")


def offer(run: str, socket: str) -> None:
    if _is_there(socket):
        _use(run, [*filter(_is_there, _offers(run)), socket])


def withdraw(run: str, socket: str) -> None:
    """Take back an agent that was lent."""
    offers = list(filter(_is_there, _offers(run)))
    if socket in offers:
        offers.remove(socket)
    _use(run, offers)


def mend(run: str) -> None:
    """Let go of the agents of logins that have ended."""
    offers = _offers(run)
    if offers != (left := list(filter(_is_there, offers))):
        _use(run, left)
