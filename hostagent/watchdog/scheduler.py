"""When each job runs. Jobs run in threads, so the loop itself never waits on anything but its own sockets."""

import heapq
import os
import threading
import time
from collections.abc import Callable

from hostagent.watchdog.log import logger

# More threads would only take turns at the interpreter. A job that has run for a while is waiting on something
# outside, and no longer counts.
AT_ONCE = 3
SLOW = 0.1
AFTER_ERROR = 5.0


class Scheduler:
    """Runs `job(key)`, never twice at once for one key. A job returns the seconds until it wants to run again."""

    def __init__(self, job: Callable[[int], float | None]) -> None:
        self._job = job
        self._lock = threading.Lock()
        self._due: dict[int, float] = {}
        self._timers: list[tuple[float, int]] = []
        self._running: dict[int, float] = {}
        self.wakeup = os.eventfd(0, os.EFD_NONBLOCK | os.EFD_CLOEXEC)

    def request(self, key: int, delay: float = 0) -> None:
        with self._lock:
            self._add(key, time.monotonic() + delay)
        os.eventfd_write(self.wakeup, 1)

    def _add(self, key: int, at: float) -> None:
        if at < self._due.get(key, float("inf")):
            self._due[key] = at
            heapq.heappush(self._timers, (at, key))

    def dispatch(self) -> float | None:
        """Start the jobs that are due, and return the seconds until more may be."""
        with self._lock:
            now = time.monotonic()
            free = AT_ONCE - sum(now - started < SLOW for started in self._running.values())
            while self._timers:
                at, key = self._timers[0]
                if self._due.get(key) != at or key in self._running:  # superseded, or put back when the job ends
                    heapq.heappop(self._timers)
                elif at > now:
                    return at - now
                elif free <= 0:
                    return SLOW
                else:
                    del self._due[key]
                    self._running[key] = now
                    free -= 1
                    threading.Thread(target=self._run, args=(key,), daemon=True).start()
            return None

    def _run(self, key: int) -> None:
        try:
            again = self._job(key)
        except Exception:
            logger.exception("a job has failed")
            again = AFTER_ERROR
        with self._lock:
            del self._running[key]
            if key in self._due:
                heapq.heappush(self._timers, (self._due[key], key))
            if again is not None:
                self._add(key, time.monotonic() + again)
        os.eventfd_write(self.wakeup, 1)

    def drain(self, seconds: float) -> None:
        """Let running jobs end, so that a stop leaves no prompt half typed."""
        deadline = time.monotonic() + seconds
        while self._running and time.monotonic() < deadline:
            time.sleep(0.01)
