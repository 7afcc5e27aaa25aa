"""Adding a session."""

import math
import os
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from hostagent.config import options
from hostagent.config.options import NewWorktree, Options
from hostagent.host import programs
from hostagent.model.errors import BadInputError, HostagentError, NotYetError
from hostagent.model.leases import Lease
from hostagent.model.record import Record
from hostagent.model.session import Conversation, Session
from hostagent.policy import delegation
from hostagent.service import callers, definitions, environment, readiness, reports, views, waiting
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
    profile: str | None = None
    report_to: str | None = None
    reply: bool = False


class Added(NamedTuple):
    created: bool
    session: SessionReport | None  # None if the session has done its work and has been removed
    summary: str
    reply: str | None = None


def _with_profile(context: Context, new: NewSession) -> NewSession:
    """Fill in what a request leaves open from its profile. An agent gets the arguments of both."""
    from hostagent.config import profiles

    profile = profiles.named(context.paths.settings, new.profile or "")
    if new.agent not in (None, profile.agent) and (profile.agent or profile.words):
        raise BadInputError(f"the profile {profile.name} is not for {new.agent}", "leave --agent out")
    worktree = new.worktree or profile.worktree
    return new._replace(
        agent=new.agent or profile.agent,
        words=[*profile.words, *new.words] if profile.agent else new.words or profile.words,
        options={**profile.settings, **new.options},
        env={**profile.env, **new.env},
        worktree=worktree and worktree._replace(setup=worktree.setup or (profile.worktree or worktree).setup),
        rm_when_done=new.rm_when_done or profile.rm_when_done,
    )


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
    if not (new.report_to or new.reply):
        return definitions.create(context, session, spec, lease, prompt)
    with context.db.transaction():
        parent = records.named(context.db, new.report_to) if new.report_to else None
        depth = delegation.depth_below(parent, callers.session(context) if callers.agent(context) else None)
        has_work = prompt or lease or not spec.is_agent
        session = session._replace(
            parent=parent and parent.id, depth=depth, standing="working" if has_work else "ended"
        )
        child = definitions.create(context, session, spec, lease, prompt and prompt._replace(wants_reply=new.reply))
        if parent:
            context.change(parent.id, lambda x: delegation.adopt(x, child))
    return child


def _reply(context: Context, record: Record, timeout: float) -> Added:
    """Wait for the answer to the opening prompt. Once that has arrived, a question only makes the wait longer."""
    from hostagent.service import prompts

    (opening,) = record.receipts
    try:
        readiness.wait_for(context, record, timeout)
    except NotYetError:
        if opening.id in (x.id for x in context.load(record.id).receipts if x.state == "queued"):
            raise
    reply = prompts.outcome(context, record, opening, prompts.Terms(reply=True, timeout=math.inf)).reply
    view = next(iter(views.look_again(context, [record])), None)
    return Added(True, view and reports.session(context, view), f"{record.name} has answered", reply)


def _earlier(context: Context, new: NewSession) -> Added | None:
    """Return what has become of an earlier request for this session, if there was one."""
    if record := records.find(context.db, new.name):
        (view,) = views.look(context, [record])
        return Added(False, reports.session(context, view), f"{new.name} exists already, and is {view.state}")
    if definitions.was_done(context, new.name, new.lease, new.rm_when_done):
        work = f"the lease {new.lease.key}" if new.lease else "its work"
        return Added(False, None, f"nothing is added: {new.name} has done {work}, and was removed")
    return None


def _summary(view: views.View) -> str:
    """Return one line that says what the new session is, where it runs and what it is doing."""
    spec, branch = view.record.spec, view.record.session.worktree.branch
    where = spec.directory + (f", on the branch {branch}" if branch else "")
    return f"{reports.describe(view)} ({spec.backend} in {where})"


def add(context: Context, new: NewSession, if_absent: bool = False, timeout: float | None = readiness.TIMEOUT) -> Added:
    """Store a session, and wait until it is ready unless `timeout` is None."""
    context.need_valid_settings()
    if new.reply and (new.prompt is None or timeout is None or if_absent):
        raise BadInputError(
            "--reply needs a prompt, and has to wait", "give --prompt, without --no-wait or --if-absent"
        )
    new = _with_profile(context, new) if new.profile else new
    if if_absent and (earlier := _earlier(context, new)):
        return earlier
    try:
        record = _create(context, new)
    except BadInputError as error:
        if if_absent and (earlier := _earlier(context, new)):  # another request has got there in between
            return earlier
        raise error.about(f"cannot add {new.name[:80]}") from None
    context.wake(record.id)
    definitions.warn_of_sharing(context, [record])
    if new.reply:
        return _reply(context, record, timeout or 0)
    view = views.look(context, [record])[0] if timeout is None else readiness.wait_for(context, record, timeout)
    added = Added(True, reports.session(context, view), _summary(view))
    try:
        readiness.check_opening(view)
    except HostagentError as error:
        error.result = added
        raise
    return added
