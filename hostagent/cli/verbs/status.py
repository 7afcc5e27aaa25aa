"""status: show one session."""

import argparse
import shlex

from hostagent.cli import output, shared_options
from hostagent.cli.console import connect
from hostagent.cli.verbs import Verb
from hostagent.host import cgroups
from hostagent.host.systemd import unit_names
from hostagent.model.errors import NotYetError
from hostagent.model.leases import Lease
from hostagent.model.time import Now
from hostagent.model.values import printable, show_duration, show_size
from hostagent.policy import prompts, questions, status
from hostagent.service import overview, reports, views
from hostagent.service.context import Context, need_readable
from hostagent.service.views import View

LAST_EVENTS = 8


def _lease(lease: Lease, stranded: bool, now: Now) -> str:
    parts: list[str] = ["open, stranded" if stranded else lease.state]
    if lease.expires_at and lease.state == "open":
        parts.append(f"expires in {show_duration(lease.expires_at - now.clock)}")
    if lease.watch.waits_for and lease.state == "open":
        parts.append(f"waits for {lease.watch.waits_for}")
    parts += [f"watches: {x}" for x in (lease.watch.pr, lease.watch.command) if x]
    if lease.watch.error:
        parts.append(f"could not look: {lease.watch.error}")
    if lease.done_when:
        parts.append(f"done when: {lease.done_when}")
    if lease.rm_when_done:
        parts.append("then the session is removed")
    if lease.outcomes:
        parts.append("outcomes: " + " ".join(outcome for outcome, _ in lease.outcomes[-5:]))
    return f"{lease.key} ({'; '.join(parts)}) {lease.note or ''}"


def _has_no_row(debt: reports.DebtReport) -> bool:
    return debt.move == "person" if debt.kind == "lease" else debt.kind != "question"


def _rows(context: Context, view: View) -> list[tuple[str, str | None]]:
    record, now = view.record, context.now()
    session, spec = record.session, record.spec
    report = reports.session(context, view)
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
        ("Limit resets", output.local_time(session.turn.block_until_wall) if session.turn.block_until_wall else None),
        ("Budget", spec.budget and f"{spec.budget}{'' if spec.budget.endswith('usd') else ' tokens'} a day"),
        ("Needs you", ", ".join(report.needs)),
        ("Owes work", ("yes, and resumed but idle" if report.resumed_idle else "yes") if report.owes_work else None),
        ("Move", report.move and {"person": "yours", "agent": "the agent's", "world": "the world's"}[report.move]),
        *(("Debt", debt.detail) for debt in report.debts if _has_no_row(debt)),
        ("Unit", unit_names.of(record.name)),
        ("Command", shlex.join([spec.program, *spec.args])),
        ("Directory", spec.directory),
        ("Conversation", session.conversation.id),
        ("Channel", report.channel),
        ("Branch", report.branch and f"{report.branch} (a worktree of {session.worktree.source})"),
        ("Group", spec.group),
        ("Main PID", f"{view.pid} ({client})" if view.pid else None),
        ("Memory", " ".join(str(x) for x in memory if x)),
        ("CPU", " ".join(str(x) for x in cpu if x)),
        ("Restart", ", ".join(str(x) for x in policy if x) + f"; restarts: {session.history.restarts}"),
        ("Last end", session.history.outcome),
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
    context = connect(arguments)
    view = views.named(context, arguments.name)
    if arguments.json:
        output.print_json(reports.session(context, view))
        return 0
    record, session = view.record, view.record.session
    need_readable(record)
    state = reports.state_text(view)
    since = (
        f"since {output.local_time(session.state_wall)}; {show_duration(context.now().wall - session.state_wall)} ago"
    )
    dot = output.coloured("●" if view.pid else "○", view.state)
    print(f"{dot} {record.name} - {record.spec.backend} {session.conversation.version or ''}".rstrip())
    print(f"{'State':>13}: {output.coloured(state, view.state)} {since}")
    for label, value in _rows(context, view):
        if value:
            print(output.wrapped(f"{label:>13}: ", printable(value).rstrip()))
    if asked := questions.current(record):
        print("\n" + output.question(reports.question(asked)))
        print(output.wrapped("Answer with: ", questions.advice(record.name, asked)))
    if view.state in ("failed", "finished") and session.history.output:
        output.say(f"\nIts last output:\n{session.history.output}")
    print()
    for event in overview.events(context, record.name, LAST_EVENTS):
        print(output.clipped(output.event_line(event, named=False)))
    return 0 if view.pid else NotYetError.exit_code


VERB = Verb(shared_options.add_name, _run, "hostagent status api\nhostagent status api --json")
