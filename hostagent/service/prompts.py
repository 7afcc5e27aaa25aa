"""Sending a prompt: once, whatever becomes of the sender."""

import contextlib
import re
from collections.abc import Iterator
from typing import NamedTuple

from hostagent.model.errors import BadInputError, HostagentError, NoSuchSessionError, NotYetError
from hostagent.model.prompts import Receipt
from hostagent.model.record import Record
from hostagent.model.time import DAY
from hostagent.model.values import printable
from hostagent.policy import intent, interrupts, prompt_text, prompts
from hostagent.service import callers, leases, reports, views, waiting
from hostagent.service.context import Context, need_readable
from hostagent.service.reports import ReceiptReport
from hostagent.store import history, records

MOST_QUEUED = 1000
CONFIRM_TIMEOUT = 60.0


class Terms(NamedTuple):
    """The options of `send`."""

    id: str | None = None
    then: str | None = None
    any_run: bool = False
    expires: float = DAY
    reply: bool = False
    wait: bool = True
    timeout: float | None = None
    now: bool = False
    command: bool = False


def recipient(context: Context, name: str | None, lease: str | None = None) -> Record:
    """Return the agent's session that has a name, or that holds a lease."""
    if (name is None) == (lease is None):
        raise BadInputError("expected a session or a lease", "name one of the two")
    record = leases.holder(context, lease) if lease else records.named(context.db, name or "")
    need_readable(record)
    if not record.spec.is_agent:
        raise BadInputError(
            f"cannot send to {record.name}: it is a {record.spec.backend}, which would run the text",
            f"type into it with: hostagent type {record.name} TEXT --key Enter",
        )
    return record


def send(context: Context, record: Record, data: bytes, terms: Terms) -> ReceiptReport:
    """Store a prompt, and wait as the terms say. An error that comes after that has the receipt as its `result`."""
    if terms.reply and not terms.wait:
        raise BadInputError("--reply has to wait", "leave --no-wait out")
    template = Receipt(
        "command" if terms.command else "send",
        urgent=terms.now,
        key=terms.id,
        any_run=terms.any_run,
        expires_at=context.now().clock + terms.expires,
        then=terms.then,
        wants_reply=terms.reply,
    )
    wanted = prompt_text.accept(data, template)
    if terms.command:
        wanted = wanted._replace(text=_slash_command(context, wanted.text, terms))
    elif re.fullmatch(r"/[\w:-]+( .*)?", wanted.text.strip()):
        context.observer.warn("this is sent as text; to run it as a slash command, add --command")
    # What is meant to outlast a reboot can outlast the watchdog's absence too. Anything else fails before it is stored.
    if not (_earlier(context, record, wanted) or (terms.any_run and not terms.wait)):
        waiting.need_watchdog(context)
    receipt, changed = _queue(context, record, wanted)
    with _stored():
        if changed and terms.now:
            from hostagent.service.interrupts import carry_out

            carry_out(context, changed)
    return outcome(context, record, receipt, terms)


@contextlib.contextmanager
def _stored() -> Iterator[None]:
    """Keep an error from looking as if the prompt had not been stored."""
    try:
        yield
    except NoSuchSessionError:
        raise
    except HostagentError as error:
        raise NotYetError(f"the prompt is stored, but {error.cause}", f"do not send it again; {error.hint}") from None


def outcome(context: Context, record: Record, receipt: Receipt, terms: Terms) -> ReceiptReport:
    """Wait for a stored prompt as the terms say. Raise an error, with the receipt as its `result`, if that fails."""
    with _stored():
        receipt = _await(context, record, receipt, terms) if terms.wait else receipt
    reply = receipt.reply if terms.reply and receipt.turn == "done" else None
    report = reports.receipt(record.name, receipt)._replace(reply=reply)
    if failure := _failure(context, record, report, terms):
        failure.result = report
        raise failure
    return report


def _slash_command(context: Context, text: str, terms: Terms) -> str:
    callers.need_user(context, "run a slash command")  # one of them can widen an agent's permissions
    if not re.fullmatch(r"/\S.*", text.strip()):
        raise BadInputError("a slash command is one line that begins with /", "to send text, leave --command out")
    if terms.reply:
        raise BadInputError("a slash command has no reply", "leave --reply out")
    return text.strip()


def cancel(context: Context, name: str, receipt_id: str | None = None) -> list[ReceiptReport]:
    """Withdraw a session's queued prompts, or the one with this id, and return their receipts."""
    why = f"withdrawn by {callers.name(context, 'cancel')}"
    with context.db.transaction():
        record = context.current(records.named(context.db, name).id)
        chosen = [x for x in prompts.having(record, "queued") if receipt_id in (None, x.key)]
        if receipt_id is not None and not chosen:
            chosen = [_still_queued(context, record, receipt_id)]
        context.change(record.id, lambda x: prompts.withdraw(x, chosen, why, context.now()))
        cancelled = [reports.receipt(name, _latest(context, receipt)) for receipt in chosen]
    context.wake(record.id)
    return cancelled


def _still_queued(context: Context, record: Record, receipt_id: str) -> Receipt:
    known = [receipt for _, receipt in history.receipts(context.db, 10 * MOST_QUEUED, record.name)]
    matches = [x for x in known if x.key == receipt_id] or [x for x in known if str(x.id) == receipt_id]
    hint = f"list them with: hostagent receipts {record.name}"
    if not matches:
        raise BadInputError(f"{record.name} has no prompt {printable(receipt_id)}", hint)
    if queued := [x for x in prompts.having(record, "queued") if x.id == matches[-1].id]:
        return queued[0]
    raise NotYetError(f"the prompt {receipt_id} is {matches[-1].state}, so it cannot be withdrawn", hint)


def _earlier(context: Context, record: Record, wanted: Receipt) -> Receipt | None:
    earlier = history.receipt_by_key(context.db, record.id, wanted.key) if wanted.key else None
    if earlier and (earlier.digest, earlier.kind) != (wanted.digest, wanted.kind):
        raise BadInputError(f"the id {wanted.key} has been used for other text", "choose a new id")
    return earlier


def _queue(context: Context, seen: Record, wanted: Receipt) -> tuple[Receipt, Record | None]:
    """Store a prompt, and return its receipt with the changed session. A repeat changes nothing."""

    def enqueue(record: Record) -> Record:
        if len(prompts.having(record, "queued")) >= MOST_QUEUED:
            raise HostagentError(
                f"{record.name} has {MOST_QUEUED} prompts queued", f"see why with: hostagent explain {record.name}"
            )
        is_live = record.run is not None and context.rundir(record).phase()[0] != "over"
        if wanted.urgent and interrupts.has_turn(record):
            record = interrupts.begin(record, callers.name(context, "send --now"), context.now())
        return prompts.enqueue(intent.wake(record, "send"), wanted, is_live, context.now())

    with context.db.transaction():
        if earlier := _earlier(context, seen, wanted):
            return earlier, None
        changed = context.change(seen.id, enqueue)
    context.wake(seen.id)
    return changed.receipts[-1], changed


def _await(context: Context, record: Record, receipt: Receipt, terms: Terms) -> Receipt:
    with waiting.on_watchdog(context, terms.timeout or CONFIRM_TIMEOUT) as wait:
        for _ in wait:
            receipt = _latest(context, receipt)
            if receipt.state not in ("queued", "sent"):
                break
            if wait.elapsed > 1:
                wait.what = _describe(context, record)
    if terms.reply:
        caller = callers.session(context)
        with waiting.on_watchdog(context, terms.timeout and terms.timeout - wait.elapsed) as wait:
            for _ in wait:
                if (receipt := _latest(context, receipt)).turn != "running":
                    break
                wait.what = _describe(context, record)
                if caller and caller.run:
                    with contextlib.suppress(OSError):  # an agent that waits for another's answer has not hung
                        context.rundir(caller).write("alive", "")
    return receipt


def _describe(context: Context, record: Record) -> str:
    return next(map(reports.describe, views.look_again(context, [record])), f"{record.name} has been removed")


def _latest(context: Context, receipt: Receipt) -> Receipt:
    if found := history.receipt(context.db, receipt.id):
        return found
    raise NoSuchSessionError


def _failure(context: Context, record: Record, receipt: ReceiptReport, terms: Terms) -> HostagentError | None:
    name, state = record.name, receipt.state
    hints = {
        "unconfirmed": f"it may have arrived; look with: hostagent attach {name}",
        "rejected": "the agent has not acted on it; change the text or the hook, and use a new --id",
        **dict.fromkeys(("cancelled", "expired"), "none of it was sent; to try again, use a new --id"),
    }
    if state in hints:
        return NotYetError(f"the prompt is {state}: {receipt.detail}", hints[state])
    if state != "confirmed" and terms.wait:
        return NotYetError(
            f"the prompt is still {state}: {_describe(context, record)}",
            f"do not send it again; follow it with: hostagent receipts {name}",
        )
    if not terms.reply or receipt.reply is not None:
        return None
    if receipt.turn == "running":
        return NotYetError(
            "the prompt has arrived, but its turn has not ended", f"wait with: hostagent wait {name} --until idle"
        )
    how = {"done": "ended, but its answer was not kept", "failed": "failed"}.get(
        receipt.turn or "", f"was {receipt.turn}"
    )
    errors = [x.record.turn.error for x in views.look_again(context, [record]) if receipt.turn == "failed"]
    return HostagentError(
        ": ".join(filter(None, [f"the prompt has arrived, but its turn {how}", *errors])),
        f"see what happens next with: hostagent explain {name}",
    )
