"""doctor: checks of the whole set-up. It makes no Context, which would create the store and fail on a damaged one."""

import os
from collections.abc import Callable, Iterable
from typing import NamedTuple

from hostagent import agents
from hostagent.config import settings_file
from hostagent.host.paths import Paths
from hostagent.model.errors import FileProblemsError, HostagentError
from hostagent.model.record import Record
from hostagent.model.settings import Settings
from hostagent.service.context import spool
from hostagent.service.doctor import channels, declarations, machine, metrics, notifications, sessions, store
from hostagent.service.doctor.findings import Finding, Findings


class Check(NamedTuple):
    check: str
    result: str  # ok, warning, failed or skipped
    detail: str
    fix: str | None


def examine(
    paths: Paths, show: Callable[[Check], None] = lambda _: None, test_notification: bool = False
) -> list[Check]:
    """Run every check, and show each result as soon as it is known. Only the test of notifications changes anything."""
    examination = _Examination(paths, show)
    examination.run(test_notification)
    return examination.checks


class _Examination:
    def __init__(self, paths: Paths, show: Callable[[Check], None]) -> None:
        self._show = show
        self._paths = paths
        self._settings = Settings()
        self._records: list[Record] = []
        self.checks: list[Check] = []

    def run(self, test_notification: bool) -> None:
        paths = self._paths
        self._check("linger", lambda: machine.linger(paths))
        self._check("manager", lambda: machine.manager(paths))
        self._check("bus", lambda: machine.bus(paths), "manager")
        self._check("tmux", machine.tmux)
        self._check("units", lambda: machine.units(paths), "manager", "tmux")
        self._check("watchdog", lambda: machine.watchdog(paths), "manager")
        self._check("settings", self._read_settings)
        waiting = spool(paths).runs()  # before the store, so that a hook which is taken in meanwhile is in one of them
        self._check("store", self._read_store)
        self._check("runs", lambda: store.strays(paths, self._records))
        found = [record for record in self._records if not record.damage]
        self._check("declared", lambda: declarations.examine(found))
        self._check("sessions", lambda: sessions.runnable(found), *([] if found else ["store"]))
        self._check("agents", lambda: sessions.versions(found))
        self._check(
            "hooks", lambda: sessions.hooks(paths, found, {x.id for x in found if x.run and x.run.token in waiting})
        )
        self._check("channels", lambda: channels.examine(paths, self._settings, found))
        self._check("metrics", lambda: metrics.metrics(paths, self._settings), "watchdog", "settings")
        self._check("limits", lambda: machine.limits(paths, self._settings, found), "watchdog")
        self._check("notify", lambda: notifications.backlog(paths, self._settings), "settings", "store")
        if test_notification:
            self._check("notify", lambda: notifications.test(paths, self._settings), "settings", "watchdog")

    def _passed(self, name: str) -> bool:
        return all(x.result in ("ok", "warning") for x in self.checks if x.check == name)

    def _check(self, name: str, check: Callable[[], Iterable[Finding]], *needs: str) -> None:
        try:
            unmet = [need for need in needs if not self._passed(need)]
            found = [Finding("skipped", f"needs: {', '.join(unmet)}")] if unmet else list(check())
        except FileProblemsError as error:
            *first, last = error.problems
            found = [*(Finding("failed", problem) for problem in first), Finding("failed", last, error.hint)]
        except (HostagentError, OSError) as failure:
            found = [Finding("failed", HostagentError.of(failure).cause, HostagentError.of(failure).hint)]
        for finding in found:
            self.checks.append(Check(name, *finding))
            self._show(self.checks[-1])

    def _read_settings(self) -> Findings:
        self._settings = settings_file.load(self._paths.settings, agents.AGENTS)
        present = [path for path in self._paths.settings if os.path.exists(path)]
        yield Finding("ok", ", ".join(present) or "the defaults")
        if (extra := self._settings.tmux_conf) and not os.access(extra, os.R_OK):
            yield Finding("warning", f"tmux_conf: {extra} cannot be read", "create it, or remove that key")

    def _read_store(self) -> Findings:
        self._records, is_behind = store.read(self._paths)
        return store.health(self._paths, self._records, is_behind)
