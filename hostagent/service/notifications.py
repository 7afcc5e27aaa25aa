"""Putting alarms in the outbox, sending one notification, and recording how that went."""

import json
import os
import shlex
from collections.abc import Mapping

from hostagent.host.paths import Paths
from hostagent.host.programs import Result
from hostagent.host.systemd import scopes
from hostagent.model import values
from hostagent.model.debts import Alarm
from hostagent.model.notifications import Pending
from hostagent.model.record import Record
from hostagent.policy import alarms, notifications, status
from hostagent.policy.notifications import Target
from hostagent.service import reports
from hostagent.service.context import Context
from hostagent.service.views import View
from hostagent.store import notifications as outbox

TIMEOUT = 60.0
NO_SESSION = "-"  # the name in an event about the store as a whole
# These are systemd's words to the watchdog itself.
_NOT_PASSED_ON = ("NOTIFY_SOCKET", "WATCHDOG_USEC", "WATCHDOG_PID", "MALLOC_ARENA_MAX")


def announce(context: Context, record: Record) -> bool:
    """Mark a session's new alarms as announced and put them in the outbox, at once. Return whether there are any."""
    if record.damage:
        return raise_alarm(context, record, *alarms.of(record, context.settings, context.now()))
    if alarms.announce(record, context.settings, context.now())[0] == record:
        return False
    pid = context.rundir(record).phase()[1] if record.run else None
    begun: list[Alarm] = []

    def update(latest: Record) -> Record:
        latest, begun[:] = alarms.announce(latest, context.settings, context.now())
        return latest

    with context.db.transaction():
        saved = context.change(record.id, update)
        view = View(saved, status.state(saved), pid if record.run and saved.in_run(record.run.token) else None)
        for alarm in begun:
            _enqueue(context, view, alarm)
    return bool(begun)


def raise_alarm(context: Context, record: Record | None, alarm: Alarm) -> bool:
    """Announce an alarm that no record can remember: of an unreadable record, or of the store as a whole.

    The session's last event shows whether the alarm is new. Return whether it is.
    """
    db, event = context.db, ("alarm", f"{alarm.name}: {alarm.text}")
    with db.transaction():
        if record and outbox.is_last_event(db, record.id, *event):
            return False
        outbox.add_event(db, record.id if record else 0, record.name if record else NO_SESSION, *event)
        _enqueue(context, record and View(record, status.state(record)), alarm)
    return True


def compose(alarm: Alarm, wall: float, session: reports.SessionReport | None = None) -> dict[str, object]:
    """Return a notification as the `notify` command gets it."""
    host = os.uname().nodename
    return {
        "id": os.urandom(8).hex(),
        "event": alarm.name,
        "message": notifications.message(host, session.name if session else None, alarm),
        "at": reports.timestamp(wall),
        "host": host,
        "session": values.as_json(session),
    }


def _enqueue(context: Context, view: View | None, alarm: Alarm) -> None:
    targets = list(notifications.targets(context.settings))
    if not targets or alarm.name not in context.settings.notify_events:
        return
    fields = compose(alarm, context.now().wall, view and reports.session(context, view))
    session, name = (view.record.id, view.record.name) if view else (0, NO_SESSION)
    row = Pending(0, str(fields["id"]), "", (), session, name, alarm.name)
    outbox.add(context.db, row, json.dumps(fields), targets)
    for target in targets:
        for oldest in outbox.waiting(context.db, target)[: -notifications.MOST_PENDING]:
            _drop(context, oldest, f"{notifications.MOST_PENDING} newer ones wait for the same target")


def _drop(context: Context, row: Pending, why: str) -> None:
    outbox.remove(context.db, row)
    _complain(context, row, f"a notification ({row.event}) is dropped: {why}")


def _complain(context: Context, row: Pending, text: str) -> None:
    outbox.add_event(context.db, row.session, row.name, "notify-failed", text)
    context.db.after_commit(lambda: context.warn(row.name, f"notify-failed: {text}"))


def follow_targets(context: Context) -> None:
    """Hand the notifications of targets that have left the settings to the targets that are new, or drop them."""
    db, current = context.db, list(notifications.targets(context.settings))
    for gone in {row.target for row in outbox.waiting(db)}.difference(current):
        with db.transaction():
            still_waiting = {row.notification for row in outbox.waiting(db) if row.target in current}
            for row in outbox.waiting(db, gone):
                heirs = notifications.heirs(row, current)
                outbox.add(db, row, outbox.body(db, row) or "", heirs)
                if heirs or row.notification in still_waiting:
                    outbox.remove(db, row)
                else:
                    _drop(context, row, "its target has been removed from the settings")


def send(paths: Paths, target: Target, text: str, env: Mapping[str, str], kind: str = "notify") -> scopes.Job:
    """Start the job that gives a notification's JSON to a target. `env` is the watchdog's environment."""
    fields, command = json.loads(text), target.command or ""
    env = {name: value for name, value in env.items() if name not in _NOT_PASSED_ON}
    if target.url:
        from hostagent.config import notify_urls

        command, env[notify_urls.VARIABLE] = shlex.join(["exec", *notify_urls.PUSH, "send"]), target.url
        title = notifications.subject(fields["host"], fields["session"] and fields["session"]["name"])
        body = f"{notifications.inert(fields['message'])}\n\n{fields['at']}, id {fields['id']}"
        text = json.dumps({"title": f"{title}: {fields['event']}", "body": body})
    label = scopes.Label(0, kind, f"{target.key}_{fields['id']}")
    directory = paths.home if os.path.isdir(paths.home) else "/"
    job = scopes.prepare(paths, label, command, TIMEOUT, env, directory, text.encode() + b"\n")
    job.begin()
    return job


def failure(target: Target, result: Result, said: str) -> tuple[str, str]:
    """Return why a target has not taken a notification: a cause that is safe for the journal, and a command's words."""
    said = notifications.one_line(said)
    if target.url and result.status is not None and said:
        return f"failed: {said}", ""
    return result.verdict, said


def record_result(context: Context, target: Target, notification: str, result: Result, said: str) -> None:
    """Take a delivered notification out of the outbox, or note its failure. Only a new cause is worth an event."""
    db = context.db
    with db.transaction():
        waiting = outbox.waiting(db, target.key)
        for row in (x for x in waiting if x.notification == notification):
            if result.ok:
                outbox.remove(db, row)
                outbox.retry_now(db, target.key)
                continue
            cause, words = failure(target, result, said)
            outbox.note_failure(db, row, cause, words)
            if cause not in (x.cause for x in waiting):
                _complain(context, row, f"{target.name} {cause}; it is tried again with backoff")
