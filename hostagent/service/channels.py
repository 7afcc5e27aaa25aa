"""Which channel a run has."""

from typing import TYPE_CHECKING

from hostagent import agents
from hostagent.host import processes
from hostagent.model.record import Record
from hostagent.service import turns
from hostagent.service.context import Context

if TYPE_CHECKING:
    from hostagent.agents.common.channel import Channel


def native(context: Context, record: Record) -> "Channel | None":
    """Return the run's native channel if its launch gave it one, even if that has trouble."""
    assert record.run
    rundir = context.rundir(record)
    if not record.run.offers_native:
        return None
    return agents.agent(record.run.backend).channel(turns.place(record, rundir.program()), rundir.path)


def working(context: Context, record: Record) -> "Channel | None":
    channel = native(context, record)
    return channel if channel and not channel.trouble() else None


def why_terminal(context: Context, record: Record) -> str | None:
    """Return why a run has fallen back to the terminal, or None if it has not or its agent has nothing else."""
    if channel := native(context, record):
        return channel.trouble()
    return processes.read(f"{context.rundir(record).path}/no-channel") or None
