"""The moments at which time alone changes something for a session. The watchdog and `explain` both read this list."""

from typing import NamedTuple

from hostagent.model.record import Record
from hostagent.model.settings import Settings
from hostagent.model.time import Now
from hostagent.policy import debts, endings, leases, nudges, prompts, watches


class Deadline(NamedTuple):
    at: float
    what: str


def of(record: Record, settings: Settings, now: Now) -> list[Deadline]:
    """Return the deadlines that have not passed, soonest first."""
    run = record.run
    stable_at = run.started_at + settings.backoff_reset_after if run and record.backoff.crashes else None
    found = [
        (endings.retries_at(record, now), "It is started again"),
        (stable_at, "Its run counts as stable"),
        (nudges.unblocks_at(record, settings, now), "Its usage limit should be over"),
        (run.nudge_at if run and run.nudge else nudges.stall_nudge_at(record, settings, now), "It is nudged"),
        (debts.stalls_at(record, settings, now), "Without a sign of work, it counts as stalled"),
        (debts.prompt_held_at(record, settings), "You are told that a prompt is held up"),
        (endings.parks_at(record, settings, now), "It is parked"),
        *((x.expires_at, f"The lease {x.key} expires") for x in record.open_leases),
        *((leases.next_check(x, settings), f"The lease {x.key} is checked") for x in record.leases),
        *((x.expires_at, "A queued prompt expires") for x in prompts.having(record, "queued")),
        *((x.confirm_by, "The prompt counts as unconfirmed") for x in prompts.having(record, "sent")),
    ]
    for lease in (x for x in record.leases if x.is_watched):
        found.append((watches.next_look(lease, settings, now), f"The lease {lease.key} is looked at"))
        if lease.state == "open":
            found += [
                (watches.blind_too_long_at(lease.watch, settings), f"You are told that {lease.key} cannot be watched"),
                (watches.waited_too_long_at(lease, settings), f"Without news, you are told that {lease.key} waits"),
            ]
    for sighting in record.session.sightings:
        found += [
            (sighting.next_at, "The forge is asked who has opened a pull request"),
            (watches.blind_too_long_at(sighting, settings), "You are told that the forge cannot be asked"),
        ]
    return sorted(Deadline(at, what) for at, what in found if at is not None and at > now.clock - 0.01)
