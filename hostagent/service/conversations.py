"""Reading a session's conversation from its agent's transcript, whether the session runs or not."""

import contextlib
import os
import time
from collections.abc import Iterator
from typing import NamedTuple

from hostagent import agents
from hostagent.agents import conversations
from hostagent.agents.common.base import Place
from hostagent.agents.common.conversations import Transcript
from hostagent.model.conversations import MessageKind
from hostagent.model.errors import BadInputError, HostagentError, NoSuchSessionError
from hostagent.model.record import Record
from hostagent.policy import status
from hostagent.service import environment, reports, transcripts
from hostagent.service.context import Context, need_readable
from hostagent.store import records

POLL = 0.2


class MessageReport(NamedTuple):
    session: str
    conversation: str
    at: str | None
    kind: MessageKind
    text: str


def read(context: Context, name: str, last: bool = False, since: float | None = None) -> Iterator[MessageReport]:
    """Return the messages, oldest first: all, those from the `last` prompt on, or those of the last `since` seconds."""
    return next(follow(context, name, last, since))


def follow(
    context: Context, name: str, last: bool = False, since: float | None = None
) -> Iterator[Iterator[MessageReport]]:
    """Yield what `read` returns, and then each batch of new messages until the session is down for good.

    When the session goes on in another conversation, such as after /clear, that one is read from its start.
    """
    if last and since is not None:
        raise BadInputError("--last and --since exclude each other", "give one of them")
    record = records.named(context.db, name)
    need_readable(record)
    if not record.spec.is_agent:
        raise BadInputError(
            f"{name} is a {record.spec.backend} session, and has no conversation", f"see: hostagent logs {name}"
        )
    transcript = _transcript(context, record)
    oldest = time.time() - since if since is not None else 0
    if not (transcript and transcript.exists()):
        if record.conversation.had_turn:
            raise HostagentError(
                f"the transcript of {name}'s conversation {record.conversation.id} is gone",
                f"restore a backup, or start a new conversation with: hostagent restart {name} --fresh",
            )
        context.observer.warn(f"{name} has no conversation yet")
    elif last:
        transcript.seek(lambda x: x.kind == "prompt")
    elif oldest:  # a prompt that was queued during a turn is older than the messages before it
        transcript.seek(lambda x: x.kind != "prompt" and 0 < x.wall < oldest)
    yield _reports(record, transcript, oldest)
    with contextlib.suppress(NoSuchSessionError):
        while record.run or status.comes_back(record) or status.is_parked(record):
            time.sleep(POLL)
            before, record = record, context.load(record.id)
            yield _reports(before, transcript, oldest)
            if record.conversation.id != before.conversation.id:
                transcript = _transcript(context, record)
                yield _reports(record, transcript, oldest)


def place(record: Record) -> Place | None:
    """Return where the session's agent keeps its conversation, or None if the session has none."""
    spec = record.spec
    if not (spec.is_agent and transcripts.is_id(record.conversation.id)):
        return None
    if not (home := record.conversation.home):  # it has taken over a conversation, and has not run yet
        home = agents.agent(spec.backend).home(environment.resolve(record.name, spec._replace(env_file=None)).whole())
    return transcripts.place(record, os.path.join(spec.directory, home))


def _transcript(context: Context, record: Record) -> Transcript | None:
    if not (where := place(record)):
        return None
    return conversations.transcript(record.spec.backend, where, transcripts.kept_folder(context, record))


def _reports(record: Record, transcript: Transcript | None, oldest: float) -> Iterator[MessageReport]:
    name, conversation = record.name, record.conversation.id or ""
    for kind, text, wall, _ in transcript.read() if transcript else ():
        if wall >= oldest:
            yield MessageReport(name, conversation, reports.timestamp(wall) if wall else None, kind, text)
