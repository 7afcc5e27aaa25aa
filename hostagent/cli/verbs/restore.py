"""restore: replace the store with a backup's."""

import argparse

from hostagent.cli import output
from hostagent.cli.console import Console
from hostagent.cli.verbs import Verb
from hostagent.host import paths
from hostagent.service import backup


def _configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="what hostagent backup has written")
    parser.add_argument("-y", "--yes", action="store_true", help="do not ask before the sessions are stopped")
    output.json_option(parser)


def _run(arguments: argparse.Namespace) -> None:
    restored = backup.restore(paths.find(), arguments.file, Console(arguments))
    if arguments.json:
        output.print_json(restored._asdict())
        return
    lines = [f"restored the backup of {output.local_stamp(restored.created_at)}; sessions: {len(restored.sessions)}"]
    lines += [
        f"{name}: prompts that may have been sent since are unconfirmed; see: hostagent receipts {name}"
        for name in restored.unconfirmed
    ]
    lines += [f"{name}: it is not in the backup, and is no longer a session" for name in restored.dropped]
    lines += [f"{name}: it cannot start yet: {cause}" for name, cause in restored.problems.items()]
    if restored.replaced:
        lines.append(f"what was replaced is in {restored.replaced}")
    if restored.sessions:
        lines.append("every session is stopped; resume them with: hostagent start --all")
    output.say("\n".join(lines))


VERB = Verb(_configure, _run, "hostagent restore ~/hostagent.backup")
