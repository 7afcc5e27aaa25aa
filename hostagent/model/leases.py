"""Leases. Times are on `Now.clock` unless their name ends in `wall`."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

LeaseState = Literal["open", "done", "released", "expired"]

OUTCOMES = ("exited", "died", "oom", "shutdown", "vanished", "restarted", "stopped")


class Lease(NamedTuple):
    """A session's claim on outstanding work."""

    key: str
    id: int = 0  # 0 until it is stored
    state: LeaseState = "open"
    live: bool = True  # still part of its session's record
    note: str | None = None
    ttl: float | None = None
    expires_at: float | None = None
    done_when: str | None = None
    checked_at: float | None = None
    check_result: str | None = None
    check_failures: int = 0  # checks in a row that could not look
    check_error: str = ""  # what the last of those printed
    rm_when_done: bool = False
    taken_at: float = 0
    taken_wall: float = 0
    changed_at: float = 0
    outcomes: Sequence[tuple[str, float]] = ()  # with their wall times
