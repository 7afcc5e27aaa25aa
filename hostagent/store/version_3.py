"""The step from schema version 2 to 3: usage gets its tables, and a pull request's lease becomes a watched one."""

import json
import re
import sqlite3
import time

_NAME = r"(?!\.\.?/)[\w.-]{1,100}"
_URL = rf"https?://[A-Za-z0-9.-]{{1,253}}(?::[0-9]{{1,5}})?/{_NAME}/{_NAME}/pull/[1-9][0-9]{{0,8}}"
_CHECK = rf"""gh pr view ({_URL}) --json state \| grep -Eq '"\(MERGED\|CLOSED\)"'"""

_USAGE = """session INTEGER NOT NULL, name TEXT NOT NULL, grp TEXT NOT NULL, day TEXT NOT NULL,
    input INTEGER NOT NULL, output INTEGER NOT NULL, cache_read INTEGER NOT NULL, cache_write INTEGER NOT NULL,
    cost REAL"""
_TABLES = (
    f"CREATE TABLE requests ({_USAGE}, key TEXT PRIMARY KEY, wall REAL NOT NULL)",
    "CREATE INDEX requests_by_session ON requests (session, wall)",
    "CREATE INDEX requests_by_time ON requests (wall)",
    f"CREATE TABLE usage_days ({_USAGE}, PRIMARY KEY (day, session, grp))",
    """CREATE TABLE usage_positions (
        session INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE, source TEXT NOT NULL, position TEXT NOT NULL,
        PRIMARY KEY (session, source)
    )""",
    """CREATE TABLE quotas (
        backend TEXT NOT NULL, period TEXT NOT NULL, used REAL NOT NULL, resets_wall REAL NOT NULL, wall REAL NOT NULL,
        PRIMARY KEY (backend, period)
    )""",
)


def migrate(db: sqlite3.Connection) -> None:
    for statement in _TABLES:
        db.execute(statement)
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
