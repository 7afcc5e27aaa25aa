"""Restarting sessions in place. A selection is rolled a few sessions at a time."""

import contextlib
from typing import NamedTuple

from hostagent.model.errors import BadInputError, HostagentError, NoSuchSessionError, NotYetError
from hostagent.model.record import Record
from hostagent.model.values import show_duration
from hostagent.policy import endings, intent
from hostagent.service import readiness, reports, views, waiting
from hostagent.service.context import Context
from hostagent.service.views import Selection, View


class Terms(NamedTuple):
    """The options of `restart`."""

    when_idle: bool = False
    fresh: bool = False
    wait: bool = True
    timeout: float | None = None


class _Roll:
    """The first session goes alone. Once it is up, the rest follow a few at a time, and a failure halts them."""

    def __init__(self, context: Context, terms: Terms, waiting_turn: list[Record]) -> None:
        self._context = context
        self._terms = terms
        self._total = len(waiting_turn)
        self._done = 0
        self._under_way: dict[int, tuple[Record, float]] = {}
        self.untouched = waiting_turn

    def request(self, record: Record) -> Record:
        when_idle, fresh = self._terms.when_idle, self._terms.fresh and record.spec.is_agent
        asked = self._context.change(record.id, lambda x: intent.restart(x, when_idle, fresh))
        self._context.wake(record.id)
        return asked

    def _is_next(self, record: Record) -> bool:
        """Return whether a session may be restarted now. With --when-idle, a busy one does not hold up the rest."""
        if not self._terms.when_idle or self._total == 1:
            return True
        latest = next((view.record for view in views.look_again(self._context, [record])), record._replace(run=None))
        settings, now = self._context.settings, self._context.now()
        return latest.run is None or not endings.obstacle(latest, "restart", endings.Presence(), settings, now)

    def run(self) -> None:
        with waiting.on_watchdog(self._context, None) as wait:
            for _ in wait:
                room = self._context.settings.start_parallel if self._done else 1
                for record in list(self.untouched):
                    if len(self._under_way) < room and self._is_next(record):
                        self.untouched.remove(record)
                        with contextlib.suppress(NoSuchSessionError):
                            self._under_way[record.id] = self.request(record), wait.elapsed
                for number in list(self._under_way):
                    try:
                        self._follow(views.look_at(self._context, number), wait)
                    except NoSuchSessionError:  # a removal that was pending has come first
                        del self._under_way[number]
                if not self._under_way:
                    if not self.untouched:
                        return
                    wait.what = f"{self.untouched[0].name} is not idle"
                    self._check_time(self.untouched[0], wait.elapsed, self._terms.timeout, wait)

    def _follow(self, view: View, wait: waiting.Wait) -> None:
        record = view.record
        before, since = self._under_way[record.id]
        wait.what = reports.describe(view)
        old_run = before.run is not None and self._context.load(record.id).in_run(before.run.token)
        if old_run and record.intent.restart == "when-idle" and not self._terms.timeout:
            self._under_way[record.id] = before, wait.elapsed
        elif not old_run and (
            (record.intent.remove and record.intent.stopped)
            or self._is_up(view, before)
            or record.waiting.for_slot_at is not None
        ):
            del self._under_way[record.id]
            self._done += 1
            wait.progressed()
            if self._total > 1:
                self._context.observer.progress(f"[{self._done}/{self._total}] {wait.what}")
        else:
            self._check_time(record, wait.elapsed - since, self._terms.timeout or readiness.TIMEOUT, wait)

    def _is_up(self, view: View, before: Record) -> bool:
        same_block = view.state == "blocked" and view.record.turn.block and view.record.turn.block == before.turn.block
        return bool(same_block) or readiness.has_come_up(self._context, view, before)

    def _check_time(self, record: Record, elapsed: float, timeout: float | None, wait: waiting.Wait) -> None:
        if timeout is not None and elapsed > timeout:
            raise NotYetError(
                f"after {show_duration(timeout)}, {wait.what}", f"see why with: hostagent explain {record.name}"
            )


def restart(context: Context, selection: Selection, terms: Terms) -> list[View]:
    context.need_valid_settings()
    selected = views.select_for_change(context, selection)
    for view in selected if selection.names else []:
        intent.restart(view.record, False, False)  # this refuses a session that is stopped or finished
        if terms.fresh and not view.record.spec.is_agent:
            raise BadInputError(f"{view.record.name} has no conversation", "leave --fresh out")
    for view in selected:
        if view.state in ("stopped", "finished"):
            context.observer.warn(f"skipping {view.record.name}: it is {view.state}")
    selected = [view for view in selected if view.state not in ("stopped", "finished")]
    views.confirm(context, "Restart", selection, selected)
    waiting.need_watchdog(context)
    found = [view.record for view in selected]
    # A session that stays parked proves nothing about a new version, so it cannot be the one that goes first.
    roll = _Roll(context, terms, sorted(found, key=lambda x: (not x.spec.is_agent, x.spec.attended or x.run is None)))
    try:
        if terms.wait:
            roll.run()
        for record in roll.untouched:
            roll.request(record)
    except HostagentError:
        if roll.untouched and terms.wait:
            context.observer.warn(f"halted; not restarted: {', '.join(record.name for record in roll.untouched)}")
        raise
    return views.look_again(context, found)
