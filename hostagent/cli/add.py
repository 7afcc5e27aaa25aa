"""add."""

import argparse
import os

from hostagent import agents
from hostagent.cli import coming_up, definition, lease, output, waiting
from hostagent.cli.verbs import Verb, checked
from hostagent.host import programs
from hostagent.model import values
from hostagent.model.errors import BadInputError
from hostagent.model.record import Record
from hostagent.model.session import Session
from hostagent.policy import prompt_text
from hostagent.service import definitions, reports, views
from hostagent.service.context import Context
from hostagent.store import records


def _configure(parser: argparse.ArgumentParser) -> None:
    parser.usage = "hostagent add NAME [OPTIONS] [-- ARGS]"
    parser.add_argument("name", metavar="NAME", help="1 to 64 letters, digits, _ and -")
    parser.add_argument(
        "--agent",
        metavar="A",
        type=str.lower,
        choices=agents.AGENTS,
        help=f"{', '.join(agents.AGENTS)}. ARGS are then its extra arguments; "
        "otherwise they are a command, and none is a shell",
    )
    prompt = parser.add_mutually_exclusive_group()
    prompt.add_argument("--prompt", metavar="TEXT", help="the opening prompt, sent once")
    prompt.add_argument("--prompt-file", metavar="F", help="the same from a file, or - for standard input")
    parser.add_argument("--conversation", metavar="ID", help="take over an existing conversation")
    parser.add_argument("--if-absent", action="store_true", help="do nothing if the name exists")
    coming_up.configure(parser)
    output.json_option(parser)
    definition.configure(parser)
    terms = parser.add_argument_group("lease")
    terms.add_argument(
        "--lease", dest="key", metavar="KEY", type=checked(values.lease_key), help="take a lease with it"
    )
    lease.configure_terms(terms)


def _prompt(arguments: argparse.Namespace) -> bytes | None:
    if arguments.prompt_file is not None:
        return output.read_input(arguments.prompt_file, prompt_text.LARGEST_PROMPT)
    return None if arguments.prompt is None else os.fsencode(arguments.prompt)


def _create(context: Context, arguments: argparse.Namespace) -> Record:
    try:
        directory = getattr(arguments, "directory", None) or os.getcwd()
    except FileNotFoundError:
        raise BadInputError("the current directory has been deleted", "name one with -C DIR") from None
    spec = definition.applied_to(
        definitions.new_spec(arguments.agent, arguments.words or [], directory, os.environ), arguments
    )
    definitions.check(context, arguments.name, spec, arguments.conversation)
    prompt, terms = definitions.opening_prompt(spec, _prompt(arguments)), lease.terms(arguments)
    programs.need_tmux()
    waiting.need_watchdog(context)
    return definitions.create(
        context, Session(0, arguments.name, conversation=arguments.conversation), spec, terms, prompt
    )


def _add(arguments: argparse.Namespace) -> None:
    context, name = waiting.strict_context(), arguments.name
    record = records.find(context.db, name) if arguments.if_absent else None
    created = record is None
    try:
        record = record or _create(context, arguments)
    except BadInputError as error:
        # Another `add --if-absent` may have got there in between.
        record, created = records.find(context.db, name) if arguments.if_absent else None, False
        if record is None:
            raise error.about(f"cannot add {name[:80]}") from None
    context.wake(record.session.id)
    if created and not arguments.json:
        names = " ".join(record.spec.variables) or "none"
        print(output.wrapped("", f"added {name} ({record.spec.backend}); stored variables: {names}"))
    if created and not arguments.no_wait:
        view = coming_up.wait_for(context, record, arguments.timeout)
    else:
        view = views.look(context, [record])[0]
    if arguments.json:
        output.print_json({**reports.session(context, view), "created": created})
    else:
        output.say(waiting.describe(view) if created else f"{name} exists already, and is {view.state}")
    if created:
        coming_up.check_opening(view)


ADD = Verb(
    _configure,
    _add,
    """hostagent add api --agent claude -C ~/api --trust --prompt 'Fix the tests'
    hostagent add pr-546 --agent codex --lease pr-546 --prompt-file brief.md
    hostagent add web -- python3 -m http.server --bind 127.0.0.1
    hostagent add scratch""",
    takes_command=True,
)
