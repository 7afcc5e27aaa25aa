"""The step from schema version 2 to 3: the lease that was taken for a pull request becomes a watched one."""

import json
import re
import sqlite3
import time

_NAME = r"(?!\.\.?/)[\w.-]{1,100}"
_URL = rf"https?://[A-Za-z0-9.-]{{1,253}}(?::[0-9]{{1,5}})?/{_NAME}/{_NAME}/pull/[1-9][0-9]{{0,8}}"
_CHECK = rf"""gh pr view ({_URL}) --json state \| grep -Eq '"\(MERGED\|CLOSED\)"'"""


def migrate(db: sqlite3.Connection) -> None:
    (clock,) = db.execute("SELECT clock FROM host").fetchone()
    backend = "iif(json_valid(spec), json_extract(spec, '$.backend'), 'command')"
    agents = f"SELECT id FROM sessions WHERE {backend} NOT IN ('shell', 'command')"
    unended = f"SELECT id, fields FROM leases WHERE state IN ('open', 'expired') AND session IN ({agents})"
    for number, text in db.execute(unended).fetchall():
        try:
            lease = json.loads(text)
            check = re.fullmatch(_CHECK, lease["done_when"], re.ASCII)
        except (ValueError, TypeError, KeyError):  # it has no check, or is damaged
            continue
        if check:
            # What others have said since the pull request was opened is news. Its own account's remarks are not.
            since, tools = lease.get("taken_wall", 0), [(0, time.time(), True)]
            watch = {"pr": check[1], "since_wall": since, "changed_at": clock, "tools": tools}
            lease |= {"watch": watch, "done_when": None, "check_failures": 0, "check_error": "", "check_result": None}
            db.execute("UPDATE leases SET fields = ? WHERE id = ?", (json.dumps(lease), number))
