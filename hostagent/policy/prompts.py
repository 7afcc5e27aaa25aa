"""The life of a receipt: queued, sent at most once, and confirmed only by the agent's own word."""

from collections.abc import Sequence

from hostagent.model.prompts import UNDELIVERED, Receipt, ReceiptState, TurnState
from hostagent.model.record import Record
from hostagent.model.settings import Settings
from hostagent.model.time import DAY, Now

KEPT_UNDELIVERED = 50


def label(receipt: Receipt) -> str:
    return {
        "opening": "the opening prompt",
        "nudge": "the nudge",
        "news": "the news",
        "report": "a child's report",
    }.get(receipt.kind, f"prompt {receipt.id}")


def having(record: Record, state: ReceiptState) -> list[Receipt]:
    return [receipt for receipt in record.receipts if receipt.state == state]


def enqueue(record: Record, receipt: Receipt, run_is_live: bool, now: Now) -> Record:
    """Queue a prompt for the current run, or for the next run if one is on its way."""
    run = record.run
    bound = run.token if run and run_is_live and not run.ending and record.intent.restart != "now" else None
    receipt = receipt._replace(run=bound, created_wall=now.wall, changed_wall=now.wall, changed_at=now.clock)
    what = "the opening prompt" if receipt.kind == "opening" else "a prompt"
    return record._replace(receipts=(*record.receipts, receipt)).noting(
        "prompt", f"{what} ({receipt.size} bytes) is queued"
    )


def in_order(record: Record) -> list[Receipt]:
    """Return the queued prompts in the order in which they go."""
    return sorted(having(record, "queued"), key=lambda receipt: not receipt.urgent)


def awaits_new_conversation(record: Record) -> bool:
    """Return whether the next prompt has to begin a conversation, and the present one has had a turn."""
    queued = in_order(record) if record.receipts else []
    return bool(queued and queued[0].fresh and (record.conversation.had_turn or (record.run and record.run.turns)))


def next_up(record: Record) -> Receipt | None:
    """Return the prompt to send next. Prompts go in order, one at a time."""
    run, queued = record.run, in_order(record)
    if run is None or run.ending or not queued or having(record, "sent") or awaits_new_conversation(record):
        return None
    return queued[0] if queued[0].any_run or queued[0].run == run.token else None


def _move(record: Record, receipt: Receipt, state: ReceiptState, why: str, now: Now, said: str = "") -> Record:
    """Give a receipt its next state. `said` is the agent's own text, which stays out of the event."""
    detail = f"{why}: {said}" if said else why
    record = record.with_receipt(receipt, state=state, detail=detail, changed_wall=now.wall, changed_at=now.clock)
    record = record.noting("nudge" if receipt.kind == "nudge" else "prompt", f"{label(receipt)} is {state}: {why}")
    return record if state == "sent" else record.counting("receipts", state)


def attempt(
    record: Record, receipt: Receipt, fingerprint: str, confirm_by: float | None, now: Now, natively: bool = False
) -> Record:
    """Mark a prompt as sent. This is committed before the first byte reaches the agent.

    A prompt that is handed over at launch has no deadline until the agent is up.
    """
    assert record.run
    sent = receipt._replace(run=record.run.token, fingerprint=fingerprint, confirm_by=confirm_by)
    why = "given to its native channel" if natively else "pasted into the empty input box"
    why = "handed over at launch" if confirm_by is None else why
    record = record._replace(receipts=tuple(sent if x == receipt else x for x in record.receipts))
    return _move(record.with_waiting(reason=None, for_slot_at=None), sent, "sent", why, now)


def doubt(record: Record, receipt_id: int, why: str, now: Now, said: str = "") -> Record:
    for receipt in having(record, "sent"):
        if receipt.id == receipt_id:
            record = _move(record, receipt, "unconfirmed", why, now, said)
    return record


def command_taken(record: Record, receipt_id: int, now: Now) -> Record:
    """Confirm a slash command, which fires no prompt hook. The screen is looked at next, since it may show a menu."""
    for receipt in having(record, "sent"):
        if receipt.id == receipt_id:
            record = _move(record, receipt, "confirmed", "the agent took the command", now)
            record = record.with_run(strange_at=now.clock)
    return record


def withdraw(record: Record, chosen: Sequence[Receipt], why: str, now: Now) -> Record:
    """Cancel queued prompts at a person's wish. That is no failure, so they do not stay in view."""
    for receipt in chosen:
        record = _move(record.with_receipt(receipt, live=False), receipt._replace(live=False), "cancelled", why, now)
    return record


def _reported(record: Record, fingerprint: str) -> Receipt | None:
    """Find the receipt of a text that the agent has reported. The agent's word counts even after the deadline."""
    candidates = having(record, "sent") + having(record, "unconfirmed")
    return next((x for x in candidates if record.in_run(x.run or "") and x.fingerprint == fingerprint), None)


def confirm(record: Record, fingerprint: str, now: Now) -> tuple[Record, Receipt | None]:
    """Confirm the prompt whose text the agent has taken up, and return its receipt."""
    if receipt := _reported(record, fingerprint):
        record = record.with_receipt(receipt, turn="running")
        record = _move(record, receipt._replace(turn="running"), "confirmed", "the agent reported it", now)
    return record, receipt


def reject(record: Record, fingerprint: str, said: str, now: Now) -> Record:
    receipt = _reported(record, fingerprint)
    return _move(record, receipt, "rejected", "one of your own hooks rejected it", now, said) if receipt else record


def keep_reply(record: Record, reply: str | None) -> Record:
    """Keep the agent's latest answer for those who wait for the running turn."""
    for receipt in record.receipts:
        if receipt.turn == "running" and receipt.wants_reply:
            record = record.with_receipt(receipt, reply=reply)
    return record


def turn_ended(record: Record, how: TurnState) -> Record:
    for receipt in record.receipts:
        if receipt.turn == "running":
            record = record.with_receipt(receipt, turn=how, reply=receipt.reply if how == "done" else None)
    return record


def doubt_all(record: Record, why: str, now: Now) -> Record:
    """Give up every prompt and --then command that a lost part of the store's history may have handled."""
    for receipt in having(record, "queued") + having(record, "sent"):
        record = _move(record, receipt, "unconfirmed", why, now)
    for receipt in record.receipts:
        if receipt.then and receipt.then_result is None and receipt.state in ("unconfirmed", "confirmed"):
            record = record.with_receipt(receipt, then_result="may have run")
    return record


def run_opened(record: Record) -> Record:
    assert record.run
    token = record.run.token
    return record._replace(receipts=tuple(x._replace(run=token) if x.state == "queued" else x for x in record.receipts))


def run_abandoned(record: Record) -> Record:
    """Queue again what was laid out for a run that never started. No process has seen it."""
    for receipt in having(record, "queued") + having(record, "sent"):
        if receipt.kind == "nudge":
            record = _refund(record).with_receipt(
                receipt, state="cancelled", live=False, detail="its run never started"
            )
        else:
            record = record.with_receipt(receipt, state="queued", run=None, detail=None)
    return record


def _refund(record: Record) -> Record:
    return record.with_nudges(in_a_row=max(record.nudges.in_a_row - 1, 0), sent_at=record.nudges.sent_at[:-1])


def run_ended(record: Record, now: Now) -> Record:
    run = record.run
    assert run
    for receipt in having(record, "sent"):
        if receipt.kind == "nudge" and run.ready_at is None:
            record = _refund(record)  # the agent never came up, so it cost nothing
        record = _move(record, receipt, "unconfirmed", "its run ended before the agent reported it", now)
    for receipt in having(record, "queued"):
        if receipt.run == run.token and not receipt.any_run:
            record = _move(record, receipt, "cancelled", "its run ended before it could be sent", now)
    return turn_ended(record, "interrupted")


def no_next_run(record: Record, now: Now) -> Record:
    for receipt in having(record, "queued"):
        if not receipt.any_run:
            record = _move(record, receipt, "cancelled", "the session went down before it could be sent", now)
    return record


def age(record: Record, settings: Settings, now: Now) -> Record:
    """Apply the deadlines that have passed."""
    run = record.run
    for receipt in having(record, "queued"):
        if receipt.expires_at is not None and receipt.expires_at <= now.clock:
            record = _move(record, receipt, "expired", "it could not be sent in time", now)
    for receipt in having(record, "sent"):
        if receipt.confirm_by is None:
            if run and run.ready_at is not None and not (run.asking or run.covered):
                record = record.with_receipt(receipt, confirm_by=now.clock + settings.prompts_confirm_within)
        elif receipt.confirm_by <= now.clock and not (run and run.offered == receipt.fingerprint and not run.hung):
            record = _move(record, receipt, "unconfirmed", "the agent did not report it in time", now)
    return retire(record, now)


def attempts_more(old: Record, new: Record) -> bool:
    """Return whether a change lets a prompt or a --then command out, which must never happen twice."""

    def attempted(record: Record) -> set[tuple[int, bool]]:
        return {(x.id, x.state == "sent") for x in record.receipts if x.state == "sent" or x.then_result == "started"}

    return old.receipts != new.receipts and bool(attempted(new) - attempted(old))


def follow_ups(record: Record) -> list[Receipt]:
    return [x for x in having(record, "confirmed") if x.then and x.then_result is None]


def followed_up(record: Record, receipt_id: int, result: str) -> Record:
    for receipt in record.receipts:
        if receipt.id == receipt_id:
            record = record.with_receipt(receipt, then_result=result)
    return record.noting("follow-up", f"the follow-up of prompt {receipt_id} {result}")


def is_following_up(receipt: Receipt, now: Now) -> bool:
    """Return whether its --then command has yet to end. A command that never reports is given up after a day."""
    return bool(receipt.then) and (
        receipt.then_result is None or (receipt.then_result == "started" and now.clock < receipt.changed_at + DAY)
    )


def retire(record: Record, now: Now) -> Record:
    """Take finished receipts out of the record. A failure stays in view for a day, or until a later prompt arrives."""
    arrived = max((x.id for x in having(record, "confirmed") if x.kind != "nudge"), default=0)
    nudged = max((x.id for x in having(record, "confirmed")), default=0)
    failures = [x for x in record.receipts if x.state in UNDELIVERED]
    finished = failures[:-KEPT_UNDELIVERED] + [
        x for x in failures if x.id < (nudged if x.kind == "nudge" else arrived) or x.changed_at + DAY <= now.clock
    ]
    finished += [x for x in having(record, "confirmed") if x.turn != "running" and not is_following_up(x, now)]
    for receipt in finished:
        record = record.with_receipt(receipt, live=False)
    return record
