"""systemd's calendar expressions, on a clock that has no daylight saving.

systemd skips a time that the change in spring leaves out, and can repeat one in autumn. So an expression is worked out
on the readings of the zone's clock, and an occurrence is due as soon as that clock has reached it.
"""

import os
import re
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

from hostagent.host import programs
from hostagent.model.errors import HostagentError

_MACHINES_ZONE = "/etc/localtime"


def _analyze(expression: str, base: float) -> str | None:
    argv = ["systemd-analyze", "calendar", f"--base-time=@{int(base)}", "--", expression]
    result = programs.run(argv, 10, env={"PATH": os.defpath, "TZ": "UTC", "LC_ALL": "C"})
    if result.status is None:
        raise HostagentError(f"systemd-analyze {result.complaint}", "check the installation of systemd")
    return result.output if result.ok else None


def parse(expression: str) -> tuple[str, str | None] | None:
    """Return an expression's normal form and its zone, or None if it is not valid."""
    found = re.search(r"Normalized form: (.*:\S+)(?: (\S+))?\n", _analyze(expression, 0) or "")
    return (found[1], found[2]) if found else None


def after(calendar: str, local: float) -> float | None:
    """Return the first occurrence after a reading of the clock, or None if there is none."""
    found = re.search(r"Next elapse: \w+ (\S+ \S+) UTC", _analyze(calendar, local) or "")
    return datetime.fromisoformat(f"{found[1]}Z").timestamp() if found else None


def _zone(name: str | None) -> ZoneInfo | None:
    if name and name != "UTC":
        return ZoneInfo(name)
    if name or not os.path.exists(_MACHINES_ZONE):
        return None
    with open(_MACHINES_ZONE, "rb") as file:
        return ZoneInfo.from_file(file)


def reading(wall: float, zone: str | None) -> float:
    """Return what the zone's clock shows at a moment."""
    return datetime.fromtimestamp(wall, _zone(zone) or UTC).replace(tzinfo=UTC).timestamp()


def moment(local: float, zone: str | None) -> float:
    """Return when the zone's clock first shows a reading."""
    return datetime.fromtimestamp(local, UTC).replace(tzinfo=_zone(zone) or UTC).timestamp()
