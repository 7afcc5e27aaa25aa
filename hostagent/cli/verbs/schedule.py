"""schedule: add, list or remove schedules."""

import argparse
import os

from hostagent.cli import output
from hostagent.cli.console import connect
from hostagent.cli.verbs import Verb
from hostagent.model.errors import BadInputError
from hostagent.model.schedules import Schedule
from hostagent.service import schedules
from hostagent.service.schedules import ScheduleReport


def _configure(parser: argparse.ArgumentParser) -> None:
    parser.usage = (
        "hostagent schedule add ID --session NAME --on CALENDAR [--fresh] [TEXT|-]\n"
        "       hostagent schedule ls [--session NAME]\n"
        "       hostagent schedule rm ID"
    )
    parser.add_argument("action", metavar="ACTION", choices=("add", "ls", "rm"), help="add, ls or rm")
    parser.add_argument("given", nargs="*", metavar="ID TEXT", help="TEXT is an agent's prompt; - is standard input")
    parser.add_argument("--session", metavar="NAME", help="the agent to prompt, or the command to start again")
    parser.add_argument("--on", metavar="CALENDAR", help="when, as systemd writes it: daily, 'Mon..Fri 07:30'")
    parser.add_argument("--fresh", action="store_true", help="begin a new conversation each time")
    output.json_option(parser)


def _table(found: list[ScheduleReport]) -> str:
    rows = [
        (
            x.id,
            x.session,
            x.on,
            output.local_stamp(x.next_at) if x.next_at else "never",
            f"{output.local_stamp(x.last_at)} {x.last_result}" if x.last_at else "-",
        )
        for x in found
    ]
    return output.table(("ID", "SESSION", "ON", "NEXT", "LAST"), rows, optional=("ON",)) if rows else "no schedules"


def _wanted(arguments: argparse.Namespace) -> Schedule:
    if not (arguments.session and arguments.on and 1 <= len(arguments.given) <= 2):
        raise BadInputError("expected an id, --session, --on and at most one text", "see: hostagent schedule --help")
    key, text = arguments.given[0], next(iter(arguments.given[1:]), None)
    if text == "-":
        text = os.fsdecode(output.read_input("-", schedules.LARGEST_PROMPT))
    return Schedule(key, arguments.on, text, arguments.fresh)


def _run(arguments: argparse.Namespace) -> None:
    context, action = connect(arguments), arguments.action
    if action != "add" and (len(arguments.given) != (action == "rm") or arguments.on or arguments.fresh):
        raise BadInputError("expected `schedule ls` or `schedule rm ID`", "see: hostagent schedule --help")
    if action == "ls":
        listed = schedules.ls(context, arguments.session)
        return output.print_json(listed) if arguments.json else print(_table(listed))
    if action == "add":
        found = schedules.add(context, arguments.session, _wanted(arguments))
        said = f"is next due at {output.local_stamp(found.next_at)}" if found.next_at else "is due no more"
    else:
        found, said = schedules.remove(context, arguments.given[0]), "is removed"
    return output.print_json(found) if arguments.json else output.say(f"schedule {found.id} of {found.session} {said}")


VERB = Verb(
    _configure,
    _run,
    """hostagent schedule add nightly --session api --on 03:00 --fresh 'Update the dependencies'
    hostagent schedule add report --session report --on 'Mon..Fri 07:30 Europe/Berlin'
    hostagent schedule ls
    hostagent schedule rm nightly""",
)
