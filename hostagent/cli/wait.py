"""wait."""

import argparse

from hostagent.cli import lifecycle, selection, waiting
from hostagent.cli.verbs import Verb, checked
from hostagent.model import values
from hostagent.model.errors import NotYetError
from hostagent.policy import prompts, status
from hostagent.service import views
from hostagent.service.views import View


def _configure(parser: argparse.ArgumentParser) -> None:
    selection.configure(parser)
    parser.add_argument(
        "--until", metavar="STATE[,STATE]", type=checked(selection.states), required=True, help="any of these states"
    )
    parser.add_argument(
        "--timeout", metavar="DUR", type=checked(values.duration), help="give up with exit code 3 (default: never)"
    )


def _has_reached(view: View, states: list[str]) -> bool:
    """An agent with a prompt on its way is only between two turns, so `send --no-wait` and then `wait` is safe."""
    pending = prompts.having(view.record, "queued") or prompts.having(view.record, "sent")
    return view.state in states and not (view.state == "idle" and pending)


def _run(arguments: argparse.Namespace) -> None:
    context = waiting.lenient_context()
    seen = selection.select(context, arguments)
    found = [view.record for view in seen]
    left = [view.record for view in seen if not _has_reached(view, arguments.until)]
    with waiting.Wait(arguments.timeout) as wait:
        for _ in wait:
            while left and _has_reached(view := views.look_at(context, left[0].session.id), arguments.until):
                left.pop(0)
            if not left:
                wait.clear()
                lifecycle.show(context, arguments, found)
                return
            wait.what = waiting.describe(view)
            # Without a deadline, waiting for what only a person can bring about would be for ever.
            if (
                arguments.timeout is None
                and not status.comes_back(view.record)
                and view.state != "parked"
                and not view.record.run
            ):
                break
    raise NotYetError(
        f"{wait.what}, not {' or '.join(arguments.until)}", f"see why with: hostagent explain {left[0].name}"
    )


WAIT = Verb(
    _configure,
    _run,
    "hostagent wait api --until idle,blocked --timeout 1h\nhostagent wait --group builds --until finished,failed",
)
