"""What verbs that wait have in common: the watchdog's presence, polling the store, and showing progress."""

import contextlib
import os
import sys
import threading
import time
from collections.abc import Iterator

from hostagent.cli import terminal
from hostagent.host import paths as host_paths
from hostagent.host import processes
from hostagent.model.errors import HostagentError, NotYetError
from hostagent.model.record import Record
from hostagent.model.values import printable, show_duration
from hostagent.ops import looking, reports
from hostagent.ops.context import Context
from hostagent.ops.looking import View
from hostagent.policy import endings, prompts, status

# It restarts itself within a second of being killed.
WATCHDOG_PATIENCE = 3.0
# A command counts as started once it has lasted a moment and waits for something, or else has lasted longer.
COMMAND_GRACE = 0.3
BUSY_COMMAND_GRACE = 2.0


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
        terminal.warn(problem)
    return context


def need_watchdog(context: Context) -> None:
    paths = context.paths
    served = host_paths.served(paths)
    if not served:
        raise HostagentError(
            "hostagent is not set up for this user, or its user manager is not running", "run: hostagent setup"
        )
    if os.path.realpath(served[1]) != os.path.realpath(paths.state_home):
        raise HostagentError(
            f"the watchdog serves the store in {served[1]}, not the one in {paths.state_home}",
            "unset XDG_STATE_HOME, or set it as it was for hostagent setup",
        )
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
            print(f"\r\x1b[K{terminal.fit(line, room).rstrip()}", end="", file=sys.stderr, flush=True)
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
    block, detail = status.block(view.record), reports.detail(view)
    return f"{view.record.name} is {view.state}" + (f" ({block})" if block else "") + (f": {detail}" if detail else "")


def has_come_up(context: Context, view: View, before: Record) -> bool:
    """Whether the launch that followed `before` has succeeded. Raises if it has failed or is blocked."""
    record = view.record
    session, run, name = record.session, record.run, record.name
    if view.state == "unknown":
        return False
    if view.state == "blocked":
        raise NotYetError(
            f"{name} is blocked: {_BLOCKS[status.block(record) or '']}", f"look at it with: hostagent attach {name}"
        )
    if view.state == "stopped":
        raise NotYetError(f"{name} has been stopped", f"see why with: hostagent events {name}")
    if view.state == "failed" or session.crashes > before.session.crashes:
        ran = session.runs > before.session.runs and session.last_outcome
        cause = session.problem or endings.story(session.last_outcome or "vanished")
        if ran and session.last_output:
            print(printable(session.last_output, keep="\n"), file=sys.stderr)
        sequel = "it is tried again with backoff" if status.comes_back(record) else "it stays down"
        raise HostagentError(
            f"{name} did not come up: {cause}",
            f"{sequel}; mend it with hostagent set, or remove it with: hostagent rm {name}",
        )
    if run is None or view.pid is None:
        return view.state in ("finished", "parked")
    if not record.spec.is_agent:
        return context.now().clock - run.started_at >= (
            COMMAND_GRACE if processes.is_asleep(view.pid) else BUSY_COMMAND_GRACE
        )
    return run.ready_at is not None and (run.busy or run.box_seen) and not _opening_is_on_its_way(record)


def _opening_is_on_its_way(record: Record) -> bool:
    return any(x.kind == "opening" for x in prompts.having(record, "queued") + prompts.having(record, "sent"))


def come_up(context: Context, before: Record, timeout: float) -> View:
    """A session that waits for a place in its group is as far as it can get."""
    with Wait(timeout, context) as wait:
        for _ in wait:
            view = looking.look_at(context, before.session.id)
            if has_come_up(context, view, before) or view.record.session.wants_slot_at is not None:
                return view
            wait.what = describe(view)
    raise NotYetError(f"after {show_duration(timeout)}, {wait.what}", f"see why with: hostagent explain {before.name}")


_BLOCKS = {
    "dialog": "it shows a dialog, which hostagent does not answer",
    "login": "it needs a login",
    "limit": "it has hit a usage limit",
}
