"""What the end of a run has left in the run's folder, which `rundir.py` describes."""

import json
import os

from hostagent.host import files, processes
from hostagent.host.rundir import RunDir
from hostagent.host.tmux import snapshots
from hostagent.model.observation import Evidence
from hostagent.model.terminal import Snapshot, last_run

_LAST_LINES = 20


def last_dump(rundir: RunDir) -> Snapshot | None:
    """Return the terminal as it was at the end of the run."""
    if ended := snapshots.parse(snapshots.read(f"{rundir.path}/dump.ended"), rundir.token):
        # Its directory went with the program. What tmux reports is that of the shell which waited for it.
        return ended.with_panes(ended.main._replace(directory=""))
    return snapshots.parse(snapshots.read(f"{rundir.path}/dump.stopped"), rundir.token)


def record(rundir: RunDir, evidence: Evidence) -> None:
    files.replace(f"{rundir.path}/ending", json.dumps(evidence._asdict()), sync=False)


def evidence(rundir: RunDir, dump: Snapshot | None, known: Evidence | None) -> Evidence:
    ending = known or Evidence(**json.loads(processes.read(f"{rundir.path}/ending") or "{}"))
    status = rundir.status()
    lines = last_run(dump.main.text, _LAST_LINES) if dump and status is not None else []
    return ending._replace(
        status=status,
        output="\n".join(line[:500] for line in lines),
        interrupted=os.path.exists(f"{rundir.path}/interrupted"),
        children=sorted(set(processes.read(f"{rundir.path}/children").splitlines()))[:5],
    )
