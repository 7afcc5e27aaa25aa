"""The Python API: the services, under the verbs' names and options. docs/python.md describes it."""

import contextlib
import os
import warnings
from collections.abc import Iterator, Sequence
from typing import Unpack, get_args

from hostagent import agents
from hostagent.client_options import (
    Definition,
    Duration,
    Filter,
    Path,
    Variables,
    definition_of,
    lease_of,
    optional,
    parsed,
    patience_of,
    selection_of,
    states_of,
    words_of,
)
from hostagent.config import options, yaml_file
from hostagent.host import files, paths
from hostagent.model import values
from hostagent.model.errors import BadInputError, HostagentError
from hostagent.model.schedules import Schedule
from hostagent.model.session import State
from hostagent.policy import answers
from hostagent.service import (
    add,
    apply,
    backup,
    conversations,
    diff,
    discover,
    doctor,
    export,
    interrupts,
    keystrokes,
    leases,
    logs,
    overview,
    prompts,
    questions,
    rename,
    reports,
    rollout,
    schedules,
    sessions,
    usage,
    views,
)
from hostagent.service.add import Added
from hostagent.service.backup import Backup, Restored
from hostagent.service.context import Context
from hostagent.service.diff import Diff
from hostagent.service.discover import Found
from hostagent.service.doctor import Check
from hostagent.service.logs import Logs
from hostagent.service.observer import Observer
from hostagent.service.reports import EventReport, LeaseReport, ReceiptReport, SessionReport
from hostagent.service.usage import By, UsageReport


def _raise_first(errors: Sequence[HostagentError]) -> None:
    for error in errors:
        raise error


class _Warnings(Observer):
    def warn(self, text: str) -> None:
        warnings.warn(f"hostagent: {text}", stacklevel=2)


class Client:
    """This user's hostagent. Threads may share a Client, because each call opens the store for itself."""

    @contextlib.contextmanager
    def _open(self) -> Iterator[Context]:
        try:
            context = Context(observer=_Warnings())
            with contextlib.closing(context.db):
                yield context
        except OSError as error:
            raise HostagentError.of(error) from error

    def add(
        self,
        name: str,
        *,
        agent: str | None = None,
        args: Sequence[str] = (),
        command: Sequence[str] = (),
        prompt: str | None = None,
        conversation: str | None = None,
        env: Variables | None = None,
        lease: str | None = None,
        note: str | None = None,
        ttl: Duration | None = None,
        done_when: str | None = None,
        pr: str | None = None,
        watch: str | None = None,
        rm_when_done: bool = False,
        worktree: bool = False,
        branch: str | None = None,
        setup: str | None = None,
        profile: str | None = None,
        report_to: str | None = None,
        reply: bool = False,
        if_absent: bool = False,
        wait: bool = True,
        timeout: Duration = 60,
        **definition: Unpack[Definition],
    ) -> Added:
        """Define a session and start it: an `agent` with its `args`, a `command`, or else a login shell."""
        if agent not in (None, *agents.names()):
            raise BadInputError(f"there is no agent {agent}", f"choose one of {', '.join(agents.names())}")
        if command if agent else args:
            raise BadInputError("an agent takes args, and anything else a command", "give only one of the two")
        new = add.NewSession(
            name,
            agent,
            words_of("args", args) if agent else words_of("command", command),
            definition_of(definition),
            env or {},
            conversation,
            None if prompt is None else prompt.encode(errors="surrogatepass"),
            lease_of(lease, note, ttl, done_when, rm_when_done, pr, watch),
            worktree=options.worktree(
                worktree, optional("branch", options.branch, branch), optional("setup", values.line, setup)
            ),
            rm_when_done=rm_when_done,
        )
        new = new._replace(profile=profile, report_to=report_to, reply=reply)
        with self._open() as context:
            return add.add(context, new, if_absent, patience_of(wait, timeout))

    def set(
        self,
        *names: str,
        where: Filter | None = None,
        args: Sequence[str] | None = None,
        env: Variables | None = None,
        unset_env: Sequence[str] = (),
        setup: str | None = None,
        **definition: Unpack[Definition],
    ) -> list[SessionReport]:
        """Change sessions from their next runs. `args` replace the agent's arguments, or the whole command."""
        words = None if args is None else words_of("args", args)
        change = sessions.Change(
            definition_of(definition),
            words,
            env or {},
            words_of("unset_env", unset_env),
            optional("setup", values.line, setup),
        )
        with self._open() as context:
            changed = sessions.redefine(context, selection_of(names, where or {}), change)
            return reports.sessions(context, [each.view for each in changed])

    def apply(
        self, file: Path, *, prune: bool = False, dry_run: bool = False, wait: bool = True, timeout: Duration = 60
    ) -> dict[str, str]:
        """Make the sessions match a sessions file, and return the action taken for each."""
        origin = os.path.realpath(file)
        data = files.read_given(origin, yaml_file.LARGEST_FILE)
        with self._open() as context:
            source = apply.source(os.fspath(file), origin, data, os.path.dirname(origin))
            steps = apply.apply(context, source, prune, dry_run)
            _raise_first([] if dry_run else apply.follow_through(context, steps, patience_of(wait, timeout)))
        return {step.name: step.action for step in steps}

    def export(self) -> str:
        with self._open() as context:
            return export.write(export.sessions(context))

    def ls(self, *names: str, needs_me: bool = False, **where: Unpack[Filter]) -> list[SessionReport]:
        with self._open() as context:
            return overview.ls(context, selection_of(names, where), needs_me)

    def status(self, name: str) -> SessionReport:
        with self._open() as context:
            return reports.session(context, views.named(context, name))

    def explain(self, name: str) -> overview.Explanation:
        with self._open() as context:
            return overview.explain(context, name)

    def events(self, name: str | None = None, *, lines: int = 200) -> list[EventReport]:
        with self._open() as context:
            return overview.events(context, name, lines)

    def usage(
        self, *names: str, since: Duration | None = None, by: By = "session", **where: Unpack[Filter]
    ) -> list[UsageReport]:
        if by not in get_args(By):
            raise BadInputError(f"by: expected one of {', '.join(get_args(By))}", "correct that argument")
        with self._open() as context:
            return usage.report(context, selection_of(names, where), optional("since", values.duration, since), by)

    def logs(self, name: str) -> Logs:
        with self._open() as context:
            return logs.read(context, name)

    def read(
        self, name: str, *, last: bool = False, since: Duration | None = None
    ) -> list[conversations.MessageReport]:
        with self._open() as context:
            return list(conversations.read(context, name, last, optional("since", values.duration, since)))

    def diff(self, name: str, *, stat: bool = False) -> Diff:
        with self._open() as context:
            return diff.of(context, name, stat)

    def start(
        self, *names: str, wait: bool = True, timeout: Duration = 60, **where: Unpack[Filter]
    ) -> list[SessionReport]:
        with self._open() as context:
            started = sessions.start(context, selection_of(names, where), patience_of(wait, timeout))
            _raise_first(started.errors)
            return reports.sessions(context, started.sessions)

    def stop(self, *names: str, **where: Unpack[Filter]) -> list[SessionReport]:
        with self._open() as context:
            return reports.sessions(context, sessions.stop(context, selection_of(names, where)))

    def restart(
        self,
        *names: str,
        when_idle: bool = False,
        fresh: bool = False,
        wait: bool = True,
        timeout: Duration | None = None,
        **where: Unpack[Filter],
    ) -> list[SessionReport]:
        terms = rollout.Terms(when_idle, fresh, wait, optional("timeout", values.duration, timeout))
        with self._open() as context:
            return reports.sessions(context, rollout.restart(context, selection_of(names, where), terms))

    def rm(self, *names: str, force: bool = False, **where: Unpack[Filter]) -> list[str]:
        with self._open() as context:
            return list(sessions.remove(context, selection_of(names, where), force))

    def wait(
        self, *names: str, until: State | Sequence[State], timeout: Duration | None = None, **where: Unpack[Filter]
    ) -> list[SessionReport]:
        seconds = optional("timeout", values.duration, timeout)
        with self._open() as context:
            return reports.sessions(
                context, sessions.wait(context, selection_of(names, where), states_of(until), seconds)
            )

    def send(
        self,
        name: str | None = None,
        text: str = "",
        *,
        lease: str | None = None,
        id: str | None = None,
        then: str | None = None,
        any_run: bool = False,
        expires: Duration = "24h",
        reply: bool = False,
        wait: bool = True,
        timeout: Duration | None = None,
        now: bool = False,
        command: bool = False,
    ) -> ReceiptReport:
        """Give a prompt to the session that has a `name`, or that holds a `lease`."""
        terms = prompts.Terms(
            optional("id", values.lease_key, id),
            optional("then", values.line, then),
            any_run,
            parsed("expires", values.duration, expires),
            reply,
            wait,
            optional("timeout", values.duration, timeout),
            now,
            command,
        )
        with self._open() as context:
            return prompts.send(
                context, prompts.recipient(context, name, lease), text.encode(errors="surrogatepass"), terms
            )

    def cancel(self, name: str, receipt: str | int | None = None) -> list[ReceiptReport]:
        with self._open() as context:
            return prompts.cancel(context, name, optional("receipt", str, receipt))

    def answer(
        self,
        name: str,
        *,
        question: str | None = None,
        allow: bool = False,
        deny: bool = False,
        choice: int | None = None,
        text: str | None = None,
        keys: Sequence[str] = (),
    ) -> questions.Answered:
        given = answers.given(allow, deny, optional("choice", int, choice), text, keys)
        with self._open() as context:
            return questions.answer(context, name, given, words_of("keys", keys), question)

    def interrupt(self, *names: str, **where: Unpack[Filter]) -> list[SessionReport]:
        with self._open() as context:
            interrupted = interrupts.interrupt(context, selection_of(names, where))
            _raise_first(interrupted.errors)
            return reports.sessions(context, interrupted.sessions)

    def type(self, name: str, text: str = "", *, keys: Sequence[str] = ()) -> None:
        with self._open() as context:
            keystrokes.type_into(context, name, text, words_of("keys", keys))

    def receipts(self, name: str | None = None, *, lines: int = 100) -> list[ReceiptReport]:
        with self._open() as context:
            return overview.receipts(context, name, lines)

    def lease_take(
        self,
        key: str | None = None,
        *,
        session: str | None = None,
        note: str | None = None,
        ttl: Duration | None = None,
        done_when: str | None = None,
        pr: str | None = None,
        watch: str | None = None,
        rm_when_done: bool = False,
    ) -> LeaseReport:
        wanted = lease_of(key, note, ttl, done_when, rm_when_done, pr, watch)
        if wanted is None:
            raise BadInputError("a lease needs a key", "name one, or give a pull request with pr")
        with self._open() as context:
            return leases.take(context, wanted, session)

    def lease_renew(self, key: str, *, session: str | None = None, ttl: Duration | None = None) -> LeaseReport:
        with self._open() as context:
            return leases.renew(context, key, optional("ttl", values.duration, ttl), session)

    def lease_done(self, key: str, *, session: str | None = None) -> LeaseReport:
        with self._open() as context:
            return leases.end(context, key, "done", session)

    def lease_release(self, key: str, *, session: str | None = None) -> LeaseReport:
        with self._open() as context:
            return leases.end(context, key, "released", session)

    def lease_ls(self, *, session: str | None = None) -> list[LeaseReport]:
        with self._open() as context:
            return leases.ls(context, session)

    def schedule_add(
        self, id: str, text: str | None = None, *, session: str, on: str, fresh: bool = False
    ) -> schedules.ScheduleReport:
        with self._open() as context:
            return schedules.add(context, session, Schedule(id, on, text, fresh))

    def schedule_ls(self, *, session: str | None = None) -> list[schedules.ScheduleReport]:
        with self._open() as context:
            return schedules.ls(context, session)

    def schedule_rm(self, id: str) -> schedules.ScheduleReport:
        with self._open() as context:
            return schedules.remove(context, id)

    def rename(self, old: str, new: str, *, wait: bool = True, timeout: Duration = 60) -> SessionReport:
        with self._open() as context:
            return reports.session(context, rename.rename(context, old, new, patience_of(wait, timeout)))

    def backup(self, file: Path) -> Backup:
        with self._open() as context:
            return backup.create(context, os.fspath(file))

    def restore(self, file: Path) -> Restored:
        """Stop every session, and replace the store with a backup's. Nobody is asked."""
        return backup.restore(paths.find(), os.fspath(file))

    def doctor(self, *, test_notification: bool = False) -> list[Check]:
        return doctor.examine(paths.find(), test_notification=test_notification)

    def discover(self) -> list[Found]:
        return discover.discover(paths.find())
