"""explain."""

import argparse

from hostagent.cli import output, waiting
from hostagent.cli import status as status_verb
from hostagent.cli.verbs import Verb
from hostagent.model.values import printable
from hostagent.policy import explain
from hostagent.service import views
from hostagent.store import history, records

_DECISIONS = ("launched", "ended", "failed", "nudge", "no-nudge", "waiting", "blocked", "unblocked", "await-watchdog")


def _run(arguments: argparse.Namespace) -> None:
    context = waiting.lenient_context()
    (view,) = views.look(context, [records.named(context.db, arguments.name)])
    record = view.record
    answers = explain.explain(record, view.state, context.settings, context.now())
    if not context.wake():
        answers["next"] = "Nothing, until the watchdog runs again: hostagent setup. Then: " + answers["next"]
    decisions = [x for x in history.events(context.db, 200, record.session.id) if x.kind in _DECISIONS][-6:]
    screen = record.run.screen if record.run else ""
    if arguments.json:
        listed = [{"kind": x.kind, "reason": x.text} for x in decisions]
        output.print_json(
            {"name": record.name, "state": view.state, **answers, "screen": screen or None, "decisions": listed}
        )
        return
    print(f"{record.name} is {output.coloured(view.state, view.state)}.\n")
    for topic, answer in answers.items():
        print(output.wrapped(f"{topic.capitalize() + ':':<8}", printable(answer)))
    if screen:
        print("\nIts screen:")
        for line in screen.strip("\n").splitlines():
            print(output.clipped(f"  | {printable(line)}"))
    if screen and record.run and record.run.strange_at is not None:
        hint = f"If that is its input box, describe it in the settings: screens.{record.spec.backend}.empty and .draft."
        print("\n" + output.wrapped("", hint))
    print("\nLatest decisions:")
    for event in decisions:
        print(output.wrapped(f"  {output.local_time(event.wall)} ", f"{event.kind}: {event.text}"))


EXPLAIN = Verb(status_verb.configure, _run, "hostagent explain api")
