"""What setup and doctor need of monitoring: the box's list of watchdogs, and whether the metrics get out."""

import json
import os
import time
from collections.abc import Sequence
from typing import NamedTuple

from hostagent.host import files, metrics_targets, processes, wake
from hostagent.host.paths import Paths
from hostagent.host.systemd import embedded
from hostagent.model.errors import HostagentError
from hostagent.model.settings import Settings

PATIENCE = 10.0
_PATROL = "0"


class Export(NamedTuple):
    """What the watchdog made of the metrics settings in its last round."""

    at: float
    listen: str | None
    textfile: str | None
    address: str | None  # where it serves
    lacks_list: bool  # the box has no list of watchdogs, so Prometheus cannot find this one
    problems: Sequence[Sequence[str]]  # each is a cause and a hint

    @property
    def summary(self) -> str:
        ways = [f"served at http://{self.address}/metrics"] * bool(self.address)
        return ", and ".join(ways + [f"written to {self.textfile}"] * bool(self.textfile)) or "turned off"


def _export_path(paths: Paths) -> str:
    return f"{paths.runtime}/watchdog.metrics"


def record(paths: Paths, export: Export) -> None:
    files.replace(_export_path(paths), json.dumps(export._asdict()), sync=False)


def ask(paths: Paths, settings: Settings) -> Export:
    """Have the watchdog make a round with these settings, and return what became of the metrics."""
    asked = time.monotonic()
    wake.send(paths.wake, _PATROL)
    while time.monotonic() < asked + PATIENCE:
        if text := processes.read(_export_path(paths)):
            found = Export(**json.loads(text))
            if found.at >= asked and (found.listen, found.textfile) == (
                settings.metrics_listen,
                settings.metrics_textfile,
            ):
                return found
        time.sleep(0.01)
    raise HostagentError(
        f"the watchdog has not exported its metrics within {PATIENCE:.0f}s", f"see: {embedded.watchdog_log(paths)}"
    )


def need_served(paths: Paths, settings: Settings) -> Export:
    """Raise the first problem, unless the metrics are served and written as the settings say."""
    export = ask(paths, settings)
    if export.problems:
        raise HostagentError(*export.problems[0])
    return export


def prepare(paths: Paths, uid: int) -> None:
    """Make the box's list of watchdogs before that user's watchdog starts. Only root can, so others do nothing."""
    if os.getuid() == 0 and not metrics_targets.is_private(paths, uid):
        metrics_targets.make_folder()


def withdraw(paths: Paths) -> None:
    """Take this user off the list, so that the stopped watchdog is not reported as down."""
    if not metrics_targets.is_private(paths, os.getuid()):
        metrics_targets.remove(os.getuid())
