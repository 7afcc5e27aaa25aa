"""doctor's check of the outbox, and its test of each target."""

import contextlib
import json
import time

from hostagent.host import processes
from hostagent.host.paths import Paths
from hostagent.host.systemd import scopes, systemctl, unit_names
from hostagent.model.debts import Alarm
from hostagent.model.errors import HostagentError
from hostagent.model.settings import Settings
from hostagent.policy import notifications as policy
from hostagent.policy.notifications import Target
from hostagent.service import notifications
from hostagent.service.doctor.findings import Finding, Findings
from hostagent.store import inspection
from hostagent.store import notifications as outbox

_NO_TARGET = "neither notify nor notify_urls is set"
_MEND = "mend the target or its setting, and try it with: hostagent doctor --test-notification"
_TEST = Alarm("test", "this is a test, and nothing is wrong", "hostagent ls --needs-me")


def backlog(paths: Paths, settings: Settings) -> Findings:
    """Report each target that has failed to take a notification."""
    with inspection.opened(paths.store) as db:
        db.upgrade_in_memory()
        waiting = outbox.waiting(db)
    targets = policy.targets(settings)
    if not targets:
        yield Finding("ok", _NO_TARGET)
    for key, target in targets.items():
        rows = [row for row in waiting if row.target == key]
        count = "1 notification waits" if len(rows) == 1 else f"{len(rows) or 'no'} notifications wait"
        if failed := [row for row in rows if row.cause]:
            last = max(failed, key=lambda row: row.tried_at or 0)
            yield Finding("failed", f"{_story(target, last.cause or '', last.said)}; {count} for it", _MEND)
        else:
            yield Finding("ok", f"{count} for {target.name}")


def test(paths: Paths, settings: Settings) -> Findings:
    """Send a test to every target at once, past the outbox, and report how each went.

    The test runs in the watchdog's environment, because a command that works in a login shell may fail there.
    """
    targets = policy.targets(settings).values()
    if not targets:
        raise HostagentError(f"no test was sent: {_NO_TARGET}", f"set one of them in {paths.settings[-1]}")
    env = processes.environment(systemctl.main_pid(paths, unit_names.WATCHDOG))
    text = json.dumps(notifications.compose(_TEST, time.time()))
    with contextlib.ExitStack() as stack:
        jobs: dict[Target, scopes.Job] = {
            target: stack.enter_context(contextlib.closing(notifications.send(paths, target, text, env, "test")))
            for target in targets
        }
        for target, job in jobs.items():
            result, said = job.wait()
            if result.ok:
                yield Finding("ok", f"{target.name} has taken the test")
            else:
                story = _story(target, *notifications.failure(target, result, said))
                yield Finding("failed", f"the test was not delivered: {story}", "mend the target or its setting")


def _story(target: Target, cause: str, said: str) -> str:
    return f"{target.name} {cause}" + (f": {said}" if said else "")
