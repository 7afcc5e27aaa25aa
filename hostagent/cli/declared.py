"""apply."""

import argparse
import os
import sys
from collections.abc import Sequence

from hostagent.cli import applying, coming_up, lifecycle, output, sessions_file, waiting
from hostagent.cli.applying import Source, Step
from hostagent.cli.verbs import Verb
from hostagent.config import yaml_file
from hostagent.host import programs
from hostagent.model.errors import BadInputError
from hostagent.policy import prompt_text
from hostagent.service.context import Context


def _configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="YAML, or - for standard input")
    parser.add_argument("--dry-run", action="store_true", help="show the plan, and change nothing")
    parser.add_argument("--prune", action="store_true", help="remove the sessions that this file no longer declares")
    coming_up.configure(parser)
    output.json_option(parser)
    parser.set_defaults(carried=None)


def _read(path: str, home: str) -> tuple[str, str, bytes, str]:
    """Its name in messages, its origin, its content and its folder. A pipe has no lasting name, and no folder."""
    if path == "-" and sys.stdin.isatty():
        raise BadInputError("standard input is a terminal", "name a file, or pipe one in")
    data = output.read_input(path, yaml_file.LARGEST_FILE)
    if path == "-" or not os.path.isfile(path):
        return "standard input" if path == "-" else path, applying.STANDARD_INPUT, data, home
    return path, os.path.realpath(path), data, os.path.dirname(os.path.realpath(path))


def _prompt_file(folder: str, path: str) -> bytes:
    return output.read_input(os.path.join(folder, path), prompt_text.LARGEST_PROMPT)


def carry(arguments: argparse.Namespace) -> dict[str, object]:
    """For -H: the file, with the variables and the prompt files of this machine that it names."""
    name, origin, data, folder = _read(arguments.file, os.path.expanduser("~"))
    declared = sessions_file.read(name, data, folder)
    unvalued = {variable for x in declared for variable, value in x.env.items() if value is None}
    return {
        "name": name,
        "origin": origin if origin == applying.STANDARD_INPUT else f"{os.uname().nodename}:{origin}",
        "data": data.decode("latin-1"),
        "environ": {variable: os.environ[variable] for variable in unvalued if variable in os.environ},
        "prompts": {x.name: _prompt_file(folder, x.prompt_file).decode("latin-1") for x in declared if x.prompt_file},
    }


def _source(arguments: argparse.Namespace, home: str) -> Source:
    if carried := arguments.carried:
        declared = sessions_file.read(carried["name"], carried["data"].encode("latin-1"), home)
        return Source(
            carried["origin"], declared, carried["environ"], lambda x: carried["prompts"][x.name].encode("latin-1")
        )
    name, origin, data, folder = _read(arguments.file, home)
    declared = sessions_file.read(name, data, folder)
    return Source(origin, declared, os.environ, lambda x: _prompt_file(folder, x.prompt_file or ""))


def _remark(step: Step) -> str:
    running = step.record and step.record.run
    remark = {
        "add": f"{step.spec.backend} in {step.spec.directory}",
        "change": ", ".join(step.keys) + (" (from its next run)" if running else ""),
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
    stale = [x.name for x in steps if x.action == "change" and x.record and x.record.run]
    if not changed:
        lines.append("nothing to change")
    elif arguments.dry_run:
        lines.append("this was a dry run: nothing was changed")
    elif stale:
        lines.append(f"to use the changes now: hostagent restart {' '.join(stale)}")
    output.say("\n".join(lines))


def _follow_through(context: Context, steps: Sequence[Step], arguments: argparse.Namespace) -> int:
    acted = {
        x: [step.record for step in steps if step.action == x and step.record] for x in ("add", "change", "remove")
    }
    for record in acted["add"] + acted["change"]:
        context.wake(record.session.id)
    if acted["remove"]:
        lifecycle.remove(context, acted["remove"], applying.BY)
    elif acted["change"]:
        context.db.scrub()
    return coming_up.wait_for_each(context, acted["add"], arguments, coming_up.check_opening)


def _apply(arguments: argparse.Namespace) -> int:
    context = waiting.strict_context()

    def need_a_launcher(steps: list[Step]) -> None:
        if any(step.action == "add" for step in steps) and not arguments.dry_run:
            programs.need_tmux()
            waiting.need_watchdog(context)

    source = _source(arguments, context.paths.home)
    steps = applying.apply(context, source, arguments.prune, arguments.dry_run, need_a_launcher)
    _show(steps, arguments)
    sys.stdout.flush()
    return 0 if arguments.dry_run else _follow_through(context, steps, arguments)


APPLY = Verb(
    _configure,
    _apply,
    """hostagent apply sessions.yaml --dry-run
    hostagent apply sessions.yaml --prune
    hostagent -H box1,box2 apply sessions.yaml""",
)
