"""Which channel a run has."""

from typing import TYPE_CHECKING

from hostagent import agents
from hostagent.host import processes
from hostagent.host.paths import Paths
from hostagent.host.rundir import RunDir
from hostagent.model.record import Record
from hostagent.service import turns

if TYPE_CHECKING:
    from hostagent.agents.common.channel import Channel


def native(paths: Paths, record: Record) -> "Channel | None":
    """Return the run's native channel if its launch gave it one, even if that has trouble."""
    run = record.run
    if not (run and run.offers_native):
        return None
    rundir = RunDir(paths, run.token)
    return agents.agent(run.backend).channel(turns.place(record, rundir.program()), rundir.path)


def working(paths: Paths, record: Record) -> "Channel | None":
    channel = native(paths, record)
    return channel if channel and not channel.trouble() else None


def why_terminal(paths: Paths, record: Record) -> str | None:
    """Return why a run has fallen back to the terminal, or None if it has not, or never had another channel."""
    assert record.run
    if channel := native(paths, record):
        return channel.trouble()
    return processes.read(f"{RunDir(paths, record.run.token).path}/no-channel") or None
