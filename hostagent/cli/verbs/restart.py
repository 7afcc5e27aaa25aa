"""restart: restart sessions in place."""

import argparse

from hostagent.cli import shared_options
from hostagent.cli.console import connect
from hostagent.cli.verbs import Verb
from hostagent.service import rollout


def _configure(parser: argparse.ArgumentParser) -> None:
    shared_options.add_selection(parser, asks=True)
    parser.add_argument("--when-idle", action="store_true", help="wait for its turn, prompts and background work")
    parser.add_argument("--fresh", action="store_true", help="begin a new conversation")
    shared_options.add_patience(parser, None, "60s, after any turn that --when-idle waits for")


def _run(arguments: argparse.Namespace) -> None:
    context = connect(arguments, warn=False)
    terms = rollout.Terms(arguments.when_idle, arguments.fresh, not arguments.no_wait, arguments.timeout)
    shared_options.show_sessions(
        context, arguments, rollout.restart(context, shared_options.selection(arguments), terms)
    )


VERB = Verb(
    _configure,
    _run,
    """hostagent restart api
    hostagent restart --agent claude --when-idle
    hostagent restart api --fresh""",
)
