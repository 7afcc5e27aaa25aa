"""explain: say why a session is in its state, and what happens next."""

import argparse

from hostagent.cli import output, shared_options
from hostagent.cli.console import connect
from hostagent.cli.verbs import Verb
from hostagent.model.values import printable
from hostagent.service import overview


def _run(arguments: argparse.Namespace) -> None:
    found = overview.explain(connect(arguments), arguments.name)
    name, state, answers, screen, screen_advice, decisions, question = found
    if arguments.json:
        listed = [{"kind": event.kind, "reason": event.reason} for event in decisions]
        output.print_json(
            {"name": name, "state": state, **answers, "screen": screen, "question": question, "decisions": listed}
        )
        return
    print(f"{name} is {output.coloured(state, state)}.\n")
    for topic, answer in answers.items():
        print(output.wrapped(f"{topic.capitalize() + ':':<8}", printable(answer)))
    if question and not (screen and question.kind == "screen"):
        print("\n" + output.question(question))
    elif screen:
        print("\nIts screen:")
        for line in screen.strip("\n").splitlines():
            print(output.clipped(f"  | {printable(line)}"))
    if screen_advice:
        print("\n" + output.wrapped("", screen_advice))
    print("\nLatest decisions:")
    for event in decisions:
        print(output.wrapped(f"  {output.local_stamp(event.at)} ", f"{event.kind}: {event.reason}"))


VERB = Verb(shared_options.add_name, _run, "hostagent explain api")
