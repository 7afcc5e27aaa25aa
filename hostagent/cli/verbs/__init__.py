"""The table of verbs, and parsing. Only the verb that is called is imported."""

import argparse
import importlib
from collections.abc import Callable
from typing import Any, NamedTuple, NoReturn, TypeVar

from hostagent.model.errors import BadInputError

Value = TypeVar("Value")


class Verb(NamedTuple):
    configure: Callable[[argparse.ArgumentParser], None]
    run: Callable[[argparse.Namespace], int | None]
    examples: str
    takes_command: bool = False  # what follows -- arrives untouched as `words`, which is None without it


VERSION = ("-V", "--version")
# What each verb does, by purpose. The module of the same name in this package has it as VERB.
PURPOSES = {
    "see what is going on": {
        "top": "watch the sessions, and answer them with single keys",
        "ls": "list the sessions",
        "status": "show one session",
        "explain": "say why a session is in its state, and what happens next",
        "read": "show an agent's conversation, whether it runs or not",
        "diff": "show what a session has changed in its repository",
        "logs": "show a session's scrollback, whether it runs or not",
        "events": "show the log of decisions",
        "usage": "show the tokens that agents have used, and their cost",
    },
    "talk to a session": {
        "send": "give an agent a prompt, once",
        "answer": "answer the question that an agent has open",
        "interrupt": "end the turns of agents",
        "cancel": "withdraw prompts that are still queued",
        "receipts": "show what became of prompts",
        "type": "send keystrokes to a shell or a command",
        "attach": "open a session in this terminal",
    },
    "define sessions": {
        "add": "define a session and start it",
        "set": "change the definitions of sessions, from their next runs",
        "rename": "give a session another name",
        "apply": "make the sessions match a file",
        "export": "print the sessions as a file for apply",
        "discover": "find agents that run outside hostagent",
        "rm": "stop sessions and forget them",
    },
    "run sessions": {
        "start": "start sessions that are down",
        "stop": "stop sessions; they stay down across reboots",
        "restart": "restart sessions in place, keeping their conversations",
        "wait": "wait until sessions are in a state",
        "schedule": "prompt an agent, or start a command again, at set times",
        "lease": "take, renew, finish, release or list claims on outstanding work",
    },
    "look after the box": {
        "setup": "install the units, turn lingering on and start the watchdog",
        "doctor": "check the set-up, and say how to mend it",
        "metrics": "print the Prometheus metrics",
        "backup": "write the sessions and their conversations to a private file",
        "restore": "replace the sessions with those of a backup",
    },
}
VERBS = {name: summary for verbs in PURPOSES.values() for name, summary in verbs.items()}

# argparse looks on the disk for a translation of each of its messages, which costs a twentieth of a verb's time.
argparse._ = lambda message: message  # type: ignore[attr-defined]


class Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        # Without a width, argparse imports shutil for the terminal's, which is a tenth of the time that `ls` takes.
        options["formatter_class"] = lambda prog: argparse.RawDescriptionHelpFormatter(
            prog, max_help_position=28, width=80
        )
        super().__init__(allow_abbrev=False, **options)

    def error(self, message: str) -> NoReturn:
        misplaced = message.startswith("unrecognized arguments: -H")
        raise BadInputError(message, "-H goes before the verb" if misplaced else f"see: {self.prog} --help")


def checked(parse: Callable[[str], Value]) -> Callable[[str], Value]:
    """Return an argument type that reports the rule which a value breaks."""

    def convert(text: str) -> Value:
        try:
            return parse(text)
        except ValueError as rule:
            raise argparse.ArgumentTypeError(str(rule)) from None

    return convert


def load(name: str) -> Verb:
    if name not in VERBS:
        raise BadInputError(f"there is no verb {name}", "list the verbs with: hostagent --help")
    verb: Verb = importlib.import_module(f"{__name__}.{name}").VERB
    return verb


def parser(name: str) -> Parser:
    verb, summary = load(name), VERBS[name]
    examples = "".join(f"\n  {line.strip()}" for line in verb.examples.strip().splitlines())
    made = Parser(
        prog=f"hostagent {name}", description=f"{summary[0].upper()}{summary[1:]}.", epilog=f"examples:{examples}"
    )
    verb.configure(made)
    return made


def parse(name: str, words: list[str]) -> argparse.Namespace:
    made, command = parser(name), None
    if load(name).takes_command and "--" in words:
        words, command = words[: words.index("--")], words[words.index("--") + 1 :]
    arguments, rest = made.parse_known_args(words)
    if rest:  # such as TEXT after an option; the slower parser is needed only then, and cannot do subcommands
        if made._subparsers:
            made.error(f"unrecognized arguments: {' '.join(rest)}")
        arguments = made.parse_intermixed_args(words)
    arguments.words = command
    return arguments


def overview() -> str:
    listed = "\n\n".join(
        "\n".join([f"{purpose}:", *(f"  {name:<9} {summary}" for name, summary in verbs.items())])
        for purpose, verbs in PURPOSES.items()
    )
    return f"""usage: hostagent [-H HOST[,HOST...]] VERB [ARGUMENTS]

Keeps coding agents, shells and commands running, and working, across logouts,
crashes and reboots.

{listed}

examples:
  hostagent add api --agent claude -C ~/api --prompt 'Fix the failing tests'
  hostagent add load -- vmstat 60
  hostagent ls --needs-me
  hostagent -H box1,box2 ls        (any verb, on other hosts, over ssh)

exit codes: 0 done, 1 failed, 2 bad input, 3 not (yet) so, 4 no such session
Each verb has its own --help."""
