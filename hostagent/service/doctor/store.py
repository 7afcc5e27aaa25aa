"""doctor's checks of the store, and of whether it agrees with the units that run."""

import os
from collections.abc import Sequence

from hostagent.host import machine
from hostagent.host.paths import Paths
from hostagent.host.systemd import unit_names
from hostagent.model.errors import HostagentError
from hostagent.model.record import Record
from hostagent.model.values import show_size
from hostagent.service import recovery
from hostagent.service.context import BACKENDS, need_readable
from hostagent.service.doctor.findings import SETUP, Finding, Findings
from hostagent.store import guard, inspection, records

LEAST_FREE = 16 * 2**20
LEAST_RUNTIME_FREE = 2**20


def read(paths: Paths) -> tuple[list[Record], bool]:
    """Return the sessions, and whether the store has forgotten a prompt that was sent."""
    marks = guard.Marks(paths.state, paths.runtime)
    machine.check(paths)
    if not os.path.lexists(paths.store):
        if marks.exist():
            raise HostagentError(f"{paths.store} has been deleted", "bring it back with: hostagent restore FILE")
        raise HostagentError(f"{paths.store} does not exist", SETUP)
    marked = marks.count()
    with inspection.opened(paths.store) as db:
        db.verify()
        db.upgrade_in_memory()
        db.backends = BACKENDS
        return records.select(db), marked > guard.attempts(db)


def _need_room(folder: str, least: int) -> None:
    space = os.statvfs(folder)
    if (free := space.f_bavail * space.f_frsize) < least:
        raise HostagentError(f"only {show_size(free)} is free in {folder}", "free some space there")


def health(paths: Paths, found: Sequence[Record], is_behind: bool) -> Findings:
    store, folder = paths.store, paths.state
    if not (os.access(store, os.W_OK) and os.access(folder, os.W_OK)):
        raise HostagentError(f"{store} cannot be written", f"check the owner and the mount of {folder}")
    _need_room(folder, LEAST_FREE)
    if os.path.isdir(paths.runtime):
        _need_room(paths.runtime, LEAST_RUNTIME_FREE)
    if os.stat(store).st_mode & 0o077:
        raise HostagentError(f"{store} holds secrets, and is open to others", f"run: chmod 600 {store}*")
    problems = [error] if (error := recovery.loss(paths)) else []
    if is_behind:
        fix = "restart the watchdog, which gives up the prompts that may have been sent since"
        problems.append(HostagentError(f"{store} is older than the last prompt that was sent", fix))
    for record in found:
        try:
            need_readable(record)
        except HostagentError as error:
            problems.append(error)
    yield from [Finding("failed", x.cause, x.hint) for x in problems] or [Finding("ok", f"{store} is intact")]


def strays(paths: Paths, found: Sequence[Record]) -> Findings:
    """Account for every unit whose program is alive."""
    unknown = recovery.strays(paths, found)
    for name in unknown:
        yield Finding(
            "failed",
            f"{name} is running, and the store does not know that run",
            f"a watchdog with a sound store takes it in within a minute; reach it with: tmux -S {paths.socket(name)} "
            f"attach; or end it with: systemctl --user stop {unit_names.of(name)}",
        )
    if not unknown:
        yield Finding("ok", "every running session is in the store")
