"""A copy of a session in its run's folder, from which a store that has lost the session can take it in again.

The copy holds the names of the session's variables, and never their values.
"""

import contextlib
import json

from hostagent.host import files, processes
from hostagent.host.rundir import RunDir
from hostagent.host.tmux import snapshots
from hostagent.model.leases import Lease
from hostagent.model.record import Record
from hostagent.model.session import Run, Session, Spec
from hostagent.store.codec import decode, encode


def write(rundir: RunDir, record: Record) -> None:
    assert record.run
    spec = record.spec
    spec = spec._replace(env=dict.fromkeys(spec.env, ""), inherited=dict.fromkeys(spec.inherited, ""))
    parts = [record.id, encode(record.session), encode(spec), encode(record.run), *map(encode, record.open_leases)]
    with contextlib.suppress(OSError):  # the run has ended, or the folder is full
        files.replace(f"{rundir.path}/record", json.dumps(parts), sync=False)


def read(rundir: RunDir) -> Record | None:
    """Return the session of a live run. The values of its variables come from its tmux server's environment."""
    try:
        number, session, spec, run, *leases = json.loads(snapshots.read(f"{rundir.path}/record"))
        record = Record(decode(Session, session, id=number), decode(Spec, spec), decode(Run, run))
        record = record._replace(leases=tuple(decode(Lease, lease) for lease in leases))
        values = processes.environment(rundir.server() or 0)
    except (ValueError, OSError):
        return None
    env, inherited = (
        {x: values[x] for x in names if x in values} for names in (record.spec.env, record.spec.inherited)
    )
    return record._replace(spec=record.spec._replace(env=env, inherited=inherited))
