"""Serving the metrics, and writing them for node_exporter."""

import contextlib
import os
import pwd
import socket
import sys
import threading
from http.server import ThreadingHTTPServer

from prometheus_client import CollectorRegistry, MetricsHandler, generate_latest

from hostagent.host import files
from hostagent.host.paths import Paths
from hostagent.model.settings import Settings
from hostagent.service.context import Context
from hostagent.service.metrics import SessionCollector, registry


class _Server(ThreadingHTTPServer):
    def __init__(self, address: str, metrics: CollectorRegistry) -> None:
        self._wanted = True
        host, _, port = address.rpartition(":")
        self.address_family = socket.AF_INET6 if host.startswith("[") else socket.AF_INET
        handler = type("Handler", (MetricsHandler,), {"registry": metrics, "timeout": 10})
        super().__init__((host.strip("[]"), int(port)), handler)

    def server_bind(self) -> None:
        """HTTPServer's own looks the machine's name up, which can hang at boot."""
        self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self.socket.bind(self.server_address)

    def serve(self) -> None:
        """serve_forever would wake twice a second to see whether it should end."""
        with self:
            while self._wanted:
                self.handle_request()

    def close(self) -> None:
        self._wanted = False
        with contextlib.suppress(OSError):  # a request has just let it see that by itself
            self.socket.shutdown(socket.SHUT_RDWR)


class Exporter:
    def __init__(self, paths: Paths) -> None:
        self._context = Context(paths)  # its own connection, so that a scrape never waits for a writer
        self._server: _Server | None = None
        self._address: str | None = None
        self._complaints: dict[str, str | None] = {}

    def passed(self, settings: Settings) -> None:
        """The watchdog has finished a round. What failed last time, such as a port that was taken, is tried again."""
        files.write(self._context.paths.last_pass, "")
        for what, attempt in (("serve", self._serve), ("write", self._write)):
            try:
                attempt(settings)
                complaint = None
            except OSError as error:
                target = settings.metrics_listen if what == "serve" else settings.metrics_textfile
                complaint = f"cannot {what} the metrics at {target}: {error.strerror}"
            if complaint and complaint != self._complaints.get(what):
                print(complaint, file=sys.stderr)
            self._complaints[what] = complaint

    def _serve(self, settings: Settings) -> None:
        if self._server and self._address != settings.metrics_listen:
            self._server.close()
            self._server = None
        if self._server is None and settings.metrics_listen:
            self._server = _Server(settings.metrics_listen, registry(SessionCollector(self._context)))
            self._address = settings.metrics_listen
            threading.Thread(target=self._server.serve, daemon=True).start()

    def _write(self, settings: Settings) -> None:
        if settings.metrics_textfile:
            # node_exporter drops a series that another user's file has too.
            collector = SessionCollector(self._context, {"user": pwd.getpwuid(os.getuid()).pw_name})
            files.replace(settings.metrics_textfile, generate_latest(registry(collector)), 0o644, sync=False)
