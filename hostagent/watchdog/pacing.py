"""What the watchdog remembers of all agents together, in order to start them a few at a time."""

import os
import threading
from collections.abc import Callable

from hostagent.host import processes
from hostagent.model.record import Record
from hostagent.model.settings import Settings
from hostagent.model.time import Now
from hostagent.policy import pacing, reconcile
from hostagent.policy.pacing import Starter
from hostagent.policy.reconcile import Hold

# A limit or a login comes back for all agents at the same moment.
BETWEEN_WAKING_NUDGES = 2.0


class Pacer:
    def __init__(self, wake: Callable[[int], None]) -> None:
        self._wake = wake
        self._lock = threading.Lock()
        self._agents: dict[int, Starter] = {}
        self._queue = pacing.Queue([], None, "")
        self._cores = len(os.sched_getaffinity(0))
        self._next_nudge = 0.0

    def note(self, session_id: int, record: Record | None, settings: Settings, now: Now) -> None:
        """Keep up with a session, and wake those whose turn has come."""
        with self._lock:
            old = self._agents.pop(session_id, None)
            if record and (new := _starter(record, settings, now)):
                self._agents[session_id] = new
            if old and not old.ready and old != self._agents.get(session_id):
                self._advance(session_id, settings, now)

    def admit(self, record: Record, settings: Settings, now: Now) -> Hold | None:
        """Return None if the agent may start, and count it as starting from then on."""
        me = Starter(pacing.rank(record, settings, now), record.spec.backend)
        with self._lock:
            self._agents[record.id] = me
            queue = self._advance(record.id, settings, now)
            if me in queue.admitted:
                self._agents[record.id] = me._replace(started_at=now.clock)
                return None
        # Time passes and memory comes free unannounced. One looks out for that, on behalf of all.
        return Hold(f"it waits to start: {queue.why}", 0.25 if me == queue.head else 30)

    def _advance(self, awake: int, settings: Settings, now: Now) -> pacing.Queue:
        queue = pacing.queue(self._agents.values(), processes.memory_pressure(), self._cores, settings, now.clock)
        last, self._queue = self._queue, queue
        news = [x for x in queue.admitted if x not in last.admitted]
        for starter in news + [queue.head] * (queue.head != last.head):
            if starter and starter.id != awake:
                self._wake(starter.id)
        return queue

    def admit_nudge(self, now: Now) -> bool:
        with self._lock:
            if now.clock < self._next_nudge:
                return False
            self._next_nudge = now.clock + BETWEEN_WAKING_NUDGES
            return True


def _starter(record: Record, settings: Settings, now: Now) -> Starter | None:
    run, me = record.run, Starter(pacing.rank(record, settings, now), record.spec.backend)
    if not record.spec.is_agent:
        return None
    if run and run.boot == now.boot:
        return me._replace(started_at=run.started_at, ready=run.ready_at is not None or bool(run.covered or run.asking))
    waits = reconcile.next_step(record._replace(run=None), None, settings, now) == "launch"
    return me if waits and record.waiting.for_slot_at is None else None
