"""Serving the metrics, listing the watchdog for Prometheus, and writing the textfile for node_exporter."""

import contextlib
import os
import socket
import threading
import time
from collections.abc import Callable, Mapping
from http.server import ThreadingHTTPServer

from prometheus_client import CollectorRegistry, MetricsHandler, generate_latest

from hostagent.host import files, metrics_targets
from hostagent.host.paths import Paths
from hostagent.model.errors import HostagentError
from hostagent.model.settings import AUTO, Settings
from hostagent.policy import metrics_addresses
from hostagent.service import monitoring
from hostagent.service.context import Context
from hostagent.service.metrics import SessionCollector, registry
from hostagent.watchdog.log import logger


class _Server(ThreadingHTTPServer):
    def __init__(self, address: str, metrics: CollectorRegistry) -> None:
        self.address = address
        self._wanted = True
        host, _, port = address.rpartition(":")
        self.address_family = socket.AF_INET6 if host.startswith("[") else socket.AF_INET
        handler = type("Handler", (MetricsHandler,), {"registry": metrics, "timeout": 10})
        super().__init__((host.strip("[]"), int(port)), handler)

    def server_bind(self) -> None:
        """Bind the socket. HTTPServer's method also looks up the machine's name, which can hang at boot."""
        self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self.socket.bind(self.server_address)

    def serve(self) -> None:
        """Answer requests until `close`. serve_forever would wake twice a second."""
        with self:
            while self._wanted:
                self.handle_request()

    def close(self) -> None:
        self._wanted = False
        with contextlib.suppress(OSError):  # a last request may have ended `serve` already
            self.socket.shutdown(socket.SHUT_RDWR)


class Exporter:
    def __init__(self, paths: Paths) -> None:
        self._paths, self._uid = paths, os.getuid()
        self._server: _Server | None = None
        self._listen: str | None = None  # the setting that the server was started for
        self._problems: list[tuple[str, str]] = []
        # The collector has a connection of its own, so that a scrape never waits for a writer.
        self._metrics = registry(SessionCollector(Context(paths)))

    def passed(self, settings: Settings) -> None:
        """Note the end of a round, and export as the settings say. Whatever failed in the last round is tried again."""
        files.write(self._paths.last_pass, "")
        started = time.monotonic()
        is_private = metrics_targets.is_private(self._paths, self._uid)
        listed = None if is_private else metrics_targets.listed()
        problems = []
        steps: list[Callable[[], None]] = [
            lambda: self._serve(settings.metrics_listen, listed),
            lambda: self._list(settings.metrics_listen, listed),
            lambda: self._write(settings.metrics_textfile),
        ]
        for step in steps:
            try:
                step()
            except HostagentError as error:
                problems.append((error.cause, error.hint))
                if problems[-1] not in self._problems:
                    logger.warning("%s; %s", error.cause, error.hint)
        self._problems = problems
        address = self._server.address if self._server else None
        lacks_list = listed is None and not is_private
        export = monitoring.Export(
            started, settings.metrics_listen, settings.metrics_textfile, address, lacks_list, problems
        )
        monitoring.record(self._paths, export)

    def _serve(self, listen: str | None, listed: Mapping[int, str] | None) -> None:
        if self._server and self._listen != listen:
            self._server.close()
            self._server = None
        if self._server or not listen:
            return
        for address in metrics_addresses.candidates(listen, self._uid, listed):
            if (holder := metrics_addresses.holder(address, self._uid, listed)) is not None:
                cause = f"it belongs to {metrics_targets.user_name(holder)}, says {metrics_targets.path(holder)}"
                continue
            try:
                self._server, self._listen = _Server(address, self._metrics), listen
            except OSError as error:
                cause = error.strerror or str(error)
            else:
                threading.Thread(target=self._server.serve, daemon=True).start()
                return
        choice = "another address" if listen == AUTO else f"{AUTO}, to another address"
        raise HostagentError(
            f"cannot serve the metrics at {address}: {cause}",
            f"free the address, or set metrics.listen to {choice} or to off in {self._paths.settings[-1]}",
        )

    def _list(self, listen: str | None, listed: Mapping[int, str] | None) -> None:
        """Keep this user's file in the box's list. A watchdog that cannot serve is listed too, so that it is missed."""
        if listed is None:
            return
        try:
            if not listen:
                metrics_targets.remove(self._uid)
            elif self._server:
                metrics_targets.put(self._uid, metrics_addresses.target(self._server.address))
            elif self._uid not in listed:
                metrics_targets.put(self._uid, metrics_addresses.own(self._uid))
        except OSError as error:
            raise HostagentError(
                f"cannot list the watchdog for Prometheus in {metrics_targets.path(self._uid)}: {error.strerror}",
                f"as root, delete that file if it exists, and run: chmod 1777 {metrics_targets.FOLDER}",
            ) from None

    def _write(self, textfile: str | None) -> None:
        if not textfile:
            return
        try:
            files.replace(textfile, generate_latest(self._metrics), 0o644, sync=False)
        except OSError as error:
            raise HostagentError(
                f"cannot write the metrics to {textfile}: {error.strerror}",
                f"create {os.path.dirname(textfile)}, writable for {metrics_targets.user_name(self._uid)}",
            ) from None
