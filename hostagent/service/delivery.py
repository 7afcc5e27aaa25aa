"""Choosing what an agent is told next, and recording the attempt. This is called inside a transaction."""

from hostagent import agents
from hostagent.model.record import Record
from hostagent.policy import nudges, pacing, prompt_text, prompts, reconcile
from hostagent.service.context import Context
from hostagent.store import records

# Some agents draw all of a prompt before they report it.
DRAWN_PER_SECOND = 8000


def has_slot(context: Context, record: Record) -> bool:
    group = record.spec.group
    limit = context.settings.groups.get(group or "")
    return not (group and limit) or pacing.has_slot(record, records.in_group(context.db, group), limit)


def begin(context: Context, record: Record, at_launch: bool) -> tuple[Record, str | None]:
    """Record an attempt, and return its text. No byte of the text may reach the agent before the commit."""
    settings, now = context.settings, context.now()
    due = reconcile.due(record, settings, now)
    if due is None or not has_slot(context, record):
        return record, None
    if due == "nudge":
        text = nudges.text(record, settings)
        record, receipt = nudges.spend(record, now)
    else:
        receipt = prompts.having(record, "queued")[0]
        text = records.prompt_text(context.db, receipt)
    text = prompt_text.inert(text)
    if not at_launch:
        text = agents.agent(record.spec.backend).as_text(text)
    confirm_by = None if at_launch else now.clock + settings.prompts_confirm_within + len(text) / DRAWN_PER_SECOND
    return prompts.attempt(record, receipt, prompt_text.fingerprint(text), confirm_by, now), text
