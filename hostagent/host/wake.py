"""Waking the watchdog, through a FIFO that it reads. A hook's shell can write to that without starting a process."""

import contextlib
import os


def send(path: str, message: str = "") -> bool:
    """Name a session that has changed, or nothing. Return False if no watchdog listens."""
    try:
        fifo = os.open(path, os.O_WRONLY | os.O_NONBLOCK)
    except OSError:
        return False
    with contextlib.suppress(OSError):  # a watchdog that is too far behind finds the change in its next round
        os.write(fifo, f"{message}\n".encode())
    os.close(fifo)
    return True


def listen(path: str) -> int:
    """Make the FIFO and open it. It is open for writing too, so that it never reads as ended."""
    with contextlib.suppress(FileNotFoundError):
        os.unlink(path)
    os.mkfifo(path, 0o600)
    return os.open(path, os.O_RDWR | os.O_NONBLOCK)


def receive(fifo: int) -> list[int]:
    """Return the sessions that have been named since the last call."""
    try:
        return [int(word) for word in os.read(fifo, 1 << 20).split() if word.isdigit()]
    except BlockingIOError:
        return []
