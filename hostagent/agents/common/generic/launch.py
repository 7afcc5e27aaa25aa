"""How a declared agent is started."""

import json
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated, NamedTuple

from hostagent.agents.common.base import ALIVE_COMMAND, Launch, filled, hook_command, placeholders, take_option, without
from hostagent.agents.common.declarations import Mistakes, Regex

_PLACEHOLDERS = ("run", "home", "directory", "conversation", "transcript", "briefing", "hooks")


def _word_mistakes(word: str) -> Mistakes:
    for name in sorted(set(placeholders(word)) - set(_PLACEHOLDERS)):
        yield (), f"${name} is not known; expected one of ${', $'.join(_PLACEHOLDERS)}"


def _resume_mistakes(words: Sequence[str]) -> Mistakes:
    if not {"conversation", "transcript"} & {name for word in words for name in placeholders(word)}:
        yield (), "it must hold $conversation or $transcript, because hostagent resumes by exact id"


def _env_mistakes(env: Mapping[str, str]) -> Mistakes:
    for name in env:
        if not re.fullmatch(r"(?!HOSTAGENT_)[A-Za-z_][A-Za-z0-9_]*", name):
            yield (name,), "expected a variable's name that does not begin with HOSTAGENT_"


def _name_mistakes(names: Iterable[str]) -> Mistakes:
    for name in names:
        if not re.fullmatch(r"(?:\w[\w.-]*/)*\w[\w.-]*", name):
            yield (name,), "expected a relative path of letters, digits, dots and dashes"


Word = Annotated[str, _word_mistakes]


class Launching(NamedTuple):
    resume: Annotated[Sequence[Word], _resume_mistakes]
    new: Sequence[Word] = ()  # hostagent chooses the id if these hold $conversation
    always: Sequence[Word] = ()
    trust: Sequence[Word] = ()
    briefing: Sequence[Word] = ()
    native: Sequence[Word] = ()
    env: Annotated[Mapping[str, Word], _env_mistakes] = {}
    files: Annotated[Mapping[str, str], _name_mistakes] = {}  # written to $run
    copies: Annotated[Sequence[str], _name_mistakes] = ()  # files beside the declaration, which are copied to $run

    def arguments(self, launch: Launch) -> list[str]:
        optional = ((launch.trust, self.trust), (launch.briefing, self.briefing), (launch.native, self.native))
        first = self.resume if launch.conversation else self.new
        return [*first, *self.always, *(word for wanted, words in optional if wanted for word in words)]

    def contents(self, beside: str, values: Mapping[str, str]) -> dict[str, str]:
        copied = {name: read(os.path.join(beside, name)) for name in self.copies}
        return copied | {name: filled(text, values) for name, text in self.files.items()}


def read(path: str) -> str:
    with open(path, encoding="utf-8-sig", errors="surrogateescape") as file:
        return file.read()


def hook_settings(events: Iterable[str], signs_of_life: Iterable[str]) -> str:
    """Return the value of `hooks` for the settings of an agent that follows Claude Code's form."""
    commands = dict.fromkeys(signs_of_life, ALIVE_COMMAND) | {event: hook_command(event) for event in events}
    return json.dumps({event: [{"hooks": [{"type": "command", "command": x}]}] for event, x in commands.items()})


def _names_mistakes(names: Mapping[str, str]) -> Mistakes:
    return [] if names else [((), "it needs at least one mode")]


class Modes(NamedTuple):
    """Permission modes, which a person can change while the agent runs."""

    option: str  # takes a mode
    # The option's value for each word of the hooks and the screen. The first is the narrowest mode.
    names: Annotated[Mapping[str, str], _names_mistakes]
    pattern: Regex = ""  # its first group is the word on the screen
    bypass: str = ""  # the mode that only the user's own arguments can give
    bypass_switches: Sequence[str] = ()

    def named(self, word: str) -> str:
        return self.names.get(word, word)

    def applied(self, args: Sequence[str], mode: str | None) -> tuple[Sequence[str], bool]:
        """Return the arguments that bring back the last mode and never a wider one, and whether that mode is lost."""
        if mode is None:
            return args, False
        if mode == self.bypass:
            return args, not ({*self.bypass_switches} & {*args} or mode in take_option(args, self.option)[0])
        known = [*self.names.values()]
        rest = without(args, self.bypass_switches, [self.option])
        return [*rest, self.option, mode if mode in known else known[0]], mode not in known
