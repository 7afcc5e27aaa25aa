"""Preparing a look at pull requests or watch commands, and storing what it has shown."""

import contextlib
import json
import os
import shlex
import sys
from collections.abc import Sequence
from typing import NamedTuple

from hostagent.host import files, programs
from hostagent.host.paths import PACKAGE, Paths
from hostagent.host.systemd import scopes
from hostagent.model.errors import HostagentError, NoSuchSessionError
from hostagent.model.forges import Ask, Look, address
from hostagent.model.leases import Lease, Sighting
from hostagent.model.record import Record
from hostagent.policy import looks, pull_requests
from hostagent.service import environment
from hostagent.service.context import Context
from hostagent.store import codec, history, records

# A job may make several calls, and each has leases.check_timeout.
CALLS = 10
_OF_AN_ACCOUNT = ("GH_", "GITHUB_", "GITEA_", "HOME", "XDG_CONFIG_HOME", "SSL_CERT_", "DBUS_SESSION_BUS_ADDRESS")


class Subject(NamedTuple):
    """A session's watched lease or sighting."""

    record: Record
    what: Lease | Sighting

    @property
    def url(self) -> str | None:
        return self.what.watch.pr if isinstance(self.what, Lease) else self.what.url


class Account(NamedTuple):
    """What the subjects of one job have in common."""

    server: str  # empty for watch commands
    identity: int
    has_quota: bool = False


def account(subject: Subject) -> Account:
    record = subject.record
    if subject.url is None:
        return Account("", record.id)
    where = address(subject.url)
    try:
        env = environment.resolve(record.name, record.spec).whole()
    except HostagentError:
        return Account(where.base, record.id)
    chosen = sorted(x for x in env.items() if x[0].startswith(_OF_AN_ACCOUNT) or x[0].upper().endswith("_PROXY"))
    gh = programs.find("gh", env.get("PATH", os.defpath))
    return Account(where.base, hash((where.forge, gh, *chosen)), where.forge == "github")


def ask(what: Lease | Sighting) -> Ask:
    if isinstance(what, Sighting):
        return Ask(what.url, since_wall=what.since_wall)
    watch = what.watch
    return Ask(
        watch.pr or "", watch.command or "", what.key, watch.vouched, watch.seen, not watch.has_read, watch.since_wall
    )


def answers_folder(paths: Paths) -> str:
    return f"{paths.runtime}/looks"


def look(context: Context, subjects: Sequence[Subject], checkouts: Sequence[str]) -> list[Look]:
    """Look at the subjects of one account, through a child in a job's scope."""
    try:
        return _run(context, subjects, checkouts)
    except (HostagentError, OSError) as error:
        return [Look(HostagentError.of(error).cause)] * len(subjects)
    except ValueError:  # as when an upgrade has replaced the child's code under a running watchdog
        return [Look("the look's answer was not understood")] * len(subjects)


def _run(context: Context, subjects: Sequence[Subject], checkouts: Sequence[str]) -> list[Look]:
    record, timeout = subjects[0].record, context.settings.leases_check_timeout
    request = json.dumps({"asks": [ask(x.what) for x in subjects], "timeout": timeout, "directories": checkouts})
    env = environment.resolve(record.name, record.spec).whole()
    os.makedirs(answers_folder(context.paths), 0o700, exist_ok=True)
    answers = f"{answers_folder(context.paths)}/{os.urandom(6).hex()}"
    command = shlex.join([sys.executable, "-I", "-S", f"{PACKAGE}/forges/__main__.py", answers])
    owner, directory = (0, "/") if subjects[0].url else (record.id, record.spec.directory)
    label, limit = scopes.Label(owner, "watch", "0"), CALLS * timeout + scopes.START_TIMEOUT
    with contextlib.ExitStack() as stack:
        job = scopes.prepare(context.paths, label, command, limit, env, directory, request.encode())
        stack.callback(files.remove, answers)
        stack.callback(job.close)
        stack.callback(job.stop)
        job.begin()
        result, said = job.wait()
        if not result.ok:
            return [Look(": ".join(filter(None, [f"the look {result.verdict}", said])))] * len(subjects)
        with open(answers) as lines:
            return [codec.decode(Look, line) for _, line in zip(subjects, lines, strict=True)]


def _free_key(context: Context, record: Record, url: str) -> str | None:
    """Return the key for a pull request's lease, or None if that work is or was another session's, or has ended."""
    if any(pull_requests.holds(other, url) for other in records.with_leases(context.db)):
        return None
    where = address(url)
    for key in (where.key, f"{where.host}/{where.key}"):
        _, last = history.last_lease(context.db, key) or ("", Lease(key))
        if last.watch.pr in (None, url):  # otherwise the key is that of a repository of the same name on another host
            holder = records.holding(context.db, key)
            return key if last.watch.pr is None and (holder is None or holder.id == record.id) else None
    return None


def store(context: Context, subjects: Sequence[Subject], found: Sequence[Look]) -> None:
    """Store the looks in one transaction. Of two sessions that may have opened a pull request, the first gets it."""

    def take_in(record: Record, what: Lease | Sighting, look: Look) -> Record:
        settings, now = context.settings, context.now()
        if isinstance(what, Lease):
            return looks.take_in(record, what, look, settings, now)
        key = _free_key(context, record, what.url) if look.own else None
        return pull_requests.take_in(record, what, look, key, settings, now)

    def store_one(subject: Subject, look: Look) -> None:
        with contextlib.suppress(NoSuchSessionError):
            if not context.load(subject.record.id).damage:
                context.change(subject.record.id, lambda x: take_in(x, subject.what, look))

    with context.db.transaction():
        for subject, look in zip(subjects, found, strict=True):
            store_one(subject, look)
