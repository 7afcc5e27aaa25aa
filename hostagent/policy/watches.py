"""When a watched lease is looked at, and when its wait stops being a healthy one."""

from hostagent.model.debts import Alarm
from hostagent.model.leases import Lease, Sighting, Watch
from hostagent.model.record import Record
from hostagent.model.settings import Settings
from hostagent.model.time import DAY, Now
from hostagent.model.values import show_duration

# These are multiples of leases.watch_every.
LONGEST_BACKOFF = 10
LONGEST_BLINDNESS = 15
SLOWEST = 5
QUIET = 30  # each such stretch in which a pull request has not changed makes the interval longer by one
# A sign of a conflict that may only mean "still checking" has to last for this many seconds.
DOUBT = 10.0


def backoff(failures: int, settings: Settings) -> float:
    return settings.leases_watch_every * min(1 << min(failures, 10), LONGEST_BACKOFF)


def interval(watch: Watch, settings: Settings) -> float:
    every = settings.leases_watch_every
    if watch.failures:
        return backoff(watch.failures, settings)
    if watch.command:
        return every
    if watch.doubt_at is not None:
        return min(every, DOUBT)
    return every * min(max((watch.looked_at - watch.changed_at) / (QUIET * every), 1), SLOWEST)


def next_look(lease: Lease, settings: Settings, now: Now, early: bool = False) -> float | None:
    """Return when a lease is looked at next; with `early`, from when it may join the query for another.

    Anything can have happened while the box was down, so the first look of a boot does not wait.
    """
    watch = lease.watch
    if not lease.is_watched or lease.state not in ("open", "expired"):
        return None
    if watch.boot != now.boot:
        return 0
    return max(watch.looked_at + interval(watch, settings) / (2 if early else 1), watch.next_at)


def due(record: Record, settings: Settings, now: Now, early: bool = False) -> list[Lease | Sighting]:
    """Return what is to be looked at now."""
    leases = [x for x in record.leases if (at := next_look(x, settings, now, early)) is not None and at <= now.clock]
    return [*(x for x in record.session.sightings if x.next_at <= now.clock), *leases]


def blind_too_long_at(looked_at: Watch | Sighting, settings: Settings) -> float | None:
    """Return when a person is told that something cannot be looked at."""
    return looked_at.blind_at + LONGEST_BLINDNESS * settings.leases_watch_every if looked_at.failures else None


def waited_too_long_at(lease: Lease, settings: Settings) -> float:
    return lease.watch.changed_at + settings.leases_waiting_after


def wakes_today(watch: Watch, now: Now) -> list[float]:
    return [at for at in watch.wakes if at + DAY > now.clock]


def _is_blind(looked_at: Watch | Sighting, settings: Settings, now: Now) -> bool:
    at = blind_too_long_at(looked_at, settings)
    return at is not None and at <= now.clock


def alarm(record: Record, lease: Lease, settings: Settings, now: Now) -> Alarm | None:
    """Return why an open, watched lease is a person's move."""
    watch, key = lease.watch, lease.key
    if watch.held:
        return Alarm("too-many-wakes", f"{key} has news, but {watch.held}", _renewal(key), about=key)
    if _is_blind(watch, settings, now):
        text = f"the watch of {key} could not look for {show_duration(now.clock - watch.blind_at)}"
        return Alarm("check-failed", text, f"hostagent status {record.name}", watch.error, key)
    if watch.unproven:
        text = f"a comment on {key} has woken nobody: the forge does not tell whether its author may write"
        return Alarm("check-failed", text, _renewal(key), watch.unproven, key)
    if waited_too_long_at(lease, settings) <= now.clock:
        text = f"{key} has waited for {watch.waits_for or 'news'} for {show_duration(now.clock - watch.changed_at)}"
        return Alarm("waiting", text, _renewal(key), about=key)
    return None


def _renewal(key: str) -> str:
    return "hostagent lease renew '{}'".format(key.replace("'", "'\\''"))


def sighting_alarm(record: Record, sighting: Sighting, settings: Settings, now: Now) -> Alarm | None:
    if not _is_blind(sighting, settings, now):
        return None
    text = "the forge cannot be asked whether the agent has opened a pull request"
    return Alarm("check-failed", text, f"hostagent status {record.name}", f"{sighting.url}: {sighting.error}")
