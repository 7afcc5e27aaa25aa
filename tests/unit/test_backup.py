"""The parts of a backup that need no session: moved paths, and OpenCode's rows."""

import contextlib
import sqlite3

import pytest

from hostagent.agents.common.base import Place
from hostagent.agents.opencode import storage as opencode
from hostagent.policy.moving import moved

SCHEMA = """
CREATE TABLE project (id TEXT PRIMARY KEY);
CREATE TABLE session (id TEXT PRIMARY KEY, project_id TEXT, parent_id TEXT, directory TEXT);
CREATE TABLE message (id TEXT PRIMARY KEY, session_id TEXT, time_updated INTEGER, data TEXT);
CREATE TABLE credential (id TEXT PRIMARY KEY, value TEXT);
INSERT INTO project VALUES ('global');
INSERT INTO credential VALUES ('key', 'hidden-key');
INSERT INTO session VALUES ('other', 'global', NULL, '/old');
INSERT INTO message VALUES ('theirs', 'other', 9, 'hidden-work');
"""


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("/home/a", "/srv/b"),
        ("/home/a/bin:/home/ab:/mnt/home/a:/home/a.old", "/srv/b/bin:/home/ab:/mnt/home/a:/home/a.old"),
        ("--config=/home/a/x", "--config=/srv/b/x"),
        ("/home/a/state/x", "/var/b/x"),
        ({"args": ["/home/a", 1], "note": "see /home/a"}, {"args": ["/srv/b", 1], "note": "see /home/a"}),
    ],
)
def test_only_whole_paths_under_an_old_folder_move(old, new):
    assert moved(old, {"/home/a": "/srv/b", "/home/a/state": "/var/b", "/": "/wrong"}) == new


def sql(path, script="", query="SELECT id, data FROM message ORDER BY id"):
    with contextlib.closing(sqlite3.connect(path)) as db:
        db.executescript(script)
        return db.execute(query).fetchall()


def test_only_the_sessions_own_rows_leave_and_enter_opencodes_database(tmp_path):
    first, second, rows = (tmp_path / name for name in ("first.db", "second.db", "rows.db"))
    ours = """
    INSERT INTO session VALUES ('ours', 'global', NULL, '/old'), ('child', 'global', 'ours', '/old');
    INSERT INTO message VALUES ('a', 'ours', 1, 'saved'), ('b', 'child', 1, 'saved');
    """
    sql(first, SCHEMA + ours)
    assert not opencode.export(Place(str(first), "/old", "unknown"), str(rows))
    assert opencode.export(Place(str(first), "/old", "ours"), str(rows))
    assert b"hidden-" not in rows.read_bytes()

    opencode.merge(Place(str(tmp_path / "fresh/new.db"), "/old", "ours"), str(rows), "/old")
    assert sql(tmp_path / "fresh/new.db") == [("a", "saved"), ("b", "saved")]

    sql(second, SCHEMA + "ALTER TABLE message ADD COLUMN newer TEXT;")
    there = Place(str(second), "/new", "ours")
    opencode.merge(there, str(rows), "/old")
    assert sql(second) == [("a", "saved"), ("b", "saved"), ("theirs", "hidden-work")]
    assert sql(second, query="SELECT id FROM session WHERE directory = '/new' ORDER BY id") == [("child",), ("ours",)]

    later = sql(second, "UPDATE message SET time_updated = 2, data = 'later' WHERE id = 'a'")
    opencode.merge(there, str(rows), "/old")
    assert sql(second) == later
