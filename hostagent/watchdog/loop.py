"""The watchdog's loop: wake-ups and timers in, jobs out, and a heartbeat to systemd."""

import contextlib
import os
import select
import signal
import threading
import time

import sdnotify

from hostagent.host import files, machine, wake
from hostagent.model.errors import HostagentError
from hostagent.service.context import Context
from hostagent.store import records
from hostagent.watchdog import log, units
from hostagent.watchdog.patrol import Patrol
from hostagent.watchdog.reconcile import Reconciler
from hostagent.watchdog.scheduler import Scheduler

PATROL = 0  # the one job that is not a session's
# pystemd holds the interpreter during a call, so a manager that hangs must not get its usual 25 seconds.
BUS_TIMEOUT = "5s"
# Not for the commands that it runs.
OWN_VARIABLES = ("NOTIFY_SOCKET", "WATCHDOG_USEC", "WATCHDOG_PID", "MALLOC_ARENA_MAX")


class Watchdog:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._scheduler = Scheduler(self._job)
        self._reconciler = Reconciler(context, self._scheduler.request)
        self._patrol = Patrol(context, self._reconciler, self._scheduler.request)
        self._stopping = False

    def _job(self, key: int) -> float | None:
        return self._patrol.run() if key == PATROL else self._reconciler.run(key)

    def _unit_changed(self, name: str) -> None:
        with contextlib.suppress(HostagentError):
            if number := records.id_of(self._context.db, name):
                self._scheduler.request(number)

    def _stop(self, *_: object) -> None:
        self._stopping = True
        os.eventfd_write(self._scheduler.wakeup, 1)

    def _listen(self) -> int:
        paths = self._context.paths
        files.replace(paths.served, f"{paths.config_home}\0{paths.state_home}\0", sync=False)
        return wake.listen(paths.wake)

    def run(self) -> None:
        context, notifier = self._context, sdnotify.SystemdNotifier()
        beat = int(os.environ.get("WATCHDOG_USEC", "60000000")) / 4e6
        for name in OWN_VARIABLES:
            os.environ.pop(name, None)
        signal.signal(signal.SIGTERM, self._stop)
        machine.hold(context.paths)
        os.makedirs(context.paths.runtime, 0o700, exist_ok=True)
        self._patrol.take_stock()
        fifo = self._listen()
        self._patrol.wake_all()
        self._scheduler.request(PATROL)
        follow = self._unit_changed, lambda: self._scheduler.request(PATROL)
        threading.Thread(target=units.follow, args=follow, daemon=True).start()
        notifier.notify("READY=1")
        next_beat = 0.0
        while not self._stopping:
            if time.monotonic() >= next_beat:
                notifier.notify("WATCHDOG=1")
                next_beat = time.monotonic() + beat
                if not os.path.exists(context.paths.wake):
                    os.close(fifo)
                    os.makedirs(context.paths.runtime, 0o700, exist_ok=True)
                    fifo = self._listen()
            context.db.need_same_file()  # otherwise systemd starts the watchdog again, on the store that is there
            wait = self._scheduler.dispatch()
            until_beat = max(next_beat - time.monotonic(), 0)
            select.select([fifo, self._scheduler.wakeup], [], [], until_beat if wait is None else min(wait, until_beat))
            for key in wake.receive(fifo):
                self._scheduler.request(key)
            with contextlib.suppress(BlockingIOError):
                os.eventfd_read(self._scheduler.wakeup)
        os.close(fifo)
        notifier.notify("STOPPING=1")
        self._scheduler.drain(5)
        with contextlib.suppress(HostagentError):  # the file alone is then the whole store, for whoever copies it
            context.db.query("PRAGMA busy_timeout = 200")
            context.db.scrub()


def main() -> int:
    os.environ.setdefault("SYSTEMD_BUS_TIMEOUT", BUS_TIMEOUT)
    log.start()
    try:
        Watchdog(Context(log=log.of_session)).run()
    except (HostagentError, OSError) as failure:
        error = HostagentError.of(failure)
        log.logger.error("%s; %s", error.cause, error.hint)
        return 1
    return 0
