"""metrics."""

import argparse
import sys

from prometheus_client import generate_latest

from hostagent.cli import output, waiting
from hostagent.cli.verbs import Verb
from hostagent.service import metrics


def _run(arguments: argparse.Namespace) -> None:
    collector = metrics.SessionCollector(waiting.lenient_context())
    if arguments.json:
        samples = (sample for family in collector.collect() for sample in family.samples)
        output.print_json([{"name": x.name, "labels": x.labels, "value": x.value} for x in samples])
    else:
        sys.stdout.buffer.write(generate_latest(metrics.registry(collector)))


METRICS = Verb(output.json_option, _run, "hostagent metrics | grep resumed_idle")
