"""interrupt: end the turns of agents."""

import argparse

from hostagent.cli import output, shared_options
from hostagent.cli.console import connect
from hostagent.cli.verbs import Verb
from hostagent.service import interrupts, reports


def _run(arguments: argparse.Namespace) -> int:
    context = connect(arguments)
    found, ended, errors = interrupts.interrupt(context, shared_options.selection(arguments))
    if arguments.json:
        output.print_json([x._asdict() | {"interrupted": x.name in ended} for x in reports.sessions(context, found)])
    else:
        lines = [("interrupted: " if x.record.name in ended else "") + reports.describe(x) for x in found]
        output.say("\n".join(lines) or "no agent matches")
    return output.report_all(errors)


VERB = Verb(
    lambda parser: shared_options.add_selection(parser, asks=True),
    _run,
    "hostagent interrupt api\nhostagent interrupt --group reviews --yes",
)
