"""doctor: check the set-up."""

import argparse
import sys
import textwrap

from hostagent.cli import output
from hostagent.cli.verbs import Verb
from hostagent.host import paths as host_paths
from hostagent.model.values import printable
from hostagent.service import doctor
from hostagent.service.doctor import Check


def _print(finding: Check) -> None:
    """Print a result. Lines are broken at spaces only, so that a path can still be copied."""
    room = output.columns() or 80
    label = output.coloured(f"{finding.result:<8}", finding.result) + f"{finding.check:<9}"
    for text in filter(None, [finding.detail, finding.fix and f"fix: {finding.fix}"]):
        for line in textwrap.wrap(printable(text), max(room - 17, 20), break_on_hyphens=False, break_long_words=False):
            spare = max(room - len(line), 0)
            if spare < 17 and label.strip():
                print(label.rstrip())
            print((label if spare >= 17 else " " * spare) + line)
            label = " " * 17
    sys.stdout.flush()


def _options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--test-notification", action="store_true", help="send a test to notify and each of notify_urls"
    )
    output.json_option(parser)


def _run(arguments: argparse.Namespace) -> int:
    show = (lambda _: None) if arguments.json else _print
    checks = doctor.examine(host_paths.find(), show, arguments.test_notification)
    wrong = list(dict.fromkeys(x.check for x in checks if x.result == "failed"))
    if arguments.json:
        output.print_json({"ok": not wrong, "checks": checks})
    elif wrong:
        print("\n" + textwrap.fill(f"to mend: {', '.join(wrong)}", 80))
    else:
        print("\nnothing is wrong" + ", apart from the warnings" * any(x.result == "warning" for x in checks))
    return 1 if wrong else 0


VERB = Verb(_options, _run, "hostagent doctor\nhostagent doctor --test-notification\nhostagent -H box1,box2 doctor")
