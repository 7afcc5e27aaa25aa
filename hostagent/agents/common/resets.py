"""When a usage limit ends, from the words in which an agent reports it."""

import re
from datetime import datetime, timedelta, tzinfo
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from hostagent.model import values

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_LEAD = r"(?i)\b(?:resets?|try again|retry)"
_AFTER = _LEAD + r" (?:in|after) ((?:[\d.]+ ?(?:d|h|m|s)[a-z]*(?:,? (?:and )?)?)+)"
_AT = (
    _LEAD
    + rf"(?: at| on)? (?:(?P<month>{'|'.join(_MONTHS)})[a-z]* (?P<day>\d+)(?:st|nd|rd|th)?,? (?:\d{{4}},? )?(?:at )?)?"
    r"(?P<hour>\d\d?)(?=:|\s?[ap]m)(?::(?P<minute>\d\d))?\s?(?P<half>[ap]m)?(?: \((?P<zone>[\w/+-]+)\))?"
)


def parse(message: str, wall: float) -> float | None:
    """A time of day is the next such time, in the zone that the message names or else the machine's."""
    try:
        if match := re.search(_AFTER, message):
            return wall + values.duration(re.sub(r",|\band\b", "", match[1]))
        if match := re.search(_AT, message):
            return _next(match, wall)
    except (ValueError, ZoneInfoNotFoundError):
        pass
    return None


def _next(match: re.Match[str], wall: float) -> float:
    zone: tzinfo | None = ZoneInfo(match["zone"]) if match["zone"] else None
    now = datetime.fromtimestamp(wall, zone)
    hour = int(match["hour"])
    if match["half"]:
        hour = hour % 12 + 12 * (match["half"].lower() == "pm")
    # Messages drop the seconds, so the limit may last to the end of the minute that they name.
    then = now.replace(hour=hour, minute=int(match["minute"] or 0), second=59, microsecond=0)
    if match["month"]:
        then = then.replace(month=_MONTHS.index(match["month"].lower()) + 1, day=int(match["day"]))
        return (then.replace(year=now.year + 1) if then < now - timedelta(days=1) else then).timestamp()
    return (then + timedelta(days=1) if then < now else then).timestamp()
