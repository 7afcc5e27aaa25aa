"""The part of ExecStartPost that brings back a session's other windows and panes. It never fails the run."""

import sys

from hostagent.host import files, paths, rundir
from hostagent.host.tmux import layouts, snapshots
from hostagent.model.errors import HostagentError


def restore(name: str) -> int:
    found = paths.find()
    run = rundir.claimed(found, name)
    if run and run.server() and (layout := snapshots.decode(snapshots.read(f"{run.path}/layout"))):
        try:
            layouts.rebuild(found.socket(name), layout.windows, layout.home, run.shell)
        except (HostagentError, OSError) as error:
            if run.program():
                print(f"cannot restore the panes of {name}: {HostagentError.of(error).cause}", file=sys.stderr)
        if run.program():  # otherwise the last dump may lack some of them
            files.remove(f"{run.path}/layout")
    return 0
