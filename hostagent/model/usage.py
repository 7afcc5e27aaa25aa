"""What agents have used. Input tokens never include those that were read from a cache or written to one."""

from typing import NamedTuple

KINDS = ("input", "output", "cache_read", "cache_write")


class Usage(NamedTuple):
    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0
    cost: float | None = None  # in US dollars; None unless the agent states it


class Request(NamedTuple):
    """One request to a model, as its agent has recorded it."""

    key: str  # the same in every copy of the record
    wall: float
    usage: Usage


class Quota(NamedTuple):
    """How much of one window of a subscription is used."""

    window: str
    used: float  # 1 is all of it
    resets_wall: float
    wall: float  # when the agent said so
