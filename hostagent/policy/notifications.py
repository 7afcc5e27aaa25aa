"""What a notification says, which targets get it, and when a failed one is tried again."""

import re
import zlib
from collections.abc import Sequence
from typing import NamedTuple

from hostagent.model.debts import Alarm
from hostagent.model.notifications import Pending
from hostagent.model.settings import Settings
from hostagent.model.time import MINUTE
from hostagent.model.values import printable

MOST_PENDING = 500  # for each target
FIRST_WAIT = 2.0
LONGEST_WAIT = 5 * MINUTE
# Two texts of this length fit in the 4096 bytes of an ntfy message, whatever their characters.
LONGEST_TEXT = 400


class Target(NamedTuple):
    """The `notify` command, or one of `notify_urls`."""

    name: str  # for people; it repeats nothing that can be secret
    command: str | None = None
    url: str | None = None

    @property
    def key(self) -> str:
        """A checksum by which the outbox knows the target. The target's place in the settings is no part of it."""
        return f"{zlib.crc32(ascii((self.command, self.url)).encode()):08x}"


def targets(settings: Settings) -> dict[str, Target]:
    """Return the targets by key."""
    found = [Target("the notify command", command=settings.notify)] if settings.notify else []
    for number, url in enumerate(settings.notify_urls, 1):
        found.append(Target(f"URL {number} of notify_urls ({url.partition(':')[0]})", url=url))
    return {target.key: target for target in found}


def one_line(text: str) -> str:
    """Return somebody else's text as a short line that cannot drive a terminal."""
    line = printable(" ".join(text.split()))
    return line if len(line) <= LONGEST_TEXT else line[: LONGEST_TEXT - 1] + "…"


def subject(host: str, session: str | None) -> str:
    return f"{session or 'hostagent'} on {host}"


def message(host: str, session: str | None, alarm: Alarm) -> str:
    """Return one line that says where, what is wrong and what helps."""
    detail = f" ({one_line(alarm.detail)})" if alarm.detail.strip() and alarm.detail not in alarm.text else ""
    return f"{subject(host, session)}: {alarm.name}: {one_line(alarm.text)}{detail}. Run: {alarm.advice}"


def inert(text: str) -> str:
    """Break what a chat service would turn into a mention or a disguised link, with a space that has no width."""
    return re.sub(r"(?<!\w)@(?=\S)|<(?=[!@#]|\w+:)|\](?=\()", "\\g<0>\u200b", text)


def next_attempt(waiting: Sequence[Pending]) -> tuple[Pending, float]:
    """Return which of one target's notifications is tried next, and when.

    Each is tried once without a wait. The retries share one backoff, and take turns, so that a notification which the
    target always refuses holds up no other.
    """
    if fresh := [x for x in waiting if x.tried_at is None]:
        return min(fresh, key=lambda x: x.id), 0
    retries = sum(x.failures - 1 for x in waiting)
    wait = min(FIRST_WAIT * 2.0 ** min(retries, 30), LONGEST_WAIT)
    return min(waiting, key=lambda x: (x.tried_at, x.id)), max(x.tried_at or 0 for x in waiting) + wait


def heirs(orphan: Pending, current: Sequence[str]) -> list[str]:
    """Return the targets that take over a notification whose own target has left the settings.

    These are the targets that have been added since, because a target that was mended looks like a new one.
    """
    return [key for key in current if key not in orphan.audience]
