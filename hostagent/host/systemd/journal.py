"""Writing to the journal with a priority and fields.

pystemd can do this too, but takes longer to import than the whole step that closes a run.
"""

import os
import sys

from hostagent.host.systemd import unit_names
from hostagent.model.values import printable

ERROR, WARNING, INFO = 3, 4, 6


def write(priority: int, text: str, session: str | None = None) -> None:
    """Log one line. A line about a session also shows in `systemctl --user status` of that session's unit."""
    line = printable(f"{session}: {text}" if session else text, keep="\n")
    fields = {"PRIORITY": str(priority), "SYSLOG_IDENTIFIER": "hostagent", "MESSAGE": line}
    if session:
        fields |= {"HOSTAGENT_SESSION": session, "USER_UNIT": unit_names.of(session)}
    if "JOURNAL_STREAM" not in os.environ or not _send(fields):  # a private user manager logs to a file
        sys.stderr.write(f"{line}\n")


def _send(fields: dict[str, str]) -> bool:
    import _socket

    values = {name.encode(): value.encode(errors="replace") for name, value in fields.items()}
    entry = b"".join(b"%s\n%s%s\n" % (name, len(x).to_bytes(8, "little"), x) for name, x in values.items())
    sender = _socket.socket(_socket.AF_UNIX, _socket.SOCK_DGRAM)
    try:
        sender.settimeout(2)
        sender.sendto(entry, "/run/systemd/journal/socket")
    except OSError:
        return False
    finally:
        sender.close()
    return True
