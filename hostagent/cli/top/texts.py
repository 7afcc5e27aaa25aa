"""The texts that `top` shows of one session: its question, its conversation or output, and its changes."""

from collections import deque
from collections.abc import Iterable

from hostagent.cli.summaries import Report
from hostagent.cli.top import drawing
from hostagent.cli.top.board import Line, Page
from hostagent.model.errors import HostagentError
from hostagent.model.session import PLAIN_BACKENDS
from hostagent.service import conversations, diff, logs
from hostagent.service.context import Context
from hostagent.service.conversations import MessageReport

PREVIEWED = 60  # messages or lines
LONGEST_PREVIEWED = 4000  # characters of one message
MOST_MESSAGES = 2000
MOST_DIFF_LINES = 20_000
_MARKS = {"prompt": ("bold", "> "), "answer": ("", ""), "tool": ("ansicyan", "· "), "error": ("ansired", "! ")}
_DIFF_STYLES = {"diff ": "bold", "+++ ": "bold", "--- ": "bold", "@@": "ansicyan", "+": "ansigreen", "-": "ansired"}


def _messages(found: Iterable[MessageReport], most: int, longest: int) -> list[Line]:
    return [(_MARKS[x.kind][0], _MARKS[x.kind][1] + x.text[-longest:]) for x in deque(found, most)]


def preview(context: Context, report: Report) -> list[Line]:
    """Return the end of an agent's last turn, or of a program's output."""
    try:
        if report["backend"] in PLAIN_BACKENDS or report["state"] == "failed":
            return [("", line) for line in logs.read(context, report["name"]).lines[-PREVIEWED:]]
        found = _messages(conversations.read(context, report["name"], last=True), PREVIEWED, LONGEST_PREVIEWED)
        return found or [("", "It has had no turn yet.")]
    except HostagentError as error:
        return [("ansired", error.cause)]


def whole(context: Context, report: Report) -> Page:
    """Return the open question, or else the conversation or the output, which opens at its end."""
    name = report["name"]
    if question := report["question"]:
        return Page(f"{name} asks ({question['id']})", drawing.question_lines(question), question=question)
    if report["backend"] in PLAIN_BACKENDS:
        lines = [("", line) for line in logs.read(context, name).lines]
    else:
        lines = _messages(conversations.read(context, name), MOST_MESSAGES, 25 * LONGEST_PREVIEWED)
        lines = [("ansiyellow", f"For earlier messages: hostagent read {name}")] * (len(lines) == MOST_MESSAGES) + lines
    return Page(name, lines, top=10**9)


def changes(context: Context, report: Report) -> Page:
    found = diff.of(context, report["name"])
    counts = [
        ("bold", f"{x.path} " + ("binary" if x.added is None else f"+{x.added} -{x.removed}")) for x in found.files
    ]
    patch = found.text.split("\n")
    lines = [
        (next((x for start, x in _DIFF_STYLES.items() if line.startswith(start)), ""), line)
        for line in patch[:MOST_DIFF_LINES]
    ]
    more = [("ansiyellow", f"For the rest: hostagent diff {found.session}")] * (len(patch) > MOST_DIFF_LINES)
    return Page(
        f"{found.session}: changes", [*counts, ("", ""), *lines, *more] if counts else [("", "Nothing has changed.")]
    )
