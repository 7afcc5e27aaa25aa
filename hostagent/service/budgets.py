"""Holding a session to its own budget and to its group's."""

from hostagent import agents
from hostagent.model.errors import BadInputError
from hostagent.model.record import Record
from hostagent.model.session import Session, Spec
from hostagent.policy import budgets
from hostagent.service.context import Context
from hostagent.store import records, usage


def check(context: Context, spec: Spec) -> None:
    """Refuse a budget that could not be kept."""
    agent, record = agents.agent(spec.backend), Record(Session(0, ""), spec)
    for group, budget in budgets.of(record, context.settings).items():
        if not agent.states_tokens():
            raise BadInputError(
                f"{budgets.title(group, budget)} cannot be kept: the declaration of {agent.name} has no usage",
                "add transcript.usage to the declaration",
            )
        if budgets.in_dollars(budget) and (
            why := budgets.unpriced(record, agent.states_cost(), False, context.settings, context.now())
        ):
            raise BadInputError(
                f"{budgets.title(group, budget)} cannot be kept: {why}", "give the budget in tokens, such as 2M"
            )


def review(context: Context, record: Record) -> Record:
    """Compare the ledger with the session's budgets, and commit a change of the verdict."""
    group, why = _verdict(context, record)
    if why == record.session.over_budget:
        return record
    with context.db.transaction():
        others = records.in_group(context.db, group) if group else []
        is_told = any(x.run and x.session.over_budget == why and not x.session.budget_told for x in others)
        return context.change(record.id, lambda x: budgets.review(x, why, is_told, context.now()))


def _verdict(context: Context, record: Record) -> tuple[str | None, str | None]:
    """Return why the session may not spend, after the group whose budget says so."""
    now, agent, run = context.now(), agents.agent(record.spec.backend), record.run
    for group, budget in budgets.of(record, context.settings).items():
        by_day = usage.sums(context.db, "day", None if group else [record.name], group, None, budgets.day(now.wall))
        if budgets.is_spent(budget, by_day, now):
            return group, f"{budgets.title(group, budget)} is spent"
        why = None if agent.states_tokens() else "its agent's declaration has no usage"
        if budgets.in_dollars(budget):
            lacks_cost = bool(run and usage.lacks_cost(context.db, record.id, run.started_wall))
            why = budgets.unpriced(record, agent.states_cost(), lacks_cost, context.settings, now)
        if why:
            return None, f"{budgets.title(group, budget)} cannot be kept: {why}"
    return None, None
