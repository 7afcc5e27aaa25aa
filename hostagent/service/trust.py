"""Folder trust: what --trust may cover, and the trust that hostagent saves in an agent's own state file.

A list in the state folder says which trust hostagent has saved. All other trust is the user's, and is never touched.
"""

import contextlib
import json
import os
import stat
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from hostagent import agents
from hostagent.agents import storage
from hostagent.host import files
from hostagent.model.errors import BadInputError, HostagentError
from hostagent.model.record import Record
from hostagent.model.session import Spec
from hostagent.service import environment
from hostagent.service.context import Context
from hostagent.store import records


class Grant(NamedTuple):
    """Trust that hostagent has saved."""

    agent: str
    home: str  # the agent's own folder
    file: str
    directory: str


# Each grant has the sessions that were launched with it.
_Grants = dict[Grant, list[int]]


def check(context: Context, spec: Spec, env: Mapping[str, str]) -> None:
    """Refuse a definition whose trust would cover too much, or that would run on another session's trust."""
    if spec.trust and (why := _too_wide(context, os.path.realpath(spec.directory))):
        raise BadInputError(
            f"--trust cannot be given for {spec.directory}: {why}",
            "name the project's own directory with -C DIR, or use --no-trust",
        )
    if spec.backend in storage.SAVING_TRUST:
        grants = _current(context)
        if not spec.trust and _is_near(own := _grant_for(spec, env), grants):
            _isolate(spec, own, _needed(grants, records.select(context.db)))


def grant(context: Context, record: Record, env: Mapping[str, str]) -> Mapping[str, str]:
    """Save the trust that a launch needs. Return the variables that keep the run off the trust of other sessions."""
    spec, number = record.spec, record.id
    if spec.backend not in storage.SAVING_TRUST:
        return {}
    own, agent, seen = _grant_for(spec, env), storage.trust(spec.backend), _current(context)
    if spec.trust:
        # Most launches find all in place, and need not queue for the lock.
        if number not in seen.get(own, [number]) or own.directory not in agent.trusted(own.file):
            _save(context, own, number)
        return {}
    if not _is_near(own, seen):
        return {}
    with _listed(context) as grants:
        needed = _withdraw(grants, records.select(context.db))
        for sessions in grants.values():
            sessions[:] = [x for x in sessions if x != number]
        return _isolate(spec, own, {x: needed.get(x, []) for x in grants})


def withdraw_unneeded(context: Context, everything: bool = False) -> None:
    """Take back the trust that hostagent has saved and that no session needs. What fails is left for the next call."""
    if _read(context) != {}:
        with contextlib.suppress(OSError), _listed(context) as grants:
            _withdraw(grants, [] if everything else records.select(context.db))


def _save(context: Context, own: Grant, session_id: int) -> None:
    agent = storage.trust(own.agent)
    with _listed(context) as grants:
        trusted = own.directory in agent.trusted(own.file)
        if own in grants or not trusted:
            grants[own] = sorted({*grants.get(own, []), session_id})
        if not trusted:
            _write(context, grants)  # first, so that a crash cannot make the trust pass for the user's
            agent.set_trust(own.file, own.directory, True)


def _too_wide(context: Context, directory: str) -> str | None:
    """Return why trust in a directory would cover what its user has not looked at."""
    home = os.path.realpath(context.paths.home)
    if os.path.commonpath([home, directory]) == directory:
        what = "is" if directory == home else "holds"
        return f"it {what} your home folder, and an agent would also trust the projects below it"
    with contextlib.suppress(OSError):
        if (mode := os.stat(directory).st_mode) & stat.S_IWOTH and mode & stat.S_ISVTX:
            return "every user can put files in it"
    return None


def _grant_for(spec: Spec, env: Mapping[str, str]) -> Grant:
    home, file = agents.agent(spec.backend).home(env), storage.trust(spec.backend).state_file(env)
    home, file = (os.path.join(spec.directory, path) for path in (home, file))
    return Grant(spec.backend, home, file, os.path.realpath(spec.directory))


def _is_near(own: Grant, grants: _Grants) -> bool:
    """Return whether any of the grants would cover a session's directory."""
    directories = {x.directory for x in grants if x.file == own.file}
    return bool(directories) and not directories.isdisjoint(storage.trust(own.agent).covering(own.directory))


def _needed(grants: _Grants, found: list[Record]) -> dict[Grant, list[Spec]]:
    """Return the grants that sessions still ask for, with their definitions."""
    asking: dict[tuple[str, str], list[Record]] = {}
    for record in found:
        if record.spec.trust:
            asking.setdefault((record.spec.backend, os.path.realpath(record.spec.directory)), []).append(record)
    needed = {
        x: [y.spec for y in asking.get((x.agent, x.directory), []) if y.conversation.home in ("", x.home)]
        for x in grants
    }
    return {x: specs for x, specs in needed.items() if specs}


def _withdraw(grants: _Grants, found: list[Record]) -> dict[Grant, list[Spec]]:
    """Withdraw what no session asks for, and return the rest as `_needed` does."""
    needed, running = _needed(grants, found), {record.id for record in found if record.run}
    for unneeded in grants.keys() - needed.keys():
        agent = storage.trust(unneeded.agent)
        with contextlib.suppress(HostagentError, OSError):
            if unneeded.directory in agent.trusted(unneeded.file):
                agent.set_trust(unneeded.file, unneeded.directory, False)
            if not running.intersection(grants[unneeded]):  # a run that had the trust may yet write it back
                del grants[unneeded]
    return needed


def _isolate(spec: Spec, own: Grant, given: Mapping[Grant, list[Spec]]) -> Mapping[str, str]:
    """Return the variables that keep a session without --trust off the trust in `given`, or refuse the session."""
    agent = storage.trust(spec.backend)
    ours = {x.directory: specs for x, specs in given.items() if x.file == own.file}
    trusted = agent.trusted(own.file)
    borrowed = [x for x in agent.covering(own.directory) if x in trusted]
    if not borrowed or any(x not in ours for x in borrowed):  # nothing covers it, or the user's own trust does
        return {}
    if own.directory in borrowed and any(agent.loads_project(x.args) for x in ours[own.directory]):
        return {}
    if agent.IGNORE_SAVED_TRUST:
        return agent.IGNORE_SAVED_TRUST
    raise BadInputError(
        f"{agents.agent(spec.backend).title} would run the hooks in {spec.directory} without asking, "
        f"because another session has --trust for {borrowed[0]}",
        "give this session --trust too, or use a directory outside that one",
    )


def _path(context: Context) -> str:
    return f"{context.paths.state}/trust/saved.json"


def _read(context: Context) -> _Grants | None:
    """Return the list, or None if it is missing or damaged."""
    try:
        with open(_path(context), "rb") as file:
            return {Grant(*fields): sessions for fields, sessions in json.load(file)}
    except (FileNotFoundError, TypeError, ValueError):
        return None


def _current(context: Context) -> _Grants:
    if (grants := _read(context)) is not None:
        return grants
    with _listed(context) as rebuilt:
        return rebuilt


def _write(context: Context, grants: _Grants) -> None:
    if grants != _read(context):
        files.replace(_path(context), json.dumps(list(grants.items())))


@contextlib.contextmanager
def _listed(context: Context) -> Iterator[_Grants]:
    """Lock the list and yield it, and save it afterwards."""
    os.makedirs(folder := os.path.dirname(_path(context)), 0o700, exist_ok=True)
    with files.locked(folder, 15):  # the holder may wait ten seconds for a lock that a killed Claude Code has left
        if (grants := _read(context)) is None:
            _write(context, grants := _recognise(context))
        yield grants
        _write(context, grants)


def _recognise(context: Context) -> _Grants:
    """Rebuild the list from the sessions that have run with --trust. Trust that may be the user's stays the user's."""
    grants: _Grants = {}
    for record in records.select(context.db):
        spec = record.spec
        if spec.trust and spec.backend in storage.SAVING_TRUST and record.history.runs:
            with contextlib.suppress(HostagentError, OSError):
                saved = _grant_for(spec, environment.resolve(record.name, spec).whole())
                by_dialog = storage.trust(spec.backend).trusted(saved.file).get(saved.directory)
                if by_dialog is False or (by_dialog and _too_wide(context, saved.directory)):
                    grants.setdefault(saved, []).append(record.id)
    return grants
