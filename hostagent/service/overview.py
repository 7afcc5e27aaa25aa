"""The sessions at a glance, their events, and why one of them is in its state."""

import os
from collections.abc import Iterator
from typing import NamedTuple

from hostagent.model.errors import NoSuchSessionError
from hostagent.model.session import State
from hostagent.model.values import printable
from hostagent.policy import questions
from hostagent.service import reports, views
from hostagent.service.context import Context
from hostagent.service.reports import EventReport, SessionReport
from hostagent.service.views import Selection
from hostagent.store import history, records

_DECISIONS = ("launched", "ended", "failed", "nudge", "no-nudge", "waiting", "blocked", "unblocked", "await-watchdog")


class Explanation(NamedTuple):
    name: str
    state: State
    answers: dict[str, str]  # why, resume, work, nudge and next
    screen: str | None  # what covers the input box
    screen_advice: str | None
    decisions: list[EventReport]
    question: reports.QuestionReport | None


def ls(context: Context, selection: Selection, needs_me: bool = False) -> list[SessionReport]:
    """List the selected sessions, or all of them."""
    found = reports.sessions(context, views.select(context, selection._replace(all=True)))
    return [report for report in found if report.needs or not needs_me]


def stamp(context: Context) -> object:
    """Return a value that changes whenever the sessions may have. It costs a few system calls."""
    return context.db.query("SELECT data_version, total_changes() FROM pragma_data_version"), context.spool.runs()


def troubles(context: Context) -> list[str]:
    """Return the reasons for which a list of the sessions cannot be taken at its word."""
    paths, names, found = context.paths, records.ids(context.db), []
    running = os.listdir(paths.runtime) if os.path.isdir(paths.runtime) else []
    if unlisted := sorted(x[:-4] for x in running if x.endswith(".run") and x[:-4] not in names):
        found.append(f"these sessions run and are not in the store: {', '.join(unlisted)}; run: hostagent doctor")
    if os.path.exists(paths.loss):
        found.append("the store was lost, so sessions may be missing; run: hostagent doctor")
    if names and not context.wake():
        found.append("the watchdog is not running, so nothing is resumed or nudged; run: hostagent setup")
    return found


def _whose(context: Context, name: str | None) -> int | None:
    """Return the id of the session that has a name, or that had it last."""
    if name is None:
        return None
    if whose := records.id_of(context.db, printable(name)) or history.last_named(context.db, printable(name)):
        return whose
    raise NoSuchSessionError(printable(name))


def _events(context: Context, limit: int, whose: int | None, after: int = 0) -> list[EventReport]:
    found = history.events(context.db, limit, whose, after)
    return [EventReport(x.id, reports.timestamp(x.wall), x.name, x.kind, x.text) for x in found]


def events(context: Context, name: str | None = None, limit: int = 200) -> list[EventReport]:
    """Return the newest events, oldest first. The session may have been removed."""
    return _events(context, limit, _whose(context, name))


def follow_events(context: Context, name: str | None, limit: int) -> Iterator[list[EventReport]]:
    """Yield the newest events, and then for ever those that have come since."""
    from hostagent.service import waiting

    whose, last = _whose(context, name), 0
    for _ in waiting.Wait(None):
        found = _events(context, limit, whose, last)
        last, limit = found[-1].id if found else last, history.MOST_EVENTS
        yield found


def receipts(context: Context, name: str | None = None, limit: int = 100) -> list[reports.ReceiptReport]:
    """Return the newest receipts, oldest first. The session may be one that hostagent has removed by itself."""
    found = history.receipts(context.db, limit, name and printable(name))
    if name is not None and not found:
        records.named(context.db, name)
    return [reports.receipt(whose, receipt) for whose, receipt in found]


def explain(context: Context, name: str) -> Explanation:
    from hostagent.policy import explain as explanations

    record, state, _ = views.named(context, name)
    answers = explanations.explain(record, state, context.settings, context.now())
    if not context.wake():
        answers["next"] = "Nothing, until the watchdog runs again: hostagent setup. Then: " + answers["next"]
    decisions = [event for event in _events(context, 200, record.id) if event.kind in _DECISIONS][-6:]
    run = record.run
    advice = f"If that is its input box, describe it in the settings: screens.{record.spec.backend}.empty and .draft."
    is_strange = run and run.screen and run.strange_at is not None
    screen, asked = (run and run.screen) or None, questions.current(record)
    return Explanation(
        record.name,
        state,
        answers,
        screen,
        advice if is_strange else None,
        decisions,
        asked and reports.question(asked),
    )
