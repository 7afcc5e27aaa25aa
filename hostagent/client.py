"""The Python API: the services, under the verbs' names and options. docs/python.md describes it."""

import contextlib
import os
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TypedDict, TypeVar, Unpack, get_args

from hostagent import agents
from hostagent.config import options, yaml_file
from hostagent.host import files, paths
from hostagent.model import values
from hostagent.model.errors import BadInputError, HostagentError
from hostagent.model.leases import Lease
from hostagent.model.session import Restart, State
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
    reports,
    rollout,
    sessions,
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

Value = TypeVar("Value")
Duration = float | str  # seconds, or such as "10m"
Path = str | os.PathLike[str]
Variables = Mapping[str, str | None]  # None takes this process's value


class Definition(TypedDict, total=False):
    """The options that define a session. None turns one off."""

    directory: Path
    trust: bool
    attended: bool
    restart: Restart
    group: str | None
    env_file: Path | None
    memory_max: int | str | None
    cpu_quota: int | str | None
    park_after: Duration | None


class Filter(TypedDict, total=False):
    """The options that select sessions. Each narrows the others."""

    all: bool
    group: str
    agent: str
    state: State | Sequence[State]


def _parse(name: str, parse: Callable[[str], Value], value: object) -> Value:
    text = os.fspath(value) if isinstance(value, os.PathLike) else f"{value:f}" if type(value) is float else str(value)
    try:
        return parse(text)
    except ValueError as rule:
        raise BadInputError(f"{name}: {rule}", "correct that argument") from None


def _optional(name: str, parse: Callable[[str], Value], value: object) -> Value | None:
    return None if value is None else _parse(name, parse, value)


def _only(given: Mapping[str, object], known: type) -> None:
    for name in given.keys() - known.__annotations__.keys():
        raise TypeError(f"unexpected keyword argument {name!r}")


def _options(given: Definition) -> options.Options:
    _only(given, Definition)
    if given.get("directory", "") is None:
        raise BadInputError("directory: expected a path", "leave it out")
    parsers = {field: option.parse for field, option in options.OPTIONS.items()}
    return options.among({k: _parse(k, parsers[k], "off" if v is None else v) for k, v in given.items()})


def _words(name: str, words: Sequence[str]) -> list[str]:
    if isinstance(words, str):
        raise BadInputError(f"{name}: expected a list of words", "no shell reads it; write ['sh', '-c', TEXT] for one")
    return [os.fspath(word) for word in words]


def _states(given: State | Sequence[State]) -> list[str]:
    return _parse(
        "state", values.some_of("states", get_args(State)), given if isinstance(given, str) else ",".join(given)
    )


def _selection(names: Sequence[str], given: Filter) -> views.Selection:
    _only(given, Filter)
    states = _states(given["state"]) if "state" in given else []
    return views.Selection(names, given.get("all", False), given.get("group"), given.get("agent"), states)


def _lease(
    key: str | None, note: str | None, ttl: Duration | None, done_when: str | None, remove: bool
) -> Lease | None:
    return leases.terms(
        _optional("lease", values.lease_key, key),
        _optional("note", values.line, note),
        _optional("ttl", values.duration, ttl),
        _optional("done_when", values.line, done_when),
        remove,
    )


def _patience(wait: bool, timeout: Duration) -> float | None:
    return _parse("timeout", values.duration, timeout) if wait else None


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
        rm_when_done: bool = False,
        worktree: bool = False,
        branch: str | None = None,
        setup: str | None = None,
        if_absent: bool = False,
        wait: bool = True,
        timeout: Duration = 60,
        **definition: Unpack[Definition],
    ) -> Added:
        """Define a session and start it: an `agent` with its `args`, a `command`, or else a login shell."""
        if agent not in (None, *agents.AGENTS):
            raise BadInputError(f"there is no agent {agent}", f"choose one of {', '.join(agents.AGENTS)}")
        if command if agent else args:
            raise BadInputError("an agent takes args, and anything else a command", "give only one of the two")
        new = add.NewSession(
            name,
            agent,
            _words("args", args) if agent else _words("command", command),
            _options(definition),
            env or {},
            conversation,
            None if prompt is None else prompt.encode(errors="surrogatepass"),
            _lease(lease, note, ttl, done_when, rm_when_done),
            worktree=options.worktree(
                worktree, _optional("branch", options.branch, branch), _optional("setup", values.line, setup)
            ),
        )
        with self._open() as context:
            return add.add(context, new, if_absent, _patience(wait, timeout))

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
        words = None if args is None else _words("args", args)
        change = sessions.Change(
            _options(definition),
            words,
            env or {},
            _words("unset_env", unset_env),
            _optional("setup", values.line, setup),
        )
        with self._open() as context:
            changed = sessions.redefine(context, _selection(names, where or {}), change)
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
            _raise_first([] if dry_run else apply.follow_through(context, steps, _patience(wait, timeout)))
        return {step.name: step.action for step in steps}

    def export(self) -> str:
        with self._open() as context:
            return export.write(export.sessions(context))

    def ls(self, *names: str, needs_me: bool = False, **where: Unpack[Filter]) -> list[SessionReport]:
        with self._open() as context:
            return overview.ls(context, _selection(names, where), needs_me)

    def status(self, name: str) -> SessionReport:
        with self._open() as context:
            return reports.session(context, views.named(context, name))

    def explain(self, name: str) -> overview.Explanation:
        with self._open() as context:
            return overview.explain(context, name)

    def events(self, name: str | None = None, *, lines: int = 200) -> list[EventReport]:
        with self._open() as context:
            return overview.events(context, name, lines)

    def logs(self, name: str) -> Logs:
        with self._open() as context:
            return logs.read(context, name)

    def read(
        self, name: str, *, last: bool = False, since: Duration | None = None
    ) -> list[conversations.MessageReport]:
        with self._open() as context:
            return list(conversations.read(context, name, last, _optional("since", values.duration, since)))

    def diff(self, name: str, *, stat: bool = False) -> Diff:
        with self._open() as context:
            return diff.of(context, name, stat)

    def start(
        self, *names: str, wait: bool = True, timeout: Duration = 60, **where: Unpack[Filter]
    ) -> list[SessionReport]:
        with self._open() as context:
            started = sessions.start(context, _selection(names, where), _patience(wait, timeout))
            _raise_first(started.errors)
            return reports.sessions(context, started.sessions)

    def stop(self, *names: str, **where: Unpack[Filter]) -> list[SessionReport]:
        with self._open() as context:
            return reports.sessions(context, sessions.stop(context, _selection(names, where)))

    def restart(
        self,
        *names: str,
        when_idle: bool = False,
        fresh: bool = False,
        wait: bool = True,
        timeout: Duration | None = None,
        **where: Unpack[Filter],
    ) -> list[SessionReport]:
        terms = rollout.Terms(when_idle, fresh, wait, _optional("timeout", values.duration, timeout))
        with self._open() as context:
            return reports.sessions(context, rollout.restart(context, _selection(names, where), terms))

    def rm(self, *names: str, force: bool = False, **where: Unpack[Filter]) -> list[str]:
        with self._open() as context:
            return list(sessions.remove(context, _selection(names, where), force))

    def wait(
        self, *names: str, until: State | Sequence[State], timeout: Duration | None = None, **where: Unpack[Filter]
    ) -> list[SessionReport]:
        seconds = _optional("timeout", values.duration, timeout)
        with self._open() as context:
            return reports.sessions(context, sessions.wait(context, _selection(names, where), _states(until), seconds))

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
            _optional("id", values.lease_key, id),
            _optional("then", values.line, then),
            any_run,
            _parse("expires", values.duration, expires),
            reply,
            wait,
            _optional("timeout", values.duration, timeout),
            now,
            command,
        )
        with self._open() as context:
            return prompts.send(
                context, prompts.recipient(context, name, lease), text.encode(errors="surrogatepass"), terms
            )

    def cancel(self, name: str, receipt: str | int | None = None) -> list[ReceiptReport]:
        with self._open() as context:
            return prompts.cancel(context, name, _optional("receipt", str, receipt))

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
        given = answers.given(allow, deny, _optional("choice", int, choice), text, keys)
        with self._open() as context:
            return questions.answer(context, name, given, _words("keys", keys), question)

    def interrupt(self, *names: str, **where: Unpack[Filter]) -> list[SessionReport]:
        with self._open() as context:
            interrupted = interrupts.interrupt(context, _selection(names, where))
            _raise_first(interrupted.errors)
            return reports.sessions(context, interrupted.sessions)

    def type(self, name: str, text: str = "", *, keys: Sequence[str] = ()) -> None:
        with self._open() as context:
            keystrokes.type_into(context, name, text, _words("keys", keys))

    def receipts(self, name: str | None = None, *, lines: int = 100) -> list[ReceiptReport]:
        with self._open() as context:
            return overview.receipts(context, name, lines)

    def lease_take(
        self,
        key: str,
        *,
        session: str | None = None,
        note: str | None = None,
        ttl: Duration | None = None,
        done_when: str | None = None,
        rm_when_done: bool = False,
    ) -> LeaseReport:
        wanted = _lease(str(key), note, ttl, done_when, rm_when_done)
        assert wanted
        with self._open() as context:
            return leases.take(context, wanted, session)

    def lease_renew(self, key: str, *, session: str | None = None, ttl: Duration | None = None) -> LeaseReport:
        with self._open() as context:
            return leases.renew(context, key, _optional("ttl", values.duration, ttl), session)

    def lease_done(self, key: str, *, session: str | None = None) -> LeaseReport:
        with self._open() as context:
            return leases.end(context, key, "done", session)

    def lease_release(self, key: str, *, session: str | None = None) -> LeaseReport:
        with self._open() as context:
            return leases.end(context, key, "released", session)

    def lease_ls(self, *, session: str | None = None) -> list[LeaseReport]:
        with self._open() as context:
            return leases.ls(context, session)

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
