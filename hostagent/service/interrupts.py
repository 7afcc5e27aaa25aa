"""Ending an agent's turn, on whichever channel its run has."""

from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from hostagent.model.errors import BadInputError, HostagentError, NotYetError
from hostagent.model.record import Record
from hostagent.policy import interrupts
from hostagent.service import callers, channels, terminal_channel, views, waiting
from hostagent.service.context import Context
from hostagent.service.views import Selection, View

PATIENCE = 20.0
AT_ONCE = 8


class Interrupted(NamedTuple):
    sessions: list[View]
    ended: list[str]  # the sessions whose turn has been ended
    errors: list[HostagentError]


def interrupt(context: Context, selection: Selection) -> Interrupted:
    """End the turns of the selected agents. An agent that has no turn is left as it is."""
    found = views.select_for_change(context, selection)
    for record in (view.record for view in found if view.record.name in selection.names):
        if not (record.spec.is_agent or record.damage):
            raise BadInputError(
                f"cannot interrupt {record.name}: it is a {record.spec.backend}, which has no turns",
                f"press Ctrl-C in it with: hostagent type {record.name} --key C-c",
            )
    found, who = [view for view in found if view.record.spec.is_agent], callers.name(context, "interrupt")
    views.confirm(context, "interrupt", selection, found)

    def end_turn(view: View) -> bool | HostagentError:
        try:
            record = context.change(view.record.id, lambda x: interrupts.begin(x, who, context.now()))
            return carry_out(context, record) or record.turn != view.record.turn
        except HostagentError as error:
            return error.about(f"cannot interrupt {view.record.name}")

    with ThreadPoolExecutor(AT_ONCE) as pool:
        results = list(pool.map(end_turn, found))
    ended = [view.record.name for view, result in zip(found, results, strict=True) if result is True]
    errors = [result for result in results if isinstance(result, HostagentError)]
    return Interrupted(views.look_again(context, [view.record for view in found]), ended, errors)


def carry_out(context: Context, record: Record) -> bool:
    """End the turn whose interruption has been committed, and wait for that. Return whether there was a turn."""
    if not (record.run and interrupts.has_turn(record) and interrupts.is_under_way(record, context.now())):
        context.wake(record.id)
        return False
    token, turns = record.run.token, record.run.turns + (not record.run.in_turn)
    try:
        if (channel := channels.working(context.paths, record)) and channel.interrupts:
            channel.interrupt()
        else:
            terminal_channel.interrupt(context, record)
        for _ in waiting.Wait(PATIENCE):
            seen = views.look_at(context, record.id).record
            if not (seen.run and seen.in_run(token) and interrupts.has_turn(seen) and seen.run.turns <= turns):
                return True
        raise NotYetError("its turn has not ended", f"end it by force with: hostagent restart {record.name}")
    finally:
        context.change(record.id, lambda x: interrupts.end(x, token))
        context.wake(record.id)
