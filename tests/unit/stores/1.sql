-- A store as hostagent 0.1.0 wrote it. It never changes.
BEGIN TRANSACTION;
CREATE TABLE counters (name TEXT, label TEXT, value INTEGER NOT NULL, PRIMARY KEY (name, label)) WITHOUT ROWID;
INSERT INTO "counters" VALUES('lease_outcomes','died',1);
INSERT INTO "counters" VALUES('receipts','confirmed',1);
CREATE TABLE events (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        session INTEGER NOT NULL,
        name TEXT NOT NULL,
        clock REAL NOT NULL,
        wall REAL NOT NULL,
        kind TEXT NOT NULL,
        text TEXT NOT NULL
    );
INSERT INTO "events" VALUES(1,1,'api',100.0,1000000100.0,'added','a claude session in /srv/api');
INSERT INTO "events" VALUES(2,1,'api',100.0,1000000100.0,'lease','pr-546 taken with the session');
INSERT INTO "events" VALUES(3,1,'api',100.0,1000000100.0,'prompt','the opening prompt (9 bytes) is queued');
INSERT INTO "events" VALUES(4,1,'api',100.0,1000000100.0,'launched','run 1 begins conversation talk');
INSERT INTO "events" VALUES(5,1,'api',100.0,1000000100.0,'prompt','the opening prompt is sent: handed over at launch');
INSERT INTO "events" VALUES(6,1,'api',100.0,1000000100.0,'prompt','the opening prompt is confirmed: the agent reported it');
INSERT INTO "events" VALUES(7,1,'api',100.0,1000000100.0,'ended','died:137: the program was killed by signal 9; it resumes at once');
INSERT INTO "events" VALUES(8,1,'api',100.0,1000000100.0,'launched','run 2 resumes conversation talk, after died:137');
INSERT INTO "events" VALUES(9,1,'api',100.0,1000000100.0,'prompt','a prompt (8 bytes) is queued');
INSERT INTO "events" VALUES(10,2,'web',100.0,1000000100.0,'added','a command session in /srv');
INSERT INTO "events" VALUES(11,2,'web',100.0,1000000100.0,'stop','stopped by hostagent stop');
CREATE TABLE hooks (
        id INTEGER PRIMARY KEY,
        session INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE,
        run TEXT NOT NULL,
        event TEXT NOT NULL,
        ancestors TEXT NOT NULL,
        wall REAL NOT NULL,
        payload BLOB NOT NULL
    );
CREATE TABLE host (boot TEXT NOT NULL, clock_offset REAL NOT NULL, clock REAL NOT NULL, settings TEXT);
INSERT INTO "host" VALUES('first',0.0,100.0,NULL);
CREATE TABLE leases (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        session INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE,
        key TEXT NOT NULL,
        state TEXT NOT NULL,
        live INTEGER NOT NULL,
        changed_at REAL NOT NULL,
        fields TEXT NOT NULL
    );
INSERT INTO "leases" VALUES(1,1,'pr-546','open',1,100.0,'{"key": "pr-546", "note": "waiting for CI", "ttl": 86400, "expires_at": 86500, "done_when": "false", "rm_when_done": true, "taken_at": 100, "taken_wall": 1000000100.0, "changed_at": 100, "outcomes": [["died:137", 1000000100.0]]}');
CREATE TABLE prompts (receipt INTEGER PRIMARY KEY REFERENCES receipts ON DELETE CASCADE, text TEXT NOT NULL);
INSERT INTO "prompts" VALUES(2,'carry on');
CREATE TABLE receipts (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        session INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE,
        key TEXT,
        state TEXT NOT NULL,
        live INTEGER NOT NULL,
        changed_at REAL NOT NULL,
        fields TEXT NOT NULL,
        UNIQUE (session, key)
    );
INSERT INTO "receipts" VALUES(1,1,NULL,'confirmed',0,100.0,'{"kind": "opening", "state": "confirmed", "live": false, "detail": "the agent reported it", "size": 9, "digest": "ec3f4a4cd18a80ef0278399034b7262590a4c80ed67cadddb91c6e8769e387b9", "fingerprint": "c0f6b73d3bae78b96c466028b37f477aef68ab2213f6a8211f7e850719e44610", "any_run": true, "run": "first", "turn": "done", "created_wall": 1000000100.0, "changed_wall": 1000000100.0, "changed_at": 100}');
INSERT INTO "receipts" VALUES(2,1,'hook-1','queued',1,100.0,'{"kind": "send", "key": "hook-1", "size": 8, "digest": "26c2808fe724c6d0f7cab1b7fab747cdc523f69f6cf13c9117d8e2a09082649e", "any_run": true, "run": "second", "expires_at": 9000, "then": "true", "created_wall": 1000000100.0, "changed_wall": 1000000100.0, "changed_at": 100}');
CREATE TABLE sessions (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        name TEXT NOT NULL UNIQUE,
        session TEXT NOT NULL,
        spec TEXT NOT NULL,
        run TEXT
    );
INSERT INTO "sessions" VALUES(1,'api','{"name": "api", "declared_in": "/srv/sessions.yaml", "conversation": "talk", "had_turn": true, "runs": 2, "restarts": 1, "crashes": 1, "boot": "first", "last_outcome": "died:137", "quiet_at": 100, "quiet_wall": 1000000100.0, "state_wall": 1000000100.0}','{"backend": "claude", "directory": "/srv/api", "program": "claude", "args": ["--model", "opus"], "inherited": {"PATH": "/usr/bin"}, "env": {"KEY": "made-up"}, "env_file": "/srv/api.env", "restart": "always", "trust": true, "group": "reviews", "memory_max": 2147483648, "cpu_quota": 150, "park_after": 3600.0}','{"token": "second", "boot": "first", "started_at": 100, "started_wall": 1000000100.0, "backend": "claude", "resumed": true, "nudge": "resumed", "nudge_at": 100}');
INSERT INTO "sessions" VALUES(2,'web','{"name": "web", "stopped": true, "quiet_at": 100, "quiet_wall": 1000000100.0, "state_wall": 1000000100.0}','{"backend": "command", "directory": "/srv", "program": "sleep", "args": ["1000"], "restart": "on-abnormal"}',NULL);
CREATE INDEX leases_by_session ON leases (session, live);
CREATE INDEX leases_by_key ON leases (key);
CREATE UNIQUE INDEX one_holder ON leases (key) WHERE state = 'open';
CREATE INDEX receipts_by_session ON receipts (session, live);
CREATE INDEX events_by_session ON events (session);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('sessions',2);
INSERT INTO "sqlite_sequence" VALUES('leases',1);
INSERT INTO "sqlite_sequence" VALUES('receipts',2);
INSERT INTO "sqlite_sequence" VALUES('events',11);
COMMIT;
PRAGMA user_version = 1;
