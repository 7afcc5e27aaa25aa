"""The life of a lease."""

from hostagent.model.errors import BadInputError
from hostagent.model.leases import Lease, LeaseState, Watch
from hostagent.model.record import Record
from hostagent.model.settings import Settings
from hostagent.model.time import Now
from hostagent.model.values import show_duration
from hostagent.policy import news

KEPT_OUTCOMES = 100
KEPT_ENDED = 5
CHECK_IS_FRESH = 60.0
# A nudge waits for at most this many checks. They all run at once, so it waits for one timeout at most.
MOST_CHECKS_BEFORE_NUDGE = 32
# After this many checks in a row that could not look, the lease is a person's move.
MOST_BLIND_CHECKS = 3


def terms(
    key: str | None,
    note: str | None,
    ttl: float | None,
    done_when: str | None,
    rm_when_done: bool,
    pr: str | None = None,
    watch: str | None = None,
) -> Lease | None:
    """Return the lease that these options describe, or None. `rm_when_done` alone is about leases that come later."""
    if pr and watch:
        raise BadInputError("a lease cannot have both --pr and --watch", "take two leases")
    if pr and not key:
        from hostagent.model.forges import address

        key = address(pr).key
    if key:
        return Lease(key, note=note, ttl=ttl, done_when=done_when, rm_when_done=rm_when_done, watch=Watch(pr, watch))
    for option, given in (("note", note), ("ttl", ttl), ("done-when", done_when), ("watch", watch)):
        if given:
            raise BadInputError(f"--{option} belongs to a lease", "add --lease KEY")
    return None


def find(record: Record, key: str) -> Lease | None:
    """Return the session's open or expired lease of a key."""
    return next((x for x in record.leases if x.key == key and x.state in ("open", "expired")), None)


def take(record: Record, wanted: Lease, why: str, now: Now) -> Record:
    """Take a lease. Taking a key that the session already holds updates that lease, so a retry is safe."""
    if wanted.done_when:
        why += f", with the check: {wanted.done_when}"
    if wanted.is_watched:
        if not record.spec.is_agent:
            raise BadInputError(
                f"{record.name} is a {record.spec.backend}, and only an agent can be told news",
                "leave --pr and --watch out; --done-when can end the lease",
            )
        why += f", watching: {wanted.watch.pr or wanted.watch.command}"
        watch = wanted.watch._replace(since_wall=wanted.watch.since_wall or now.wall, changed_at=now.clock)
        removes = wanted.rm_when_done or bool(watch.pr and record.intent.rm_when_done)
        wanted = wanted._replace(watch=watch, rm_when_done=removes)
    if held := find(record, wanted.key):
        record = record.with_lease(
            held,
            watch=_updated(held.watch, wanted),
            note=wanted.note or held.note,
            done_when=wanted.done_when or held.done_when,
            rm_when_done=wanted.rm_when_done or held.rm_when_done,
        )
        return renew(record, wanted.key, wanted.ttl, why, now)
    lease = wanted._replace(
        expires_at=wanted.ttl and now.clock + wanted.ttl, taken_at=now.clock, taken_wall=now.wall, changed_at=now.clock
    )
    return _reprieve(record._replace(leases=(*record.leases, lease))).noting("lease", f"{lease.key} taken {why}")


def _updated(held: Watch, wanted: Lease) -> Watch:
    """Return the watch of a lease that is taken again. Another target is a new watch, but brings no new wake-ups."""
    watch = wanted.watch
    if wanted.is_watched and (watch.pr, watch.command) != (held.pr, held.command):
        return watch._replace(wakes=held.wakes, news=held.news)
    return held._replace(vouched=held.vouched or watch.vouched)


def renew(record: Record, key: str, ttl: float | None, why: str, now: Now, by_user: bool = False) -> Record:
    """Renew a lease, and have it looked at now. Only the user's renewal lifts the caps on wake-ups."""
    lease = find(record, key)
    assert lease
    ttl, watch = ttl or lease.ttl, lease.watch
    if lease.is_watched:
        watch = watch._replace(boot="", changed_at=now.clock)
        watch = watch._replace(wakes=(), bot_rounds=0, held="", unproven="") if by_user else watch
    expires_at = ttl and now.clock + ttl
    record = record.with_lease(lease, state="open", ttl=ttl, expires_at=expires_at, changed_at=now.clock, watch=watch)
    return _reprieve(record).noting(
        "lease", f"{key} renewed" + (f" for {show_duration(ttl)}" if ttl else "") + f" {why}"
    )


def _reprieve(record: Record) -> Record:
    """Put off a pending removal until the new work is done too."""
    if record.intent.remove != "when-idle":
        return record
    return _pass_on_removal(record.with_intent(remove=None))


def _pass_on_removal(record: Record) -> Record:
    return record.with_lease(record.open_leases[0], rm_when_done=True)


def end(record: Record, lease: Lease, state: LeaseState, why: str, now: Now) -> Record:
    record = record.with_lease(lease, state=state, changed_at=now.clock).noting("lease", f"{lease.key} {state}: {why}")
    if state != "expired" and lease.is_watched:
        record = _stop_watching(record, lease._replace(state=state, changed_at=now.clock), now)
    if state == "done" and lease.rm_when_done:
        record = (
            _pass_on_removal(record)
            if record.open_leases
            else record.with_intent(remove=record.intent.remove or "when-idle")
        )
    ended = sorted((x for x in record.leases if x.state in ("done", "released")), key=lambda x: x.changed_at)
    for old in ended[:-KEPT_ENDED]:
        record = record.with_lease(old, live=False)
    return record


def _stop_watching(record: Record, ended: Lease, now: Now) -> Record:
    """Withdraw the news of a lease that has ended, and keep only what says what it was."""
    record = news.tell(record, ended, (), now)
    kept = Watch(ended.watch.pr, ended.watch.command, head=ended.watch.head, merged_head=ended.watch.merged_head)
    ended = next(x for x in reversed(record.leases) if x._replace(watch=ended.watch) == ended)
    return record.with_lease(ended, watch=kept)


def add_outcome(record: Record, outcome: str, now: Now) -> Record:
    """Give each open lease a run's outcome. Parking is part of a watched lease's wait, and leaves none."""
    affected = [x for x in record.open_leases if not (x.is_watched and outcome == "parked")]
    if outcome == "parked":  # a lease taken while it was being parked
        outcome = "restarted"
    for lease in affected:
        outcomes = (*lease.outcomes, (outcome, now.wall))[-KEPT_OUTCOMES:]
        record = record.with_lease(lease, outcomes=outcomes).counting("lease_outcomes", outcome.partition(":")[0])
    return record


def expire(record: Record, now: Now) -> Record:
    for lease in record.open_leases:
        if lease.expires_at is not None and lease.expires_at <= now.clock:
            record = end(record, lease, "expired", "its time ran out before it was done", now)
    return record


def next_check(lease: Lease, settings: Settings) -> float | None:
    """Return when the lease is checked next. An expired lease is still checked, since its work may be done late."""
    if lease.done_when is None or lease.state not in ("open", "expired"):
        return None
    return (lease.taken_at if lease.checked_at is None else lease.checked_at) + settings.leases_check_every


def due_for_check(record: Record, settings: Settings, now: Now) -> list[Lease]:
    """Return the leases whose routine check is due, the longest overdue first."""
    due = [(at, x) for x in record.leases if (at := next_check(x, settings)) is not None and at <= now.clock]
    return [lease for _, lease in sorted(due, key=lambda x: x[0])]


def unchecked(record: Record, now: Now) -> list[Lease]:
    """Return the leases whose check has to run before a nudge.

    Each is checked once after the nudge falls due. If the nudge is then held up, one fresh "not done" is enough to
    show that work is still owed. Slow checks might never all be fresh at the same moment.
    """
    asked = [x for x in record.open_leases if x.done_when][:MOST_CHECKS_BEFORE_NUDGE]
    if record.run is None or not any(_is_fresh(x, now) for x in asked):
        return asked
    return [x for x in asked if x.checked_at is None or x.checked_at < record.run.nudge_at]


def _is_fresh(lease: Lease, now: Now) -> bool:
    return lease.checked_at is not None and lease.checked_at >= now.clock - CHECK_IS_FRESH


def checked(record: Record, asked: Lease, status: int | None, verdict: str, error: str, now: Now) -> Record:
    """Take in a check's exit status, which is None if it did not finish, and the last line of its standard error.

    A check that fails in silence says "not done". One that complains, hangs or cannot run could not look.
    """
    lease = find(record, asked.key)
    if lease is None or (lease.id, lease.done_when) != (asked.id, asked.done_when):
        return record
    if status == 0:
        return end(record, lease, "done", "its check succeeded", now)
    blind = status is None or status >= 126 or bool(error)
    if verdict != lease.check_result or blind != bool(lease.check_failures):
        could_not = "could not look: it " if blind else ""
        record = record.noting("lease", f"{lease.key} is not done: its check {could_not}{verdict}")
    failures = lease.check_failures + 1 if blind else 0
    return record.with_lease(
        lease, checked_at=now.clock, check_result=verdict, check_failures=failures, check_error=error[:300]
    )


def cannot_check(lease: Lease) -> bool:
    return lease.check_failures >= MOST_BLIND_CHECKS
