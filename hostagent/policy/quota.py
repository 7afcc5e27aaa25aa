"""Staying within a fifth of GitHub's hourly quota, which the agents need too."""

from hostagent.model.time import HOUR

# With one query's overdraft, no hour costs more than 1,000 of an account's 5,000 points.
POINTS_PER_HOUR = 870
BURST = 70
_SECONDS_PER_POINT = HOUR / POINTS_PER_HOUR


def spend(paid_until: float, points: float, clock: float) -> float:
    """Return until when the allowance is used up after a query."""
    return max(paid_until, clock) + points * _SECONDS_PER_POINT


def wait(paid_until: float, clock: float) -> float:
    """Return the seconds until the next query may be made."""
    return max(paid_until - BURST * _SECONDS_PER_POINT - clock, 0)
