"""Adding a session."""

import os
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from hostagent.config import options
from hostagent.config.options import NewWorktree, Options
from hostagent.host import programs
from hostagent.model import values
from hostagent.model.errors import BadInputError, HostagentError
from hostagent.model.leases import Lease
from hostagent.model.record import Record
from hostagent.model.session import Conversation, Session
from hostagent.service import definitions, environment, readiness, reports, views, waiting
from hostagent.service.context import Context
from hostagent.service.reports import SessionReport
from hostagent.store import records


class NewSession(NamedTuple):
    name: str
    agent: str | None = None
    words: Sequence[str] = ()  # the agent's extra arguments, or the command
    options: Options = {}  # noqa: RUF012
    env: Mapping[str, str | None] = {}  # None takes the caller's value
    conversation: str | None = None
    prompt: bytes | None = None
    lease: Lease | None = None
    worktree: NewWorktree | None = None
    rm_when_done: bool = False  # without a lease, this is for the leases of its pull requests


class Added(NamedTuple):
    created: bool
    session: SessionReport | None  # None if the session has done its work and has been removed
    summary: str


def _create(context: Context, new: NewSession) -> Record:
    try:
        directory = new.options.get("directory") or os.getcwd()
    except FileNotFoundError:
        raise BadInputError("the current directory has been deleted", "name one with -C DIR") from None
    spec = definitions.new_spec(new.agent, new.words, directory, os.environ)._replace(**new.options)
    spec = environment.with_variables(spec, options.variables(new.env, os.environ), (), os.environ, adding=True)
    spec = environment.durable(spec)
    definitions.refuse_taken_name(context, new.name)
    spec, worktree = definitions.check_new(context, new.name, spec, new.conversation, new.worktree)
    prompt = definitions.opening_prompt(spec, new.prompt)
    lease, intent = definitions.check_lease(context, spec, new.lease, new.rm_when_done)
    programs.need_tmux()
    waiting.need_watchdog(context)
    session = Session(0, new.name, intent=intent, conversation=Conversation(new.conversation), worktree=worktree)
    return definitions.create(context, session, spec, lease, prompt)


def _earlier(context: Context, new: NewSession) -> Added | None:
    """Return what has become of an earlier request for this session, if there was one."""
    if record := records.find(context.db, new.name):
        (view,) = views.look(context, [record])
        return Added(False, reports.session(context, view), f"{new.name} exists already, and is {view.state}")
    if definitions.was_done(context, new.name, new.lease, new.rm_when_done):
        work = f"the lease {new.lease.key}" if new.lease else "its work"
        return Added(False, None, f"nothing is added: {new.name} has done {work}, and was removed")
    return None


def add(context: Context, new: NewSession, if_absent: bool = False, timeout: float | None = readiness.TIMEOUT) -> Added:
    """Store a session, and wait until it is ready unless `timeout` is None."""
    context.need_valid_settings()
    if if_absent and (earlier := _earlier(context, new)):
        return earlier
    try:
        record = _create(context, new)
    except BadInputError as error:
        if if_absent and (earlier := _earlier(context, new)):  # another request has got there in between
            return earlier
        raise error.about(f"cannot add {new.name[:80]}") from None
    context.wake(record.id)
    names = " ".join(record.spec.variables) or "none"
    context.observer.note(f"added {new.name} ({record.spec.backend}); stored variables: {names}")
    if (worktree := record.session.worktree).path:
        context.observer.note(f"its worktree is {values.printable(worktree.path)}, on the branch {worktree.branch}")
    definitions.warn_of_sharing(context, [record])
    view = views.look(context, [record])[0] if timeout is None else readiness.wait_for(context, record, timeout)
    added = Added(True, reports.session(context, view), reports.describe(view))
    try:
        readiness.check_opening(view)
    except HostagentError as error:
        error.result = added
        raise
    return added
