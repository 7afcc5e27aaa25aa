"""Giving an agent its next prompt or nudge, on one channel and at most once."""

import time

from hostagent import agents
from hostagent.agents.common.channel import Channel
from hostagent.model.errors import HostagentError
from hostagent.model.record import Record
from hostagent.policy import prompts, reconcile
from hostagent.policy.reconcile import Hold
from hostagent.service import channels, delivery
from hostagent.service.context import Context
from hostagent.watchdog.pacing import Pacer
from hostagent.watchdog.pane import Pane

# How long after the agent is ready a first prompt waits for a native channel that is still starting.
NATIVE_GRACE = 10.0


def deliver(context: Context, record: Record, pane: Pane | None, pacer: Pacer) -> Hold:
    run, now = record.run, context.now()
    assert run
    what = reconcile.due(record, context.settings, now)
    if obstacle := reconcile.obstacle(record, now):
        return Hold(None if run.ready_at is None else f"the {what} waits: {obstacle}", 1)
    if pane is None:
        return Hold(again=1)
    channel, up_for = channels.native(context.paths, record), now.clock - (run.ready_at or 0)
    if channel and channel.trouble():
        if up_for < NATIVE_GRACE and channel.is_coming():
            return Hold(again=0.05)
        channel = None
    if channel and ((what == "command" and not channel.runs_commands) or channel.typing_reason()):
        channel = None
    settles = agents.agent(run.backend).settle_after_resume if run.resumed or record.conversation.had_turn else 0
    if not channel and up_for < settles:
        return Hold(again=settles - up_for)
    if (not channel or run.covered) and (obstacle := pane.obstacle()):
        return Hold(f"the {what} waits: {obstacle}", reconcile.poll_interval(record, now) / 2)
    if not delivery.has_slot(context, record):
        return reconcile.without_slot(record)
    if what == "nudge" and run.nudge == "unblocked" and not pacer.admit_nudge(now):
        return Hold("the nudge waits: other agents are being nudged", 0.5)
    _attempt(context, record.id, what, pane, channel)
    return Hold(again=0.02)


def _attempt(context: Context, session_id: int, what: str | None, pane: Pane, channel: Channel | None) -> None:
    """Commit the attempt, and then make it. What has been attempted on one channel is never tried on the other."""
    texts = list[str | None]()

    def begin(record: Record) -> Record:
        record = own_word(record)
        if pane.takes_input(record) and reconcile.due(record, context.settings, context.now()) == what:
            record, text = delivery.begin(context, record, channel or "terminal")
            texts.append(text)
        return record

    own_word = pane.listen(context.current(session_id))
    record = context.change(session_id, begin)
    if not texts or texts[0] is None:
        return
    (receipt,) = prompts.having(record, "sent")
    is_command, said = receipt.kind == "command", ""
    try:
        if channel:
            (channel.command if is_command else channel.prompt)(texts[0])
            doubt = None
        else:
            deadline = time.monotonic() + (receipt.confirm_by or 0) - context.now().clock
            doubt = pane.submit(texts[0], deadline, is_command)
    except HostagentError as error:
        doubt, said = error.cause, error.output
    if doubt:
        context.change(session_id, lambda x: prompts.doubt(x, receipt.id, doubt, context.now(), said))
    elif is_command:
        context.change(session_id, lambda x: prompts.command_taken(x, receipt.id, context.now()))
