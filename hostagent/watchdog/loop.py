"""The watchdog's loop: wake-ups and timers in, jobs out, and a heartbeat to systemd."""

import contextlib
import os
import select
import signal
import socket
import sys
import threading
import time

import sdnotify

from hostagent.host import files
from hostagent.model.errors import HostagentError
from hostagent.service.context import Context
from hostagent.store import records
from hostagent.watchdog.patrol import Patrol
from hostagent.watchdog.reconcile import Tender
from hostagent.watchdog.scheduler import Scheduler
from hostagent.watchdog.units import UnitFollower

PATROL = 0  # the one job that is not a session's
# pystemd holds the interpreter during a call, so a manager that hangs must not get its usual 25 seconds.
BUS_TIMEOUT = "5s"
# Not for the commands that it runs.
OWN_VARIABLES = ("NOTIFY_SOCKET", "WATCHDOG_USEC", "WATCHDOG_PID", "MALLOC_ARENA_MAX")


class Watchdog:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._scheduler = Scheduler(self._job)
        self._tender = Tender(context, self._scheduler.request)
        self._patrol = Patrol(context, self._tender, self._scheduler.request)
        self._stopping = False

    def _job(self, key: int) -> float | None:
        return self._patrol.run() if key == PATROL else self._tender.tend(key)

    def _unit_changed(self, name: str) -> None:
        with contextlib.suppress(HostagentError):
            if number := records.id_of(self._context.db, name):
                self._scheduler.request(number)

    def _unit_stopped(self, name: str, job: bytes) -> None:
        with contextlib.suppress(HostagentError):
            if number := records.id_of(self._context.db, name):
                self._tender.stopped_while_down(number, job)

    def _stop(self, *_: object) -> None:
        self._stopping = True
        os.eventfd_write(self._scheduler.wakeup, 1)

    def _listen(self) -> socket.socket:
        paths = self._context.paths
        os.makedirs(paths.runtime, 0o700, exist_ok=True)
        files.replace(paths.served, f"{paths.config_home}\0{paths.state_home}\0", sync=False)
        files.remove(paths.wake)
        listener = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM | socket.SOCK_NONBLOCK)
        listener.bind(paths.wake)
        return listener

    def run(self) -> None:
        notifier = sdnotify.SystemdNotifier()
        beat = int(os.environ.get("WATCHDOG_USEC", "60000000")) / 4e6
        for name in OWN_VARIABLES:
            os.environ.pop(name, None)
        signal.signal(signal.SIGTERM, self._stop)
        listener = self._listen()
        self._patrol.tend_all()
        self._scheduler.request(PATROL)
        follower = UnitFollower(self._unit_changed, self._unit_stopped, lambda: self._scheduler.request(PATROL))
        threading.Thread(target=follower.follow, daemon=True).start()
        notifier.notify("READY=1")
        next_beat, store = 0.0, os.stat(self._context.paths.store)
        while not self._stopping:
            if time.monotonic() >= next_beat:
                notifier.notify("WATCHDOG=1")
                next_beat = time.monotonic() + beat
                if not os.path.samestat(store, os.stat(self._context.paths.store)):
                    raise HostagentError("the store has been replaced", "the watchdog starts again on the new one")
                if not os.path.exists(self._context.paths.wake):
                    listener.close()
                    listener = self._listen()
            wait = self._scheduler.dispatch()
            until_beat = max(next_beat - time.monotonic(), 0)
            select.select(
                [listener.fileno(), self._scheduler.wakeup],
                [],
                [],
                until_beat if wait is None else min(wait, until_beat),
            )
            with contextlib.suppress(BlockingIOError):
                while True:
                    if (message := listener.recv(32)).isdigit():
                        self._scheduler.request(int(message))
            with contextlib.suppress(BlockingIOError):
                os.eventfd_read(self._scheduler.wakeup)
        listener.close()
        notifier.notify("STOPPING=1")
        self._scheduler.drain(5)


def main() -> int:
    os.environ.setdefault("SYSTEMD_BUS_TIMEOUT", BUS_TIMEOUT)
    try:
        Watchdog(Context(log=True)).run()
    except (HostagentError, OSError) as failure:
        error = HostagentError.of(failure)
        print(f"{error.cause}; {error.hint}", file=sys.stderr)
        return 1
    return 0
