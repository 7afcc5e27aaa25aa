"""Reading a session's scrollback, whether the session runs or not."""

import contextlib
import time
from collections.abc import Iterator
from typing import NamedTuple

from hostagent.host import endings as host_endings
from hostagent.host import processes
from hostagent.model.errors import HostagentError, NoSuchSessionError
from hostagent.model.record import Record
from hostagent.model.terminal import plain_lines
from hostagent.policy import scrollback as policy
from hostagent.policy import status
from hostagent.service import scrollback, terminals
from hostagent.service.context import Context
from hostagent.store import records

POLL = 0.2


class Logs(NamedTuple):
    session: str
    live: bool
    lines: list[str]


def _read(context: Context, record: Record) -> Logs:
    if server := terminals.server(context, record):
        try:
            snapshot = terminals.connect(context, record, server).snapshot(context.settings.scrollback_lines)
            return Logs(record.name, True, plain_lines(snapshot.main.text))
        except HostagentError as error:
            if terminals.server(context, record) and not host_endings.last_dump(context.rundir(record)):
                raise error.about(f"cannot read {record.name}") from None
    kept = (host_endings.last_dump(context.rundir(record)) if record.run else None) or scrollback.kept(
        context, record.id
    )
    return Logs(record.name, False, plain_lines(kept.main.text if kept else record.history.output))


def _keeps_scrollback(context: Context, record: Record) -> bool:
    """Return whether the program is known to draw on the ordinary screen. The alternate screen has no scrollback."""
    with contextlib.suppress(HostagentError):
        if server := terminals.server(context, record):
            return terminals.connect(context, record, server).ask("#{alternate_on}") == "0"
    return False


def read(context: Context, name: str) -> Logs:
    """Return the text of the program's pane."""
    record = records.named(context.db, name)
    logs = _read(context, record)
    if record.conversation.had_turn and not _keeps_scrollback(context, record):
        context.observer.warn(f"this may be only the last screen; for the conversation, run: hostagent read {name}")
    if not logs.live and not context.settings.scrollback_enabled:
        context.observer.warn("scrollback.enabled is off, so at most the last lines of a program that exited are kept")
    return logs


def follow(context: Context, name: str, shown: list[str]) -> Iterator[list[str]]:
    """Yield the lines that follow `shown`, until the session is down for good.

    A pane is captured again only after output, and until two looks agree.
    """
    with contextlib.suppress(NoSuchSessionError):
        record = records.named(context.db, name)
        last, output, token = shown, None, record.run and record.run.token
        while record.run or status.comes_back(record) or status.is_parked(record):
            time.sleep(POLL)
            record = context.load(record.id)
            server = terminals.server(context, record)
            if record.run and not server:  # it is starting or ending
                continue
            before, output = output, (server, processes.bytes_read(server) if server else record.history.runs)
            if output == before and output[1] is not None and shown == last:
                continue
            try:
                _, live, lines = _read(context, record)
            except HostagentError:
                output = None
                continue
            if record.run and record.run.token != token:
                token, shown = record.run.token, shown if context.settings.scrollback_enabled else []
            ready, last = policy.stable(last, lines) if live else lines, lines
            yield policy.fresh(shown, ready)
            shown = ready
