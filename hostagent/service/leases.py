"""Taking, renewing, ending and listing leases. An agent reaches only its own."""

import os
from typing import Literal

from hostagent.model.errors import BadInputError, NotYetError
from hostagent.model.leases import Lease, Watch
from hostagent.model.record import Record
from hostagent.model.session import Session, Spec
from hostagent.policy import leases
from hostagent.service import callers, reports, views
from hostagent.service.context import Context
from hostagent.service.reports import LeaseReport
from hostagent.store import history, records

_LIST = "list the leases with: hostagent lease ls"


terms = leases.terms


def check_watch(context: Context, spec: Spec, wanted: Lease) -> Lease:
    """Check a lease that somebody asks for, and return it with whether the user vouches for its address."""
    is_agent, watch = callers.agent(context), wanted.watch
    for option, command in (("--done-when", wanted.done_when), ("--watch", watch.command)):
        if command and is_agent and not context.settings.leases_agent_commands:
            raise BadInputError(
                f"an agent may not store a command with {option}, "
                "because hostagent would run it without asking anybody",
                "take the lease without it; the user can allow this with the setting leases.agent_commands",
            )
    if not watch.pr:
        return wanted
    if is_agent:
        from hostagent.forges import accounts
        from hostagent.model.forges import address
        from hostagent.service import environment

        if refusal := accounts.refusal(address(watch.pr), False, environment.resolve(is_agent, spec).whole()):
            raise BadInputError(f"cannot watch {watch.pr}: {refusal.trouble}", "leave that to the user")
    return wanted._replace(watch=watch._replace(vouched=not is_agent))


def _within_reach(context: Context, name: str | None) -> str | None:
    """Return the session that a request is about: the one that it names, or the asking agent's own."""
    agent = callers.agent(context)
    if agent and name not in (None, agent):
        raise BadInputError(f"the agent of {agent} may not touch the leases of {name}", "leave that to the user")
    return agent or name


def holder(context: Context, key: str) -> Record:
    if record := records.holding(context.db, key):
        return record
    raise BadInputError(f"there is no open lease {key}", _LIST)


def _report(context: Context, record: Record, key: str) -> LeaseReport:
    context.wake(record.id)
    return reports.lease(record, [x for x in record.leases if x.key == key][-1], context.settings, context.now())


def take(context: Context, wanted: Lease, session: str | None = None) -> LeaseReport:
    """Take a lease for a session; inside a session, for that one by default."""
    inside = callers.session(context)
    name = _within_reach(context, session) or (inside.name if inside else os.environ.get("HOSTAGENT_SESSION"))
    if not name:
        raise BadInputError("outside a session, a lease needs a holder", "add --session NAME")
    seen = records.named(context.db, name)
    wanted = check_watch(context, seen.spec, wanted)
    if wanted.watch.pr:  # the session may have noticed the pull request already, or be asked to watch it twice
        same = (x for x in seen.open_leases if x.watch.pr == wanted.watch.pr)
        wanted = wanted._replace(key=next(same, wanted).key)
    why = f"by {callers.name(context, 'lease take')}"

    def take_it(record: Record) -> Record:
        if record.intent.remove and record.intent.stopped and (record.run or record.intent.remove == "now"):
            raise NotYetError(f"{name} is being removed", "take the lease for another session")
        return leases.take(record, wanted, why, context.now())

    return _report(context, context.change(seen.id, take_it), wanted.key)


def _held(context: Context, key: str, session: str | None) -> Record:
    record = records.named(context.db, session) if session else holder(context, key)
    _within_reach(context, record.name)
    return record


def _open(record: Record, key: str) -> Lease:
    if lease := leases.find(record, key):
        return lease
    raise BadInputError(f"{record.name} has no open lease {key}", _LIST)


def renew(context: Context, key: str, ttl: float | None = None, session: str | None = None) -> LeaseReport:
    why, by_user = f"by {callers.name(context, 'lease renew')}", not callers.agent(context)
    with context.db.transaction():
        number = _held(context, key, session).id
        record = context.change(number, lambda x: leases.renew(x, _open(x, key).key, ttl, why, context.now(), by_user))
    return _report(context, record, key)


def _release_sighting(context: Context, key: str, session: str | None, why: str) -> LeaseReport | None:
    """Stop asking the forge about a pull request that no lease has been taken for yet."""
    from hostagent.model.forges import address
    from hostagent.policy import pull_requests

    name, now = callers.agent(context) or session, context.now()
    sighted = (
        (record, sighting.url)
        for record in records.with_watches(context.db)
        for sighting in record.session.sightings
        if name in (None, record.name) and address(sighting.url).key == key
    )
    if records.holding(context.db, key) or not (found := next(sighted, None)):
        return None
    record, url = found

    def release(record: Record) -> Record:
        lease = Lease(key, state="released", taken_wall=now.wall, changed_at=now.clock, watch=Watch(url))
        record = pull_requests.forget(record, url)._replace(leases=(*record.leases, lease))
        return record.noting("lease", f"{key} released: {why}")

    return _report(context, context.change(record.id, release), key)


def end(context: Context, key: str, state: Literal["done", "released"], session: str | None = None) -> LeaseReport:
    """End a lease. Ending one that its check or an earlier try has ended already is no error."""
    why = f"by {callers.name(context, 'lease done' if state == 'done' else 'lease release')}"
    with context.db.transaction():
        if state == "released" and (given_up := _release_sighting(context, key, session, why)):
            return given_up
        last = history.last_lease(context.db, key)
        if last and last[1].state in ("done", "released") and not records.holding(context.db, key):
            _within_reach(context, last[0])
            return reports.lease(
                Record(Session(0, last[0]), Spec("command", "", "")), last[1], context.settings, context.now()
            )
        number = _held(context, key, session).id
        record = context.change(number, lambda x: leases.end(x, _open(x, key), state, why, context.now()))
    return _report(context, record, key)


def ls(context: Context, session: str | None = None) -> list[LeaseReport]:
    name, now = _within_reach(context, session), context.now()
    found = [records.named(context.db, name)] if name else records.with_leases(context.db)
    seen = views.look(context, [record for record in found if record.leases])
    return [reports.lease(view.record, lease, context.settings, now) for view in seen for lease in view.record.leases]
