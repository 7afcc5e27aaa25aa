"""Notifications that wait in the outbox. Times are on `Now.clock`."""

from collections.abc import Sequence
from typing import NamedTuple


class Pending(NamedTuple):
    """One notification that one target has not taken yet."""

    id: int
    notification: str  # the id that receivers see, which is the same for every target
    target: str  # the target's key
    audience: Sequence[str]  # the keys of all the targets that the notification was ever meant for
    session: int  # 0 for the store as a whole
    name: str  # the session's
    event: str
    failures: int = 0
    tried_at: float | None = None  # None if it is to be tried at once
    cause: str | None = None  # of the last failure; safe for the journal
    said: str = ""  # the command's own last words, which stay out of the journal
