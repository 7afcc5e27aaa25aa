"""From a sessions file to a plan, and from a plan to the store."""

import os
from collections.abc import Callable, Mapping, Sequence
from typing import Literal, NamedTuple

from hostagent.cli import sessions_file
from hostagent.cli.sessions_file import Declaration
from hostagent.model.errors import BadInputError, FileProblemsError, HostagentError
from hostagent.model.record import Record
from hostagent.model.session import Session, Spec
from hostagent.model.work import Receipt
from hostagent.policy import runs
from hostagent.service import definitions
from hostagent.service.context import Context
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
    action: Literal["add", "change", "unchanged", "remove", "keep"]
    spec: Spec
    record: Record | None = None
    declared: Declaration | None = None
    prompt: Receipt | None = None
    adopts: bool = False

    @property
    def keys(self) -> list[str]:
        return definitions.differences(self.record.spec, self.spec) if self.record else []


def wanted(declared: Declaration, old: Spec | None, home: str, environ: Mapping[str, str]) -> Spec:
    """What a session took from the shell that created it stays, so that the result is the same from any shell."""
    spec = definitions.new_spec(declared.agent, declared.words, home, os.environ)._replace(**declared.settings)
    known = {**environ, **(old.env if old else {})}
    if unknown := [name for name, value in declared.env.items() if value is None and name not in known]:
        raise BadInputError(f"no value for {', '.join(unknown)} in the file, the store or this shell", "")
    spec = spec._replace(env={name: known[name] if value is None else value for name, value in declared.env.items()})
    if old is None:
        return spec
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
    return spec._replace(inherited=old.inherited)


def _step(context: Context, source: Source, declared: Declaration, record: Record | None) -> Step:
    name, spec = declared.name, wanted(declared, record and record.spec, context.paths.home, source.environ)
    if record is None:
        definitions.check(context, name, spec, declared.conversation)
        data = None if declared.prompt is None else declared.prompt.encode(errors="surrogatepass")
        prompt = definitions.opening_prompt(spec, source.prompt_file(declared) if declared.prompt_file else data)
        return Step(name, "add", spec, None, declared, prompt)
    if spec != record.spec:
        definitions.check(context, name, spec)
    # All that is piped in has one origin, which must not come to own sessions that were made in another way.
    adopts = source.origin not in (record.session.declared_in, STANDARD_INPUT)
    return Step(name, "unchanged" if spec == record.spec else "change", spec, record, declared, adopts=adopts)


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
            for lease in record.open_leases:
                raise HostagentError(
                    f"cannot prune {record.name}: it holds the open lease {lease.key}",
                    f"nothing was changed; end it with: hostagent lease done {lease.key}",
                )
            return runs.remove(record, BY, context.now())
        if step.adopts:
            record = record.with_session(declared_in=origin).noting("declared", f"now declared in {origin}")
        return definitions.redefine(record, step.spec)

    if step.record:
        if step.adopts or step.action in ("change", "remove"):
            context.change(step.record.session.id, change)
        return step
    assert step.declared
    session = Session(0, step.name, origin, conversation=step.declared.conversation)
    try:
        return step._replace(record=definitions.create(context, session, step.spec, step.declared.lease, step.prompt))
    except BadInputError as error:
        raise error.about(f"{step.declared.place}: sessions.{step.name}") from None


class _RollBackError(Exception):
    pass


def _basis(found: Sequence[Record]) -> object:
    return [(record.session.id, record.session.declared_in, record.spec) for record in found]


def apply(
    context: Context, source: Source, prune: bool, dry_run: bool, before: Callable[[list[Step]], None]
) -> list[Step]:
    """All of the plan in one transaction, in which pruned sessions are only stopped. A dry run rolls it back, so it
    meets the same refusals. The checks look at the disk, which may hang, so they come before the transaction."""
    while True:
        found = records.select(context.db)
        steps = _plan(context, source, found, prune)
        before(steps)
        try:
            with context.db.transaction():
                if _basis(records.select(context.db)) != _basis(found):
                    continue
                taken = [_take(context, source.origin, step) for step in steps]
                if dry_run:
                    raise _RollBackError
            return taken
        except _RollBackError:
            return steps
