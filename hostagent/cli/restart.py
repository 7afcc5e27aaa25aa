"""restart: one session, or a selection rolled a few at a time."""

import argparse
import sys

from hostagent.cli import coming_up, lifecycle, output, selection, waiting
from hostagent.cli.verbs import Verb
from hostagent.model.errors import BadInputError, HostagentError, NotYetError
from hostagent.model.record import Record
from hostagent.model.values import show_duration
from hostagent.policy import reconcile, runs
from hostagent.service import views
from hostagent.service.context import Context
from hostagent.service.views import View

COME_UP_TIMEOUT = 60.0


def _configure(parser: argparse.ArgumentParser) -> None:
    selection.configure(parser, asks=True)
    parser.add_argument("--when-idle", action="store_true", help="let a turn in progress end first")
    parser.add_argument("--fresh", action="store_true", help="begin a new conversation")
    coming_up.configure(parser, None, "60s, after any turn that --when-idle waits for")


class _Roll:
    """The first goes alone. Once it is up, the rest follow a few at a time, and a failure halts them."""

    def __init__(self, context: Context, arguments: argparse.Namespace, waiting_turn: list[Record]) -> None:
        self._context = context
        self._arguments = arguments
        self._total = len(waiting_turn)
        self._done = 0
        self._under_way: dict[int, tuple[Record, float]] = {}
        self.untouched = waiting_turn

    def request(self, record: Record) -> Record:
        when_idle, fresh = self._arguments.when_idle, self._arguments.fresh and record.spec.is_agent
        asked = self._context.change(record.session.id, lambda x: runs.restart(x, when_idle, fresh))
        self._context.wake(record.session.id)
        return asked

    def _is_next(self, record: Record) -> bool:
        """With --when-idle, one that is working does not hold up the rest."""
        if not self._arguments.when_idle or self._total == 1:
            return True
        latest = views.look_at(self._context, record.session.id).record
        return latest.run is None or reconcile.is_between_turns(latest)

    def run(self) -> None:
        with waiting.Wait(None, self._context) as wait:
            for _ in wait:
                room = self._context.settings.start_parallel if self._done else 1
                for record in list(self.untouched):
                    if len(self._under_way) < room and self._is_next(record):
                        self.untouched.remove(record)
                        self._under_way[record.session.id] = self.request(record), wait.elapsed
                for number in list(self._under_way):
                    self._follow(views.look_at(self._context, number), wait)
                if not self._under_way:
                    if not self.untouched:
                        return
                    wait.what = f"{self.untouched[0].name} is working"
                    self._check_time(self.untouched[0], wait.elapsed, self._arguments.timeout, wait)

    def _follow(self, view: View, wait: waiting.Wait) -> None:
        record = view.record
        before, since = self._under_way[record.session.id]
        wait.what = waiting.describe(view)
        old_run = before.run is not None and self._context.load(record.session.id).in_run(before.run.token)
        if old_run and record.session.wish == "restart-when-idle" and not self._arguments.timeout:
            self._under_way[record.session.id] = before, wait.elapsed
        elif not old_run and (self._is_up(view, before) or record.session.wants_slot_at is not None):
            del self._under_way[record.session.id]
            self._done += 1
            wait.progressed()
            if self._total > 1:
                wait.clear()
                print(f"[{self._done}/{self._total}] {wait.what}", file=sys.stderr)
        else:
            self._check_time(record, wait.elapsed - since, self._arguments.timeout or COME_UP_TIMEOUT, wait)

    def _is_up(self, view: View, before: Record) -> bool:
        same_block = (
            view.state == "blocked" and view.record.session.block and view.record.session.block == before.session.block
        )
        return bool(same_block) or coming_up.has_come_up(self._context, view, before)

    def _check_time(self, record: Record, elapsed: float, timeout: float | None, wait: waiting.Wait) -> None:
        if timeout is not None and elapsed > timeout:
            raise NotYetError(
                f"after {show_duration(timeout)}, {wait.what}", f"see why with: hostagent explain {record.name}"
            )


def _run(arguments: argparse.Namespace) -> None:
    context = waiting.strict_context()
    seen = selection.select(context, arguments)
    for view in seen if arguments.names else []:
        runs.restart(view.record, False, False)  # it refuses one that is stopped or finished
        if arguments.fresh and not view.record.spec.is_agent:
            raise BadInputError(f"{view.record.name} has no conversation", "leave --fresh out")
    for view in seen:
        if view.state in ("stopped", "finished"):
            output.warn(f"skipping {view.record.name}: it is {view.state}")
    seen = [view for view in seen if view.state not in ("stopped", "finished")]
    selection.confirm(arguments, "Restart", seen)
    waiting.need_watchdog(context)
    found = [view.record for view in seen]
    # One that stays parked proves nothing about the new version, so it cannot be the one that goes first.
    roll = _Roll(
        context, arguments, sorted(found, key=lambda x: (not x.spec.is_agent, x.spec.attended or x.run is None))
    )
    if arguments.no_wait:
        for record in found:
            roll.request(record)
    else:
        try:
            roll.run()
        except HostagentError:
            if roll.untouched:
                output.warn(f"halted; not restarted: {', '.join(record.name for record in roll.untouched)}")
            raise
    lifecycle.show(context, arguments, found)


RESTART = Verb(
    _configure,
    _run,
    """hostagent restart api
    hostagent restart --agent claude --when-idle
    hostagent restart api --fresh""",
)
