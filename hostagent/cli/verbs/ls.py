"""ls: list the sessions."""

import argparse
import json
import os
import time
from collections.abc import Sequence
from typing import cast

from hostagent.cli import output, shared_options, summaries
from hostagent.cli.console import connect
from hostagent.cli.summaries import Report as Report
from hostagent.cli.verbs import Verb
from hostagent.model import values
from hostagent.model.values import printable, show_duration
from hostagent.service import overview, reports
from hostagent.service.context import Context

WATCH_EVERY = 1.0
# A terminal that is too narrow loses these columns, in this order.
_DULL = ("DIRECTORY", "CLIENT", "GROUP", "BACKEND", "BRANCH", "FOR")


def _configure(parser: argparse.ArgumentParser) -> None:
    shared_options.add_selection(parser)
    parser.add_argument(
        "--needs-me",
        action="store_true",
        help="only those that need a person: blocked, failed, stalled, or with a lease or prompt in trouble",
    )
    parser.add_argument("--watch", action="store_true", help="keep it up to date; Ctrl-C ends it")
    parser.set_defaults(remote=False)


def _from_home(path: str, home: str) -> str:
    return f"~{path[len(home) :]}" if f"{path}/".startswith(f"{home}/") else path


def render(found: list[Report], hosts: bool = False) -> str:
    """Lay out the table from the reports alone, so that those of other hosts can be shown too."""
    now, home, is_narrow = time.time(), os.path.expanduser("~"), (output.columns() or 80) < 60
    rows = [
        {
            "HOST": x["host"],
            "NAME": x["name"],
            "MOVE": summaries.move(x),
            "STATE": x["state"] if is_narrow else summaries.state(x),
            "FOR": show_duration(now - reports.wall_of(x["state_since"])),
            "BACKEND": x["backend"],
            "GROUP": x["group"] or "-",
            "CLIENT": "-" if x["pid"] is None else "attached" if x["attached"] else "background",
            "BRANCH": x.get("branch") or "-",
            "DIRECTORY": x["directory"] if hosts else _from_home(x["directory"], home),
            "NOTES": summaries.line(x),
        }
        for x in summaries.by_move(found)
    ]
    used = {"HOST": hosts, "GROUP": any(x["group"] for x in found), "BRANCH": any(x.get("branch") for x in found)}
    header = [title for title in rows[0] if used.get(title, True)]
    return output.table(header, [[row[title] for title in header] for row in rows], optional=_DULL)


def _reports(context: Context, arguments: argparse.Namespace) -> list[Report]:
    found = overview.ls(context, shared_options.selection(arguments), arguments.needs_me)
    return cast(list[Report], values.as_json(found))


def text(found: list[Report], arguments: argparse.Namespace, hosts: bool = False) -> str:
    if found:
        return render(found, hosts)
    if arguments.needs_me:
        return "nothing needs you"
    return (
        "no session matches"
        if arguments.group or arguments.agent or arguments.state
        else "no sessions; make one with: hostagent add NAME"
    )


class Board:
    """What --watch shows. A terminal is drawn anew each time; anything else gets each change."""

    def __init__(self, arguments: argparse.Namespace, hosts: bool = False) -> None:
        self._arguments, self._hosts = arguments, hosts
        self._shown: list[Report] | None = None
        self._trouble: Sequence[str] = ()

    def show(self, found: list[Report], trouble: Sequence[str] = ()) -> None:
        table = text(found, self._arguments, self._hosts) if found or not trouble else ""
        if (columns := output.columns()) and not self._arguments.json:
            lines = [output.coloured(output.fit(printable(x), columns).rstrip(), "failed") for x in trouble]
            lines += table.splitlines()
            room = max((os.get_terminal_size(1).lines or 24) - 1, 2)
            lines = lines if len(lines) <= room else [*lines[: room - 1], f"and {len(lines) - room + 1} more"]
            print("\x1b[H" + "".join(f"\x1b[K{line}\n" for line in lines) + "\x1b[J", end="", flush=True)
            return
        for line in trouble:
            if line not in self._trouble:
                output.warn(line)
        if found != self._shown:
            print(json.dumps(found) if self._arguments.json else table + "\n", flush=True)
        self._shown, self._trouble = found, trouble


def _run(arguments: argparse.Namespace) -> None:
    context, board = connect(arguments), Board(arguments)
    while arguments.watch:
        context.reload_settings()
        board.show(_reports(context, arguments))
        time.sleep(WATCH_EVERY)
    found = _reports(context, arguments)
    if arguments.json:
        output.print_json(found)
    else:
        print(text(found, arguments))
    for trouble in overview.troubles(context) if arguments.remote or not arguments.json else []:
        output.warn(trouble)


VERB = Verb(_configure, _run, "hostagent ls\nhostagent ls --needs-me\nhostagent ls --agent claude --watch")
