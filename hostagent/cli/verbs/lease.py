"""lease: take, renew, finish, release or list leases."""

import argparse
import time

from hostagent.cli import output, shared_options
from hostagent.cli.console import connect
from hostagent.cli.verbs import Verb, checked
from hostagent.model import values
from hostagent.model.errors import BadInputError
from hostagent.model.values import show_duration
from hostagent.service import leases, reports
from hostagent.service.context import Context
from hostagent.service.reports import LeaseReport


def _configure(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True, metavar="ACTION")
    for action, summary in (
        ("take", "claim work for a session; taking its own key again updates the lease"),
        ("renew", "start its time to live and its wait again; this reopens an expired lease"),
        ("done", "the work is finished"),
        ("release", "give the work up"),
        ("ls", "list the open, the expired and the latest ended leases"),
    ):
        sub = actions.add_parser(action, help=summary, description=f"{summary.capitalize()}.")
        if action == "take":
            about = "such as deploy; with --pr, OWNER/REPO#NUMBER by default"
            sub.add_argument("key", metavar="KEY", nargs="?", type=checked(values.lease_key), help=about)
        elif action != "ls":
            sub.add_argument("key", metavar="KEY", type=checked(values.lease_key), help="such as pr-546")
        sub.add_argument("--session", metavar="NAME", help="the holder; inside a session, take defaults to that one")
        if action == "take":
            shared_options.add_lease_terms(sub)
        if action == "renew":
            sub.add_argument("--ttl", metavar="DUR", type=checked(values.duration), help="a new time to live")
        output.json_option(sub)


def _table(found: list[LeaseReport]) -> str:
    now = time.time()
    rows = [
        (
            lease.key,
            lease.session,
            "stranded" if lease.stranded else lease.state,
            show_duration(int(now - reports.wall_of(lease.taken_at))),
            show_duration(reports.wall_of(lease.expires_at) - int(now)) if lease.expires_at else "-",
            lease.waits_for or "-",
            lease.outcomes[-1].outcome if lease.outcomes else "-",
            lease.note or lease.pr or "",
        )
        for lease in found
    ]
    header = ("KEY", "SESSION", "STATE", "AGE", "EXPIRES", "WAITS FOR", "OUTCOME", "NOTE")
    return output.table(header, rows, optional=("AGE",)) if rows else "no leases"


def _change(context: Context, arguments: argparse.Namespace) -> LeaseReport:
    key, session = arguments.key, arguments.session
    if arguments.action == "take":
        if not (lease := shared_options.lease(arguments) if key or arguments.pr else None):
            raise BadInputError("a lease needs a key", "name one, or give a pull request with --pr URL")
        return leases.take(context, lease, session)
    if arguments.action == "renew":
        return leases.renew(context, key, arguments.ttl, session)
    return leases.end(context, key, "done" if arguments.action == "done" else "released", session)


def _run(arguments: argparse.Namespace) -> None:
    context = connect(arguments)
    found = leases.ls(context, arguments.session) if arguments.action == "ls" else _change(context, arguments)
    if arguments.json:
        output.print_json(found)
    elif isinstance(found, list):
        print(_table(found))
    else:
        output.say(f"lease {found.key} of {found.session} is {found.state}")


VERB = Verb(
    _configure,
    _run,
    """hostagent lease take pr-546 --note 'waiting for CI' --ttl 1d
    hostagent lease take --pr https://github.com/acme/app/pull/546 --session api
    hostagent lease take deploy --session api --done-when 'test -e deployed'
    hostagent lease done pr-546
    hostagent lease ls""",
)
