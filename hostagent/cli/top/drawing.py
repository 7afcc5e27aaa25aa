"""The rows of `top`'s screen, for any size of terminal."""

import time
from collections.abc import Iterable, Sequence

from hostagent.cli import output, summaries
from hostagent.cli.summaries import Report
from hostagent.cli.top.board import Board, Line, Page
from hostagent.model.values import printable, show_duration
from hostagent.service import reports

_HEADINGS = {"you": "Your move", "agent": "The agent's move", "world": "Waiting for the world", "-": "Nothing owed"}
_COLOURS = {"you": "ansired", "agent": "ansigreen", "world": "ansicyan", "-": ""}
FEWEST_ROWS = 3  # of the list, beside a long question

HELP = """\
up, down, j, k: choose a session, or scroll
PgUp, PgDn, g, G: go further, or to an end
Enter, a: attach; Ctrl-b d comes back here
y, n: allow or deny what it asks
1 to 9: take that choice
r: reply in words, or deny with a reason
s: send a prompt
i: interrupt its turn
v: read its question or conversation
d: see what it has changed
q, Esc: close this page; q then quits"""


def wrap(lines: Iterable[Line], columns: int) -> list[Line]:
    """Break lines to fit, at a space where there is one. Nothing is dropped, and no character drives the terminal."""
    rows = []
    for style, text in lines:
        for line in text.split("\n"):
            rest = printable(line.removesuffix("\r").expandtabs(4))
            start = 0
            while (end := _break(rest, start, columns)) < len(rest):
                rows.append((style, rest[start:end]))
                start = end
            rows.append((style, rest[start:]))
    return rows


def _break(text: str, start: int, columns: int) -> int:
    end = start + columns
    while end > start + 1 and (excess := output.width(text[start:end]) - columns) > 0:
        end -= (excess + 1) // 2
    space = text.rfind(" ", start + columns // 2, end)
    return space + 1 if end < len(text) and space > 0 else end


def question_lines(question: Report) -> list[Line]:
    choices = [("bold", f"[{number}] {choice}") for number, choice in enumerate(question["choices"], 1)]
    return [("", question["text"]), *choices]


def screen(board: Board, columns: int, rows: int) -> list[Line]:
    """Return all the rows but the last, and record in the board which question they show."""
    if board.page:
        return _page(board, board.page, columns, rows)
    head = wrap((("ansired", trouble) for trouble in board.troubles), columns)
    listed, selected = _list(board, columns)
    report, room = board.current, rows - len(head)
    if report is None:
        board.note_shown(None, False, time.monotonic())
        return head + wrap([("", "There are no sessions. Make one with: hostagent add NAME")], columns)
    question = report["question"]
    if question:
        body = wrap(question_lines(question), columns)
        list_room = min(len(listed), max(room - 1 - len(body), FEWEST_ROWS))
    else:
        body = wrap(board.preview[1] if board.preview[0] == board.selected else (), columns)
        list_room = min(len(listed), max(room * 3 // 5, FEWEST_ROWS))
    body_room = max(room - list_room - 1, 0)
    board.note_shown(question, len(body) <= body_room, time.monotonic())
    if not question:
        note = wrap([(_COLOURS[summaries.move(report)], _more(report))], columns)[:body_room] if _more(report) else []
        body = note + body[max(len(body) - body_room + len(note), 0) :]
    elif len(body) > body_room:
        body = [*body[: max(body_room - 1, 0)], ("ansiyellow", "… press v for the rest")][:body_room]
    first = max(min(selected - list_room // 2, len(listed) - list_room), 0)
    return [*head, *listed[first : first + list_room], _rule(_title(report), columns), *body]


def _more(report: Report) -> str:
    """Return the session's line without its last answer, which the preview has."""
    return summaries.line(report | {"last_reply": None})


def _title(report: Report) -> str:
    if question := report["question"]:
        return f"{report['name']} asks ({question['id']})"
    parts = [report["name"], summaries.state(report), report["backend"], report["branch"], report["directory"]]
    return " · ".join(filter(None, parts))


def _rule(title: str, columns: int) -> Line:
    title = output.fit(printable(f"─ {title} "), columns).rstrip()
    return "bold", (f"{title} " + "─" * columns)[: len(title) + columns - output.width(title)]


def _list(board: Board, columns: int) -> tuple[list[Line], int]:
    """Return the rows of the sessions under their headings, and which row is selected."""
    moves = [summaries.move(report) for report in board.sessions]
    names = min(max((len(report["name"]) for report in board.sessions), default=0), max(columns // 3, 12))
    rows: list[Line] = []
    selected, now = 0, time.time()
    for index, (report, move) in enumerate(zip(board.sessions, moves, strict=True)):
        if index == 0 or move != moves[index - 1]:
            rows.append((f"bold {_COLOURS[move]}", f"{_HEADINGS[move]} ({moves.count(move)})"))
        is_selected = report["name"] == board.selected
        selected = len(rows) if is_selected else selected
        text = f"{'>' if is_selected else ' '} {output.fit(report['name'], names)} {_cells(report, columns, now)}"
        rows.append(("reverse" if is_selected else "", output.fit(printable(text), columns)))
    return rows, selected


def _cells(report: Report, columns: int, now: float) -> str:
    state, line = summaries.state(report), summaries.line(report)
    if columns < 70:
        return line if line and report["state"] in ("idle", "blocked") else ": ".join(filter(None, [state, line]))
    age = show_duration(now - reports.wall_of(report["state_since"])).partition(" ")[0]
    return f"{state:<15} {'<1m' if age.endswith('s') else age:>3}  {line}"


def _page(board: Board, page: Page, columns: int, rows: int) -> list[Line]:
    if page.wrapped[0] != columns:
        page.wrapped = columns, wrap(page.lines, columns)
    body, room = page.wrapped[1], max(rows - 1, 1)
    page.top = max(min(page.top, len(body) - room), 0)
    last = min(page.top + room, len(body))
    board.note_shown(page.question, last == len(body), time.monotonic())
    return [_rule(f"{last}/{len(body)} {page.title}", columns), *body[page.top : last]]


def footer(board: Board, columns: int) -> Sequence[Line]:
    """Return the latest message, or else as many of the keys that apply as fit."""
    if board.message:
        return wrap([board.message], columns)[:4]
    report = board.current or {}
    question = board.page.question if board.page else report.get("question")
    keys = ["y allow", "n deny", "r reason"] if question and question["kind"] in ("permission", "plan") else []
    if question and question["kind"] == "choice":
        keys = [*["1-9 choose"] * bool(question["choices"]), "r reply", "n deny"]
    if board.page:
        keys += ["j/k scroll", "q back"]
    else:
        agent = (
            ["s send", "v view", "i interrupt", "d diff"] if report.get("backend") not in ("shell", "command") else []
        )
        keys += ["a attach", *agent, "q quit"] if report else ["q quit"]
    while len(keys) > 1 and len("  ".join([*keys, "? keys"])) > columns:
        keys.pop()
    return [("reverse", output.fit("  ".join([*keys, "? keys"]), columns))]
