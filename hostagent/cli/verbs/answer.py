"""answer: answer the question that an agent has open."""

import argparse

from hostagent.cli import output, shared_options
from hostagent.cli.console import connect
from hostagent.cli.verbs import Verb
from hostagent.model.values import printable
from hostagent.policy import answers
from hostagent.service import questions


def _configure(parser: argparse.ArgumentParser) -> None:
    shared_options.add_name(parser)
    parser.add_argument("--question", metavar="ID", help="answer only if this is still the open question")
    parser.add_argument("--allow", action="store_true", help="allow it this once, or approve the plan")
    parser.add_argument("--deny", action="store_true", help="refuse; --text says why")
    parser.add_argument("--choice", metavar="N", type=int, help="take this choice, counted from 1")
    parser.add_argument("--text", metavar="TEXT", help="reply in your own words")
    parser.add_argument(
        "--keys", metavar="KEY", nargs="+", default=[], help="press keys, by tmux's names; needs --question"
    )


def _run(arguments: argparse.Namespace) -> None:
    given = answers.given(arguments.allow, arguments.deny, arguments.choice, arguments.text, arguments.keys)
    answered = questions.answer(connect(arguments), arguments.name, given, arguments.keys, arguments.question)
    if arguments.json:
        output.print_json(answered)
        return
    how = {"allow": "allowed", "deny": "denied"}.get(answered.answer, "answered")
    asked = "" if answered.question.kind == "screen" else f": {' '.join(answered.question.text.split())}"
    print(output.clipped(printable(f"{how} {answered.question.id} of {answered.session}{asked}")))


VERB = Verb(
    _configure,
    _run,
    """hostagent answer api --question q7 --allow
    hostagent answer api --deny --text 'Use the staging server'
    hostagent answer api --choice 2""",
)
