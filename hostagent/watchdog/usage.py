"""When each agent's usage is read, and interrupting a turn that has spent its budget."""

import time
from collections.abc import Callable

from hostagent.model.errors import HostagentError, NoSuchSessionError, StoreReplacedError
from hostagent.model.record import Record
from hostagent.policy import budgets
from hostagent.service.context import Context
from hostagent.store import records

# The seconds between two readings while an agent works, with a budget and without.
EVERY_BOUND, EVERY = 1.0, 10.0
# An agent may record a request a moment after it has reported the end of the turn.
SETTLES = 2.0


class _Gauge:
    def __init__(self) -> None:
        self.seen: object = None
        self.read_at = time.monotonic()
        self.due: float | None = None
        self.trouble: str | None = None


class Meter:
    def __init__(self, context: Context, wake: Callable[[int], None]) -> None:
        self._context, self._wake = context, wake
        self._gauges: dict[int, _Gauge] = {}

    def forget(self, session_id: int) -> None:
        self._gauges.pop(session_id, None)

    def keep_up(self, record: Record) -> tuple[Record, float | None]:
        """Read what is due and apply the budgets. Return the session, and the seconds until it needs this again."""
        if record.damage or not record.spec.is_agent:
            return record, None
        is_bound = bool(budgets.of(record, self._context.settings))
        wait = self._read(record, is_bound)
        if is_bound or record.session.over_budget:
            record = self._enforce(record)
        if record.session.over_budget:
            wait = min(wait or float("inf"), budgets.until_tomorrow(self._context.now()) + 0.1)
        return record, wait

    def _read(self, record: Record, is_bound: bool) -> float | None:
        """Read while the agent works, and once after each change. A budget is checked before the next turn begins."""
        run, now, gauge = record.run, time.monotonic(), self._gauges.setdefault(record.id, _Gauge())
        seen = record.conversation.id, run and (run.token, run.heard_wall, run.busy, run.asking, run.background)
        is_new, gauge.seen = seen != gauge.seen, seen
        works = run and (run.background or (run.busy and not run.asking))
        is_due = gauge.due is not None and gauge.due <= now
        if is_due or (is_new and is_bound) or (works and gauge.read_at + (EVERY_BOUND if is_bound else EVERY) <= now):
            from hostagent.service import meter  # no launch waits for this import

            trouble = meter.read(self._context, record)
            if trouble and trouble != gauge.trouble:
                self._context.warn(record.name, f"cannot count its usage: {trouble}")
            gauge.trouble, gauge.read_at, gauge.due = trouble, now, None if is_due else gauge.due
        has_worked = (
            record.conversation.had_turn or record.session.unmetered or (run.turns if run else record.history.runs)
        )
        if is_new and has_worked and not (run and run.busy and not run.asking):
            gauge.due = now + SETTLES
        return None if gauge.due is None else max(gauge.due - now, 0.01)

    def _enforce(self, seen: Record) -> Record:
        from hostagent.service import budgets as service

        context = self._context
        record = service.review(context, seen)
        if record.session.over_budget != seen.session.over_budget and record.spec.group:
            for other in records.in_group(context.db, record.spec.group):
                self._wake(other.id)
        return self._halt(record) if budgets.must_halt(record, context.now()) else record

    def _halt(self, record: Record) -> Record:
        from hostagent.service import interrupts

        context, now = self._context, self._context.now()
        record = context.change(record.id, lambda x: budgets.halt(x, now) if budgets.must_halt(x, now) else x)
        try:
            if record.run and record.run.halted_at == now.clock:
                interrupts.carry_out(context, record)
        except (NoSuchSessionError, StoreReplacedError):
            raise
        except HostagentError as error:
            context.warn(record.name, f"cannot interrupt it for its budget: {error.cause}")
        return context.load(record.id)
