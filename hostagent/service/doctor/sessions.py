"""doctor's checks of the sessions and their agents."""

import os
import time
from collections.abc import Collection, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor

from hostagent import agents
from hostagent.agents.common import hook_switches
from hostagent.agents.common.base import Place
from hostagent.host import programs
from hostagent.host.paths import Paths
from hostagent.host.rundir import RunDir
from hostagent.model.errors import HostagentError
from hostagent.model.record import Record
from hostagent.policy import status
from hostagent.service import environment, runs
from hostagent.service.doctor.findings import Finding, Findings

# From an agent's start to its first hook, on a busy machine.
HOOK_PATIENCE = 15.0


def _env(record: Record) -> Mapping[str, str]:
    return environment.resolve(record.name, record.spec).whole()


def launchable(found: Sequence[Record]) -> tuple[dict[str, str], list[Finding]]:
    """Return the program of each session that should run and can, and what is wrong with the others."""
    located, problems = {}, []
    for record in found:
        if status.comes_back(record) or record.session.rest == "parked":
            try:
                located[record.name] = runs.check(record.spec, _env(record))
            except HostagentError as error:
                fix = f"{error.hint} (hostagent set {record.name} ...)"
                problems.append(Finding("failed", f"{record.name} cannot be started: {error.cause}", fix))
    return located, problems


def runnable(found: Sequence[Record]) -> Findings:
    """Check that each session which should run can be started, and is not failing."""
    located, problems = launchable(found)
    problems += [
        Finding("failed", f"{x.name} keeps failing: {x.backoff.problem}", f"see: hostagent status {x.name}")
        for x in found
        if x.name in located and status.crash_looping(x) and x.backoff.problem
    ]
    yield from problems or [Finding("ok", f"{len(located)} should run, and can" if located else "none should run")]


def versions(found: Sequence[Record]) -> Findings:
    """Check the agents that sessions run, and those on this shell's PATH."""
    located, _ = launchable([x for x in found if x.spec.is_agent])
    users: dict[tuple[str, str, str], list[Record]] = {}  # by agent, program and the directory that matters to a shim
    for record in (x for x in found if x.name in located):
        where = record.spec.directory if programs.is_shim(located[record.name]) else ""
        users.setdefault((record.spec.backend, located[record.name], where), []).append(record)
    for name in agents.names():
        program = programs.find(name, os.environ.get("PATH", os.defpath))
        if program and (name, program) not in (key[:2] for key in users):
            users[name, program, ""] = []
    with ThreadPoolExecutor(4) as pool:
        asked = {
            x: pool.submit(programs.version, x[1], _env(users[x][0]) if users[x] else None, directory=x[2] or None)
            for x in users
        }
    for (name, program, where), theirs in sorted(users.items()):
        version = asked[name, program, where].result()
        older = [x.name for x in theirs if x.run and x.conversation.version not in (None, version)]
        if version is None:
            detail = f"{program} --version prints no version"
            yield Finding("failed" if theirs else "warning", detail, f"install {agents.agent(name).title} again")
        elif older:
            detail = f"{name} {version} is installed, but another version runs in {', '.join(older)}"
            yield Finding("warning", detail, f"run: hostagent restart --when-idle --agent {name}")
        else:
            yield Finding("ok", f"{name} {version} at {program}")
    if not users:
        yield Finding("ok", "none on the PATH; shells and commands need none")


def is_silent(record: Record, wall: float) -> bool:
    """Return whether no hook has spoken in this run, although one should have. Behind a dialog, none does."""
    run = record.run
    if run is None or run.heard_wall or status.block(record):
        return False
    agent = agents.agent(run.backend)
    speaks_at_start = agent.says_when_ready or agent.is_loading(Place("", record.spec.directory, None))
    prompted = run.turns > 0 or any(x.run == run.token and x.state == "unconfirmed" for x in record.receipts)
    due = prompted or (speaks_at_start and run.box_seen)
    return due and wall - run.started_wall > HOOK_PATIENCE


def hooks(paths: Paths, found: Sequence[Record], unheard: Collection[int]) -> Findings:
    """Check that the agents' hooks are on. `unheard` are the sessions whose hooks wait to be taken in."""
    located, _ = launchable(theirs := [x for x in found if x.spec.is_agent])
    own = {"HOME": paths.home, **os.environ}
    places = [(x.spec.backend, _env(x), x.spec.directory) for x in theirs if x.name in located]
    places += [(name, own, "/") for name in agents.names() if programs.find(name, own.get("PATH", os.defpath))]
    switches = (hook_switches.turned_off(agents.agent(name), env, at) for name, env, at in places)
    problems = [
        Finding("failed", f"turned off by {key} in {path}", "remove that key, then restart the agent's sessions")
        for key, path in dict.fromkeys(filter(None, switches))
    ]
    live = [x for x in theirs if x.run and RunDir(paths, x.run.token).program()]
    problems += [
        Finding(
            "failed",
            f"{x.name} runs, but its hooks have never spoken, so its turns and prompts cannot be followed",
            f"see that its settings and wrappers leave hooks on, then run: hostagent restart {x.name}",
        )
        for x in live
        if x.id not in unheard and is_silent(x, time.time())
    ]
    heard = sum(bool(x.run and x.run.heard_wall) or x.id in unheard for x in live)
    yield from problems or [
        Finding("ok", f"heard from {heard} of {len(live)} running agents" if live else "not turned off")
    ]
