"""Which of the waiting agents may start now."""

from collections.abc import Collection
from typing import NamedTuple

from hostagent.model.record import Record
from hostagent.model.settings import Settings
from hostagent.model.time import Now
from hostagent.policy import debts, prompts

# An agent spends its first moment on the processor, and is quickest with a core to itself. After that it is likely to
# be waiting for the network.
COMPUTES_FOR = 1.0


class Starter(NamedTuple):
    """An agent that waits to start, starts, or is up."""

    rank: tuple[int, int]
    backend: str
    started_at: float | None = None
    ready: bool = False

    @property
    def id(self) -> int:
        return self.rank[1]


def rank(record: Record, settings: Settings, now: Now) -> tuple[int, int]:
    """Return a session's place in the queue: first those that are waited for, then debtors, then the oldest."""
    owes = debts.owes_work(debts.of(record, settings, now))
    return (0 if record.intent.urgent else 1 if owes else 2), record.id


class Queue(NamedTuple):
    admitted: list[Starter]  # may start now
    head: Starter | None  # the first that may not
    why: str


def queue(everyone: Collection[Starter], pressure: float, cores: int, settings: Settings, clock: float) -> Queue:
    """Decide which agents may start now. An agent that takes too long to come up stops holding up the others."""
    started = [x for x in everyone if x.started_at is not None]
    starting = {x for x in started if not x.ready and clock - (x.started_at or 0) < settings.start_patience}
    # Agents of a kind share one login, and overlapping refreshes can void it: the first comes up alone.
    proven = {x.backend for x in started if x not in starting}
    trying = {x.backend for x in starting} - proven
    short = pressure > settings.start_max_memory_pressure
    computing = sum(clock - (x.started_at or 0) < COMPUTES_FOR for x in starting)
    free = min((1 if short else settings.start_parallel) - len(starting), cores - computing)
    admitted: list[Starter] = []
    head = None
    for waiter in sorted(x for x in everyone if x.started_at is None):
        if waiter.backend in trying or len(admitted) >= free:
            head = head or waiter
        else:
            admitted.append(waiter)
            trying |= {waiter.backend} - proven
    why = "memory is short, so agents start one at a time" if short else "other agents are starting"
    return Queue(admitted, head, why)


def holds_slot(record: Record) -> bool:
    """Return whether the session counts towards its group's max_active. A hung turn gives up its place."""
    run = record.run
    if run is None or run.hung:
        return False
    return run.backend == "command" or run.busy or bool(prompts.having(record, "sent"))


def has_slot(record: Record, group: Collection[Record], limit: int) -> bool:
    """Return whether the session may work now. Places in a group go to those that have waited longest."""

    def place(x: Record) -> tuple[float, int]:
        return (float("inf") if x.waiting.for_slot_at is None else x.waiting.for_slot_at), x.id

    others = [x for x in group if x.id != record.id]
    ahead = [x for x in others if holds_slot(x) or (x.waiting.for_slot_at is not None and place(x) < place(record))]
    return len(ahead) < limit
