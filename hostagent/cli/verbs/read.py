"""read: show an agent's conversation."""

import argparse
import functools
import json
import sys
from collections.abc import Iterable

from hostagent.cli import output
from hostagent.cli.console import connect
from hostagent.cli.verbs import Verb, checked
from hostagent.model import values
from hostagent.service import conversations
from hostagent.service.conversations import MessageReport

_STYLES = {"prompt": "1", "answer": "32", "tool": "2", "error": "31"}
# The two joiners are part of emoji and of some scripts.
_HARMLESS = "\t\u200c\u200d"


def _configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", help="the session")
    part = parser.add_mutually_exclusive_group()
    part.add_argument("--last", action="store_true", help="only the last prompt and what has followed it")
    part.add_argument("--since", metavar="DUR", type=checked(values.duration), help="only the last DUR, such as 2h")
    parser.add_argument(
        "-f",
        "--follow",
        action="store_true",
        help="keep printing until the session is down for good; with --json, one object a line",
    )
    output.json_option(parser)


@functools.cache
def _label(kind: str) -> str:
    return output.styled(f"{kind}:", _STYLES[kind])


def _text(message: MessageReport) -> str:
    """Return a message for a person. Further lines are indented, so that no text can pose as another message."""
    lines = (values.printable(line, _HARMLESS) for line in message.text.replace("\r\n", "\n").split("\n"))
    return f"{output.local_stamp(message.at) if message.at else '-'} {_label(message.kind)} " + "\n    ".join(lines)


def _print_array(messages: Iterable[MessageReport]) -> None:
    """Print a JSON array without holding it in memory."""
    between = ",\n " if sys.stdout.isatty() else ", "
    sys.stdout.write("[")
    for number, message in enumerate(messages):
        sys.stdout.write(between * bool(number) + json.dumps(message._asdict()))
    sys.stdout.write("]\n")


def _run(arguments: argparse.Namespace) -> None:
    asked = (connect(arguments), arguments.name, arguments.last, arguments.since)
    if arguments.json and not arguments.follow:
        _print_array(conversations.read(*asked))
        return
    shown = None
    for batch in conversations.follow(*asked) if arguments.follow else [conversations.read(*asked)]:
        for message in batch:
            if shown not in (None, message.conversation) and not arguments.json:
                print(f"── conversation {message.conversation}")
            shown = message.conversation
            print(json.dumps(message._asdict()) if arguments.json else _text(message))
        sys.stdout.flush()


VERB = Verb(_configure, _run, "hostagent read api --last\nhostagent read api --since 2h -f")
