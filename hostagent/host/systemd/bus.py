"""The user manager, through pystemd on the user bus."""

import contextlib
import os
import select
import threading
from collections.abc import Callable, Iterator
from typing import Any

from pystemd.dbusexc import DBusBaseError
from pystemd.dbuslib import DBus, apply_signature, path_decode

from hostagent.host.paths import Paths
from hostagent.host.systemd import systemctl
from hostagent.model.errors import HostagentError

_SERVICE = b"org.freedesktop.systemd1"
_PATH = b"/org/freedesktop/systemd1"
_MANAGER = b"org.freedesktop.systemd1.Manager"
_DOWN = (b"inactive", b"failed")


@contextlib.contextmanager
def _explaining() -> Iterator[None]:
    try:
        yield
    except (DBusBaseError, OSError) as error:
        # pystemd's own text shows bytes as b'...', and may have a second line that is meant for its developers.
        said = os.fsdecode(error.err_message or b"no reason given") if isinstance(error, DBusBaseError) else error
        raise HostagentError(f"the user manager refused or did not answer: {said}", "run: hostagent doctor") from error


def _call(bus: DBus, method: bytes, signature: bytes = b"", *values: object) -> Any:
    return bus.call_method(_SERVICE, _PATH, _MANAGER, method, apply_signature(signature, list(values))).body


class Manager:
    """Calls, from any thread but one at a time. A connection that has failed is replaced at the next call."""

    def __init__(self, paths: Paths) -> None:
        self._paths = paths
        self._lock = threading.Lock()
        self._bus: DBus | None = None

    @contextlib.contextmanager
    def _connection(self) -> Iterator[DBus]:
        with self._lock, _explaining():
            bus, self._bus = self._bus, None
            if bus is not None and _has_news(bus, 0):
                bus.close()  # nothing is subscribed here, so there is something to read only when the bus has gone
                bus = None
            if bus is None:
                bus = DBus(user_mode=True)
                bus.open()
            try:
                yield bus
                _drain(bus)
            except BaseException:
                bus.close()
                raise
            self._bus = bus

    def state(self, unit: str) -> str:
        """Return a unit's ActiveState, or "changing" while the unit has a job."""
        with self._connection() as bus:
            (row,) = _call(bus, b"ListUnitsByNames", b"as", [unit.encode()])
            return "changing" if row[7] else str(row[3].decode())

    def is_down(self, unit: str) -> bool:
        """Return whether a unit is down and has no job. systemd says so only once the unit's cgroup is empty."""
        return self.state(unit).encode() in _DOWN

    def reset_failed(self, unit: str) -> None:
        if self.state(unit) == "failed":
            with self._connection() as bus:
                _call(bus, b"ResetFailedUnit", b"s", unit.encode())

    def is_stopping(self) -> bool:
        with self._connection() as bus:
            return bool(bus.get_property(_SERVICE, _PATH, _MANAGER, b"SystemState", b"s") == b"stopping")

    def is_shutting_down(self) -> bool:
        """Return whether the manager or the machine is shutting down."""
        return self.is_stopping() or systemctl.machine_is_stopping(self._paths)

    def start(self, unit: str) -> None:
        """Mode "fail" never cancels a stop that is under way."""
        with self._connection() as bus:
            _call(bus, b"StartUnit", b"ss", unit.encode(), b"fail")

    def stop(self, unit: str) -> None:
        with self._connection() as bus:
            _call(bus, b"StopUnit", b"ss", unit.encode(), b"replace")


def listen(prefix: str, on_connect: Callable[[], None], on_change: Callable[[str], None]) -> None:
    """Name each unit with a prefix that goes down or finishes a job, until the connection is lost."""
    up: set[str] = set()

    # pystemd takes only plain functions, and does not keep them alive: these live as long as the connection.
    def job(message: Any, error: object = None, userdata: object = None) -> None:
        message.process_reply(False)
        if (unit := message.body[2].decode()).startswith(prefix):
            on_change(unit)

    def properties(message: Any, error: object = None, userdata: object = None) -> None:
        unit = (path_decode(message.get_path(), _PATH + b"/unit") or b"").decode()
        if unit.startswith(prefix):
            message.process_reply(False)
            state = message.body[1].get(b"ActiveState")
            if state and state not in _DOWN:
                up.add(unit)
            elif state and unit in up:
                up.discard(unit)
                on_change(unit)

    with _explaining(), DBus(user_mode=True) as bus:
        bus.match_signal(_SERVICE, _PATH, _MANAGER, b"JobRemoved", job, None)
        bus.match_signal(_SERVICE, None, b"org.freedesktop.DBus.Properties", b"PropertiesChanged", properties, None)
        _call(bus, b"Subscribe")
        on_connect()
        while True:
            _drain(bus)
            _has_news(bus, None)


def _has_news(bus: DBus, timeout: float | None) -> bool:
    """Wait until there is something to read. A lost connection counts, because the next use of it raises an error."""
    return bus.get_fd() < 0 or bool(select.select([bus.get_fd()], [], [], timeout)[0])


def _drain(bus: DBus) -> None:
    while not bus.process().is_empty():
        pass
