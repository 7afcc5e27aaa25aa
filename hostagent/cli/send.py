"""send."""

import argparse
import os
import sys

from hostagent.cli import lease, output, waiting
from hostagent.cli.verbs import Verb, checked
from hostagent.model import values
from hostagent.model.errors import BadInputError, HostagentError, NoSuchSessionError, NotYetError
from hostagent.model.record import Record
from hostagent.model.time import DAY
from hostagent.model.work import Receipt
from hostagent.policy import prompt_text, prompts, runs
from hostagent.service import reports, views
from hostagent.service.context import Context
from hostagent.store import history, records

MOST_QUEUED = 1000


def _configure(parser: argparse.ArgumentParser) -> None:
    parser.usage = "hostagent send NAME|--lease KEY [TEXT|-] [OPTIONS]"
    parser.add_argument(
        "given", nargs="*", metavar="NAME TEXT", help="without TEXT, or with -, it is read from standard input"
    )
    parser.add_argument(
        "--lease", metavar="KEY", type=checked(values.lease_key), help="send to the session that holds this lease"
    )
    parser.add_argument(
        "--id", metavar="ID", type=checked(values.lease_key), help="a repeat with this id sends nothing"
    )
    parser.add_argument("--then", metavar="CMD", type=checked(values.line), help="run this once, after confirmation")
    parser.add_argument("--any-run", action="store_true", help="wait through crashes and reboots")
    parser.add_argument(
        "--expires", metavar="DUR", type=checked(values.duration), default=DAY, help="give up if not sent by then (24h)"
    )
    parser.add_argument("--reply", action="store_true", help="wait for the turn, and print its final answer")
    patience = parser.add_mutually_exclusive_group()
    patience.add_argument(
        "--timeout",
        metavar="DUR",
        type=checked(values.duration),
        help="how long to wait (60s for confirmation, no limit for a reply)",
    )
    patience.add_argument("--no-wait", action="store_true", help="return as soon as it is stored")
    output.json_option(parser)


def _target(context: Context, arguments: argparse.Namespace) -> tuple[Record, bytes]:
    words = list(arguments.given)
    if not (words or arguments.lease) or len(words) > (1 if arguments.lease else 2):
        raise BadInputError("expected a session and one text", "quote the text: hostagent send NAME 'TEXT'")
    if arguments.reply and arguments.no_wait:
        raise BadInputError("--reply has to wait", "leave --no-wait out")
    record = lease.holder(context, arguments.lease) if arguments.lease else records.named(context.db, words.pop(0))
    if not record.spec.is_agent:
        raise BadInputError(
            f"cannot send to {record.name}: it is a {record.spec.backend}, which would run the text",
            f"type into it yourself: hostagent attach {record.name}",
        )
    if not words and sys.stdin.isatty():
        raise BadInputError("there is no text to send", "give it as an argument, or on standard input with -")
    return record, os.fsencode(words[0]) if words and words[0] != "-" else output.read_input(
        "-", prompt_text.LARGEST_PROMPT
    )


def _earlier(context: Context, record: Record, wanted: Receipt) -> Receipt | None:
    earlier = history.receipt_by_key(context.db, record.session.id, wanted.key) if wanted.key else None
    if earlier and earlier.digest != wanted.digest:
        raise BadInputError(f"the id {wanted.key} has been used for other text", "choose a new id")
    return earlier


def _queue(context: Context, seen: Record, wanted: Receipt) -> Receipt:
    def enqueue(record: Record) -> Record:
        if len(prompts.having(record, "queued")) >= MOST_QUEUED:
            raise HostagentError(
                f"{record.name} has {MOST_QUEUED} prompts queued", f"see why with: hostagent explain {record.name}"
            )
        is_live = record.run is not None and context.rundir(record).phase()[0] != "over"
        return prompts.enqueue(runs.wake(record, "send"), wanted, is_live, context.now())

    with context.db.transaction():
        receipt = _earlier(context, seen, wanted) or context.change(seen.session.id, enqueue).receipts[-1]
    context.wake(seen.session.id)
    return receipt


def _await(context: Context, record: Record, receipt: Receipt, arguments: argparse.Namespace) -> Receipt:
    with waiting.Wait(arguments.timeout or 60, context) as wait:
        for _ in wait:
            receipt = _latest(context, receipt)
            if receipt.state not in ("queued", "sent"):
                break
            if wait.elapsed > 1:
                wait.what = waiting.describe(views.look_at(context, record.session.id))
    if arguments.reply:
        with waiting.Wait(arguments.timeout and arguments.timeout - wait.elapsed, context) as wait:
            for _ in wait:
                if (receipt := _latest(context, receipt)).turn != "running":
                    break
                wait.what = waiting.describe(views.look_at(context, record.session.id))
    return receipt


def _latest(context: Context, receipt: Receipt) -> Receipt:
    if found := history.receipt(context.db, receipt.id):
        return found
    raise NoSuchSessionError


def _judge(context: Context, record: Record, receipt: Receipt, arguments: argparse.Namespace) -> None:
    name = record.name
    if receipt.state in ("queued", "sent") and not arguments.no_wait:
        now = waiting.describe(views.look_at(context, record.session.id))
        raise NotYetError(
            f"the prompt is still {receipt.state}: {now}",
            f"do not send it again; follow it with: hostagent receipts {name}",
        )
    if receipt.state == "unconfirmed":
        raise NotYetError(
            f"the prompt is unconfirmed: {receipt.detail}", f"it may have arrived; look with: hostagent attach {name}"
        )
    if receipt.state in ("cancelled", "expired"):
        raise NotYetError(
            f"the prompt is {receipt.state}: {receipt.detail}", "none of it was sent; to try again, use a new --id"
        )
    if arguments.reply and receipt.turn == "running":
        raise NotYetError(
            "the prompt has arrived, but its turn has not ended", f"wait with: hostagent wait {name} --until idle"
        )
    if arguments.reply and receipt.reply is None:
        how = (
            "ended, but its answer was not kept"
            if receipt.turn == "done"
            else f"was {receipt.turn}".replace("was failed", "failed")
        )
        raise HostagentError(f"the prompt has arrived, but its turn {how}", f"look at it with: hostagent attach {name}")


def _send(arguments: argparse.Namespace) -> None:
    context = waiting.lenient_context()
    record, data = _target(context, arguments)
    template = Receipt(
        "send",
        key=arguments.id,
        any_run=arguments.any_run,
        expires_at=context.now().clock + arguments.expires,
        then=arguments.then,
        wants_reply=arguments.reply,
    )
    wanted = prompt_text.accept(data, template)
    # What is meant to outlast a reboot can outlast the watchdog's absence too. Anything else fails before it is stored.
    if not (_earlier(context, record, wanted) or (arguments.any_run and arguments.no_wait)):
        waiting.need_watchdog(context)
    receipt = _queue(context, record, wanted)
    if not arguments.no_wait:
        try:
            receipt = _await(context, record, receipt, arguments)
        except NoSuchSessionError:
            raise
        except HostagentError as error:
            raise NotYetError(
                f"the prompt is stored, but {error.cause}", f"do not send it again; {error.hint}"
            ) from None
    if arguments.json:
        output.print_json(reports.receipt(record.name, receipt) | ({"reply": receipt.reply} if arguments.reply else {}))
    _judge(context, record, receipt, arguments)
    if arguments.reply and not arguments.json:
        reply = receipt.reply or ""
        print(values.printable(reply, keep="\n\t") if sys.stdout.isatty() else reply)
    elif not arguments.json:
        output.say(f"prompt {receipt.key or receipt.id} to {record.name} is {receipt.state}")


SEND = Verb(
    _configure,
    _send,
    """hostagent send api 'CI is green; merge it'
    hostagent send api --reply 'What is left to do?'
    hostagent send --lease pr-546 --id "$DELIVERY" --any-run --no-wait - <event.txt""",
)
