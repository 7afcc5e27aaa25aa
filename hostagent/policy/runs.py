"""Opening a run, and giving up one that cannot start."""

from typing import Literal, NamedTuple

from hostagent.model.errors import HostagentError
from hostagent.model.record import Record
from hostagent.model.session import Run
from hostagent.model.settings import Settings
from hostagent.model.time import Now
from hostagent.policy import debts, endings, prompts


class Start(NamedTuple):
    """How a run is about to start."""

    token: str
    conversation: str | None = None
    resume: bool = False
    account: str = ""
    lost_mode: bool = False
    offers_native: bool = False


def choose_conversation(record: Record, has_turns: bool) -> Literal["resume", "fresh"]:
    """Decide whether the next run resumes. `has_turns` is what the transcript of the conversation shows now."""
    if record.intent.fresh or record.conversation.id is None:
        return "fresh"
    if has_turns:
        return "resume"
    if record.conversation.had_turn:
        raise HostagentError(
            f"the transcript of its conversation {record.conversation.id} is gone",
            f"restore it, or begin a new conversation with: hostagent restart --fresh {record.name}",
        )
    return "fresh"


def open_run(record: Record, start: Start, settings: Settings, now: Now) -> Record:
    history, spec = record.history, record.spec
    if not start.resume:
        record = record.in_new_conversation(start.conversation, now.wall)
    record = record.with_conversation(since_wall=min(record.conversation.since_wall or now.wall, now.wall))
    if record.intent.fresh:
        record = record.with_conversation(mode=None, directory=None)
        record = record.with_turn(interrupted=False, lost_background=False, failed=False)
    # A new run may have new credentials. Only a usage limit with a known end still stands, and only for its account.
    if not record.turn.block_until_wall or start.account != history.account:
        record = record.with_turn(block=None, block_until_wall=None)
    # An adopted conversation owes nothing yet, and one that never began has nothing to resume but its debts.
    resumed = spec.is_agent and history.runs > 0 and (start.resume or bool(debts.unfinished(record, settings, now)))
    briefed = not any(x.kind == "opening" and x.state == "queued" for x in record.receipts)
    after_boot = record.backoff.boot not in ("", now.boot)
    run = Run(start.token, now.boot, now.clock, now.wall, spec.backend, resumed, after_boot, start.lost_mode)
    run = run._replace(offers_native=start.offers_native)
    if resumed and briefed:
        run = run._replace(nudge="resumed", nudge_at=now.clock)
    record = record._replace(run=run).with_conversation(had_turn=start.resume).with_intent(fresh=False, urgent=False)
    record = record.with_history(runs=history.runs + 1, account=start.account, leftovers=())
    record = record.with_backoff(boot=now.boot, retry_at=None, problem=None).with_waiting(reason=None)
    how = f"run {history.runs + 1}"
    if spec.is_agent:
        how += f" {'resumes' if start.resume else 'begins'} conversation {start.conversation or ''}"
    why = f", after {history.outcome}" if history.outcome else ""
    return prompts.run_opened(record).noting("launched", how.strip() + why)


def abandon_run(record: Record, why: str) -> Record:
    """Forget a run whose program never started. Nothing was sent, and no lease gets an outcome."""
    record = prompts.run_abandoned(record)._replace(run=None)
    return record.with_history(runs=record.history.runs - 1).noting("abandoned", f"the run never started: {why}")


def fail(record: Record, error: HostagentError, settings: Settings, now: Now) -> Record:
    """Back off after a launch that has failed. Only a new cause is worth an event."""
    problem = f"{error.cause}; {error.hint}"
    if problem != record.backoff.problem:
        record = record.noting("failed", f"cannot start: {error.cause}; it is tried again with backoff")
    record, wait = endings.back_off(record, problem, settings, now)
    record = record.with_backoff(problem=problem, retry_at=now.clock + (wait or settings.backoff_first))
    return record.with_intent(urgent=False).with_waiting(reason=None)
