"""Leases. Times are on `Now.clock` unless their name ends in `wall`."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

LeaseState = Literal["open", "done", "released", "expired"]

OUTCOMES = ("exited", "died", "oom", "shutdown", "vanished", "restarted", "stopped")
MARKER = "<!-- hostagent -->"  # in a comment that an agent has written


class Watch(NamedTuple):
    """What a lease watches, and what hostagent has seen of that."""

    pr: str | None = None  # a pull request's address
    command: str | None = None
    vouched: bool = False  # the user has named the address, and not an agent
    since_wall: float = 0  # older reviews and comments are no news

    next_at: float = 0  # no look is made before this
    looked_at: float = 0
    boot: str = ""  # of the last look
    failures: int = 0  # looks in a row that could not see everything
    blind_at: float = 0  # when the first of those was
    error: str = ""  # why the last of those could not

    seen: str = ""  # digests of all that is no longer news, oldest first
    has_read: bool = False  # the reviews and comments from before the lease are among them
    head: str = ""
    merged_head: str = ""  # the head that was merged
    waits_for: str | None = None
    changed_at: float = 0  # when something last happened
    doubt_at: float | None = None  # since when the forge has given a sign of a conflict that may yet pass

    news: Sequence[tuple[str, str]] = ()  # the digests and lines of what the latest prompt with news tells
    wakes: Sequence[float] = ()  # within the last day
    bot_rounds: int = 0  # wake-ups by a bot's review since a person last spoke
    held: str = ""  # why news is kept from the agent
    unproven: str = ""  # the latest remark of somebody who may or may not have write access
    # When the agent's tools ran, in wall time, and whether they had to do with comments. The agent and its owner may
    # share an account, and only the time tells their comments apart.
    tools: Sequence[tuple[float, float, bool]] = ()
    echoed: bool = False  # the last wake-up may have been for the agent's own comment


class Sighting(NamedTuple):
    """A pull request's address in the output of a tool. The forge is asked whether the session has made it."""

    url: str
    since_wall: float  # when the turn or the background work began
    tool_wall: float  # the earliest that the tool itself can have begun
    seen_wall: float
    alone: bool = False  # it stood on a line of its own, which is how programs print what they have created
    next_at: float = 0
    failures: int = 0
    blind_at: float = 0
    error: str = ""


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
    watch: Watch = Watch()

    @property
    def is_watched(self) -> bool:
        return bool(self.watch.pr or self.watch.command)
