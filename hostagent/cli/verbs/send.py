"""send: give an agent a prompt, once."""

import argparse
import os
import sys

from hostagent.cli import output
from hostagent.cli.console import connect
from hostagent.cli.verbs import Verb, checked
from hostagent.model import values
from hostagent.model.errors import BadInputError, HostagentError
from hostagent.model.time import DAY
from hostagent.policy import prompt_text
from hostagent.service import prompts


def _configure(parser: argparse.ArgumentParser) -> None:
    parser.usage = "hostagent send NAME|--lease KEY [TEXT|-] [OPTIONS]"
    parser.add_argument(
        "given", nargs="*", metavar="NAME TEXT", help="without TEXT, or with -, it is read from standard input"
    )
    parser.add_argument(
        "--lease", metavar="KEY", type=checked(values.lease_key), help="send to the session that holds this lease"
    )
    parser.add_argument(
        "--id", metavar="ID", type=checked(values.lease_key), help="a repeat with this id sends nothing"
    )
    parser.add_argument("--then", metavar="CMD", type=checked(values.line), help="run this once, after confirmation")
    parser.add_argument("--any-run", action="store_true", help="wait through crashes and reboots")
    parser.add_argument(
        "--expires", metavar="DUR", type=checked(values.duration), default=DAY, help="give up if not sent by then (24h)"
    )
    parser.add_argument("--reply", action="store_true", help="wait for the turn, and print its final answer")
    parser.add_argument("--now", action="store_true", help="interrupt its turn, and go before queued prompts")
    parser.add_argument("--command", action="store_true", help="run TEXT as a slash command, such as /compact")
    patience = parser.add_mutually_exclusive_group()
    patience.add_argument(
        "--timeout",
        metavar="DUR",
        type=checked(values.duration),
        help="how long to wait (60s for confirmation, no limit for a reply)",
    )
    patience.add_argument("--no-wait", action="store_true", help="return as soon as it is stored")
    output.json_option(parser)


def _run(arguments: argparse.Namespace) -> None:
    context, words = connect(arguments), list(arguments.given)
    if not (words or arguments.lease) or len(words) > (1 if arguments.lease else 2):
        raise BadInputError("expected a session and one text", "quote the text: hostagent send NAME 'TEXT'")
    record = prompts.recipient(context, None if arguments.lease else words.pop(0), arguments.lease)
    if not words and sys.stdin.isatty():
        raise BadInputError("there is no text to send", "give it as an argument, or on standard input with -")
    data = os.fsencode(words[0]) if words and words[0] != "-" else output.read_input("-", prompt_text.LARGEST_PROMPT)
    terms = prompts.Terms(
        arguments.id,
        arguments.then,
        arguments.any_run,
        arguments.expires,
        arguments.reply,
        not arguments.no_wait,
        arguments.timeout,
        arguments.now,
        arguments.command,
    )
    try:
        receipt = prompts.send(context, record, data, terms)
    except HostagentError as error:
        if arguments.json and error.result:
            output.print_json(error.result)
        raise
    if arguments.json:
        output.print_json(receipt)
    elif receipt.reply is not None:
        output.reply(receipt.reply)
    else:
        output.say(f"prompt {receipt.id} to {record.name} is {receipt.state}")


VERB = Verb(
    _configure,
    _run,
    """hostagent send api 'CI is green; merge it'
    hostagent send api --reply 'What is left to do?'
    hostagent send api --now 'Stop, and use the staging server'
    hostagent send api --command /compact
    hostagent send --lease pr-546 --id "$DELIVERY" --any-run --no-wait - <event.txt""",
)
