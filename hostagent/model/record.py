"""Everything that a decision about one session needs, as one immutable value."""

from collections.abc import Callable
from typing import Any, Concatenate, NamedTuple, ParamSpec, TypeVar

from hostagent.model.leases import Lease
from hostagent.model.prompts import Receipt
from hostagent.model.session import (
    Backoff,
    Conversation,
    History,
    Intent,
    Nudges,
    Rest,
    Run,
    Session,
    Spec,
    Turn,
    Waiting,
)

Fields = ParamSpec("Fields")
Item = TypeVar("Item")
Update = Callable[..., "Record"]

_MOST_UNMETERED = 50


def _fields_of(part: Callable[Fields, object]) -> Callable[[Update], "Callable[Concatenate[Record, Fields], Record]"]:
    """Give a method the keywords of a part's constructor, so that mypy checks the name and type of each change."""
    return lambda method: method


def _fields_of_item(
    kind: "Callable[Concatenate[Any, Fields], Item]",
) -> Callable[[Update], "Callable[Concatenate[Record, Item, Fields], Record]"]:
    """Do the same for a method that takes a lease or a receipt first. The item's first field cannot be changed."""
    return lambda method: method


class Event(NamedTuple):
    """A decision and its reason. It reaches the journal, so it holds no prompt and no secret."""

    kind: str
    text: str


class Record(NamedTuple):
    session: Session
    spec: Spec
    run: Run | None = None
    leases: tuple[Lease, ...] = ()
    receipts: tuple[Receipt, ...] = ()
    # What a decision adds. The store writes these in the same transaction as the change.
    events: tuple[Event, ...] = ()
    counts: tuple[tuple[str, str], ...] = ()
    damage: str | None = None  # why the stored record cannot be read; only the session's id and name are then real

    @property
    def id(self) -> int:
        return self.session.id

    @property
    def name(self) -> str:
        return self.session.name

    @property
    def intent(self) -> Intent:
        return self.session.intent

    @property
    def conversation(self) -> Conversation:
        return self.session.conversation

    @property
    def turn(self) -> Turn:
        return self.session.turn

    @property
    def nudges(self) -> Nudges:
        return self.session.nudges

    @property
    def backoff(self) -> Backoff:
        return self.session.backoff

    @property
    def history(self) -> History:
        return self.session.history

    @property
    def waiting(self) -> Waiting:
        return self.session.waiting

    @property
    def open_leases(self) -> list[Lease]:
        return [lease for lease in self.leases if lease.state == "open"]

    def in_run(self, token: str) -> bool:
        return self.run is not None and self.run.token == token

    def with_session(self, session: Session) -> "Record":
        return self._replace(session=session)

    @_fields_of(Intent)
    def with_intent(self, **fields: Any) -> "Record":
        return self.with_session(self.session._replace(intent=self.intent._replace(**fields)))

    @_fields_of(Conversation)
    def with_conversation(self, **fields: Any) -> "Record":
        return self.with_session(self.session._replace(conversation=self.conversation._replace(**fields)))

    @_fields_of(Turn)
    def with_turn(self, **fields: Any) -> "Record":
        return self.with_session(self.session._replace(turn=self.turn._replace(**fields)))

    @_fields_of(Nudges)
    def with_nudges(self, **fields: Any) -> "Record":
        return self.with_session(self.session._replace(nudges=self.nudges._replace(**fields)))

    @_fields_of(Backoff)
    def with_backoff(self, **fields: Any) -> "Record":
        return self.with_session(self.session._replace(backoff=self.backoff._replace(**fields)))

    @_fields_of(History)
    def with_history(self, **fields: Any) -> "Record":
        return self.with_session(self.session._replace(history=self.history._replace(**fields)))

    @_fields_of(Waiting)
    def with_waiting(self, **fields: Any) -> "Record":
        return self.with_session(self.session._replace(waiting=self.waiting._replace(**fields)))

    @_fields_of(Run)
    def with_run(self, **fields: Any) -> "Record":
        assert self.run
        return self._replace(run=self.run._replace(**fields))

    @_fields_of_item(Lease)
    def with_lease(self, lease: Lease, **fields: Any) -> "Record":
        return self._replace(leases=tuple(x._replace(**fields) if x == lease else x for x in self.leases))

    @_fields_of_item(Receipt)
    def with_receipt(self, receipt: Receipt, **fields: Any) -> "Record":
        return self._replace(receipts=tuple(x._replace(**fields) if x == receipt else x for x in self.receipts))

    def in_new_conversation(self, conversation: str | None, since_wall: float) -> "Record":
        """Go on in another conversation, and remember the old one until its usage has been read."""
        old, left = self.conversation, self.session.unmetered
        if old.id and old.since_wall and old.id != conversation:
            left = dict([*{old.id: old.since_wall, **left}.items()][:_MOST_UNMETERED])
        record = self.with_session(self.session._replace(unmetered=left))
        return record.with_conversation(id=conversation, transcript=None, since_wall=since_wall)

    def resting(self, rest: Rest | None) -> "Record":
        return self.with_session(self.session._replace(rest=rest))

    def noting(self, kind: str, text: str) -> "Record":
        return self._replace(events=(*self.events, Event(kind, text)))

    def counting(self, counter: str, label: str) -> "Record":
        return self._replace(counts=(*self.counts, (counter, label)))
