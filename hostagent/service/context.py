"""The store, the settings and the paths together, and the one way to change a session."""

import contextlib
import json
import os
import time
from collections.abc import Callable
from typing import Any

from hostagent import __version__, agents
from hostagent.host import files, machine, rundir, wake
from hostagent.host import paths as host_paths
from hostagent.host.paths import Paths
from hostagent.host.rundir import RunDir
from hostagent.host.systemd import journal
from hostagent.model.errors import BadInputError, FileProblemsError, HostagentError, NoSuchSessionError
from hostagent.model.record import Event, Record
from hostagent.model.settings import Settings
from hostagent.model.time import Now
from hostagent.model.values import printable
from hostagent.policy import prompts, status
from hostagent.service.observer import Observer
from hostagent.store import guard, hooks, records
from hostagent.store.database import Database

BACKENDS = agents.BACKENDS
# Takes a priority, a line and the session's name.
Log = Callable[[int, str, str], None]


def spool(paths: Paths) -> hooks.Spool:
    return hooks.Spool(hooks.folder_beside(paths.store), f"{paths.runtime}/hooks")


class Context:
    def __init__(self, paths: Paths | None = None, log: Log | None = None, observer: Observer | None = None) -> None:
        """Open the store. With `log`, each event is logged once it is committed."""
        self.paths = paths = paths or host_paths.find()
        self.observer = observer or Observer()
        self.spool = spool(paths)
        self.marks = guard.Marks(paths.state, paths.runtime)
        self._log = log
        os.makedirs(paths.state, 0o700, exist_ok=True)
        agents.use(paths)
        machine.claim(paths)
        if not os.path.lexists(paths.store):
            self._note_loss()
        self.db = Database(paths.store, host_paths.boot(paths))
        self.db.backends = BACKENDS
        self.settings = Settings()
        self.settings_error: FileProblemsError | None = None
        self._settings_stamp: str | None = None
        self.reload_settings()

    def _note_loss(self) -> None:
        """Leave a lasting sign if there has been a store, so that an empty one is never taken for it."""
        was_there = self.marks.exist() or rundir.live(self.paths)
        if was_there and not os.path.lexists(self.paths.store):
            files.write(self.paths.loss, time.strftime("%Y-%m-%d %H:%M:%S\n"), sync=True)

    def now(self) -> Now:
        return self.db.now()

    def reload_settings(self) -> None:
        """Read the settings files if they have changed.

        The store keeps the last valid settings. That spares most processes the YAML parser, and a mistake in a file
        cannot turn back on what the user has turned off.
        """
        stamp = __version__ + "".join(map(files.stamp, self.paths.settings))
        if stamp == self._settings_stamp:
            return
        kept_stamp, fields = json.loads(self.db.query("SELECT settings FROM host")[0][0] or '["", {}]')
        known: dict[str, Any] = {
            k: tuple(v) if isinstance(v, list) else v for k, v in fields.items() if k in Settings._fields
        }
        settings, error = Settings()._replace(**known), None
        if stamp != kept_stamp:
            from hostagent.config import settings_file

            try:
                settings = settings_file.load(self.paths.settings, agents.AGENTS)
                given = {k: v for k, v in settings._asdict().items() if v != Settings._field_defaults[k]}
                with contextlib.suppress(HostagentError):  # a full disk costs only the short cut
                    self.db.query("UPDATE host SET settings = ?", (json.dumps([stamp, given]),))
            except FileProblemsError as problems:
                error = problems
        self.settings, self.settings_error, self._settings_stamp = settings, error, stamp

    def need_valid_settings(self) -> None:
        """Refuse a request whose effect depends on settings that have a mistake."""
        if self.settings_error:
            raise self.settings_error

    def load(self, session_id: int) -> Record:
        if record := records.load(self.db, session_id):
            return record
        raise NoSuchSessionError

    def current(self, session_id: int) -> Record:
        """Return the session with all that its hooks have said."""
        record = self.load(session_id)
        return self.change(session_id, lambda x: x) if record.run and self.spool.of(record.run.token) else record

    def rundir(self, record: Record) -> RunDir:
        assert record.run
        return RunDir(self.paths, record.run.token)

    def change(self, session_id: int, decide: Callable[[Record], Record]) -> Record:
        """Decide on the session as it is now, with all that its hooks have said, and commit the result."""
        with self.db.transaction():
            self.check_store()
            old = new = self.load(session_id)
            need_readable(old)
            if old.run and (waiting := self.spool.of(old.run.token)):
                from hostagent.service import turns  # most verbs meet no agent, and it is slow to import

                new = turns.take_hooks(old, waiting, self.check_keys, self.settings, self.now())
                self.db.after_commit(lambda: self.spool.remove(hook.name for hook in waiting))
            new = status.stamp(new, decide(new), self.now())
            self.check_keys(old, new)
            saved = records.save(self.db, old, new)
            if prompts.attempts_more(old, new):
                count = guard.count_attempt(self.db)
                self.db.after_commit(lambda: self.marks.raise_to(count))
            self.db.after_commit(lambda: self._committed(old, saved, new.events))
        return saved

    def _committed(self, old: Record, new: Record, events: tuple[Event, ...]) -> None:
        if new.run and _copied(old) != _copied(new):
            from hostagent.service import run_copies

            run_copies.write(self.rundir(new), new)
        for event in events if self._log else ():
            assert self._log
            self._log(_priority(event), f"{event.kind}: {printable(event.text)}", new.name)

    def warn(self, name: str, text: str) -> None:
        """Tell of trouble with a session that fails nothing: in the journal, or to whoever has asked."""
        if self._log:
            self._log(journal.WARNING, text, name)
        self.observer.warn(f"{name}: {text}")

    def check_store(self) -> None:
        """Make sure that the store is still the one in place, and that it has forgotten nothing that was sent."""
        self.db.need_same_file()
        if (marked := self.marks.count()) > guard.attempts(self.db):
            self.doubt_history("an older store has been put in place, and it may have been sent since", marked)

    def doubt_history(self, why: str, attempts: int = 0) -> None:
        """Give up each prompt that is on its way, because the store may not know that it has been sent."""
        with self.db.transaction():
            guard.catch_up(self.db, max(attempts, self.marks.count()))
            folder = os.path.dirname(self.paths.session_state(0))
            kept = [int(name) for name in os.listdir(folder) if name.isdigit()] if os.path.isdir(folder) else []
            records.skip_ids(self.db, max(kept, default=0))  # or a new session would get another's scrollback
            for record in records.select(self.db):
                if record.receipts:
                    self.change(record.id, lambda x: prompts.doubt_all(x, why, self.now()))
                if record.session.schedules:
                    self.change(record.id, _skip_occurrences)

    def check_keys(self, old: Record, new: Record) -> None:
        """Refuse a lease whose key another session has open."""
        held = {lease.key for lease in old.open_leases}
        for key in {lease.key for lease in new.open_leases} - held:
            other = records.holding(self.db, key)
            if other and other.id != new.id and (other.damage or key in (lease.key for lease in other.open_leases)):
                raise BadInputError(
                    f"the lease {key} is held by {other.name}", "leave that work to it, or use another key"
                )

    def wake(self, session_id: int | None = None) -> bool:
        """Tell the watchdog that a session has changed. Return False if no watchdog listens."""
        return wake.send(self.paths.wake, "" if session_id is None else str(session_id))


def need_readable(record: Record) -> None:
    if record.damage:
        raise HostagentError(
            f"the stored record of {record.name} cannot be read: {record.damage}",
            f"install the hostagent that wrote it, restore a backup, or run: hostagent rm --force {record.name}",
        )


def _skip_occurrences(record: Record) -> Record:
    """Have each schedule go on from now, because a lost part of the history may have fired what looks due."""
    schedules = tuple(schedule._replace(since_local=None) for schedule in record.session.schedules)
    return record.with_session(record.session._replace(schedules=schedules))


def _copied(record: Record) -> object:
    """Return the facts whose change is worth a new copy of the session in its run's folder."""
    held = [(x.key, x.done_when, x.rm_when_done, x.watch.pr, x.watch.command, x.watch.seen) for x in record.open_leases]
    return record.run and record.run.token, record.spec, record.conversation.id, record.conversation.had_turn, held


def _priority(event: Event) -> int:
    if event.kind == "failed":
        return journal.ERROR
    crashed = event.kind == "ended" and event.text.startswith(("died", "oom", "vanished"))
    return journal.WARNING if crashed or event.kind in ("alarm", "adopted", "notify-failed") else journal.INFO
