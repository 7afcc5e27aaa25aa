"""Schedules. A time that ends in `local` is a reading of the zone's clock, counted in seconds as if that were UTC."""

from typing import NamedTuple


class Schedule(NamedTuple):
    key: str
    on: str  # the calendar expression, as the user wrote it
    prompt: str | None = None  # None for a command, which is started again
    fresh: bool = False  # each prompt begins a new conversation
    declared: bool = False  # by a sessions file

    calendar: str = ""  # the expression in systemd's normal form, without its zone
    zone: str | None = None  # None for the machine's
    due_local: float | None = None  # the next occurrence; None if there is no more
    since_local: float | None = None  # `due_local` is the first occurrence after this; None until it is worked out
    is_open: bool = False  # the work of its last prompt has not ended
    last_wall: float | None = None
    last_result: str | None = None
