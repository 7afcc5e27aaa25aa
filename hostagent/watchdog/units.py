"""Following systemd's signals about the sessions' units."""

import sys
import time
from collections.abc import Callable

from hostagent.host.systemd import bus, unit_names
from hostagent.model.errors import HostagentError


class UnitFollower:
    def __init__(
        self,
        changed: Callable[[str], None],
        stopped_while_down: Callable[[str, bytes], None],
        connected: Callable[[], None],
    ) -> None:
        self._changed = changed
        self._stopped_while_down = stopped_while_down
        self._connected = connected
        self._up: dict[str, bool] = {}
        self._idle_jobs: set[str] = set()

    def follow(self) -> None:
        """For ever. A subscription does not survive a restart of the bus."""
        complaint = None
        while True:
            self._up.clear()
            self._idle_jobs.clear()
            try:
                bus.listen(unit_names.SESSION_PREFIX, self._connected, self.take)
            except HostagentError as error:
                if error.cause != complaint:
                    print(f"lost systemd's signals, connecting again: {error.cause}", file=sys.stderr)
                complaint = error.cause
            time.sleep(1)

    def take(self, change: bus.Change) -> None:
        """A job's signals do not tell its type. One that succeeds on a unit that is down throughout was a stop."""
        name = unit_names.session_in(change.unit)
        if change.what == "job-new":
            if not self._up.get(name):
                self._idle_jobs.add(name)
        elif change.what == "up":
            self._up[name] = True
            self._idle_jobs.discard(name)
        elif change.what == "down":
            if self._up.pop(name, False):
                self._changed(name)
        else:
            if name in self._idle_jobs and change.what == "job-done":
                self._stopped_while_down(name, change.job)
            self._idle_jobs.discard(name)
            self._changed(name)
