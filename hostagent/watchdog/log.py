"""The watchdog's log, which goes to the journal. A record's `session` names the session that it is about."""

import logging

from hostagent.host.systemd import journal

logger = logging.getLogger("hostagent")
_LEVELS = {journal.ERROR: logging.ERROR, journal.WARNING: logging.WARNING, journal.INFO: logging.INFO}


class _Journal(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        priority = next((key for key, level in _LEVELS.items() if record.levelno >= level), journal.INFO)
        journal.write(priority, self.format(record), getattr(record, "session", None))


def start() -> None:
    logger.addHandler(_Journal())
    logger.setLevel(logging.INFO)


def of_session(priority: int, text: str, session: str) -> None:
    logger.log(_LEVELS[priority], "%s", text, extra={"session": session})
