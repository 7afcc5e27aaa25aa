"""Reaching a session's tmux server, and waiting until there is one to attach to."""

import contextlib
import os
import signal

from hostagent.host.tmux.server import Tmux
from hostagent.model.errors import NotYetError
from hostagent.model.record import Record
from hostagent.policy import intent
from hostagent.service import reports, views, waiting
from hostagent.service.context import Context, need_readable

# A run that has taken this long to start or to end may be waiting for a watchdog that is not there.
PATIENCE = 5.0


def server(context: Context, record: Record) -> int | None:
    """Return the tmux server of a run whose program is up."""
    return context.rundir(record).server() if record.run and context.rundir(record).program() else None


def mend_socket(socket: str, server: int) -> None:
    """Have a tmux server make its socket again, if that has been deleted."""
    if not os.path.exists(socket):
        with contextlib.suppress(ProcessLookupError):
            os.kill(server, signal.SIGUSR1)
            any(os.path.exists(socket) for _ in waiting.Wait(2))


def connect(context: Context, record: Record, server: int) -> Tmux:
    mend_socket(socket := context.paths.socket(record.name), server)
    return Tmux(socket, server)


def next_run(context: Context, session_id: int, over: str | None) -> tuple[Record, int | None]:
    """Wait for a run with its program up, and return it with its tmux server. Only the watchdog launches.

    After the run `over`, this waits through backoff, and returns no server if the session stays down.
    """
    with waiting.Wait(None, context.observer) as wait:
        for _ in wait:
            view = views.look_at(context, session_id)
            record, session = view.record, view.record.session
            need_readable(record)
            going = record.run and (record.run.ending or session.intent.stopped or record.run.token == over)
            if view.pid and not going and (server := context.rundir(record).server()):
                return record, server
            wait.what = reports.describe(view)
            if record.run or context.load(session_id).run:
                if wait.elapsed > PATIENCE and not session.intent.stopped:
                    waiting.need_watchdog(context)
                continue
            if over and (session.intent.stopped or session.rest in ("finished", "failed")):
                return record, None
            if not over or session.rest == "parked" or not session.backoff.retry_at:
                context.change(session_id, lambda x: intent.wake(x, "attach"))
            waiting.need_watchdog(context)
            if not session.intent.urgent:
                context.wake(session_id)
            if view.state == "failed" and not over:
                raise NotYetError(wait.what, f"see what happens next with: hostagent explain {record.name}")
    raise AssertionError("a wait without a deadline does not end")
