"""Looking at watched leases. An account has a thread only while something of it is due."""

import threading
import time
from collections.abc import Callable

from hostagent.host import files
from hostagent.model.leases import Lease
from hostagent.model.record import Record
from hostagent.policy import pull_requests, quota
from hostagent.policy import watches as policy
from hostagent.service import watches
from hostagent.service.context import Context
from hostagent.service.watches import Account, Subject
from hostagent.store import records
from hostagent.watchdog.log import logger
from hostagent.watchdog.notifications import AFTER_ERROR, persist

MOST_PULL_REQUESTS = 50  # in one query
COMMANDS_AT_ONCE = 8  # of one session
# Jobs start this far apart, so that a boot does not run every session's watch command at one moment.
SPACING = 0.1


class Watcher:
    def __init__(self, context: Context, wake: Callable[[int], None]) -> None:
        self._context = context
        self._wake = wake
        self._lock = threading.Lock()
        self._asked: dict[Account, bool] = {}  # those that have a thread, and whether more has fallen due since
        self._paid_until: dict[str, float] = {}  # by server, since two tokens may belong to one account
        self._next_job = 0.0
        files.remove_tree(watches.answers_folder(context.paths))

    def start_due(self, record: Record) -> None:
        for what in policy.due(record, self._context.settings, self._context.now()):
            account = watches.account(Subject(record, what))
            with self._lock:
                if account not in self._asked:
                    threading.Thread(target=self._serve, args=(account,), daemon=True).start()
                self._asked[account] = True

    def _serve(self, account: Account) -> None:
        while True:
            with self._lock:
                if not self._asked[account]:
                    del self._asked[account]
                    return
                self._asked[account] = False
            try:
                persist(self._look, account)
            except Exception:  # without this thread, the account would never be looked at again
                logger.exception("a watch has failed")
                time.sleep(AFTER_ERROR)
                self._asked[account] = True

    def _pause(self, account: Account) -> float:
        clock = self._context.now().clock
        with self._lock:
            self._next_job = max(self._next_job + SPACING, clock)
            allowance = quota.wait(self._paid_until.get(account.server, 0), clock) if account.has_quota else 0
            return max(self._next_job - clock, allowance)

    def _due(self, account: Account, found: list[Record], early: bool) -> list[Subject]:
        settings, now = self._context.settings, self._context.now()
        subjects = (Subject(record, what) for record in found for what in policy.due(record, settings, now, early))
        return [subject for subject in subjects if watches.account(subject) == account]

    def _look(self, account: Account) -> None:
        context = self._context
        time.sleep(self._pause(account))
        found = (
            records.with_watches(context.db)
            if account.server
            else records.select(context.db, "id = ?", [account.identity])
        )
        if not (due := self._due(account, found, early=False)):
            return
        subjects = sorted(self._due(account, found, early=True) if account.server else due, key=_urgency)
        subjects = subjects[: MOST_PULL_REQUESTS if account.server else COMMANDS_AT_ONCE]
        has_sightings = not isinstance(subjects[0].what, Lease)
        everybody = records.select(context.db) if has_sightings else []
        checkouts = sorted({pull_requests.checkout(x) for x in everybody if x.spec.is_agent})
        looks = watches.look(context, subjects, checkouts)
        with self._lock:
            points, paid_until = sum(x.cost for x in looks), self._paid_until.get(account.server, 0)
            if account.has_quota:
                self._paid_until[account.server] = quota.spend(paid_until, points, context.now().clock)
            self._asked[account] |= any(x not in subjects for x in due)
        persist(watches.store, context, subjects, looks)
        for session_id in {subject.record.id for subject in subjects}:
            self._wake(session_id)


def _urgency(subject: Subject) -> tuple[bool, float]:
    """Sightings come first, in the order in which they were made, and then the leases that have waited longest."""
    what = subject.what
    return (True, what.watch.looked_at) if isinstance(what, Lease) else (False, what.seen_wall)
