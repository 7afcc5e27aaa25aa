"""What verbs that wait have in common: the watchdog's presence, polling the store, and showing progress."""

import contextlib
import os
import sys
import threading
import time
from collections.abc import Iterator

from hostagent.cli import output
from hostagent.host import paths as host_paths
from hostagent.model.errors import HostagentError
from hostagent.model.values import printable, show_duration
from hostagent.service import reports
from hostagent.service.context import Context
from hostagent.service.views import View

# It restarts itself within a second of being killed.
WATCHDOG_PATIENCE = 3.0


def strict_context() -> Context:
    """For verbs whose effect depends on the settings."""
    context = Context()
    if context.settings_error:
        raise context.settings_error
    return context


def lenient_context() -> Context:
    """For verbs that have to work whatever else is wrong."""
    context = Context()
    for problem in context.settings_error.problems if context.settings_error else []:
        output.warn(problem)
    return context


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
    """Iterate over it to poll until a deadline. After a second, a terminal shows what is being waited for."""

    def __init__(self, timeout: float | None, needs: Context | None = None) -> None:
        """With `needs`, the wait ends in an error if the watchdog goes away."""
        self.what = ""
        self._needs = needs
        self._started = self._eager_since = time.monotonic()
        self._timeout = timeout
        self._shown = ""

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self._started

    def __enter__(self) -> "Wait":
        return self

    def __exit__(self, *_: object) -> None:
        self.clear()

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
                self._show(f"{printable(self.what)} ({show_duration(self.elapsed)})")
            time.sleep(min(0.01 + (time.monotonic() - self._eager_since) / 100, 0.25))

    def progressed(self) -> None:
        """Poll as often as at the start."""
        self._eager_since = time.monotonic()

    def _show(self, line: str) -> None:
        if sys.stderr.isatty() and line != self._shown:
            room = (os.get_terminal_size(2).columns or 80) - 1
            print(f"\r\x1b[K{output.fit(line, room).rstrip()}", end="", file=sys.stderr, flush=True)
            self._shown = line

    def clear(self) -> None:
        with contextlib.suppress(OSError):
            self._show("")


@contextlib.contextmanager
def progress(what: str) -> Iterator[None]:
    """The same display, around work that blocks."""
    done = threading.Event()

    def show() -> None:
        with Wait(None) as wait:
            wait.what = what
            any(done.is_set() for _ in wait)

    shower = threading.Thread(target=show)
    shower.start()
    try:
        yield
    finally:
        done.set()
        shower.join()


def describe(view: View) -> str:
    detail = reports.detail(view)
    return f"{view.record.name} is {reports.state_text(view)}" + (f": {detail}" if detail else "")
