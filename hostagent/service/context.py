"""The store, the settings and the paths together, and the one way to change a session."""

import contextlib
import json
import os
import sys
from collections.abc import Callable

from hostagent import __version__, agents
from hostagent.host import paths as host_paths
from hostagent.host import wake
from hostagent.host.paths import Paths
from hostagent.host.rundir import RunDir
from hostagent.model.errors import BadInputError, FileProblemsError, HostagentError, NoSuchSessionError
from hostagent.model.record import Record
from hostagent.model.settings import Settings
from hostagent.model.time import Now
from hostagent.model.values import printable
from hostagent.policy import status
from hostagent.store import records
from hostagent.store.database import Database


class Context:
    def __init__(self, paths: Paths | None = None, log: bool = False) -> None:
        """With `log`, events also go to standard error, which in a unit is the journal."""
        self.paths = paths or host_paths.find()
        self._log = log
        os.makedirs(self.paths.state, 0o700, exist_ok=True)
        self.db = Database(self.paths.store, host_paths.boot(self.paths))
        self.settings = Settings()
        self.settings_error: FileProblemsError | None = None
        self._settings_stamp: str | None = None
        self.reload_settings()

    def now(self) -> Now:
        return self.db.now()

    def reload_settings(self) -> None:
        """The store keeps the last valid settings. That spares most processes the YAML parser, and means that a
        mistake in the file cannot turn back on what the user has turned off."""
        stamp = __version__ + "".join(map(_stamp, self.paths.settings))
        if stamp == self._settings_stamp:
            return
        kept_stamp, fields = json.loads(self.db.query("SELECT settings FROM host")[0][0] or '["", {}]')
        settings, error = Settings(**{k: v for k, v in fields.items() if k in Settings._fields}), None
        if stamp != kept_stamp:
            from hostagent.config import settings_file

            try:
                settings = settings_file.load(self.paths.settings, agents.AGENTS)
                with contextlib.suppress(HostagentError):  # a full disk costs only the short cut
                    self.db.query(
                        "UPDATE host SET settings = ?", (f"[{json.dumps(stamp)}, {records.encode(settings)}]",)
                    )
            except FileProblemsError as problems:
                error = problems
        self.settings, self.settings_error, self._settings_stamp = settings, error, stamp

    def load(self, session_id: int) -> Record:
        if record := records.load(self.db, session_id):
            return record
        raise NoSuchSessionError

    def current(self, session_id: int) -> Record:
        """The session with all that its hooks have said."""
        return self.change(session_id, lambda x: x) if records.has_hooks(self.db, session_id) else self.load(session_id)

    def rundir(self, record: Record) -> RunDir:
        assert record.run
        return RunDir(self.paths, record.run.token)

    def change(self, session_id: int, decide: Callable[[Record], Record]) -> Record:
        """Decide on the session as it is now, with all that its hooks have said, and commit the result."""
        with self.db.transaction():
            old = new = self.load(session_id)
            if hooks := records.hooks(self.db, session_id):
                from hostagent.service import turns

                new = turns.take_in(self, new, hooks)
                records.drop_hooks(self.db, session_id)
            new = status.stamp(new, decide(new), self.now())
            self.check_keys(old, new)
            saved = records.save(self.db, old, new)
        if self._log:
            sys.stderr.write("".join(f"{new.name}: {kind}: {printable(text)}\n" for kind, text in new.events))
        return saved

    def check_keys(self, old: Record, new: Record) -> None:
        """An open key has one holder."""
        held = {lease.key for lease in old.open_leases}
        for key in {lease.key for lease in new.open_leases} - held:
            other = records.holding(self.db, key)
            if other and other.session.id != new.session.id and key in (lease.key for lease in other.open_leases):
                raise BadInputError(
                    f"the lease {key} is held by {other.name}",
                    f"use another key, or end it with: hostagent lease release {key}",
                )

    def wake(self, session_id: int | None = None) -> bool:
        return wake.send(self.paths.wake, "" if session_id is None else str(session_id))


def _stamp(path: str) -> str:
    try:
        found = os.stat(path)
    except OSError as error:
        return f" {error.errno}"
    return f" {found.st_ino}:{found.st_size}:{found.st_ctime_ns}"
