"""Laying out a run: the checks, resume or fresh, and the files that the unit's script starts it from."""

import os
import stat
import sys
from collections.abc import Mapping

from hostagent import agents
from hostagent.agents.common.base import Launch, Plan
from hostagent.host import processes, programs, ssh_agent
from hostagent.host.paths import PACKAGE
from hostagent.host.rundir import RunDir, quote
from hostagent.host.systemd import systemctl, unit_names
from hostagent.model.errors import BadInputError, HostagentError
from hostagent.model.record import Record
from hostagent.model.session import Spec
from hostagent.policy import nudges, runs, status
from hostagent.service import delivery, environment, scrollback, trust, turns
from hostagent.service.context import Context
from hostagent.store import records

BRIEFING = (
    "This session is kept running by hostagent, which resumes it after a crash or a reboot. "
    "Before you wait on something outside (CI, a review, a deployment), run `hostagent lease take KEY --note TEXT`: "
    "you are then prompted to carry on after an interruption. "
    "Run `hostagent lease done KEY` when that work is finished, or `hostagent lease release KEY` to give it up. "
    "`hostagent lease ls` lists the leases."
)


def check(spec: Spec, env: Mapping[str, str]) -> str:
    """Check the directory and find the program."""
    try:
        usable = stat.S_ISDIR(os.stat(spec.directory).st_mode) and os.access(spec.directory, os.X_OK)
        problem = None if usable else "is not a directory that this user can enter"
    except OSError as error:
        problem = "does not exist" if isinstance(error, FileNotFoundError) else f"cannot be used: {error.strerror}"
    if problem:
        raise BadInputError(
            f"its directory {spec.directory} {problem}", "create or mount it, or name another with -C DIR"
        )
    path = env.get("PATH", os.defpath)
    if found := programs.find(spec.program, path, spec.directory):
        return found
    where = "is not an executable file" if "/" in spec.program else f"is not on its PATH ({path})"
    raise BadInputError(f"its program {spec.program} {where}", "install it, or give another PATH with --env PATH")


def prepare(context: Context, record: Record) -> str | None:
    """Open a run and return its token, or None if the session has changed meanwhile. A failed check is recorded."""
    if record.run or not status.comes_back(record):
        return None
    rundir = RunDir(context.paths, os.urandom(8).hex())
    opened = False
    try:
        os.makedirs(context.paths.runs, 0o700, exist_ok=True)
        rundir.create()
        opened = _lay_out(context, record, rundir)
    except (HostagentError, OSError) as failure:
        error = HostagentError.of(failure)
        context.change(
            record.session.id, lambda x: x if x.run else runs.fail(x, error, context.settings, context.now())
        )
        raise error from None
    finally:
        if not opened:
            rundir.remove()
    return rundir.token if opened else None


def _lay_out(context: Context, seen: Record, rundir: RunDir) -> bool:
    spec = seen.spec
    if survivors := [pid for who in seen.session.leftovers if (pid := processes.living(who))]:
        raise HostagentError(
            f"process {survivors[0]} of its last run has not ended", "it starts when that process is gone"
        )
    changes = environment.resolve(seen.name, spec)
    env = changes.whole()
    program = check(spec, env)
    if not os.access(tmux := os.environ["HOSTAGENT_TMUX"], os.X_OK):
        raise HostagentError(f"tmux is no longer at {tmux}", "install tmux, then run: hostagent setup")
    systemctl.set_limits(context.paths, unit_names.of(seen.name), spec.memory_max, spec.cpu_quota)
    home, resume, plan = _plan(context, seen, rundir, env) if spec.is_agent else ("", False, Plan(spec.args, None))
    last_directory = scrollback.lay_out(context, seen, rundir, env.get("PATH", os.defpath))
    own = {"SSH_AUTH_SOCK": ssh_agent.lay_out(rundir.path), **scrollback.variables(context.settings)}
    rundir.write_environment(changes.unset, {**own, **changes.values, **plan.env})

    def open_run(record: Record) -> Record:
        if record.run or not status.comes_back(record) or _basis(record) != _basis(seen):
            return record
        _refuse_shared_conversation(context, record, plan.conversation)
        now, text = context.now(), None
        record = runs.open_run(record.with_session(agent_home=home), rundir.token, plan.conversation, resume, now)
        if plan.if_prompted is not None:
            record, text = delivery.begin(context, nudges.review(record, 0, context.settings, now), at_launch=True)
        for name, content in {**plan.files, **({**(plan.if_prompted or {}), "prompt": text} if text else {})}.items():
            rundir.write(name, content)
        rundir.write_command(spec.directory, [program, *plan.args], "prompt" if text else None, last_directory)
        return record

    return context.change(seen.session.id, open_run).in_run(rundir.token)


def _basis(record: Record) -> object:
    return record.spec, record.session.conversation, record.session.fresh, record.session.runs


def _plan(context: Context, record: Record, rundir: RunDir, env: Mapping[str, str]) -> tuple[str, bool, Plan]:
    session, spec = record.session, record.spec
    agent = agents.agent(spec.backend)
    home = os.path.join(spec.directory, agent.home(env))
    has_turns = bool(session.conversation) and agent.has_turns(turns.place(record)._replace(home=home))
    resume = runs.choose_conversation(record, has_turns) == "resume"
    trust.grant(context, record, env)
    briefing = BRIEFING if context.settings.leases_tell_agent and not spec.attended else None
    conversation = session.conversation if resume else None
    plan = agent.plan(Launch(spec.args, spec.directory, env, home, rundir.path, conversation, spec.trust, briefing))
    paths = context.paths
    hook = [
        sys.executable,
        "-I",
        "-S",
        f"{PACKAGE}/entry.py",
        "hook",
        paths.store,
        paths.wake,
        str(session.id),
        rundir.path,
    ]
    # Sessions outlive the package. Python exits 2 for a missing script, which an agent takes for "block".
    gone = f"[ -e {quote(f'{PACKAGE}/entry.py')} ] || exit 0\n"
    rundir.write("hook.sh", f'{gone}exec {" ".join(map(quote, hook))} "$1" >/dev/null 2>&1\n')
    return home, resume, plan


def _refuse_shared_conversation(context: Context, record: Record, conversation: str | None) -> None:
    """A person can switch an agent to another session's conversation from inside it."""
    for other in records.in_conversation(context.db, conversation) if conversation else []:
        if other.run and other.session.id != record.session.id:
            raise HostagentError(
                f"its conversation {conversation} is open in {other.name}",
                f"stop {other.name}, or run: hostagent restart --fresh {record.name}",
            )
