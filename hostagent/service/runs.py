"""Laying out a run: the checks, resume or fresh, and the files that the unit's script starts it from."""

import os
import shlex
import stat
from collections.abc import Mapping

from hostagent import agents
from hostagent.agents.common.base import Launch, Plan
from hostagent.host import files, processes, programs, ssh_agent
from hostagent.host.paths import PACKAGE
from hostagent.host.rundir import SHELL_VARIABLES, RunDir
from hostagent.host.systemd import systemctl, unit_names
from hostagent.model.errors import BadInputError, HostagentError
from hostagent.model.record import Record
from hostagent.model.session import Spec
from hostagent.policy import nudges, runs, status
from hostagent.service import delivery, environment, modes, scrollback, transcripts, trust, turns
from hostagent.service.context import Context
from hostagent.store import records

BRIEFING = (
    "This session is kept running by hostagent, which resumes it after a crash or a reboot. "
    "A pull request that you open is watched, and you are prompted when a check fails, somebody reviews it or it "
    "conflicts, so end your turn instead of polling; `hostagent lease take --pr URL` watches any other. "
    "Before you wait on anything else outside, such as a deployment, run `hostagent lease take KEY --note TEXT`: "
    "you are then prompted to carry on after an interruption. "
    "Run `hostagent lease done KEY` when that work is finished, or `hostagent lease release KEY` to give it up. "
    "`hostagent lease ls` lists the leases."
)


def check(spec: Spec, env: Mapping[str, str]) -> str:
    """Check the directory, and return the program's path."""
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
        context.change(record.id, lambda x: x if x.run else runs.fail(x, error, context.settings, context.now()))
        raise error from None
    finally:
        if not opened:
            rundir.remove()
    return rundir.token if opened else None


def _lay_out(context: Context, seen: Record, rundir: RunDir) -> bool:
    spec = seen.spec
    if (worktree := seen.session.worktree).path and not (worktree.ready and os.path.lexists(worktree.path)):
        what = "is gone" if worktree.ready else "is not ready"
        raise HostagentError(f"its worktree {worktree.path} {what}", f"have it made with: hostagent start {seen.name}")
    if survivors := [pid for who in seen.history.leftovers if (pid := processes.living(who))]:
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
    own |= modes.variables(context, seen, rundir)
    rundir.write_environment(changes.unset, {**own, **changes.values, **plan.env})
    if spec.backend == "command":
        rundir.write("children", "")
    withheld = [f"{name}={value}" for name, value in changes.values.items() if name in SHELL_VARIABLES]
    argv = [*plan.wrapper, *(["/usr/bin/env", *withheld] if withheld else []), program, *plan.args]
    account = environment.account_id(spec, env) if spec.is_agent else ""
    offers_native = spec.is_agent and context.settings.prompts_native and not plan.no_channel
    if offers_native:
        os.mkfifo(f"{rundir.path}/channel", 0o600)
    elif plan.no_channel:
        rundir.write("no-channel", plan.no_channel)
    start = runs.Start(rundir.token, plan.conversation, resume, account, plan.lost_mode, offers_native)

    def open_run(record: Record) -> Record:
        if record.run or not status.comes_back(record) or _basis(record) != _basis(seen):
            return record
        _refuse_shared_conversation(context, record, plan.conversation)
        now, text = context.now(), None
        record = runs.open_run(record.with_conversation(home=home), start, context.settings, now)
        if plan.if_prompted is not None:
            record, text = delivery.begin(context, nudges.review(record, 0, context.settings, now), "launch")
        for name, content in {**plan.files, **({**(plan.if_prompted or {}), "prompt": text} if text else {})}.items():
            rundir.write(name, content)
        rundir.write_command(plan.directory or spec.directory, argv, "prompt" if text else None, last_directory)
        return record

    return context.change(seen.id, open_run).in_run(rundir.token)


def _basis(record: Record) -> object:
    return record.spec, record.conversation.id, record.intent.fresh, record.history.runs


def _plan(context: Context, record: Record, rundir: RunDir, env: Mapping[str, str]) -> tuple[str, bool, Plan]:
    session, spec = record.session, record.spec
    agent = agents.agent(spec.backend)
    agent.need_valid()
    home = os.path.join(spec.directory, agent.home(env))
    transcripts.put_back(context, record, home)
    has_turns = bool(session.conversation.id) and agent.has_turns(turns.place(record)._replace(home=home))
    resume = runs.choose_conversation(record, has_turns) == "resume"
    granted = trust.grant(context, record, env)
    briefing = BRIEFING if context.settings.leases_tell_agent and not spec.attended else None
    conversation = session.conversation.id if resume else None
    launch = Launch(
        spec.args, spec.directory, {**env, **granted}, home, rundir.path, conversation, spec.trust, briefing
    )._replace(
        native=context.settings.prompts_native,
        cost_file=f"{context.paths.session_state(record.id)}/cost-{rundir.token}.json",
    )
    if not record.intent.fresh:
        launch = launch._replace(mode=record.conversation.mode, last_directory=record.conversation.directory)
    plan = agent.plan(launch)
    write_hook(context, record.id, rundir)
    return home, resume, plan._replace(env={**granted, **plan.env})


def write_hook(context: Context, session_id: int, rundir: RunDir) -> None:
    """Write what a run's hooks call. A session outlives the package, and an agent takes a failed hook for a veto."""
    for folder in context.spool.folders:
        os.makedirs(folder, 0o700, exist_ok=True)
    script = shlex.quote(f"{PACKAGE}/unit/hook.sh")
    places = shlex.join([context.paths.store, context.paths.wake, str(session_id), rundir.path])
    files.replace(
        f"{rundir.path}/hook.sh", f'[ -r {script} ] || exit 0\nset -- {places} "$1"\n. {script}\n', sync=False
    )


def _refuse_shared_conversation(context: Context, record: Record, conversation: str | None) -> None:
    """Refuse a conversation that another session has open. A person can switch an agent to any conversation."""
    for other in records.in_conversation(context.db, conversation) if conversation else []:
        if other.run and other.id != record.id:
            raise HostagentError(
                f"its conversation {conversation} is open in {other.name}",
                f"stop {other.name}, or run: hostagent restart --fresh {record.name}",
            )
