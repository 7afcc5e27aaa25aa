"""lease take, renew, done, release and ls."""

import argparse
import os
from typing import Any

from hostagent.cli import output, waiting
from hostagent.cli.verbs import Verb, checked
from hostagent.model import values
from hostagent.model.errors import BadInputError
from hostagent.model.record import Record
from hostagent.model.work import Lease, LeaseState
from hostagent.policy import leases, status
from hostagent.service import reports, views
from hostagent.service.context import Context
from hostagent.store import history, records


def configure_terms(parser: Any) -> None:
    parser.add_argument(
        "--note", metavar="TEXT", type=checked(values.line), help="what the work is; a nudge repeats it"
    )
    parser.add_argument("--ttl", metavar="DUR", type=checked(values.duration), help="expire it unless renewed")
    parser.add_argument(
        "--done-when", metavar="CMD", type=checked(values.line), help="a check whose exit status 0 means done"
    )
    parser.add_argument("--rm-when-done", action="store_true", help="remove the session when the lease is done")


def terms(arguments: argparse.Namespace) -> Lease | None:
    given = {field: getattr(arguments, field) for field in ("note", "ttl", "done_when", "rm_when_done")}
    if arguments.key:
        return Lease(arguments.key, **given)
    for field in (field for field, value in given.items() if value):
        raise BadInputError(f"--{field.replace('_', '-')} belongs to a lease", "add --lease KEY")
    return None


def _configure(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True, metavar="ACTION")
    for action, summary in (
        ("take", "claim work for a session; taking its own key again updates the lease"),
        ("renew", "start its time to live again; this reopens an expired lease"),
        ("done", "the work is finished"),
        ("release", "give the work up"),
        ("ls", "list the open, the expired and the latest ended leases"),
    ):
        sub = actions.add_parser(action, help=summary, description=f"{summary.capitalize()}.")
        if action != "ls":
            sub.add_argument("key", metavar="KEY", type=checked(values.lease_key), help="such as pr-546")
        sub.add_argument("--session", metavar="NAME", help="the holder; inside a session, take defaults to that one")
        if action == "take":
            configure_terms(sub)
        if action == "renew":
            sub.add_argument("--ttl", metavar="DUR", type=checked(values.duration), help="a new time to live")
        output.json_option(sub)


def holder(context: Context, key: str) -> Record:
    if record := records.holding(context.db, key):
        return record
    raise BadInputError(f"there is no open lease {key}", "list the leases with: hostagent lease ls")


def _take(context: Context, arguments: argparse.Namespace) -> Record:
    name = arguments.session or os.environ.get("HOSTAGENT_SESSION")
    wanted = terms(arguments)
    if not (name and wanted):
        raise BadInputError("outside a session, a lease needs a holder", "add --session NAME")
    why = "from outside" if arguments.session else "by the session"
    return context.change(
        records.named(context.db, name).session.id, lambda x: leases.take(x, wanted, why, context.now())
    )


def _update(context: Context, arguments: argparse.Namespace) -> Record:
    key, state = arguments.key, {"done": "done", "release": "released"}.get(arguments.action)

    def update(record: Record) -> Record:
        lease = leases.find(record, key)
        if lease is None:
            raise BadInputError(f"{record.name} has no open lease {key}", "list the leases with: hostagent lease ls")
        if state is None:
            return leases.renew(record, key, arguments.ttl, context.now())
        ended: LeaseState = "done" if state == "done" else "released"
        return leases.end(record, lease, ended, f"by hostagent lease {arguments.action}", context.now())

    with context.db.transaction():
        last = history.last_lease(context.db, key)
        if state and last and last[1].state in ("done", "released") and not records.holding(context.db, key):
            # Its check, or an earlier try, has ended it already.
            return records.named(context.db, last[0])._replace(leases=(last[1],))
        record = records.named(context.db, arguments.session) if arguments.session else holder(context, key)
        return context.change(record.session.id, update)


def _list(context: Context, arguments: argparse.Namespace) -> None:
    found = [records.named(context.db, arguments.session)] if arguments.session else records.select(context.db)
    now = context.now()
    held = [
        (view.record, lease)
        for view in views.look(context, [x for x in found if x.leases])
        for lease in view.record.leases
    ]
    if arguments.json:
        output.print_json([reports.lease(record, lease, now) for record, lease in held])
        return
    rows = [
        (
            lease.key,
            record.name,
            "stranded" if lease in status.stranded(record) else lease.state,
            values.show_duration(now.wall - lease.taken_wall),
            values.show_duration(lease.expires_at - now.clock) if lease.expires_at and lease.state == "open" else "-",
            lease.outcomes[-1][0] if lease.outcomes else "-",
            lease.note or "",
        )
        for record, lease in held
    ]
    header = ("KEY", "SESSION", "STATE", "AGE", "EXPIRES", "OUTCOME", "NOTE")
    print(output.table(header, rows, optional=("AGE",)) if rows else "no leases")


def _run(arguments: argparse.Namespace) -> None:
    context = waiting.lenient_context()
    if arguments.action == "ls":
        _list(context, arguments)
        return
    record = _take(context, arguments) if arguments.action == "take" else _update(context, arguments)
    context.wake(record.session.id)
    lease = [x for x in record.leases if x.key == arguments.key][-1]
    if arguments.json:
        output.print_json(reports.lease(record, lease, context.now()))
    else:
        output.say(f"lease {lease.key} of {record.name} is {lease.state}")


LEASE = Verb(
    _configure,
    _run,
    """hostagent lease take pr-546 --note 'waiting for CI' --ttl 1d
    hostagent lease take deploy --session api --done-when 'test -e deployed'
    hostagent lease done pr-546
    hostagent lease ls""",
)
