"""Taking, renewing, ending and listing leases. An agent reaches only its own."""

import os
from typing import Literal

from hostagent.model.errors import BadInputError, NotYetError
from hostagent.model.leases import Lease
from hostagent.model.record import Record
from hostagent.model.session import Session, Spec
from hostagent.policy import leases
from hostagent.service import callers, reports, views
from hostagent.service.context import Context
from hostagent.service.reports import LeaseReport
from hostagent.store import history, records

_LIST = "list the leases with: hostagent lease ls"


def terms(
    key: str | None, note: str | None, ttl: float | None, done_when: str | None, rm_when_done: bool
) -> Lease | None:
    """Return the lease that these options describe, or None if none is given."""
    if key:
        return Lease(key, note=note, ttl=ttl, done_when=done_when, rm_when_done=rm_when_done)
    for option, given in (("note", note), ("ttl", ttl), ("done-when", done_when), ("rm-when-done", rm_when_done)):
        if given:
            raise BadInputError(f"--{option} belongs to a lease", "add --lease KEY")
    return None


def _agent(context: Context) -> str | None:
    """Return the name of the agent's session if an agent is asking. A shell or a command counts as the user."""
    inside = callers.session(context)
    return inside.name if inside and (inside.spec.is_agent or inside.damage) else None


def _within_reach(context: Context, name: str | None) -> str | None:
    """Return the session that a request is about: the one that it names, or the asking agent's own."""
    agent = _agent(context)
    if agent and name not in (None, agent):
        raise BadInputError(f"the agent of {agent} may not touch the leases of {name}", "leave that to the user")
    return agent or name


def holder(context: Context, key: str) -> Record:
    if record := records.holding(context.db, key):
        return record
    raise BadInputError(f"there is no open lease {key}", _LIST)


def _report(context: Context, record: Record, key: str) -> LeaseReport:
    context.wake(record.id)
    return reports.lease(record, [x for x in record.leases if x.key == key][-1], context.now())


def take(context: Context, wanted: Lease, session: str | None = None) -> LeaseReport:
    """Take a lease for a session; inside a session, for that one by default."""
    inside = callers.session(context)
    name = _within_reach(context, session) or (inside.name if inside else os.environ.get("HOSTAGENT_SESSION"))
    if not name:
        raise BadInputError("outside a session, a lease needs a holder", "add --session NAME")
    if wanted.done_when and _agent(context) and not context.settings.leases_agent_commands:
        raise BadInputError(
            "an agent may not store a command with --done-when, because hostagent would run it without asking anybody",
            "take the lease without it; the user can allow this with the setting leases.agent_commands",
        )
    why = f"by {callers.name(context, 'lease take')}"

    def take_it(record: Record) -> Record:
        if record.intent.remove and record.intent.stopped and (record.run or record.intent.remove == "now"):
            raise NotYetError(f"{name} is being removed", "take the lease for another session")
        return leases.take(record, wanted, why, context.now())

    return _report(context, context.change(records.named(context.db, name).id, take_it), wanted.key)


def _held(context: Context, key: str, session: str | None) -> Record:
    record = records.named(context.db, session) if session else holder(context, key)
    _within_reach(context, record.name)
    return record


def _open(record: Record, key: str) -> Lease:
    if lease := leases.find(record, key):
        return lease
    raise BadInputError(f"{record.name} has no open lease {key}", _LIST)


def renew(context: Context, key: str, ttl: float | None = None, session: str | None = None) -> LeaseReport:
    why = f"by {callers.name(context, 'lease renew')}"
    with context.db.transaction():
        number = _held(context, key, session).id
        record = context.change(number, lambda x: leases.renew(x, _open(x, key).key, ttl, why, context.now()))
    return _report(context, record, key)


def end(context: Context, key: str, state: Literal["done", "released"], session: str | None = None) -> LeaseReport:
    """End a lease. Ending one that its check or an earlier try has ended already is no error."""
    why = f"by {callers.name(context, 'lease done' if state == 'done' else 'lease release')}"
    with context.db.transaction():
        last = history.last_lease(context.db, key)
        if last and last[1].state in ("done", "released") and not records.holding(context.db, key):
            _within_reach(context, last[0])
            return reports.lease(Record(Session(0, last[0]), Spec("command", "", "")), last[1], context.now())
        number = _held(context, key, session).id
        record = context.change(number, lambda x: leases.end(x, _open(x, key), state, why, context.now()))
    return _report(context, record, key)


def ls(context: Context, session: str | None = None) -> list[LeaseReport]:
    name, now = _within_reach(context, session), context.now()
    found = [records.named(context.db, name)] if name else records.with_leases(context.db)
    seen = views.look(context, [record for record in found if record.leases])
    return [reports.lease(view.record, lease, now) for view in seen for lease in view.record.leases]
