"""Records for tests of the policy."""

from hostagent.model.leases import Lease
from hostagent.model.observation import Signal
from hostagent.model.record import Record
from hostagent.model.session import Session, Spec
from hostagent.model.settings import Settings
from hostagent.model.time import Now
from hostagent.policy import leases, runs, turns

SETTINGS = Settings()


def at(clock, boot="first", wall=None):
    return Now(clock, 1e9 + clock if wall is None else wall, boot)


def defined(backend="claude", lease=None, number=1, **spec):
    record = Record(Session(number, f"s{number}"), Spec(backend, "/srv", backend, **spec))
    return leases.take(record, lease, "for a test", at(0)) if lease else record


def launched(record, now, account=""):
    return turns.become_ready(
        runs.open_run(
            record, runs.Start(f"run-{now.clock}", "talk", record.conversation.had_turn, account), SETTINGS, now
        ),
        now,
    )


def running(backend="claude", **spec):
    return launched(defined(backend, Lease("pr-1"), **spec), at(0))


def hear(record, now, *kinds, **fields):
    for kind in kinds:
        record = turns.hear(record, Signal(kind, **fields), SETTINGS, now)
    return record
