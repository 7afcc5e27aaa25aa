"""apply: make the sessions match a file."""

import argparse
import os
import sys
from collections.abc import Sequence

from hostagent.cli import output, shared_options
from hostagent.cli.console import connect
from hostagent.cli.verbs import Verb
from hostagent.config import sessions_file, yaml_file
from hostagent.model.errors import BadInputError
from hostagent.service import apply
from hostagent.service.apply import Source, Step


def _configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="YAML, or - for standard input")
    parser.add_argument("--dry-run", action="store_true", help="show the plan, and change nothing")
    parser.add_argument("--prune", action="store_true", help="remove the sessions that this file no longer declares")
    shared_options.add_patience(parser)
    output.json_option(parser)
    parser.set_defaults(carried=None)


def _read(path: str, home: str) -> tuple[str, str, bytes, str]:
    """Return a file's name in messages, its origin, its content and its folder. A pipe has no origin or folder."""
    if path == "-" and sys.stdin.isatty():
        raise BadInputError("standard input is a terminal", "name a file, or pipe one in")
    data = output.read_input(path, yaml_file.LARGEST_FILE)
    if path == "-" or not os.path.isfile(path):
        return "standard input" if path == "-" else path, apply.STANDARD_INPUT, data, home
    return path, os.path.realpath(path), data, os.path.dirname(os.path.realpath(path))


def carry(arguments: argparse.Namespace) -> dict[str, object]:
    """Return what -H sends: the file, with the variables and the prompt files of this machine that it names."""
    name, origin, data, folder = _read(arguments.file, os.path.expanduser("~"))
    declared = sessions_file.read(name, data, folder)
    unvalued = {variable for x in declared for variable, value in x.env.items() if value is None}
    return {
        "name": name,
        "origin": origin if origin == apply.STANDARD_INPUT else f"{os.uname().nodename}:{origin}",
        "data": data.decode("latin-1"),
        "environ": {variable: os.environ[variable] for variable in unvalued if variable in os.environ},
        "prompts": {x.name: apply.prompt_file(folder, x).decode("latin-1") for x in declared if x.prompt_file},
    }


def _source(arguments: argparse.Namespace, home: str) -> Source:
    if carried := arguments.carried:
        declared = sessions_file.read(carried["name"], carried["data"].encode("latin-1"), home)
        return Source(
            carried["origin"], declared, carried["environ"], lambda x: carried["prompts"][x.name].encode("latin-1")
        )
    return apply.source(*_read(arguments.file, home))


def _remark(step: Step) -> str:
    running = step.record and step.record.run
    remark = {
        "add": f"{step.spec.backend} in {step.spec.directory}",
        "change": ", ".join(step.keys) + (" (from its next run)" if running and step.keys != ["schedules"] else ""),
        "done": "it has done its lease and was removed, so it is not added again",
        "keep": "no longer in the file; --prune removes it",
    }.get(step.action)
    return "; ".join(filter(None, [remark, "now belongs to this file" if step.adopts else None]))


def _show(steps: Sequence[Step], arguments: argparse.Namespace) -> None:
    changed = any(step.action in ("add", "change", "remove") for step in steps)
    if arguments.json:
        plan = [{"name": x.name, "action": x.action, "keys": x.keys, "adopted": x.adopts} for x in steps]
        output.print_json({"changed": changed, "dry_run": arguments.dry_run, "plan": plan})
        return
    room = max((len(step.name) for step in steps), default=0)
    lines = [f"{step.action:<9}  {step.name:<{room}}  {_remark(step)}".rstrip() for step in steps]
    stale = [x.name for x in steps if x.action == "change" and x.keys != ["schedules"] and x.record and x.record.run]
    if not changed:
        lines.append("nothing to change")
    elif arguments.dry_run:
        lines.append("this was a dry run: nothing was changed")
    elif stale:
        lines.append(f"to use the changes now: hostagent restart {' '.join(stale)}")
    output.say("\n".join(lines))


def _apply(arguments: argparse.Namespace) -> int:
    context = connect(arguments, warn=False)
    steps = apply.apply(context, _source(arguments, context.paths.home), arguments.prune, arguments.dry_run)
    _show(steps, arguments)
    sys.stdout.flush()
    return (
        0
        if arguments.dry_run
        else output.report_all(apply.follow_through(context, steps, shared_options.patience(arguments)))
    )


VERB = Verb(
    _configure,
    _apply,
    """hostagent apply sessions.yaml --dry-run
    hostagent apply sessions.yaml --prune
    hostagent -H box1,box2 apply sessions.yaml""",
)
