"""Who is asking: the user, or the agent of a session.

A process cannot leave its cgroup by changing a variable. This guards against accidents and against widening a narrow
permission. It is no boundary between the processes of one Unix user.
"""

import re

from hostagent.host import processes
from hostagent.host.systemd import unit_names
from hostagent.model.record import Record
from hostagent.service.context import Context
from hostagent.store import records


def session(context: Context) -> Record | None:
    """Return the session in whose unit this process runs, if any."""
    units = re.findall(rf"/{unit_names.SESSION_PREFIX}([\w-]+)\.service", processes.read("/proc/self/cgroup"))
    return records.find(context.db, units[-1]) if units else None


def name(context: Context, verb: str) -> str:
    """Return the words by which an event says who has asked."""
    inside = session(context)
    return f"hostagent {verb}" + (f" in the session {inside.name}" if inside else "")
