"""add: define a session and start it."""

import argparse
import os

from hostagent import agents
from hostagent.cli import output, shared_options
from hostagent.cli.console import connect
from hostagent.cli.verbs import Verb, checked
from hostagent.config import options
from hostagent.model import values
from hostagent.model.errors import BadInputError, HostagentError
from hostagent.policy import prompt_text
from hostagent.service import add
from hostagent.service.add import Added, NewSession


def _configure(parser: argparse.ArgumentParser) -> None:
    parser.usage = "hostagent add NAME [OPTIONS] [-- ARGS]"
    parser.add_argument("name", metavar="NAME", help="1 to 64 letters, digits, _ and -")
    parser.add_argument(
        "--agent",
        metavar="A",
        type=str.lower,
        choices=agents.names(),
        help=f"{', '.join(agents.AGENTS)}, or one that you have declared. ARGS are then its extra arguments; "
        "otherwise they are the command. With no ARGS, the session is a login shell",
    )
    prompt = parser.add_mutually_exclusive_group()
    prompt.add_argument("--prompt", metavar="TEXT", help="the opening prompt, sent once")
    prompt.add_argument("--prompt-file", metavar="F", help="the same from a file, or - for standard input")
    parser.add_argument("--conversation", metavar="ID", help="take over an existing conversation")
    parser.add_argument(
        "--if-absent", action="store_true", help="do nothing if the name exists, or has done this lease"
    )
    parser.add_argument("--profile", metavar="P", help="take defaults from profiles.P in the settings")
    parser.add_argument("--reply", action="store_true", help="wait for the opening prompt's turn, and print its answer")
    parser.add_argument(
        "--report-to", metavar="NAME", help="prompt this agent when it finishes, fails or needs a person"
    )
    shared_options.add_patience(parser)
    output.json_option(parser)
    shared_options.add_definition(parser)
    worktree = parser.add_argument_group("worktree").add_argument
    worktree("--worktree", action="store_true", help="run in a new git worktree of the repository in DIR")
    worktree("--branch", metavar="B", type=checked(options.branch), help="its branch (default: a new one, named NAME)")
    worktree("--setup", metavar="CMD", type=checked(values.line), help="a shell command to run in it once, first")
    terms = parser.add_argument_group("lease")
    terms.add_argument(
        "--lease", dest="key", metavar="KEY", type=checked(values.lease_key), help="take a lease with it"
    )
    shared_options.add_lease_terms(terms)


def _prompt(arguments: argparse.Namespace) -> bytes | None:
    if arguments.prompt_file is not None:
        return output.read_input(arguments.prompt_file, prompt_text.LARGEST_PROMPT)
    return None if arguments.prompt is None else os.fsencode(arguments.prompt)


def _show(added: Added, arguments: argparse.Namespace) -> None:
    if arguments.json:
        gone = {"name": arguments.name, "state": "removed", "detail": added.summary}
        more = {"created": added.created} | ({"reply": added.reply} if arguments.reply else {})
        output.print_json((added.session._asdict() if added.session else gone) | more)
    elif added.reply is not None:
        output.reply(added.reply)
    else:
        output.say(added.summary)


def _run(arguments: argparse.Namespace) -> None:
    context = connect(arguments, warn=False)
    try:
        new = NewSession(
            arguments.name,
            arguments.agent,
            arguments.words or [],
            options.among(vars(arguments)),
            shared_options.variables(arguments),
            arguments.conversation,
            _prompt(arguments),
            shared_options.lease(arguments),
            options.worktree(arguments.worktree, arguments.branch, arguments.setup),
            arguments.rm_when_done,
            arguments.profile,
            arguments.report_to,
            arguments.reply,
        )
    except BadInputError as error:
        raise error.about(f"cannot add {arguments.name[:80]}") from None
    try:
        _show(add.add(context, new, arguments.if_absent, shared_options.patience(arguments)), arguments)
    except HostagentError as error:
        if isinstance(error.result, Added):
            _show(error.result, arguments)
        raise


VERB = Verb(
    _configure,
    _run,
    """hostagent add api --agent claude -C ~/api --trust --prompt 'Fix the tests'
    hostagent add pr-546 --agent codex -C ~/api --lease pr-546 --prompt-file brief.md
    hostagent add fix-login --agent claude -C ~/api --worktree --park-after 5m --rm-when-done
    hostagent add load -- vmstat 60
    hostagent add scratch""",
    takes_command=True,
)
