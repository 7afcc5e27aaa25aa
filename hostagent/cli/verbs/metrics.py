"""metrics: print the Prometheus metrics."""

import argparse
import sys

from prometheus_client import generate_latest

from hostagent.cli import output
from hostagent.cli.console import connect
from hostagent.cli.verbs import Verb
from hostagent.service import metrics


def _run(arguments: argparse.Namespace) -> None:
    collector = metrics.SessionCollector(connect(arguments))
    if arguments.json:
        samples = (sample for family in collector.collect() for sample in family.samples)
        output.print_json([{"name": x.name, "labels": x.labels, "value": x.value} for x in samples])
    else:
        sys.stdout.buffer.write(generate_latest(metrics.registry(collector)))


VERB = Verb(output.json_option, _run, "hostagent metrics | grep resumed_idle")
