"""discover: find agents that run outside hostagent."""

import argparse

from hostagent.cli import output
from hostagent.cli.verbs import Verb
from hostagent.host import paths as host_paths
from hostagent.model.values import printable
from hostagent.service import discover


def _run(arguments: argparse.Namespace) -> None:
    found = discover.discover(host_paths.find())
    if arguments.json:
        output.print_json(found)
        return
    for x in found:
        for remark in (f"{x.agent}, pid {x.pid}, in {x.directory}", *x.notes):
            print(output.styled(f"# {printable(remark)}", "2"))
        print(x.command, end="\n\n")
    print("# Quit each agent, then run its line." if found else "no agent of yours runs outside hostagent")


VERB = Verb(output.json_option, _run, "hostagent discover")
