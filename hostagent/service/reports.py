"""Sessions, leases and receipts as JSON shows them. No report holds a variable's value or a prompt."""

import os
import time
from datetime import datetime
from typing import Any

from hostagent.model.record import Record
from hostagent.model.time import Now
from hostagent.model.work import Lease, Receipt
from hostagent.policy import status
from hostagent.service import views
from hostagent.service.context import Context
from hostagent.service.views import View

Report = dict[str, Any]


def timestamp(wall: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(wall))


def wall_of(stamp: str) -> float:
    return datetime.fromisoformat(stamp).timestamp()


def session(context: Context, view: View) -> Report:
    record, now = view.record, context.now()
    facts, spec = record.session, record.spec
    return {
        "name": record.name,
        "backend": spec.backend,
        "state": view.state,
        "reason": status.block(record),
        "blocked_until": timestamp(facts.block_until_wall) if facts.block_until_wall else None,
        "detail": detail(view),
        "pid": view.pid,
        "host": os.uname().nodename,
        "group": spec.group,
        "directory": spec.directory,
        "state_since": timestamp(facts.state_wall),
        "attached": view.pid is not None and views.attached(context.paths, record.name),
        "attended": spec.attended,
        "socket": context.paths.socket(record.name),
        "conversation": facts.conversation,
        "version": facts.agent_version,
        "restarts": facts.restarts,
        "last_outcome": facts.last_outcome,
        "resumed_idle": status.resumed_idle(record),
        "owes_work": status.owes_work(record),
        "needs": status.needs(record, context.settings, now),
        "env": spec.variables,
        "leases": [lease(record, each, now) for each in record.leases],
        "receipts": [receipt(record.name, each) for each in record.receipts if each.state != "confirmed"],
    }


def state_text(view: View) -> str:
    return f"{view.state} ({block})" if (block := status.block(view.record)) else view.state


def detail(view: View) -> str | None:
    """Why it has failed, or what it is waiting for."""
    facts = view.record.session
    return facts.problem if view.state == "failed" else facts.holding


def lease(record: Record, held: Lease, now: Now) -> Report:
    return {
        "key": held.key,
        "session": record.name,
        "state": held.state,
        "stranded": held in status.stranded(record),
        "note": held.note,
        "taken_at": timestamp(held.taken_wall),
        "expires_at": timestamp(now.wall_of(held.expires_at)) if held.expires_at and held.state == "open" else None,
        "done_when": held.done_when,
        "outcomes": [{"outcome": outcome, "at": timestamp(wall)} for outcome, wall in held.outcomes],
    }


def receipt(name: str, kept: Receipt) -> Report:
    return {
        "id": kept.key or str(kept.id),
        "number": kept.id,
        "session": name,
        "kind": kept.kind,
        "state": kept.state,
        "detail": kept.detail,
        "bytes": kept.size,
        "any_run": kept.any_run,
        "created_at": timestamp(kept.created_wall),
        "changed_at": timestamp(kept.changed_wall),
        "turn": kept.turn,
        "follow_up": kept.then
        and (kept.then_result or ("pending" if kept.state in ("queued", "sent", "confirmed") else "not run")),
    }


def alarm_text(record: Record, alarm: str) -> str:
    return {
        "stalled": "stalled: it owes work and is not working",
        "blocked": f"blocked: {status.block(record)}",
        "crash-looping": f"crash-looping: it has failed {record.session.crashes} times in a row",
        "stranded": f"stranded: it stays down, and holds {', '.join(x.key for x in record.open_leases)}",
        "expired": f"expired: {', '.join(x.key for x in status.expired(record))} ran out before it was done",
    }[alarm]
