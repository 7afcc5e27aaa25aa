"""Who is asking: the user, or the agent of a session.

A process cannot leave its cgroup by changing a variable. This guards against accidents and against widening a narrow
permission. It is no boundary between the processes of one Unix user.
"""

import re

from hostagent.host import processes
from hostagent.host.systemd import unit_names
from hostagent.model.errors import BadInputError
from hostagent.model.record import Record
from hostagent.service.context import Context
from hostagent.store import records


def session_name() -> str | None:
    """Return the name of the session in whose unit this process runs, if any."""
    units = re.findall(rf"/{unit_names.SESSION_PREFIX}([\w-]+)\.service", processes.read("/proc/self/cgroup"))
    return units[-1] if units else None


def session(context: Context) -> Record | None:
    """Return the session in whose unit this process runs, if any."""
    return records.find(context.db, inside) if (inside := session_name()) else None


def agent(context: Context) -> str | None:
    """Return the name of the agent's session if an agent is asking. A shell or a command counts as the user."""
    inside = session(context)
    return inside.name if inside and (inside.spec.is_agent or inside.damage) else None


def need_user(context: Context, what: str) -> None:
    """Refuse an agent's request to do `what`."""
    if agent(context):
        raise BadInputError(f"an agent may not {what}", "leave that to the user")


def name(context: Context, verb: str) -> str:
    """Return the words by which an event says who has asked."""
    inside = session(context)
    return f"hostagent {verb}" + (f" in the session {inside.name}" if inside else "")
