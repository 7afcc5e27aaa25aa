"""usage: show the tokens that agents have used, and their cost."""

import argparse
from typing import get_args

from hostagent.cli import output, shared_options
from hostagent.cli.console import connect
from hostagent.cli.verbs import Verb, checked
from hostagent.model import values
from hostagent.service import usage
from hostagent.service.usage import UsageReport

_SUMS = UsageReport._fields[3:]


def _configure(parser: argparse.ArgumentParser) -> None:
    shared_options.add_selection(parser)
    parser.add_argument("--since", metavar="DUR", type=checked(values.duration), help="only the last DUR, such as 12h")
    parser.add_argument(
        "--by", type=str.lower, choices=get_args(usage.By), default="session", help="what a row is for (session)"
    )


def _cells(label: str, rows: list[UsageReport]) -> list[str]:
    costs = [row.cost_usd for row in rows if row.cost_usd is not None]
    counts = (sum(getattr(row, field) for row in rows) for field in _SUMS[:-1])
    cost = "-" if not costs else "<$0.01" if 0 < sum(costs) < 0.005 else f"${sum(costs):,.2f}"
    return [label, *(f"{count:,}" for count in counts), cost]


def _run(arguments: argparse.Namespace) -> None:
    context, by = connect(arguments), arguments.by
    found = usage.report(context, shared_options.selection(arguments), arguments.since, by)
    if arguments.json:
        output.print_json([{field: getattr(row, field) for field in (by, *_SUMS)} for row in found])
        return
    rows = [_cells(getattr(row, by) or "-", [row]) for row in found] + [_cells("(total)", found)] * (len(found) > 1)
    header = [by.upper(), "INPUT", "OUTPUT", "CACHE-READ", "CACHE-WRITE", "COST"]
    print(output.table(header, rows, optional=("CACHE-READ", "CACHE-WRITE")) if found else "no usage is recorded")
    for backend, quota in usage.quotas(context):
        resets = output.local_time(quota.resets_wall)
        output.say(f"{backend} has used {quota.used:.0%} of its {quota.window} quota, which resets at {resets}")


VERB = Verb(_configure, _run, "hostagent usage --since 12h\nhostagent usage --group reviews --by day")
