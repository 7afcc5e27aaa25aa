"""doctor. It makes no Context, which would create the store, and fail on a damaged one."""

import argparse
import os
import sys
import textwrap
from collections.abc import Callable, Iterable

from hostagent import agents
from hostagent.cli import checks, output, session_checks
from hostagent.cli.checks import Finding, Findings
from hostagent.cli.verbs import Verb
from hostagent.config import settings_file
from hostagent.host import paths as host_paths
from hostagent.model.errors import FileProblemsError, HostagentError
from hostagent.model.record import Record
from hostagent.model.settings import Settings
from hostagent.model.values import printable, show_size
from hostagent.store import connection, inspection, records

LEAST_FREE = 16 * 2**20


class _Examination:
    def __init__(self, show: Callable[[str, Finding], None]) -> None:
        self._show = show
        self._paths = host_paths.find()
        self._settings = Settings()
        self._records: list[Record] = []
        self._unheard: set[int] = set()
        self.findings: list[tuple[str, Finding]] = []

    def run(self) -> None:
        paths = self._paths
        self._check("linger", lambda: checks.linger(paths))
        self._check("manager", lambda: checks.manager(paths))
        self._check("bus", lambda: checks.bus(paths), "manager")
        self._check("tmux", checks.tmux)
        self._check("units", lambda: checks.units(paths), "manager", "tmux")
        self._check("watchdog", lambda: checks.watchdog(paths), "manager")
        self._check("settings", self._read_settings)
        self._check("store", self._read_store)
        self._check("sessions", self._sessions, "store")
        self._check("agents", lambda: session_checks.versions(self._records))
        self._check("hooks", lambda: session_checks.hooks(paths, self._records, self._unheard))
        pid = checks.watchdog_pid(paths) if self._passed("watchdog") else 0
        self._check("metrics", lambda: checks.metrics(paths, self._settings, pid), "watchdog", "settings")
        self._check("limits", lambda: checks.limits(self._settings, self._records, pid), "watchdog")

    def _passed(self, name: str) -> bool:
        return all(x.result in ("ok", "warning") for check, x in self.findings if check == name)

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
            self.findings.append((name, finding))
            self._show(name, finding)

    def _read_settings(self) -> Findings:
        self._settings = settings_file.load(self._paths.settings, agents.AGENTS)
        present = [path for path in self._paths.settings if os.path.exists(path)]
        yield Finding("ok", ", ".join(present) or "the defaults")
        if (extra := self._settings.tmux_conf) and not os.access(extra, os.R_OK):
            yield Finding("warning", f"tmux_conf: {extra} cannot be read", "create it, or remove that key")

    def _read_store(self) -> Findings:
        store, folder = self._paths.store, self._paths.state
        if not os.path.lexists(store):
            raise HostagentError(f"{store} does not exist", checks.SETUP)
        with inspection.opened(store) as db:
            db.verify()
            try:
                self._records, self._unheard = records.select(db), records.with_hooks(db)
            except (ValueError, TypeError) as error:
                raise connection.damaged(store, f"a record cannot be read: {error}") from None
        space = os.statvfs(folder)
        if not (os.access(store, os.W_OK) and os.access(folder, os.W_OK)):
            raise HostagentError(f"{store} cannot be written", f"check the owner and the mount of {folder}")
        if (free := space.f_bavail * space.f_frsize) < LEAST_FREE:
            raise HostagentError(f"only {show_size(free)} is free in {folder}", "free some space there")
        if os.stat(store).st_mode & 0o077:
            raise HostagentError(f"{store} holds secrets, and is open to others", f"run: chmod 600 {store}*")
        yield Finding("ok", f"{store} is intact")

    def _sessions(self) -> list[Finding]:
        located, problems = session_checks.launchable(self._records)
        return problems or [Finding("ok", f"{len(located)} should run, and can" if located else "none should run")]


def _print(name: str, finding: Finding) -> None:
    """Lines are broken at spaces only, so that a path can still be copied."""
    room = output.columns() or 80
    label = output.coloured(f"{finding.result:<8}", finding.result) + f"{name:<9}"
    for text in filter(None, [finding.detail, finding.fix and f"fix: {finding.fix}"]):
        for line in textwrap.wrap(printable(text), max(room - 17, 20), break_on_hyphens=False, break_long_words=False):
            spare = max(room - len(line), 0)
            if spare < 17 and label.strip():
                print(label.rstrip())
            print((label if spare >= 17 else " " * spare) + line)
            label = " " * 17
    sys.stdout.flush()


def _run(arguments: argparse.Namespace) -> int:
    examination = _Examination((lambda *_: None) if arguments.json else _print)
    examination.run()
    wrong = list(dict.fromkeys(name for name, x in examination.findings if x.result == "failed"))
    if arguments.json:
        listed = [{"check": name, **finding._asdict()} for name, finding in examination.findings]
        output.print_json({"ok": not wrong, "checks": listed})
    else:
        print("\n" + textwrap.fill(f"to mend: {', '.join(wrong)}" if wrong else "nothing is wrong", 80))
    return 1 if wrong else 0


DOCTOR = Verb(output.json_option, _run, "hostagent doctor\nhostagent -H box1,box2 doctor")
