"""Keeping systemd and the store in step: following the sessions' units, and showing in systemd how a session is."""

import contextlib
import time
from collections.abc import Callable

from hostagent.host import files
from hostagent.host.paths import Paths
from hostagent.host.systemd import bus, unit_names
from hostagent.host.systemd.bus import Manager
from hostagent.model.errors import HostagentError
from hostagent.model.record import Record
from hostagent.policy import status
from hostagent.watchdog.log import logger


def follow(changed: Callable[[str], None], connected: Callable[[], None]) -> None:
    """Name each session whose unit changes, for ever. A subscription does not survive a restart of the bus."""
    complaint = None
    while True:
        try:
            bus.listen(unit_names.SESSION_PREFIX, connected, lambda unit: changed(unit_names.session_in(unit)))
        except HostagentError as error:
            if error.cause != complaint:
                logger.warning("lost systemd's signals, connecting again: %s", error.cause)
            complaint = error.cause
        time.sleep(1)


class UnitMirror:
    """A session that has failed has a failed unit, and one that waits to be started has its standby unit up."""

    def __init__(self, paths: Paths, manager: Manager) -> None:
        self._paths = paths
        self._manager = manager
        self._shown: dict[int, tuple[str, object]] = {}  # each session's name, and what was last shown of it

    def show(self, record: Record) -> None:
        name, state = record.name, status.state(record)
        shown = name, None if record.run else (state, record.history.runs, record.backoff.boot)
        if record.run is None and self._shown.get(record.id) != shown:
            with contextlib.suppress(HostagentError, OSError):  # the next pass tries again
                self._show_down(record, state)
                self._shown[record.id] = shown
        elif record.run:
            self._shown[record.id] = shown

    def _show_down(self, record: Record, state: str) -> None:
        unit = unit_names.of(record.name)
        if status.comes_back(record) or status.is_parked(record):
            self._manager.start(unit_names.standby(record.name))
        if state in ("stopped", "finished"):
            self._manager.reset_failed(unit)
        elif state == "failed" and self._manager.state(unit) == "inactive":
            # The launch has failed before the unit was started, or the failure is from before this boot.
            files.write(self._paths.next_run(record.name), "failed\n")
            self._manager.start(unit)

    def forget(self, session_id: int, is_taken: Callable[[str], object]) -> None:
        """Let systemd unload the units of a removed or renamed session, unless another session has their name."""
        name, _ = self._shown.pop(session_id, ("", None))
        if name and not is_taken(name):
            with contextlib.suppress(HostagentError):
                self._manager.reset_failed(unit_names.of(name))
                if not self._manager.is_down(unit_names.standby(name)):
                    self._manager.stop(unit_names.standby(name))
