"""What the making of its worktree means for a session."""

from hostagent.model.record import Record
from hostagent.model.time import Now
from hostagent.model.worktrees import Worktree
from hostagent.policy import endings, status


def _with(record: Record, worktree: Worktree) -> Record:
    return record.with_session(record.session._replace(worktree=worktree))


def is_due(record: Record, now: Now) -> bool:
    """Return whether the worktree is to be made now."""
    backs_off = (endings.retries_at(record, now) or 0) > now.clock
    return record.session.worktree.is_pending and status.comes_back(record) and not backs_off


def made(record: Record) -> Record:
    worktree = record.session.worktree
    record = _with(record, worktree._replace(ready=True)).with_backoff(crashes=0, retry_at=None, problem=None)
    text = f"its worktree is ready in {worktree.path}, on the branch {worktree.branch}"
    return record.with_history(output="").with_waiting(reason=None).noting("worktree", text)


def setup_failed(record: Record, verdict: str, log: str, output: str) -> Record:
    """Keep the session down. A command that has failed is run again only when the user asks."""
    cause = f"its set-up command {verdict}"
    problem = f"{cause}; read {log}, then run it again with: hostagent start {record.name}"
    record = record.resting("failed").with_backoff(problem=problem, retry_at=None).with_history(output=output)
    return record.with_intent(urgent=False).with_waiting(reason=None).noting("failed", f"cannot start: {cause}")


def with_setup(record: Record, setup: str | None) -> Record:
    worktree = record.session.worktree
    if setup == worktree.setup:
        return record
    return _with(record, worktree._replace(setup=setup)).noting("set", "its set-up command is changed")


def unmade(record: Record) -> Record:
    """Have the worktree looked at, and made if need be, before the next launch."""
    return _with(record, record.session.worktree._replace(ready=False))


def lost(record: Record) -> Record:
    branch = record.session.worktree.branch
    record = unmade(record).with_backoff(retry_at=None, problem=None)
    return record.noting("worktree", f"its worktree is gone, and is made again from the branch {branch}")
