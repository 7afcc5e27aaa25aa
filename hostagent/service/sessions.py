"""Changing, starting, stopping, removing and waiting for sessions."""

import contextlib
import os
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from hostagent.config.options import Options
from hostagent.host.systemd import systemctl, unit_names
from hostagent.model.errors import BadInputError, HostagentError, NoSuchSessionError, NotYetError
from hostagent.model.record import Record
from hostagent.model.session import Spec
from hostagent.policy import intent, prompts, status, worktrees
from hostagent.service import callers, endings, readiness, reports, views, waiting
from hostagent.service.context import Context
from hostagent.service.views import Selection, View

LONGEST_STOP = 90.0


class Change(NamedTuple):
    """What `set` is asked to change."""

    options: Options = {}  # noqa: RUF012
    words: Sequence[str] | None = None  # the agent's extra arguments, or the whole command
    env: Mapping[str, str | None] = {}  # None takes the caller's value
    unset_env: Sequence[str] = ()
    setup: str | None = None  # a worktree's new set-up command, or "off"


class Changed(NamedTuple):
    view: View
    changes: list[str]  # in words


class Started(NamedTuple):
    sessions: list[View]
    errors: list[HostagentError]  # of those that did not come up


def _changed(spec: Spec, change: Change) -> Spec:
    from hostagent.config import options
    from hostagent.service import environment

    if (words := change.words) is not None:
        if not (words or spec.is_agent):
            raise BadInputError("there is no command after --", "give the whole new command")
        spec = (
            spec._replace(args=tuple(words))
            if spec.is_agent
            else spec._replace(program=words[0], args=tuple(words[1:]))
        )
    given = options.variables(change.env, os.environ)
    return environment.durable(
        environment.with_variables(spec._replace(**change.options), given, change.unset_env, os.environ)
    )


def redefine(context: Context, selection: Selection, change: Change) -> list[Changed]:
    """Change the definitions of all the selected sessions, or of none. A value that is replaced is erased."""
    from hostagent.service import definitions, trust

    context.need_valid_settings()
    found = views.select_for_change(context, selection)
    before = [view.record for view in found]
    for name in change.unset_env:
        if before and not any(name in record.spec.variables for record in before):
            error = BadInputError(
                f"it has no stored variable {name}", f"list them with: hostagent status {before[0].name}"
            )
            raise error.about(f"cannot change {before[0].name}")
    for record in before:
        try:
            if change.setup and not record.session.worktree.path:
                raise BadInputError("--setup is only for a session with a worktree", "leave it out")
            definitions.check_change(context, record, _changed(record.spec, change))
        except BadInputError as error:
            raise error.about(f"cannot change {record.name}") from None
    views.confirm(context, "Change", selection, found)

    def change_one(record: Record) -> Record:
        if change.setup:
            record = worktrees.with_setup(record, None if change.setup == "off" else change.setup)
        return definitions.redefine(record, _changed(record.spec, change))

    with context.db.transaction():
        after = [context.change(x.id, change_one) for x in before]
    context.db.scrub()
    trust.withdraw_unneeded(context)
    for record in after:
        context.wake(record.id)
    return [
        Changed(view, definitions.describe_change(old, view.record))
        for old, view in zip(before, views.look(context, after), strict=True)
    ]


def start(context: Context, selection: Selection, timeout: float | None = readiness.TIMEOUT) -> Started:
    """Start sessions, and wait until each is ready unless `timeout` is None."""
    context.need_valid_settings()
    found, by = views.select_for_change(context, selection), callers.name(context, "start")
    waiting.need_watchdog(context)
    for view in found:
        if view.pid is None:
            any(not _is_over(context, view.record.id) for _ in waiting.Wait(5))
    trees = {x.record.id: x.record.session.worktree for x in found if x.pid is None}
    lost = {number for number, worktree in trees.items() if worktree.ready and not os.path.lexists(worktree.path)}

    def start_one(record: Record) -> Record:
        record = intent.start(record, by)
        return worktrees.lost(record) if record.id in lost else record

    with context.db.transaction():
        started = [context.change(view.record.id, start_one) for view in found]
    for record in started:
        context.wake(record.id)
    errors = [] if timeout is None else readiness.wait_for_each(context, started, timeout)
    return Started(views.look_again(context, started), errors)


def _is_over(context: Context, session_id: int) -> bool:
    """Return whether the session's last run is over and has yet to be closed."""
    record = context.load(session_id)
    return record.run is not None and context.rundir(record).phase()[0] == "over"


def stop(context: Context, selection: Selection) -> list[View]:
    found, by = views.select_for_change(context, selection), callers.name(context, "stop")
    views.confirm(context, "Stop", selection, found)
    with context.db.transaction():
        stopped = [context.change(x.record.id, lambda x: intent.stop(x, by, context.now())) for x in found]
    take_down(context, stopped)
    for record in stopped:
        if record.open_leases:
            context.observer.warn(f"{record.name} leaves stranded: {', '.join(x.key for x in record.open_leases)}")
    return views.look_again(context, stopped)


def take_down(context: Context, stopped: Sequence[Record]) -> None:
    """Stop the units of sessions whose stop is committed, and close their runs. This needs no watchdog.

    If it is cut short, the watchdog or the next boot finishes it.
    """
    running = [record for record in stopped if record.run]
    # The watchdog's request to start a unit may still be on its way. The unit refuses a run that is void.
    voided = {record.name for record in running if context.rundir(record).void()}
    for record in running:
        endings.expect(context, record)
    if stopped and systemctl.answers(context.paths):
        # A unit with a job and no run is being started or restarted by hand.
        units = {unit_names.of(record.name) for record in stopped if record.run or record.damage}
        by_hand = {unit_names.of(record.name) for record in stopped} & set(systemctl.jobs(context.paths))
        if units := units | by_hand:
            with waiting.meanwhile(context.observer, "stopping"):
                systemctl.call(context.paths, "stop", *sorted(units), timeout=LONGEST_STOP)
        if failed := by_hand | {unit_names.of(x.name) for x in stopped if x.backoff.crashes or x.backoff.problem}:
            systemctl.attempt(context.paths, "reset-failed", *sorted(failed))
    for record in stopped:
        if record.session.worktree.is_pending:
            from hostagent.service.worktrees import stop_setup

            stop_setup(context, record)
        listening = context.wake(record.id)
        if record.run and not (listening and record.name in voided):
            try:
                if (latest := context.load(record.id)).in_run(record.run.token):
                    endings.close(context, latest, "it was stopped")
            except NoSuchSessionError:
                pass
            except HostagentError as error:
                raise error.about(f"cannot stop {record.name}") from None


def remove(context: Context, selection: Selection, force: bool = False) -> dict[str, str | None]:
    """Stop sessions and forget them. Return their names, each with the path of its worktree if that is kept.

    Transcripts are left alone, and so are working files, but for a worktree whose work is safe elsewhere.
    """
    found = (views.select if force else views.select_for_change)(context, selection)
    by = callers.name(context, "rm")

    def remove_one(record: Record) -> Record:
        if not force:
            intent.refuse_open_lease(record, "remove", "or pass --force")
        return intent.remove(record, by, context.now())

    for view in found:  # a refusal comes before the question, and again in the transaction
        remove_one(view.record)
    views.confirm(context, "Remove", selection, found)
    with context.db.transaction():
        removed = [x.record if x.record.damage else context.change(x.record.id, remove_one) for x in found]
    return finish_removal(context, removed)


def finish_removal(context: Context, removed: Sequence[Record]) -> dict[str, str | None]:
    """Take down and forget sessions whose removal is committed. Return the same as `remove`."""
    take_down(context, removed)
    for record in removed:
        with contextlib.suppress(NoSuchSessionError):
            if not any(endings.forget(context, record.id) for _ in waiting.Wait(10)):
                raise HostagentError(f"cannot remove {record.name}: it has been started again", "try again")
    endings.after_forgetting(context)
    kept: dict[str, str | None] = {}
    for record in removed:
        if why := endings.kept_worktree(context, record):
            context.observer.warn(f"{record.name}: {why}")
        kept[record.name] = record.session.worktree.path if why else None
    return kept


def _has_reached(view: View, states: Sequence[str]) -> bool:
    """Return whether a session is in one of the states. An agent with a prompt on its way does not count as idle."""
    pending = prompts.having(view.record, "queued") or prompts.having(view.record, "sent")
    return view.state in states and not (view.state == "idle" and pending)


def wait(context: Context, selection: Selection, until: Sequence[str], timeout: float | None = None) -> list[View]:
    """Wait until each of the sessions has been in one of the states."""
    found = views.select(context, selection)
    left = [view.record for view in found if not _has_reached(view, until)]
    told = set()
    with waiting.Wait(timeout, context.observer) as polling:
        for _ in polling:
            while left and _has_reached(view := views.look_at(context, left[0].id), until):
                left.pop(0)
            if not left:
                return views.look_again(context, [view.record for view in found])
            polling.what = reports.describe(view)
            if view.state == "blocked" and polling.what not in told:
                told.add(polling.what)
                context.observer.progress(polling.what)
            # Without a deadline, waiting for what only a person can bring about would be for ever.
            if timeout is None and not (status.comes_back(view.record) or view.state == "parked" or view.record.run):
                break
    raise NotYetError(f"{polling.what}, not {' or '.join(until)}", f"see why with: hostagent explain {left[0].name}")
