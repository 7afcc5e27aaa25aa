"""The user manager, through pystemd on the user bus."""

import collections
import contextlib
import os
import select
import threading
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from pystemd.dbusexc import DBusBaseError
from pystemd.dbuslib import DBus, apply_signature, path_decode

from hostagent.host.paths import Paths
from hostagent.host.systemd import systemctl
from hostagent.model.errors import HostagentError

_SERVICE = b"org.freedesktop.systemd1"
_PATH = b"/org/freedesktop/systemd1"
_MANAGER = b"org.freedesktop.systemd1.Manager"
_DOWN = (b"inactive", b"failed")


class Change(NamedTuple):
    """A signal about a unit: it is now "up" or "down", or it has a "job-new", a "job-done" or a "job-failed"."""

    unit: str
    what: str
    job: bytes = b""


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
        self._jobs = collections.deque[bytes](maxlen=4096)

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

    def is_down(self, unit: str) -> bool:
        """Whether it is inactive and has no job. systemd says so only once it has emptied the unit's cgroup."""
        with self._connection() as bus:
            (row,) = _call(bus, b"ListUnitsByNames", b"as", [unit.encode()])
            return row[3] in _DOWN and not row[7]

    def is_stopping(self) -> bool:
        with self._connection() as bus:
            return bool(bus.get_property(_SERVICE, _PATH, _MANAGER, b"SystemState", b"s") == b"stopping")

    def is_shutting_down(self) -> bool:
        """It, or the machine."""
        return self.is_stopping() or systemctl.machine_is_stopping(self._paths)

    def start(self, unit: str) -> None:
        """Mode "fail" never cancels a stop that is under way."""
        with self._connection() as bus:
            self._jobs.append(_call(bus, b"StartUnit", b"ss", unit.encode(), b"fail"))

    def stop(self, unit: str) -> None:
        with self._connection() as bus:
            self._jobs.append(_call(bus, b"StopUnit", b"ss", unit.encode(), b"replace"))

    def asked_for(self, job: bytes) -> bool:
        with self._lock:  # its signals can come before the call that made it has returned
            return job in self._jobs


def listen(prefix: str, on_connect: Callable[[], None], on_change: Callable[[Change], None]) -> None:
    """Report changes to the units whose names have a prefix, until the connection is lost."""

    # pystemd takes only plain functions, and does not keep them alive: these live as long as the connection.
    def job(message: Any, error: object = None, userdata: object = None) -> None:
        message.process_reply(False)
        _, path, unit, *result = message.body
        if unit.startswith(prefix.encode()):
            what = "job-new" if not result else "job-done" if result == [b"done"] else "job-failed"
            on_change(Change(unit.decode(), what, path))

    def properties(message: Any, error: object = None, userdata: object = None) -> None:
        unit = (path_decode(message.get_path(), _PATH + b"/unit") or b"").decode()
        if unit.startswith(prefix):
            message.process_reply(False)
            if state := message.body[1].get(b"ActiveState"):
                on_change(Change(unit, "down" if state in _DOWN else "up"))

    with _explaining(), DBus(user_mode=True) as bus:
        bus.match_signal(_SERVICE, _PATH, _MANAGER, b"JobNew", job, None)
        bus.match_signal(_SERVICE, _PATH, _MANAGER, b"JobRemoved", job, None)
        bus.match_signal(_SERVICE, None, b"org.freedesktop.DBus.Properties", b"PropertiesChanged", properties, None)
        _call(bus, b"Subscribe")
        on_connect()
        while True:
            _drain(bus)
            _has_news(bus, None)


def _has_news(bus: DBus, timeout: float | None) -> bool:
    """A connection that has been lost has no descriptor, and the next use of it says so."""
    return bus.get_fd() < 0 or bool(select.select([bus.get_fd()], [], [], timeout)[0])


def _drain(bus: DBus) -> None:
    while not bus.process().is_empty():
        pass
