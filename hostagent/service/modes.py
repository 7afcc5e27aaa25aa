"""Keeping a permission mode that only the screen shows, so that an agent never comes back in a wider one.

Before a key reaches such an agent, its tmux server puts a mark on the disk (unit/keys.conf). The watchdog or `attach`
removes the mark once the keys have paused and the mode has been read. A run that ends with a mark has an unseen mode.

The server's variable HOSTAGENT_KEYS is unset while there is no mark, `new` after each key, and otherwise the time at
which a reader last found it `new`.
"""

import contextlib
import os
import time
from collections.abc import Callable
from typing import TYPE_CHECKING

from hostagent import agents
from hostagent.host import files, processes
from hostagent.host.rundir import RunDir
from hostagent.model.modes import UNSEEN
from hostagent.model.observation import Screen, Signal
from hostagent.model.record import Record
from hostagent.model.terminal import Snapshot, last_run
from hostagent.policy import screens
from hostagent.policy.turns import hear
from hostagent.service import turns
from hostagent.service.context import Context

if TYPE_CHECKING:
    from hostagent.host.tmux.server import Tmux

# An agent has drawn its new mode this long after the last key.
PAUSE = 1.0
_LAST_ROWS = 60  # of a terminal, which hold an input box with a long draft


def _folder(context: Context, record: Record) -> str:
    return f"{context.paths.session_state(record.id)}/keys"


def _is_on_screen(record: Record) -> bool:
    return (
        record.spec.is_agent and agents.agent(record.run.backend if record.run else record.spec.backend).mode_on_screen
    )


def variables(context: Context, record: Record, rundir: RunDir) -> dict[str, str]:
    """Return the variable that tells a run's tmux server how its marks are named."""
    return {"HOSTAGENT_MARK": f"{_folder(context, record)}/{rundir.token}"} if _is_on_screen(record) else {}


def _marks(context: Context, record: Record) -> list[str]:
    """Return the names of all marks, those of earlier runs too, if the current run has one."""
    with contextlib.suppress(FileNotFoundError):
        names = os.listdir(_folder(context, record))
        if record.run and any(name.startswith(record.run.token) for name in names):
            return names
    return []


def is_marked(context: Context, record: Record) -> bool:
    return bool(_marks(context, record))


def _shown(context: Context, record: Record, screen: Screen) -> str | None:
    assert record.run
    agent = agents.agent(record.run.backend)
    is_box = turns.classify(screen, agent, context.settings, record.run) in ("empty", "draft")
    return agent.read_mode(screen) if is_box else None


def read(context: Context, record: Record, tmux: "Tmux", look: Callable[[], Screen]) -> bool:
    """Read the mode of a marked run. Once the keys have paused, store the mode and remove the marks.

    Return whether the pause has yet to pass.
    """
    marks, rundir = _marks(context, record), context.rundir(record)
    if not marks or _shown(context, record, look()) is None:
        return False
    now = time.monotonic()
    since = tmux.swap("HOSTAGENT_KEYS", ("", "new"), f"{now:.3f}")
    if (mode := _shown(context, record, look())) is None:
        return False
    if now < float(since) + PAUSE or tmux.swap("HOSTAGENT_KEYS", (since,), ""):
        files.replace(f"{rundir.path}/mode", mode, sync=False)
        return True

    def store(current: Record) -> Record:
        note = Signal("note", mode=mode)
        return hear(current, note, context.settings, context.now()) if current.in_run(rundir.token) else current

    context.change(record.id, store)
    for path in (*(f"{_folder(context, record)}/{name}" for name in marks), f"{rundir.path}/mode"):
        files.remove(path)
    return False


def last(context: Context, seen: Record, dump: Snapshot | None) -> list[Signal]:
    """Return the permission mode that a run had as it ended. A person may have changed it a moment before."""
    if not (seen.run and seen.spec.is_agent):
        return []
    rundir, text = context.rundir(seen), "\n".join(last_run(dump.main.text, _LAST_ROWS)) if dump else ""
    mode = _shown(context, seen, Screen(text, text, cursor=screens.NO_CURSOR)) if seen.run.box_seen else None
    if mode is None and is_marked(context, seen):
        # The keys that quit an agent take its input box away. The watchdog has been reading the mode until then.
        has_quit = rundir.status() == 0 and context.wake()
        mode = processes.read(f"{rundir.path}/mode") or None if has_quit else UNSEEN
    return [Signal("note", mode=mode)]
