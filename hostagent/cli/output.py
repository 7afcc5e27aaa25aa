"""Writing for a person at a terminal, or for a program."""

import argparse
import json
import os
import sys
import time
from collections.abc import Sequence
from typing import TYPE_CHECKING

from hostagent.host import files
from hostagent.model.errors import FileProblemsError, HostagentError
from hostagent.model.values import as_json, printable

if TYPE_CHECKING:
    from hostagent.service.reports import EventReport, QuestionReport

_COLOURS = {
    **dict.fromkeys(("working", "running", "confirmed", "done", "ok"), "32"),
    **dict.fromkeys(("queued", "starting", "sent", "unknown", "warning"), "33"),
    **dict.fromkeys(("blocked", "failed", "unconfirmed", "expired", "cancelled", "rejected", "stranded"), "31"),
    **dict.fromkeys(("stopped", "finished", "parked", "released"), "2"),
}


def json_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON")


def print_json(value: object) -> None:
    print(json.dumps(as_json(value), indent=2 if sys.stdout.isatty() else None))


def say(text: str) -> None:
    print(printable(text, keep="\n"))


def reply(text: str) -> None:
    """Print an agent's answer. A program gets it as it is."""
    print(printable(text, keep="\n\t") if sys.stdout.isatty() else text)


def warn(text: str) -> None:
    print(f"hostagent: {printable(text)}", file=sys.stderr)


def report(error: HostagentError) -> None:
    if error.output:
        print(printable(error.output, keep="\n"), file=sys.stderr)
    for cause in error.problems if isinstance(error, FileProblemsError) else [error.cause]:
        warn(cause)
    print(f"hint: {printable(error.hint)}", file=sys.stderr)


def report_all(errors: Sequence[HostagentError]) -> int:
    """Report each error, and return the exit code of the first."""
    for error in errors:
        report(error)
    return errors[0].exit_code if errors else 0


def styled(text: str, style: str | None) -> str:
    colourful = style and sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    return f"\x1b[{style}m{text}\x1b[0m" if colourful else text


def coloured(text: str, state: str) -> str:
    return styled(text, _COLOURS.get(state.partition(":")[0].strip()))


def columns() -> int | None:
    """Return the terminal's width, or None if the output is not a terminal."""
    return (os.get_terminal_size(1).columns or 80) if sys.stdout.isatty() else None


def width(text: str) -> int:
    if text.isascii():
        return len(text)
    import unicodedata

    return sum(0 if unicodedata.combining(c) else 2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in text)


def fit(text: str, room: int) -> str:
    if (used := width(text)) <= room:
        return text + " " * (room - used)
    text = text[:room]
    while text and width(text) >= room:
        text = text[:-1]
    return f"{text}…" + " " * (room - width(text) - 1)


def clipped(line: str) -> str:
    """Cut a line to the terminal's width."""
    room = columns()
    return fit(line, room).rstrip() if room else line


def table(header: Sequence[str], rows: Sequence[Sequence[str]], optional: Sequence[str] = ()) -> str:
    """Lay out a table that fits the terminal.

    The `optional` columns are dropped first, in order. Then the last column is cut, which is free text, and only then
    the widest of the others, which people copy from.
    """
    cells = [list(header), *([printable(cell) for cell in row] for row in rows)]
    widths = {title: max(width(row[index]) for row in cells) for index, title in enumerate(header)}
    if room := columns():
        for title in optional:
            if sum(min(x, 40) + 2 for x in widths.values()) - 2 > room:
                widths.pop(title, None)
        excess = sum(widths.values()) + 2 * len(widths) - 2 - room
        widths[header[-1]] -= max(min(excess, widths[header[-1]] - 12), 0)
        while sum(widths.values()) + 2 * len(widths) - 2 > room and max(widths.values()) > 4:
            widths[max(reversed(widths), key=widths.__getitem__)] -= 1
    lines = []
    for row in cells:
        shown = [(title, fit(cell, widths[title])) for title, cell in zip(header, row, strict=True) if title in widths]
        lines.append("  ".join(coloured(cell, cell) if title == "STATE" else cell for title, cell in shown).rstrip())
    return "\n".join([styled(lines[0], "1"), *lines[1:]])


def wrapped(label: str, text: str) -> str:
    """Wrap a text to the terminal's width, with further lines indented under the first."""
    room = columns()
    if room is None or len(label + text) <= room:
        return label + text
    import textwrap

    return textwrap.fill(text, room, initial_indent=label, subsequent_indent=" " * len(label), break_on_hyphens=False)


def local_time(wall: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(wall))


def event_line(event: "EventReport", named: bool = True) -> str:
    return f"{local_stamp(event.at)} {event.session + ' ' if named else ''}{event.kind}: {event.reason}"


def question(asked: "QuestionReport") -> str:
    """Return a question whole, behind a bar, so that none of its lines can pass for hostagent's own."""
    lines = [*asked.text.splitlines(), *(f"[{number}] {choice}" for number, choice in enumerate(asked.choices, 1))]
    shown = [wrapped("  | ", printable(line.expandtabs(4))).replace("\n    ", "\n  | ").rstrip() for line in lines]
    return "\n".join([f"Question {asked.id} ({asked.kind}):", *shown])


def local_stamp(stamp: str) -> str:
    """Return a report's time in the local zone."""
    from hostagent.service import reports

    return local_time(reports.wall_of(stamp))


def confirm(question: str) -> None:
    """Ask a person at a terminal, and raise an error unless they agree. A program is not asked."""
    if sys.stdin.isatty() and sys.stderr.isatty():
        print(f"{question} [y/N] ", end="", file=sys.stderr, flush=True)
        if sys.stdin.readline().strip().lower() not in ("y", "yes"):
            raise HostagentError("nothing was changed", "answer y, or pass --yes")


def read_input(path: str, largest: int) -> bytes:
    """Read a file, or standard input for -. One byte past the limit is enough to refuse it."""
    return sys.stdin.buffer.read(largest + 1) if path == "-" else files.read_given(path, largest)
