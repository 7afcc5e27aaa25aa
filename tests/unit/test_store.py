"""The store: its schema, its clock, and what it keeps through a kill."""

import contextlib
import os
import random
import sqlite3
import subprocess
import sys

import pytest

from hostagent.model.errors import HostagentError
from hostagent.model.leases import Lease
from hostagent.model.prompts import Receipt
from hostagent.model.session import Session, Spec
from hostagent.model.settings import Settings
from hostagent.store import connection, history, records, schema
from hostagent.store.database import Database
from tests.support.user import ROOT

RELEASED = [1]
WRITER = """
import sys
from hostagent.model.session import Session, Spec
from hostagent.store import records
from hostagent.store.database import Database
db = Database(sys.argv[1], "boot")
for number in range(10**6):
    with db.transaction():
        records.create(db, Session(0, f"{sys.argv[2]}-{number}"), Spec("shell", "/", "sh"))
    print(f"{sys.argv[2]}-{number}", flush=True)
"""


@pytest.fixture
def path(tmp_path):
    return str(tmp_path / "store.db")


@pytest.fixture
def db(path):
    with contextlib.closing(Database(path, "boot")) as opened:
        yield opened


def add(db, name="api", **record):
    with db.transaction():
        bare = records.create(db, Session(0, name), Spec("shell", "/\udcff", "sh", ("a", "é"), env={"A": "b"}))
        return records.save(db, bare, bare._replace(**record).noting("added", "for a test"))


def test_a_record_comes_back_as_it_was_saved(db):
    saved = add(db, leases=(Lease("pr-1", note="x"),), receipts=(Receipt("send", text="hello"),))
    assert records.named(db, "api") == saved
    assert records.prompt_text(db, saved.receipts[0]) == "hello"
    assert db.query("PRAGMA synchronous") + db.query("PRAGMA journal_mode") == [(2,), ("wal",)]


def test_a_newer_schema_is_refused(db, path):
    db.query("PRAGMA user_version = 99")
    with pytest.raises(HostagentError, match="schema version 99"):
        Database(path, "boot")


def test_a_migration_keeps_the_data_and_is_all_or_nothing(db, path):
    saved = add(db)
    step = "CREATE TABLE later (x);\n"
    with contextlib.closing(connection.connect(path, 1)) as raw:
        with pytest.raises(sqlite3.Error):
            schema.upgrade(raw, path, (*schema.MIGRATIONS, step, "NONSENSE"))
        assert connection.version(raw) == len(schema.MIGRATIONS)
        schema.upgrade(raw, path, (*schema.MIGRATIONS, step))
        assert connection.version(raw) == len(schema.MIGRATIONS) + 1
    assert records.named(db, "api") == saved


@pytest.mark.parametrize("version", RELEASED)
def test_a_released_store_opens_whole(path, version):
    with contextlib.closing(sqlite3.connect(path)) as raw:
        raw.executescript((ROOT / f"tests/unit/stores/{version}.sql").read_text())
    with contextlib.closing(Database(path, "boot")) as db:
        api, web = records.select(db)
        assert (api.conversation.id, api.conversation.had_turn, api.run.token) == ("talk", True, "second")
        assert (api.spec.args, api.spec.env, api.spec.memory_max) == (("--model", "opus"), {"KEY": "made-up"}, 2**31)
        assert [(x.key, x.note, x.outcomes[0][0]) for x in api.open_leases] == [
            ("pr-546", "waiting for CI", "died:137")
        ]
        assert [(x.key, x.state) for _, x in history.receipts(db, 9)] == [(None, "confirmed"), ("hook-1", "queued")]
        assert records.prompt_text(db, api.receipts[0]) == "carry on"
        assert history.counters(db)["lease_outcomes", "died"] == 1
        assert (web.intent.stopped, history.events(db, 1)[0].text) == (True, "stopped by hostagent stop")


def test_downtime_does_not_move_the_clock(db, path, monkeypatch):
    db.tick()
    before = db.now().clock
    monkeypatch.setattr("time.monotonic", lambda: 1e7)
    with contextlib.closing(Database(path, "next boot")) as later:
        assert 0 <= later.now().clock <= before


def test_pruning_keeps_what_is_live_or_recent(db):
    old, recent = {"live": False, "changed_at": -1e9}, {"live": False, "changed_at": db.now().clock}
    receipts = (
        Receipt("send", key="old", **old),
        Receipt("send", key="recent", **recent),
        Receipt("send", key="live", changed_at=-1e9),
    )
    add(db, "first", receipts=receipts)
    db.query("UPDATE events SET clock = -1e9")
    add(db, "second")
    history.prune(db, Settings())
    assert [receipt.key for _, receipt in history.receipts(db, 9)] == ["recent", "live"]
    assert [event.name for event in history.events(db, 9)] == ["second"]


def test_a_writer_that_is_killed_loses_nothing_that_it_acknowledged(path):
    chance, acknowledged = random.Random(1), set()
    for round_ in range(8):
        with subprocess.Popen(
            [sys.executable, "-c", WRITER, path, str(round_)], stdout=subprocess.PIPE, text=True, cwd=ROOT
        ) as writer:
            acknowledged |= {writer.stdout.readline().strip() for _ in range(chance.randrange(1, 20))}
            writer.kill()
    with contextlib.closing(Database(path, "boot")) as db:
        assert acknowledged <= set(records.ids(db))
        assert db.query("PRAGMA integrity_check") == [("ok",)]


def test_scrubbing_outlasts_the_checkpoint_of_another_process(db, path, monkeypatch):
    with db.transaction():
        records.create(db, Session(0, "api"), Spec("shell", "/", "sh"))
    # Byte 121 of the shared-memory file is the lock that a checkpoint holds.
    hold = "import fcntl, sys; fcntl.lockf(f := open(sys.argv[1], 'r+b'), fcntl.LOCK_EX, 1, 121); input('locked\\n')"
    with subprocess.Popen(
        [sys.executable, "-c", hold, f"{path}-shm"], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as other:
        other.stdout.readline()
        monkeypatch.setattr("time.sleep", lambda _: other.communicate(b"\n"))
        db.scrub()
        assert os.path.getsize(f"{path}-wal") == 0
