"""Making the sessions match a sessions file: from the file to a plan, and from the plan to the store."""

import os
from collections.abc import Callable, Mapping, Sequence
from typing import Literal, NamedTuple

from hostagent.config import sessions_file
from hostagent.config.sessions_file import Declaration
from hostagent.host import files, programs
from hostagent.model.errors import BadInputError, FileProblemsError, HostagentError
from hostagent.model.prompts import Receipt
from hostagent.model.record import Record
from hostagent.model.schedules import Schedule
from hostagent.model.session import Conversation, Intent, Session, Spec
from hostagent.model.worktrees import Worktree
from hostagent.policy import intent, prompt_text, schedules, worktrees
from hostagent.service import definitions, environment, readiness, sessions, trust, waiting
from hostagent.service import schedules as schedule_rules
from hostagent.service.context import Context, need_readable
from hostagent.store import records

STANDARD_INPUT = "-"
BY = "hostagent apply --prune"


class Source(NamedTuple):
    origin: str  # what its sessions have as `declared_in`
    declared: Sequence[Declaration]
    environ: Mapping[str, str]  # for variables that it gives no value
    prompt_file: Callable[[Declaration], bytes]


class Step(NamedTuple):
    name: str
    action: Literal["add", "change", "unchanged", "remove", "keep", "done"]
    spec: Spec
    record: Record | None = None
    declared: Declaration | None = None
    prompt: Receipt | None = None
    adopts: bool = False
    worktree: Worktree = Worktree()
    intent: Intent = Intent()

    @property
    def keys(self) -> list[str]:
        if self.record is None or self.action == "add":
            return []
        setup = ["setup"] if self.declared and self.worktree.setup != self.record.session.worktree.setup else []
        differ = self.declared and schedules.differ(self.record, self.declared.schedules)
        return definitions.differences(self.record.spec, self.spec) + setup + ["schedules"] * bool(differ)


def wanted(declared: Declaration, old: Spec | None, home: str, environ: Mapping[str, str]) -> Spec:
    """Return the definition that a declaration asks for.

    What a session took from the shell that created it stays, so the result is the same from any shell.
    """
    spec = definitions.new_spec(declared.agent, declared.words, home, os.environ)._replace(**declared.settings)
    known = {**environ, **(old.env if old else {})}
    if unknown := [name for name, value in declared.env.items() if value is None and name not in known]:
        raise BadInputError(f"no value for {', '.join(unknown)} in the file, the store or this shell", "")
    given = {name: known[name] if value is None else value for name, value in declared.env.items()}
    if old is None:
        return environment.durable(environment.with_variables(spec, given, (), environ, adding=True))
    if spec.backend == "shell" and definitions.is_login_shell(old):
        spec = spec._replace(program=old.program)
    if (spec.program, spec.args) == (old.program, old.args) and not declared.agent:
        spec = spec._replace(backend=old.backend)  # `set` changes a command without changing the backend
    if spec.backend != old.backend and (spec.is_agent or old.is_agent):
        raise BadInputError(
            f"a {old.backend} session cannot become a {spec.backend} one; rename it, or first run: "
            f"hostagent rm {declared.name}",
            "",
        )
    kept = {name: value for name, value in old.env.items() if name in given}
    spec = spec._replace(inherited=old.inherited, env=kept)
    return (
        old if spec == old and given == kept else environment.durable(environment.with_variables(spec, given, (), {}))
    )


def _in_its_worktree(declared: Declaration, record: Record, home: str) -> Declaration:
    """Return the declaration with the worktree as its directory. A session keeps the worktree that it began with."""
    worktree, asked = record.session.worktree, declared.worktree
    has = (worktree.source, worktree.branch) if worktree.path else None
    wants = (declared.settings.get("directory", home), asked.branch or worktree.branch) if asked else None
    if has != wants:
        what = f"a worktree of {worktree.source} on the branch {worktree.branch}" if has else "no worktree"
        raise BadInputError(
            f"it has {what}, which cannot be changed; rename it, or first run: hostagent rm {declared.name}", ""
        )
    return declared._replace(settings={**declared.settings, "directory": record.spec.directory}) if has else declared


def _schedule(spec: Spec, wanted: Schedule, record: Record | None) -> Schedule:
    stored = next((x for x in record.session.schedules if x.key == wanted.key), None) if record else None
    try:
        return schedule_rules.checked(spec, wanted, stored)
    except BadInputError as error:
        raise error.about(f"schedules.{wanted.key}") from None


def _step(context: Context, source: Source, declared: Declaration, record: Record | None) -> Step:
    if record:
        need_readable(record)
        declared = _in_its_worktree(declared, record, context.paths.home)
    name, spec = declared.name, wanted(declared, record and record.spec, context.paths.home, source.environ)
    declared = declared._replace(schedules=[_schedule(spec, x, record) for x in declared.schedules])
    if record is None and definitions.was_done(context, name, declared.lease, declared.rm_when_done):
        return Step(name, "done", spec, None, declared)
    if record is None:
        spec, worktree = definitions.check_new(context, name, spec, declared.conversation, declared.worktree)
        data = None if declared.prompt is None else declared.prompt.encode(errors="surrogatepass")
        prompt = definitions.opening_prompt(spec, source.prompt_file(declared) if declared.prompt_file else data)
        lease, wish = definitions.check_lease(context, spec, declared.lease, declared.rm_when_done)
        return Step(name, "add", spec, None, declared._replace(lease=lease), prompt, worktree=worktree, intent=wish)
    if spec != record.spec:
        definitions.check_change(context, record, spec)
    # All that is piped in has one origin, which must not come to own sessions that were made in another way.
    adopts = source.origin not in (record.session.declared_in, STANDARD_INPUT)
    worktree = record.session.worktree._replace(setup=declared.worktree.setup if declared.worktree else None)
    step = Step(name, "change", spec, record, declared, adopts=adopts, worktree=worktree)
    return step if step.keys else step._replace(action="unchanged")


def _plan(context: Context, source: Source, found: Sequence[Record], prune: bool) -> list[Step]:
    left = {record.name: record for record in found}
    steps, problems = [], []
    for declared in source.declared:
        try:
            steps.append(_step(context, source, declared, left.pop(declared.name, None)))
        except BadInputError as error:
            problems.append(f"{declared.place}: sessions.{declared.name}: {error.cause}")
    if problems:
        raise FileProblemsError(problems, sessions_file.HINT)
    dropped = [record for record in left.values() if record.session.declared_in == source.origin]
    return steps + [Step(x.name, "remove" if prune else "keep", x.spec, x) for x in dropped]


def _take(context: Context, origin: str, step: Step) -> Step:
    def change(record: Record) -> Record:
        if step.action == "remove":
            intent.refuse_open_lease(record, "prune", "nothing was changed")
            return intent.remove(record, BY, context.now())
        if step.adopts:
            record = record.with_session(record.session._replace(declared_in=origin)).noting(
                "declared", f"now declared in {origin}"
            )
        return definitions.redefine(worktrees.with_setup(record, step.worktree.setup), step.spec)

    if step.record:
        if step.adopts or step.action in ("change", "remove"):
            context.change(step.record.id, change)
        return step
    if step.action == "done":
        return step
    assert step.declared
    session = Session(
        0,
        step.name,
        origin,
        conversation=Conversation(step.declared.conversation),
        worktree=step.worktree,
        intent=step.intent,
    )
    try:
        return step._replace(record=definitions.create(context, session, step.spec, step.declared.lease, step.prompt))
    except BadInputError as error:
        raise error.about(f"{step.declared.place}: sessions.{step.name}") from None


def _take_schedules(context: Context, steps: Sequence[Step]) -> None:
    """Declare every session's schedules before their ids are checked, so that one can move to another session."""

    def declare(session_id: int, wanted: Sequence[Schedule]) -> Record:
        return context.change(session_id, lambda x: schedules.declare(x, wanted, "hostagent apply"))

    changed = [
        declare(x.record.id, x.declared.schedules if x.declared else ())
        for x in steps
        if x.record and x.action != "keep" and (x.record.session.schedules or (x.declared and x.declared.schedules))
    ]
    for record in changed:
        schedule_rules.need_own_keys(context, record)


class _RollBackError(Exception):
    pass


def _basis(found: Sequence[Record]) -> object:
    return [(record.id, record.session.declared_in, record.spec) for record in found]


def apply(context: Context, source: Source, prune: bool = False, dry_run: bool = False) -> list[Step]:
    """Commit the whole plan in one transaction, and return it. `follow_through` does the rest.

    A dry run rolls the transaction back, so it meets the same refusals. The checks look at the disk, which may hang,
    so they come before the transaction.
    """
    context.need_valid_settings()
    while True:
        found = records.select(context.db)
        steps = _plan(context, source, found, prune)
        if any(step.action == "add" for step in steps) and not dry_run:
            programs.need_tmux()
            waiting.need_watchdog(context)
        try:
            with context.db.transaction():
                if _basis(records.select(context.db)) != _basis(found):
                    continue
                taken = [_take(context, source.origin, step) for step in steps]
                _take_schedules(context, taken)
                if dry_run:
                    raise _RollBackError
            return taken
        except _RollBackError:
            return steps


def follow_through(context: Context, steps: Sequence[Step], timeout: float | None) -> list[HostagentError]:
    """Remove the pruned sessions, and wait for the new ones unless `timeout` is None. Return the errors of those."""
    added, changed, pruned = (
        [step.record for step in steps if step.action == action and step.record]
        for action in ("add", "change", "remove")
    )
    for record in added + changed:
        context.wake(record.id)
    definitions.warn_of_sharing(context, added)
    if pruned:
        sessions.finish_removal(context, records.reload(context.db, pruned))
    elif changed:
        context.db.scrub()
        trust.withdraw_unneeded(context)
    return [] if timeout is None else readiness.wait_for_each(context, added, timeout, readiness.check_opening)


def source(name: str, origin: str, data: bytes, folder: str) -> Source:
    """Read a sessions file of this machine. Its prompt files are in `folder`."""
    declared = sessions_file.read(name, data, folder)
    return Source(origin, declared, os.environ, lambda x: prompt_file(folder, x))


def prompt_file(folder: str, declared: Declaration) -> bytes:
    return files.read_given(os.path.join(folder, declared.prompt_file or ""), prompt_text.LARGEST_PROMPT)
