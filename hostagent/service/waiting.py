"""Waiting: for the watchdog to be there, and for the store to show a change."""

import contextlib
import threading
import time
from collections.abc import Iterator

from hostagent.host import paths as host_paths
from hostagent.model.errors import HostagentError
from hostagent.service.context import Context
from hostagent.service.observer import Observer

# The watchdog restarts within a second of being killed.
WATCHDOG_PATIENCE = 3.0


def need_watchdog(context: Context) -> None:
    paths = context.paths
    if not host_paths.served(paths):
        raise HostagentError(
            "hostagent is not set up for this user, or its user manager is not running", "run: hostagent setup"
        )
    host_paths.need_same_store(paths)
    deadline = time.monotonic() + WATCHDOG_PATIENCE
    while not context.wake():
        if time.monotonic() > deadline:
            raise HostagentError("the watchdog is not running", "start it with: hostagent setup")
        time.sleep(0.05)


class Wait:
    """Iterate over a Wait to poll until a deadline. After a second, the observer hears `what` is being waited for."""

    def __init__(self, timeout: float | None, observer: Observer | None = None, needs: Context | None = None) -> None:
        """Start a wait. With `needs`, the wait ends in an error if the watchdog goes away."""
        self.what = ""
        self._observer = observer or Observer()
        self._needs = needs
        self._started = self._eager_since = time.monotonic()
        self._timeout = timeout

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self._started

    def __enter__(self) -> "Wait":
        return self

    def __exit__(self, *_: object) -> None:
        self._observer.waiting("", self.elapsed)

    def __iter__(self) -> Iterator[None]:
        checked = 0.0
        while True:
            yield
            if self._timeout is not None and self.elapsed >= self._timeout:
                return
            if self._needs and self.elapsed > checked + 1:
                need_watchdog(self._needs)
                checked = self.elapsed
            if self.elapsed > 1 and self.what:
                self._observer.waiting(self.what, self.elapsed)
            time.sleep(min(0.01 + (time.monotonic() - self._eager_since) / 100, 0.25))

    def progressed(self) -> None:
        """Poll as often as at the start."""
        self._eager_since = time.monotonic()


def on_watchdog(context: Context, timeout: float | None) -> Wait:
    """Return a wait for something that only the watchdog can bring about."""
    return Wait(timeout, context.observer, context)


@contextlib.contextmanager
def meanwhile(observer: Observer, what: str) -> Iterator[None]:
    """Tell the observer of a wait, around work that blocks."""
    done = threading.Event()

    def show() -> None:
        with Wait(None, observer) as wait:
            wait.what = what
            any(done.is_set() for _ in wait)

    shower = threading.Thread(target=show)
    shower.start()
    try:
        yield
    finally:
        done.set()
        shower.join()
