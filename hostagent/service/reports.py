"""Sessions, leases, receipts and events as the Python API returns them and as JSON shows them.

No report holds a variable's value or a prompt. Times are UTC, in RFC 3339.
"""

import os
import time
from typing import NamedTuple

from hostagent.model.debts import DebtKind, Move
from hostagent.model.leases import Lease, LeaseState
from hostagent.model.prompts import Receipt, ReceiptState, TurnState
from hostagent.model.questions import Question, QuestionKind
from hostagent.model.record import Record
from hostagent.model.session import Block, ChannelKind, State
from hostagent.model.settings import Settings
from hostagent.model.time import Now
from hostagent.policy import alarms, debts, questions, status
from hostagent.service import views
from hostagent.service.context import Context
from hostagent.service.views import View


class DebtReport(NamedTuple):
    kind: DebtKind
    move: Move
    since: str
    detail: str


class QuestionReport(NamedTuple):
    id: str
    kind: QuestionKind
    text: str
    choices: list[str]


class OutcomeReport(NamedTuple):
    outcome: str
    at: str


class LeaseReport(NamedTuple):
    key: str
    session: str
    state: LeaseState
    move: Move | None
    stranded: bool
    note: str | None
    taken_at: str
    expires_at: str | None
    done_when: str | None
    pr: str | None
    watch: str | None
    waits_for: str | None
    outcomes: list[OutcomeReport]


class ReceiptReport(NamedTuple):
    id: str
    number: int
    session: str
    kind: str
    state: ReceiptState
    detail: str | None
    bytes: int
    any_run: bool
    created_at: str
    changed_at: str
    turn: TurnState | None
    follow_up: str | None
    reply: str | None = None  # only from `send`, and only if it was asked for


class SessionReport(NamedTuple):
    name: str
    backend: str
    state: State
    move: Move | None
    reason: Block | None
    blocked_until: str | None
    detail: str | None
    question: QuestionReport | None
    channel: ChannelKind | None
    branch: str | None
    last_reply: str | None
    pid: int | None
    host: str
    group: str | None
    directory: str
    state_since: str
    attached: bool
    attended: bool
    socket: str
    conversation: str | None
    version: str | None
    restarts: int
    last_outcome: str | None
    resumed_idle: bool
    owes_work: bool
    debts: list[DebtReport]
    needs: list[str]
    env: list[str]
    leases: list[LeaseReport]
    receipts: list[ReceiptReport]


class EventReport(NamedTuple):
    id: int
    at: str
    session: str
    kind: str
    reason: str


def timestamp(wall: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(wall))


def wall_of(stamp: str) -> float:
    from datetime import datetime

    return datetime.fromisoformat(stamp).timestamp()


def session(context: Context, view: View) -> SessionReport:
    record, now = view.record, context.now()
    spec, until, owed = record.spec, record.turn.block_until_wall, debts.of(record, context.settings, now)
    needs = {alarm.name.replace("prompt-", "prompt "): None for alarm in alarms.of(record, context.settings, now, owed)}
    return SessionReport(
        name=record.name,
        backend="unknown" if record.damage else spec.backend,
        state=view.state,
        move=debts.move(owed) if owed else None,
        reason=status.block(record),
        blocked_until=timestamp(until) if until else None,
        detail=detail(view),
        question=question(asked) if (asked := questions.current(record)) else None,
        channel=record.run.channel if record.run and view.pid and spec.is_agent else None,
        branch=_branch(record) if record.session.worktree.path else None,
        last_reply=record.conversation.last_reply,
        pid=view.pid,
        host=os.uname().nodename,
        group=spec.group,
        directory=spec.directory,
        state_since=timestamp(now.wall if record.damage else record.session.state_wall),
        attached=view.pid is not None and views.attached(context.paths, record.name),
        attended=spec.attended,
        socket=context.paths.socket(record.name),
        conversation=record.conversation.id,
        version=record.conversation.version,
        restarts=record.history.restarts,
        last_outcome=record.history.outcome,
        resumed_idle=status.resumed_idle(record),
        owes_work=debts.owes_work(owed),
        debts=[DebtReport(x.kind, x.move, timestamp(x.since_wall), x.detail) for x in owed],
        needs=list(needs),
        env=spec.variables,
        leases=[lease(record, each, context.settings, now) for each in record.leases],
        receipts=[receipt(record.name, each) for each in record.receipts if each.state != "confirmed"],
    )


def _branch(record: Record) -> str:
    """Return the branch that the session's worktree is on now. The agent may have switched it."""
    from hostagent.host import git_files

    return git_files.head(record.session.worktree.path) or record.session.worktree.branch


def question(asked: Question) -> QuestionReport:
    return QuestionReport(questions.label(asked), asked.kind, asked.text, list(asked.choices))


def sessions(context: Context, found: list[View]) -> list[SessionReport]:
    return [session(context, view) for view in found]


def state_text(view: View) -> str:
    return f"{view.state} ({block})" if (block := status.block(view.record)) else view.state


def detail(view: View) -> str | None:
    """Return why the session has failed, or what it is waiting for."""
    record = view.record
    if record.damage:
        return f"its record cannot be read: {record.damage}"
    return (record.backoff.problem if view.state in ("failed", "finished") else None) or record.waiting.reason


def describe(view: View) -> str:
    """Return a session's state in one sentence."""
    asked = questions.current(view.record)
    why = f"it asks: {questions.summary(asked)[:300]}" if asked and asked.kind != "screen" else detail(view)
    return f"{view.record.name} is {state_text(view)}" + (f": {why}" if why else "")


def lease(record: Record, held: Lease, settings: Settings, now: Now) -> LeaseReport:
    return LeaseReport(
        key=held.key,
        session=record.name,
        state=held.state,
        move=debts.of_lease(record, held, settings, now).move if held.state in ("open", "expired") else None,
        stranded=held in status.stranded(record),
        note=held.note,
        taken_at=timestamp(held.taken_wall),
        expires_at=timestamp(now.wall_of(held.expires_at)) if held.expires_at and held.state == "open" else None,
        done_when=held.done_when,
        pr=held.watch.pr,
        watch=held.watch.command,
        waits_for=held.watch.waits_for if held.state == "open" else None,
        outcomes=[OutcomeReport(outcome, timestamp(wall)) for outcome, wall in held.outcomes],
    )


def receipt(name: str, kept: Receipt) -> ReceiptReport:
    may_follow = kept.state in ("queued", "sent", "confirmed")
    return ReceiptReport(
        id=kept.key or str(kept.id),
        number=kept.id,
        session=name,
        kind=kept.kind,
        state=kept.state,
        detail=kept.detail,
        bytes=kept.size,
        any_run=kept.any_run,
        created_at=timestamp(kept.created_wall),
        changed_at=timestamp(kept.changed_wall),
        turn=kept.turn,
        follow_up=kept.then and (kept.then_result or ("pending" if may_follow else "not run")),
    )
