"""The receipts of prompts. Times are on `Now.clock` unless their name ends in `wall`."""

from typing import Literal, NamedTuple

ReceiptState = Literal["queued", "sent", "confirmed", "unconfirmed", "expired", "cancelled", "rejected"]
TurnState = Literal["running", "done", "failed", "cancelled", "interrupted"]

UNDELIVERED = ("unconfirmed", "expired", "cancelled", "rejected")


class Receipt(NamedTuple):
    """What became of one prompt."""

    kind: Literal["opening", "send", "command", "nudge", "news", "report"]
    id: int = 0  # 0 until it is stored
    key: str | None = None  # the sender's --id
    state: ReceiptState = "queued"
    live: bool = True  # still part of its session's record
    detail: str | None = None
    text: str = ""  # only on the way into the store, which keeps it apart and drops it once it cannot be needed
    size: int = 0
    digest: str = ""  # of the text as given
    fingerprint: str = ""  # of the text as the agent will report it
    any_run: bool = False
    urgent: bool = False  # it goes before the other queued prompts
    fresh: bool = False  # it has to begin a new conversation
    schedule: str | None = None  # the schedule that it is an occurrence of
    run: str | None = None  # the run that it belongs to or went to; None for the next one
    expires_at: float | None = None
    confirm_by: float | None = None
    then: str | None = None
    then_result: str | None = None  # set when the follow-up is taken
    wants_reply: bool = False
    turn: TurnState | None = None
    reply: str | None = None
    created_wall: float = 0
    changed_wall: float = 0
    changed_at: float = 0
