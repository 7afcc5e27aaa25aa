"""Emptying the outbox. Each target that has notifications waiting gets a thread, and no thread runs otherwise."""

import contextlib
import os
import threading
import time
from collections.abc import Callable, Sequence
from typing import ParamSpec

from hostagent.host.systemd import scopes
from hostagent.model.errors import HostagentError
from hostagent.policy import notifications as policy
from hostagent.policy.notifications import Target
from hostagent.service import notifications
from hostagent.service.context import Context
from hostagent.store import notifications as outbox
from hostagent.watchdog.log import logger

# A target that waits for its next attempt looks this often whether the settings have changed.
LOOK_EVERY = 2.0
AFTER_ERROR = 5.0

Arguments = ParamSpec("Arguments")


def persist(write: Callable[Arguments, object], *arguments: Arguments.args, **named: Arguments.kwargs) -> None:
    """Repeat a write until the store takes it, so that a locked store or a full disk loses no result."""
    complaint = None
    while True:
        try:
            write(*arguments, **named)
            return
        except (HostagentError, OSError) as error:
            if complaint != (complaint := HostagentError.of(error).cause):
                logger.error("%s", complaint)
            time.sleep(AFTER_ERROR)


class Notifier:
    def __init__(self, context: Context, running: Sequence[scopes.Job]) -> None:
        """Take over the outbox, and the attempts that the last watchdog has left running."""
        self._context = context
        self._env = dict(os.environ)
        self._lock = threading.Lock()
        self._senders: dict[str, threading.Event] = {}  # by target; the event says that the outbox has changed
        with self._lock:
            for key in {job.label.item.partition("_")[0] for job in running}:
                self._start(key, [job for job in running if job.label.item.startswith(key)])
        self.wake()

    def wake(self) -> None:
        """See that every notification in the outbox is looked after."""
        with self._lock:
            for key in {row.target for row in outbox.waiting(self._context.db)}:
                if key not in self._senders:
                    self._start(key, [])
                self._senders[key].set()

    def _start(self, key: str, running: Sequence[scopes.Job]) -> None:
        self._senders[key] = threading.Event()
        threading.Thread(target=self._serve, args=(key, running), daemon=True).start()

    def _serve(self, key: str, running: Sequence[scopes.Job]) -> None:
        for job in running:
            self._finish(policy.targets(self._context.settings).get(key), job)
        while True:
            try:
                return persist(self._empty, key)
            except Exception:  # without this thread, the target would hear of no later alarm
                logger.exception("sending a notification has failed")
                time.sleep(policy.LONGEST_WAIT)

    def _empty(self, key: str) -> None:
        context, changed = self._context, self._senders[key]
        while True:
            context.db.need_same_file()
            context.reload_settings()
            target = policy.targets(context.settings).get(key)
            if target is None:
                notifications.follow_targets(context)
                self.wake()
            with self._lock:
                changed.clear()
                if not (waiting := outbox.waiting(context.db, key)):
                    del self._senders[key]
                    return
            row, at = policy.next_attempt(waiting)
            if (left := at - context.now().clock) > 0:
                changed.wait(min(left, LOOK_EVERY))
            elif target and (text := outbox.body(context.db, row)):
                try:
                    job = notifications.send(context.paths, target, text, self._env)
                except HostagentError as error:
                    notifications.record_result(context, target, row.notification, scopes.could_not_run(error), "")
                else:
                    self._finish(target, job)

    def _finish(self, target: Target | None, job: scopes.Job) -> None:
        with contextlib.closing(job):
            result, said = job.wait()
            if target:
                notification = job.label.item.partition("_")[2]
                persist(notifications.record_result, self._context, target, notification, result, said)
