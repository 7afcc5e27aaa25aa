"""The step from schema version 1 to 2: whole records, a session in parts, and hooks that wait in files.

Version 1 left out every field that had its default. Those defaults are frozen here.
"""

import ast
import json
import os
import sqlite3
from typing import Any

from hostagent.store import hooks

Fields = dict[str, Any]

_TABLES = (
    "ALTER TABLE host ADD COLUMN attempts INTEGER NOT NULL DEFAULT 0",
    # The receipts and leases of sessions that have been removed.
    """CREATE TABLE removed (
        kind TEXT NOT NULL, id INTEGER NOT NULL, name TEXT NOT NULL, key TEXT, removed_at REAL NOT NULL,
        fields TEXT NOT NULL, PRIMARY KEY (kind, id)
    )""",
    "CREATE INDEX removed_by_key ON removed (kind, key)",
    # The outbox. A row outlives its session, and goes once its target has taken it.
    """CREATE TABLE notifications (
        id INTEGER PRIMARY KEY AUTOINCREMENT, notification TEXT NOT NULL, target TEXT NOT NULL, audience TEXT NOT NULL,
        session INTEGER NOT NULL, name TEXT NOT NULL, event TEXT NOT NULL, failures INTEGER NOT NULL DEFAULT 0,
        tried_at REAL, cause TEXT, said TEXT NOT NULL DEFAULT '', body TEXT NOT NULL
    )""",
    "DROP TABLE hooks",
    "UPDATE host SET settings = json_replace(settings, '$[0]', '') WHERE json_valid(settings)",
)


def _defaults(**groups: str) -> Fields:
    values: Fields = {"null": None, "false": False, "zero": 0, "text": "", "items": [], "mapping": {}}
    return {name: values[kind] for kind, names in groups.items() for name in names.split()}


_SESSION = _defaults(
    null="declared_in rest wish conversation transcript agent_version block block_until_wall retry_at last_outcome "
    "problem holding wants_slot_at",
    false="stopped urgent fresh had_turn interrupted turn_failed",
    zero="block_at block_wall nudges_in_a_row runs restarts crashes quiet_at quiet_wall state_wall",
    text="agent_home boot last_output",
    items="nudged_at leftovers alarms",
)
_SPEC = {"restart": "on-failure"} | _defaults(
    null="env_file group memory_max cpu_quota park_after", false="attended trust", items="args", mapping="inherited env"
)
_RUN = _defaults(
    null="ending agent_pid ready_at covered strange_at nudge",
    false="resumed after_boot leaving busy in_turn asking box_seen background nudge_turn",
    zero="heard_wall turns failed_turns nudge_at",
    text="screen",
)
_LEASE = {"state": "open", "live": True} | _defaults(
    null="note ttl expires_at done_when checked_at check_result",
    false="rm_when_done",
    zero="taken_at taken_wall changed_at",
    items="outcomes",
)
_RECEIPT = {"state": "queued", "live": True} | _defaults(
    null="key detail run expires_at confirm_by then then_result turn reply",
    false="any_run wants_reply",
    zero="size created_wall changed_wall changed_at",
    text="digest fingerprint",
)
# Each part of a session, with its fields. A field that has been renamed is written as NEW=OLD.
_PARTS = {
    "intent": "stopped urgent fresh",
    "conversation": "id=conversation transcript had_turn home=agent_home version=agent_version",
    "turn": "interrupted failed=turn_failed block block_until_wall failed_at=block_at failed_wall=block_wall",
    "nudges": "in_a_row=nudges_in_a_row sent_at=nudged_at",
    "backoff": "crashes retry_at boot problem",
    "history": "runs restarts outcome=last_outcome output=last_output leftovers",
    "waiting": "reason=holding for_slot_at=wants_slot_at",
}


def _in_parts(session: Fields) -> Fields:
    for part, names in _PARTS.items():
        session[part] = {x.partition("=")[0]: session.pop(x.rpartition("=")[2]) for x in names.split()}
    wish, intent = session.pop("wish"), session["intent"]
    intent["restart"] = {"restart": "now", "restart-when-idle": "when-idle"}.get(wish)
    intent["remove"] = ("now" if intent["stopped"] else "when-idle") if wish == "remove-when-idle" else None
    session["turn"]["since_wall"] = session["quiet_wall"]
    return session


def _rewrite(db: sqlite3.Connection, table: str, column: str, defaults: Fields) -> None:
    for number, text in db.execute(f"SELECT id, {column} FROM {table} WHERE {column} IS NOT NULL").fetchall():
        try:
            whole = defaults | json.loads(text)
            whole = _in_parts(whole) if column == "session" else whole
        except (ValueError, TypeError):  # a damaged row stays as it is, and costs only its own session
            continue
        db.execute(f"UPDATE {table} SET {column} = ? WHERE id = ?", (json.dumps(whole), number))


def migrate(db: sqlite3.Connection) -> None:
    (clock,) = db.execute("SELECT clock FROM host").fetchone()
    _rewrite(db, "sessions", "session", _SESSION)
    _rewrite(db, "sessions", "spec", _SPEC)
    _rewrite(db, "sessions", "run", _RUN | {"progress_at": clock})
    _rewrite(db, "leases", "fields", _LEASE)
    _rewrite(db, "receipts", "fields", _RECEIPT)
    folder = hooks.folder_beside(db.execute("PRAGMA database_list").fetchone()[2])
    for number, run, event, ancestors, wall, payload in db.execute(
        "SELECT id, run, event, ancestors, wall, payload FROM hooks"
    ).fetchall():
        parents = [(int(pid), ast.literal_eval(name)) for pid, name in (x.split(" ", 1) for x in ancestors.split("\0"))]
        os.makedirs(folder, 0o700, exist_ok=True)
        hooks.write(folder, hooks.Hook(f"{run}_0_{number}", event, parents, wall, payload))
    for statement in _TABLES:
        db.execute(statement)
