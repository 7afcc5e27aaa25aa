"""status."""

import argparse
import shlex

from hostagent.cli import events, output, waiting
from hostagent.cli.verbs import Verb
from hostagent.host import cgroups
from hostagent.host.systemd import unit_names
from hostagent.model.errors import NotYetError
from hostagent.model.time import Now
from hostagent.model.values import printable, show_duration, show_size
from hostagent.model.work import Lease
from hostagent.policy import prompts, status
from hostagent.service import reports, views
from hostagent.service.context import Context
from hostagent.service.views import View
from hostagent.store import history, records

LAST_EVENTS = 8


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", help="the session")
    output.json_option(parser)


def _lease(lease: Lease, stranded: bool, now: Now) -> str:
    parts: list[str] = ["open, stranded" if stranded else lease.state]
    if lease.expires_at and lease.state == "open":
        parts.append(f"expires in {show_duration(lease.expires_at - now.clock)}")
    if lease.outcomes:
        parts.append("outcomes: " + " ".join(outcome for outcome, _ in lease.outcomes[-5:]))
    return f"{lease.key} ({'; '.join(parts)}) {lease.note or ''}"


def _rows(context: Context, view: View) -> list[tuple[str, str | None]]:
    record, now = view.record, context.now()
    session, spec = record.session, record.spec
    cgroup = cgroups.of(view.pid) if view.pid else None
    client = "attached" if views.attached(context.paths, record.name) else "in the background"
    memory = [
        cgroup and show_size(cgroups.memory_bytes(cgroup)),
        spec.memory_max and f"(max: {show_size(spec.memory_max)})",
    ]
    cpu = [cgroup and f"{cgroups.cpu_seconds(cgroup) or 0:.1f}s", spec.cpu_quota and f"(quota: {spec.cpu_quota}%)"]
    policy = [
        spec.restart,
        spec.attended and "attended",
        spec.park_after and f"parks after {show_duration(spec.park_after)}",
    ]
    return [
        ("Detail", reports.detail(view)),
        ("Limit resets", output.local_time(session.block_until_wall) if session.block_until_wall else None),
        ("Needs you", ", ".join(status.needs(record, context.settings, now))),
        (
            "Owes work",
            ("yes, and resumed but idle" if status.resumed_idle(record) else "yes")
            if status.owes_work(record)
            else None,
        ),
        ("Unit", unit_names.of(record.name)),
        ("Command", shlex.join([spec.program, *spec.args])),
        ("Directory", spec.directory),
        ("Conversation", session.conversation),
        ("Group", spec.group),
        ("Main PID", f"{view.pid} ({client})" if view.pid else None),
        ("Memory", " ".join(str(x) for x in memory if x)),
        ("CPU", " ".join(str(x) for x in cpu if x)),
        ("Restart", ", ".join(str(x) for x in policy if x) + f"; restarts: {session.restarts}"),
        ("Last end", session.last_outcome),
        ("Variables", " ".join(spec.variables)),
        ("Env file", spec.env_file),
        *(("Lease", _lease(x, x in status.stranded(record), now)) for x in record.leases),
        *(
            ("Prompt", f"{prompts.label(x)} is {x.state}" + (f": {x.detail}" if x.detail else ""))
            for x in record.receipts[-10:]
            if x.state != "confirmed"
        ),
    ]


def _run(arguments: argparse.Namespace) -> int:
    context = waiting.lenient_context()
    (view,) = views.look(context, [records.named(context.db, arguments.name)])
    if arguments.json:
        output.print_json(reports.session(context, view))
        return 0
    record, session = view.record, view.record.session
    state = reports.state_text(view)
    since = (
        f"since {output.local_time(session.state_wall)}; {show_duration(context.now().wall - session.state_wall)} ago"
    )
    dot = output.coloured("●" if view.pid else "○", view.state)
    print(f"{dot} {record.name} - {record.spec.backend} {session.agent_version or ''}".rstrip())
    print(f"{'State':>13}: {output.coloured(state, view.state)} {since}")
    for label, value in _rows(context, view):
        if value:
            print(output.wrapped(f"{label:>13}: ", printable(value).rstrip()))
    if view.state in ("failed", "finished") and session.last_output:
        output.say(f"\nIts last output:\n{session.last_output}")
    print()
    for event in history.events(context.db, LAST_EVENTS, session.id):
        print(output.clipped(events.line(event, named=False)))
    return 0 if view.pid else NotYetError.exit_code


STATUS = Verb(configure, _run, "hostagent status api\nhostagent status api --json")
