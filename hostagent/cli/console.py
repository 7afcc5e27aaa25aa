"""What a person at a terminal sees of a service's work, and how the verbs open the store."""

import argparse
import contextlib
import os
import sys

from hostagent.cli import output
from hostagent.model.values import printable, show_duration
from hostagent.service.context import Context
from hostagent.service.observer import Observer


class Console(Observer):
    def __init__(self, arguments: argparse.Namespace) -> None:
        self._is_json = getattr(arguments, "json", False)
        self._agrees = getattr(arguments, "yes", False)
        self._shown = ""

    def waiting(self, what: str, seconds: float) -> None:
        line = f"{printable(what)} ({show_duration(seconds)})" if what else ""
        if line != self._shown and sys.stderr.isatty():
            with contextlib.suppress(OSError):  # the terminal may have gone
                room = (os.get_terminal_size(2).columns or 80) - 1
                print(f"\r\x1b[K{output.fit(line, room).rstrip()}", end="", file=sys.stderr, flush=True)
            self._shown = line

    def note(self, text: str) -> None:
        if not self._is_json:
            print("\n".join(output.wrapped("", line) for line in text.split("\n")), flush=True)

    def progress(self, text: str) -> None:
        self.waiting("", 0)
        print(printable(text), file=sys.stderr)

    def warn(self, text: str) -> None:
        self.waiting("", 0)
        output.warn(text)

    def confirm(self, question: str) -> None:
        if not self._agrees:
            output.confirm(question)


def connect(arguments: argparse.Namespace, warn: bool = True) -> Context:
    """Open the store. `warn` names any mistakes in the settings, for a verb that works in spite of them."""
    context = Context(observer=Console(arguments))
    for problem in context.settings_error.problems if warn and context.settings_error else []:
        output.warn(problem)
    return context
