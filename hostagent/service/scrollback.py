"""Keeping a session's terminal, and laying it out for the next run."""

import os
import time
from collections.abc import Callable

from hostagent.host.rundir import RunDir
from hostagent.host.tmux import snapshots
from hostagent.model.errors import HostagentError
from hostagent.model.record import Record
from hostagent.model.settings import Settings
from hostagent.model.terminal import Snapshot
from hostagent.policy import scrollback
from hostagent.service.context import Context

LEAST_HISTORY = 10000


def variables(settings: Settings) -> dict[str, str]:
    """Return the variables for tmux.conf. A full history loses a tenth of its lines at once, so it is made larger."""
    lines = settings.scrollback_lines
    return {"HOSTAGENT_LINES": str(lines), "HOSTAGENT_HISTORY": str(max(2 * lines, LEAST_HISTORY))}


def kept(context: Context, session_id: int) -> Snapshot | None:
    return snapshots.load(context.paths.session_state(session_id)) if context.settings.scrollback_enabled else None


def keep(
    context: Context,
    session_id: int,
    snapshot: Snapshot,
    restoring: bool,
    wanted: Callable[[], object],
    sync: bool = True,
) -> None:
    """Save a snapshot. `wanted` is asked again at the last moment, when nobody else can write."""
    folder = context.paths.session_state(session_id)
    if not context.settings.scrollback_enabled:
        snapshots.discard(folder)
    elif wanted():
        with snapshots.locked(folder):
            old = snapshots.load(folder) if restoring or not snapshot.main.directory else None
            new = scrollback.to_keep(snapshot, old, restoring, context.settings.scrollback_lines)
            if wanted():
                snapshots.save(folder, new, sync)


def keep_last(context: Context, record: Record, dump: Snapshot) -> None:
    """Save the terminal as a run left it. After a crash this does not wait for the disk, and it never fails."""
    rundir = context.rundir(record)
    try:
        sync = rundir.status() in (None, 0)
        keep(context, record.id, dump, rundir.is_restoring(), rundir.exists, sync)
    except OSError as error:
        context.warn(record.name, f"cannot keep its scrollback: {HostagentError.of(error).cause}")


def discard_all(context: Context) -> None:
    sessions = os.path.dirname(context.paths.session_state(0))
    for name in os.listdir(sessions) if os.path.isdir(sessions) else []:
        snapshots.discard(f"{sessions}/{name}")


def lay_out(context: Context, record: Record, rundir: RunDir, path: str) -> str:
    """Write what the unit restores the terminal from. Returns the directory that a shell was last in, if any."""
    try:
        snapshot = kept(context, record.id)
    except OSError:  # it costs the old text, never the launch
        return ""
    if snapshot is None:
        return ""
    seam = context.settings.scrollback_lines, record.history.runs + 1, time.strftime("%Y-%m-%d %H:%M:%S")
    if text := scrollback.replay(snapshot.main.text, *seam, out_of_sight=record.spec.is_agent):
        rundir.write("replay", text)
    if others := [pane for pane in snapshot.panes if not pane.main]:
        for pane in others:
            rundir.write_shell(pane.number, pane.directory, path, scrollback.replay(pane.text, *seam))
        bare = snapshot._replace(home=record.spec.directory).with_panes(*(x._replace(text="") for x in snapshot.panes))
        rundir.write("layout", snapshots.encode(bare))
    # After `set -C`, the new directory is what the user wants.
    return snapshot.main.directory if record.spec.backend == "shell" and snapshot.home == record.spec.directory else ""
