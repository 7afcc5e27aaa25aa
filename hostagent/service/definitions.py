"""Making a session, and changing its definition."""

import os
import pwd
import re
import shlex
import sys
from collections.abc import Mapping, Sequence

from hostagent import agents
from hostagent.agents.common import arguments
from hostagent.agents.common.base import Place
from hostagent.config.options import OPTIONS, NewWorktree
from hostagent.host import cgroups, git_files, programs
from hostagent.host.paths import LONGEST_SOCKET
from hostagent.host.systemd import systemctl
from hostagent.model import values
from hostagent.model.errors import BadInputError
from hostagent.model.leases import Lease
from hostagent.model.prompts import Receipt
from hostagent.model.record import Record
from hostagent.model.session import Intent, Session, Spec
from hostagent.model.worktrees import Worktree
from hostagent.policy import leases, prompt_text, prompts
from hostagent.service import environment, runs, trust
from hostagent.service.context import Context
from hostagent.store import history, records

LARGEST_STRING = 2**17 - 1  # the kernel's limit for one argument or variable


def new_spec(agent: str | None, words: Sequence[str], directory: str, environ: Mapping[str, str]) -> Spec:
    """Make a definition. `words` are the agent's extra arguments, or else the command. No words mean a login shell."""
    named = os.path.basename(words[0]) if words and not agent else None
    related = agent or (named if named in agents.names() else None)
    inherited = environment.inherit(environ, related)
    if "PATH" in inherited and not programs.find("hostagent", inherited["PATH"]) and sys.argv[0].endswith("/hostagent"):
        inherited["PATH"] += ":" + os.path.dirname(os.path.abspath(sys.argv[0]))  # for `hostagent lease` inside it
    if agent:
        return Spec(agent, directory, agent, tuple(words), inherited)
    if not words:
        return Spec("shell", directory, environ.get("SHELL") or pwd.getpwuid(os.getuid()).pw_shell, ("-l",), inherited)
    if related and arguments.is_interactive(agents.agent(related), words[1:]):
        return Spec(related, directory, words[0], tuple(words[1:]), inherited)
    return Spec("command", directory, words[0], tuple(words[1:]), inherited, restart="on-abnormal")


def is_login_shell(spec: Spec) -> bool:
    return spec.backend == "shell" and tuple(spec.args) == ("-l",)


def opening_prompt(spec: Spec, data: bytes | None) -> Receipt | None:
    if data is not None and not spec.is_agent:
        raise BadInputError(f"a prompt is only for agents, and this is a {spec.backend}", "name one with --agent")
    return None if data is None else prompt_text.accept(data, Receipt("opening"))


def check_lease(context: Context, spec: Spec, lease: Lease | None, rm_when_done: bool) -> tuple[Lease | None, Intent]:
    """Return a new session's lease as it is stored, and its intent. An agent may get its first lease later."""
    if lease:
        from hostagent.service.leases import check_watch

        return check_watch(context, spec, lease), Intent()
    if rm_when_done and not spec.is_agent:
        raise BadInputError("--rm-when-done belongs to a lease", "add --lease KEY")
    return None, Intent(rm_when_done=rm_when_done)


def check_new(
    context: Context, name: str, spec: Spec, conversation: str | None, wanted: NewWorktree | None
) -> tuple[Spec, Worktree]:
    """Check a new session, and choose its worktree if it asks for one. Return the definition to store."""
    if wanted is None:
        _check(context, name, spec, spec, conversation)
        return spec, Worktree()
    from hostagent.service import worktrees

    _check_text(context, name, spec)
    runs.check(spec, environment.resolve(name, spec).whole())
    worktree = worktrees.plan(context, name, spec, wanted)
    moved = spec._replace(directory=worktree.directory)
    _check(context, name, moved, spec, conversation)
    return moved, worktree


def check_change(context: Context, record: Record, spec: Spec) -> None:
    worktree = record.session.worktree
    if worktree.path and spec.directory != record.spec.directory:
        raise BadInputError(
            f"it has a worktree of {worktree.source}, so its directory cannot be changed",
            f"add another session, or first run: hostagent rm {record.name}",
        )
    _check(context, record.name, spec, as_present(spec, worktree), old=record.spec)


def as_present(spec: Spec, worktree: Worktree) -> Spec:
    """Return the definition to look for files with. The source stands in for a worktree that has yet to be made."""
    is_missing = worktree.path and not os.path.isdir(spec.directory)
    return spec._replace(directory=worktree.source) if is_missing else spec


def _check_text(context: Context, name: str, spec: Spec) -> None:
    try:
        values.name(name)
    except ValueError as rule:
        raise BadInputError(f"{name!r} is not a valid name", str(rule)) from None
    if len(os.fsencode(socket := context.paths.socket(name))) > LONGEST_SOCKET:
        raise BadInputError(
            f"its socket {socket} would be longer than the {LONGEST_SOCKET} bytes that Linux allows",
            "choose a shorter name, or a shorter XDG_RUNTIME_DIR",
        )
    if reserved := [x for x in spec.env if x.startswith("HOSTAGENT_")]:
        raise BadInputError(f"{reserved[0]} is one of hostagent's own variables", "choose another name")
    texts = (*spec.args, spec.program, spec.directory, spec.env_file or "", *map("=".join, spec.env.items()))
    try:
        strings = [os.fsencode(x) for x in texts]
    except UnicodeEncodeError:
        raise BadInputError("it holds a character that this shell's locale lacks", "set LC_ALL=C.UTF-8") from None
    if any(len(x) > LARGEST_STRING or b"\0" in x for x in strings):
        raise BadInputError("an argument or a variable is longer than 128 KiB or holds a NUL", "put it in a file")


def _check(
    context: Context, name: str, spec: Spec, present: Spec, conversation: str | None = None, old: Spec | None = None
) -> None:
    """Refuse a definition for all that can be known to be wrong before the store is changed."""
    _check_text(context, name, spec)
    if spec.is_agent:
        arguments.check(agents.agent(spec.backend), spec.args)
    else:
        for option, given in (
            ("--conversation", conversation),
            ("--trust", spec.trust),
            ("--park-after", spec.park_after),
            ("--budget", spec.budget),
        ):
            if given:
                raise BadInputError(
                    f"{option} is only for agents, and this is a {spec.backend}", "name one with --agent"
                )
    env = environment.resolve(name, spec).whole()
    runs.check(present, env)
    if spec.is_agent:
        agents.agent(spec.backend).check(spec.args, env, present.directory)
    if old is None or (old.trust, old.directory, old.backend) != (spec.trust, spec.directory, spec.backend):
        trust.check(context, spec, env)
    _check_limits(context, spec, old)
    is_bound = spec.is_agent and (spec.budget or spec.group in context.settings.budgets)
    if is_bound and (old is None or (old.budget, old.group, old.backend) != (spec.budget, spec.group, spec.backend)):
        from hostagent.service import budgets

        budgets.check(context, spec)
    if conversation:
        _check_conversation(context, spec, conversation, env)


def _check_limits(context: Context, spec: Spec, old: Spec | None) -> None:
    """Warn of a new limit that systemd would accept and not enforce."""
    for controller, limit, before in (
        ("memory", spec.memory_max, old and old.memory_max),
        ("cpu", spec.cpu_quota, old and old.cpu_quota),
    ):
        manager = systemctl.manager_pid(context.paths) if limit and limit != before else None
        if manager and controller not in cgroups.controllers(manager):
            context.observer.warn(
                f"the {controller} limit is stored but cannot be enforced, because the user manager has no "
                f"{controller} controller; see how to mend that with: hostagent doctor"
            )


def _check_conversation(context: Context, spec: Spec, conversation: str, env: Mapping[str, str]) -> None:
    agent = agents.agent(spec.backend)
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,127}", conversation):
        raise BadInputError(f"{conversation!r} is not a conversation id", "give the agent's own id, in full")
    if not agent.has_turns(Place(agent.home(env), spec.directory, conversation)):
        raise BadInputError(
            f"{agent.title} has no conversation {conversation} in {agent.home(env)}",
            "check the id, and the directory given with -C",
        )
    from hostagent.service import outsiders  # psutil is slow to import

    if pid := outsiders.holder(context.paths, agent.name, agent.home(env), conversation):
        raise BadInputError(
            f"conversation {conversation} is open in process {pid}",
            f"quit that {agent.name} first: two processes would both write to the conversation",
        )


def refuse_taken_name(context: Context, name: str) -> None:
    if records.id_of(context.db, values.printable(name)) is not None:
        raise BadInputError(
            f"a session named {name} exists already", f"choose another name, or change it with: hostagent set {name}"
        )


def create(
    context: Context,
    session: Session,
    spec: Spec,
    lease: Lease | None = None,
    prompt: Receipt | None = None,
) -> Record:
    """Commit a session together with its lease and its opening prompt. `session` may adopt a conversation."""
    name, now = session.name, context.now()

    def furnish(record: Record) -> Record:
        record = record.noting("added", f"a {spec.backend} session in {spec.directory}")
        record = leases.take(record, lease, "with the session", now) if lease else record
        return prompts.enqueue(record, prompt._replace(any_run=True), False, now) if prompt else record

    with context.db.transaction():
        refuse_taken_name(context, name)
        for other in records.in_conversation(context.db, session.conversation.id) if session.conversation.id else []:
            raise BadInputError(
                f"conversation {session.conversation.id} belongs to the session {other.name}",
                f"use that session, or remove it first: hostagent rm {other.name}",
            )
        if session.worktree.path:
            from hostagent.service import worktrees

            worktrees.refuse_shared(session.worktree, records.select(context.db))
        conversation = session.conversation._replace(had_turn=bool(session.conversation.id))
        session = session._replace(
            conversation=conversation, quiet_at=now.clock, quiet_wall=now.wall, state_wall=now.wall
        )
        return context.change(records.create(context.db, session, spec).id, furnish)


def warn_of_sharing(context: Context, added: Sequence[Record]) -> None:
    """Name each checkout that one of these new agents has in common with another agent."""
    tops = {git_files.root(x.spec.directory) for x in added if x.spec.is_agent and not x.session.worktree.path}
    sharing: dict[str | None, list[str]] = {top: [] for top in tops if top}
    for record in records.select(context.db) if sharing else []:
        if record.spec.is_agent and not (record.damage or record.session.worktree.is_pending):
            sharing.get(git_files.root(record.spec.directory), []).append(record.name)
    for top, names in sharing.items():
        if len(names) > 1:
            *first, last = names if len(names) <= 6 else [*names[:5], f"{len(names) - 5} more"]
            context.observer.warn(
                f"{', '.join(first)} and {last} share the checkout {top}, and may overwrite each other's work; "
                "add --worktree gives a session its own"
            )


def was_done(context: Context, name: str, lease: Lease | None, rm_when_done: bool) -> bool:
    """Return whether a session of this name has done this lease, or else any, and has been removed since."""
    return bool(lease or rm_when_done) and history.was_done(context.db, name, lease.key if lease else None)


def differences(old: Spec, new: Spec) -> list[str]:
    changed = [field for field in Spec._fields if getattr(old, field) != getattr(new, field)]
    return list(dict.fromkeys("env" if field == "inherited" else field for field in changed))


def describe_change(earlier: Record, record: Record) -> list[str]:
    """Return each difference in words. A variable is named, and its value is never shown."""
    old, new = earlier.spec, record.spec
    before, after = {**old.inherited, **old.env}, {**new.inherited, **new.env}
    changes = [
        f"{name} is {'set' if name not in before else 'replaced' if name in after else 'erased'}"
        for name in sorted({*before, *after})
        if before.get(name) != after.get(name)
    ]
    if (old.program, old.args) != (new.program, new.args):
        changes.append(f"the command is {shlex.join([new.program, *new.args])}")
    for field, option in OPTIONS.items():
        was, value = getattr(old, field), getattr(new, field)
        if was != value:
            shown = ["off" if x in (None, False) else "on" if x is True else option.show(x) for x in (value, was)]
            changes.append("{} is {} (it was {})".format(field.replace("_", "-"), *shown))
    if (setup := record.session.worktree.setup) != earlier.session.worktree.setup:
        changes.append(f"the set-up command is {setup or 'off'}")
    return changes


def redefine(record: Record, spec: Spec) -> Record:
    """Change the definition from the next run. A launch that has been failing is tried again at once."""
    old = record.spec
    if not (what := ", ".join(differences(old, spec))):
        return record
    if (old.args, old.directory) != (
        spec.args,
        spec.directory,
    ):  # what the user has just said wins over the agent's word
        mode = record.conversation.mode if old.args == spec.args else None
        directory = record.conversation.directory if old.directory == spec.directory else None
        record = record.with_conversation(mode=mode, directory=directory)
        record = record.with_run(redefined=True) if record.run else record
    return record._replace(spec=spec).with_backoff(retry_at=None).noting("set", f"changed for the next run: {what}")
