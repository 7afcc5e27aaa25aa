"""Making a session's worktree and running its set-up command, before the session's first launch."""

import contextlib
import os
import shlex
import signal
import threading
import time

from hostagent.host import worktrees
from hostagent.host.programs import Result
from hostagent.host.systemd import scopes
from hostagent.model.errors import HostagentError, NoSuchSessionError
from hostagent.model.record import Record
from hostagent.model.time import MINUTE
from hostagent.policy import runs, status
from hostagent.policy import worktrees as policy
from hostagent.policy.reconcile import Hold
from hostagent.service import environment, worktree_removal
from hostagent.service.context import Context
from hostagent.service.worktrees import git_for, stop_setup

SETUP_TIMEOUT = 60 * MINUTE
KEPT_BYTES = 2000
KEPT_LINES = 15


class Worktrees:
    def __init__(self, context: Context, making: set[int]) -> None:
        self._context = context
        self._making = making

    def prepare(self, seen: Record) -> Hold:
        """Have the worktree made in a thread, which wakes the session when it is done."""
        if seen.id not in self._making:
            self._making.add(seen.id)
            threading.Thread(target=self._work, args=(seen.id,), daemon=True).start()
        return Hold("its worktree is being prepared", MINUTE)

    def _work(self, session_id: int) -> None:
        context = self._context
        try:
            with contextlib.suppress(NoSuchSessionError):
                self._attempt(session_id)
        finally:
            self._making.discard(session_id)
        context.wake(session_id)

    def _attempt(self, session_id: int) -> None:
        context = self._context
        try:
            with worktree_removal.alone(context, session_id):
                if policy.is_due(record := context.load(session_id), context.now()):
                    self._make(record)
        except NoSuchSessionError:
            raise
        except (HostagentError, OSError) as failure:
            error = HostagentError.of(failure)
            context.change(session_id, lambda x: runs.fail(x, error, context.settings, context.now()))

    def _make(self, record: Record) -> None:
        context, worktree = self._context, record.session.worktree
        stop_setup(context, record)  # one that an earlier watchdog has started
        worktrees.make(git_for(record.name, record.spec, worktree.repository), worktree)
        if worktree.setup and not worktrees.has(worktree, worktrees.SET_UP):
            log = f"{context.paths.session_state(record.id)}/setup.log"
            deadline = time.monotonic() + SETUP_TIMEOUT
            result = self._set_up(record, log)
            if not status.comes_back(context.load(record.id)):
                return
            if result.status in (None, 128 + signal.SIGTERM) and time.monotonic() < deadline:
                raise HostagentError("its set-up command was cut off", "it is run again")
            if not result.ok:
                context.change(record.id, lambda x: policy.setup_failed(x, result.verdict, log, _tail(log)))
                return
        context.change(record.id, policy.made)

    def _set_up(self, record: Record, log: str) -> Result:
        """Run the command in a scope. The job itself leaves the mark of success, which then needs no watchdog."""
        context, worktree = self._context, record.session.worktree
        env = environment.resolve(record.name, record.spec).whole()
        env |= {"HOSTAGENT_SOURCE": worktree.source, "HOSTAGENT_SETUP": worktree.setup or ""}
        done = shlex.quote(worktrees.mark(worktree, worktrees.SET_UP))
        script = f"""exec >{shlex.quote(log)} 2>&1
            /bin/sh -c 'eval "$HOSTAGENT_SETUP"' && command -p sync -f . && : >{done} && command -p sync -f {done}"""
        label = scopes.Label(record.id, "setup", "0")
        job = scopes.prepare(context.paths, label, script, SETUP_TIMEOUT, env, record.spec.directory)
        with contextlib.closing(job):
            if not status.comes_back(context.load(record.id)):  # the stop came before there was a scope to end
                return Result(None)
            job.begin()
            result, _ = job.wait()
            job.stop()
        return result


def _tail(log: str) -> str:
    with contextlib.suppress(OSError), open(log, "rb") as file:
        file.seek(max(os.fstat(file.fileno()).st_size - KEPT_BYTES, 0))
        return "\n".join(file.read().decode(errors="replace").strip().splitlines()[-KEPT_LINES:])
    return ""
