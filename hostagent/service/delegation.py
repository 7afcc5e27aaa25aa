"""Telling a parent of the sessions that report to it. A child's standing and the prompt about it are one commit."""

from hostagent.model.record import Record
from hostagent.policy import delegation
from hostagent.service.context import Context
from hostagent.store import records


def report(context: Context, seen: Record) -> None:
    """Tell a session's parent if the session has finished, needs a person or has failed for good."""
    settings, parent_id = context.settings, seen.session.parent
    child = context.load(seen.id)
    if parent_id is None or delegation.standing(child, settings, context.now()) == child.session.standing:
        return
    with context.db.transaction():
        child, parent, now = context.current(seen.id), records.load(context.db, parent_id), context.now()
        standing = delegation.standing(child, settings, now)
        what = delegation.report(child, standing, settings, now)

        def tell(parent: Record) -> Record:
            parent = delegation.waiting_for(
                parent, child.id, child.name if standing in ("working", "troubled") else None
            )
            return delegation.tell(parent, child.name, what, now) if what else parent

        if parent and not parent.damage:
            context.change(parent_id, tell)
        context.change(child.id, lambda x: x.with_session(x.session._replace(standing=standing)))
    context.wake(parent_id)


def count_children(context: Context, seen: Record) -> None:
    """Tell a parent of each child that has been removed before it could report."""
    present = {str(number) for number in records.ids(context.db).values()}

    def drop(parent: Record) -> Record:
        for key in (seen.session.children.keys() - present) & parent.session.children.keys():
            name = parent.session.children[key]
            parent = delegation.tell(
                delegation.waiting_for(parent, int(key), None), name, delegation.gone(name), context.now()
            )
        return parent

    if seen.session.children.keys() - present:
        context.change(seen.id, drop)
        context.wake(seen.id)
