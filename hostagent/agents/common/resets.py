"""When a usage limit ends, from the words in which an agent reports it."""

import re
from datetime import UTC, datetime, timedelta, tzinfo
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from hostagent.model import values

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_WEEKDAYS = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"]
_LEAD = r"(?i)\b(?:resets?|try again|retry)"
_AFTER = _LEAD + r" (?:in|after) ((?:[\d.]+ ?(?:d|h|m|s)[a-z]*(?:,? (?:and )?)?)+)"
_DAY = (
    rf"(?:(?P<relative>today|tomorrow),? ?|(?P<weekday>{'|'.join(_WEEKDAYS)})[a-z]*\.?,? ?)?"
    rf"(?:(?P<month>{'|'.join(_MONTHS)})[a-z]* (?P<day>\d+)(?:st|nd|rd|th)?,? ?(?:\d{{4}},? ?)?)?"
)
_TIME = r"(?:(?:at )?(?P<hour>\d\d?)(?=:|\s?[ap]m)(?::(?P<minute>\d\d))?\s?(?P<half>[ap]m)?)?"
_AT = _LEAD + rf"(?: at| on)? {_DAY}{_TIME}(?: ?\((?P<zone>[\w/+-]+)\)| ?(?P<utc>UTC|GMT)(?![\w+-]))?"


def parse(message: str, wall: float) -> float | None:
    """Return when the limit ends. A time or a weekday is the next one, in the message's zone or else the machine's."""
    try:
        if match := re.search(_AFTER, message):
            return wall + values.duration(re.sub(r",|\band\b", "", match[1]))
        for match in re.finditer(_AT, message):
            if match["hour"] or match["month"]:
                return _next(match, wall)
    except (ValueError, OverflowError, ZoneInfoNotFoundError):
        pass
    return None


def _next(match: re.Match[str], wall: float) -> float:
    zone: tzinfo | None = ZoneInfo(match["zone"]) if match["zone"] else UTC if match["utc"] else None
    now = datetime.fromtimestamp(wall, zone)
    hour = int(match["hour"] or 0)
    if match["half"]:
        hour = hour % 12 + 12 * (match["half"].lower() == "pm")
    # Messages drop the seconds, so the limit may last to the end of the minute that they name.
    then = now.replace(hour=hour, minute=int(match["minute"] or 0), second=59, microsecond=0)
    if match["month"]:
        then = then.replace(month=_MONTHS.index(match["month"].lower()) + 1, day=int(match["day"]))
        return (then.replace(year=now.year + 1) if then < now - timedelta(days=1) else then).timestamp()
    if match["weekday"]:
        then += timedelta(days=(_WEEKDAYS.index(match["weekday"].lower()) - now.weekday()) % 7)
        return (then + timedelta(days=7) if then < now else then).timestamp()
    tomorrow = match["relative"].lower() == "tomorrow" if match["relative"] else then < now
    return (then + timedelta(days=tomorrow)).timestamp()
