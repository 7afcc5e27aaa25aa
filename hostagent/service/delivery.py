"""Choosing what an agent is told next, and recording the attempt. This is called inside a transaction."""

from typing import TYPE_CHECKING, Literal

from hostagent import agents
from hostagent.model.record import Record
from hostagent.policy import nudges, pacing, prompt_text, prompts, reconcile
from hostagent.service.context import Context
from hostagent.store import records

if TYPE_CHECKING:
    from hostagent.agents.common.channel import Channel

# Some agents draw all of a prompt before they report it.
DRAWN_PER_SECOND = 8000


def has_slot(context: Context, record: Record) -> bool:
    group = record.spec.group
    limit = context.settings.groups.get(group or "")
    return not (group and limit) or pacing.has_slot(record, records.in_group(context.db, group), limit)


def begin(
    context: Context, record: Record, way: "Channel | Literal['launch', 'terminal']"
) -> tuple[Record, str | None]:
    """Record an attempt, and return its text. No byte of the text may reach the agent before the commit."""
    settings, now = context.settings, context.now()
    due = reconcile.due(record, settings, now)
    if due is None or (due == "command" and way == "launch") or not has_slot(context, record):
        return record, None
    if due == "nudge":
        text = nudges.text(record, settings)
        record, receipt = nudges.spend(record, now)
    else:
        receipt = prompts.in_order(record)[0]
        text = records.prompt_text(context.db, receipt)
    text = prompt_text.inert(text)
    if due != "command" and way != "launch":
        text = (agents.agent(record.spec.backend) if way == "terminal" else way).as_text(text)
    confirm_by = None if way == "launch" else now.clock + settings.prompts_confirm_within + len(text) / DRAWN_PER_SECOND
    return prompts.attempt(
        record, receipt, prompt_text.fingerprint(text), confirm_by, now, not isinstance(way, str)
    ), text
