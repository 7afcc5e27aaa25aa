"""The names of hostagent's systemd units."""

WATCHDOG = "hostagent-watchdog.service"
SLICE = "hostagent.slice"
SESSION_PREFIX = "hostagent-session@"


def of(session: str) -> str:
    return f"{SESSION_PREFIX}{session}.service"


def session_in(unit: str) -> str:
    return unit.removeprefix(SESSION_PREFIX).removesuffix(".service")


TEMPLATE = of("")


def standby(session: str) -> str:
    """Return the unit that hears a `systemctl stop` while the session's own unit is down."""
    return f"hostagent-standby@{session}.service"


STANDBY_TEMPLATE = standby("")
