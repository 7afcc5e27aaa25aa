"""What a parent is told of a session that reports to it, and when."""

from hostagent.model.errors import BadInputError
from hostagent.model.prompts import Receipt
from hostagent.model.record import Record
from hostagent.model.session import Standing
from hostagent.model.settings import Settings
from hostagent.model.time import Now
from hostagent.policy import alarms, debts, prompts, status

DEEPEST = 3
MOST_CHILDREN = 16


def depth_below(*makers: Record | None) -> int:
    """Return the depth of a session to which these delegate. Raise an error if that is too deep."""
    depth = max((maker.session.depth + 1 for maker in makers if maker), default=0)
    if depth > DEEPEST:
        raise BadInputError(f"work may be delegated only {DEEPEST} levels deep", "do this work in the present session")
    return depth


def standing(child: Record, settings: Settings, now: Now) -> Standing:
    """Return how far a child has come. Its trouble lasts for as long as the episode of an alarm does."""
    if child.session.rest == "failed" and not child.intent.stopped:
        return "failed"
    if child.intent.stopped or child.session.rest == "finished":
        return "ended"
    owed = [debt for debt in debts.of(child, settings, now) if debt.kind != "budget"]
    if status.block(child) == "budget" and not owed:  # its last turn has spent the budget, and has ended
        return "ended"
    alarmed = set(child.session.alarms) - (set() if owed else {alarms.OVER_BUDGET})
    if alarmed and not (status.block(child) == "limit" and debts.move(owed) == "world"):
        return "troubled"
    is_at_work = not child.spec.is_agent or status.state(child) == "working"
    return "working" if owed or is_at_work else "ended"


def report(child: Record, new: Standing, settings: Settings, now: Now) -> str | None:
    """Return what the parent is told of a change to this standing. The text quotes nothing of the child's."""
    name, old = child.name, child.session.standing
    if new in (old, "working") or (new == "ended" and old == "failed"):
        return None
    result = f"`hostagent read {name} --last`" if child.spec.is_agent else f"`hostagent logs {name}`"
    if new == "troubled":
        kinds = ", ".join(dict.fromkeys(alarm.name for alarm in alarms.of(child, settings, now))) or "an alarm"
        return f"needs a person ({kinds}), who has been told. See why with `hostagent status {name}`."
    if new == "failed":
        return f"has failed for good. See why with `hostagent status {name}`, and what it did with {result}."
    if child.intent.remove == "now":
        return gone(name)
    if child.intent.remove:
        return f"has finished, and is being removed. Its events stay readable with `hostagent events {name}`."
    how = "was stopped before it had finished" if child.intent.stopped else "has finished"
    if child.spec.is_agent and not (child.conversation.last_reply or child.intent.stopped):
        how = "has ended its turn without an answer"
    return f"{how}. Read the result with {result}."


def gone(name: str) -> str:
    return f"was removed before it had finished. See `hostagent events {name}`."


def waiting_for(parent: Record, child_id: int, name: str | None) -> Record:
    """Have a parent wait for a child, or with no name, wait for it no more."""
    children = {key: value for key, value in parent.session.children.items() if key != str(child_id)}
    return parent.with_session(parent.session._replace(children=children | ({str(child_id): name} if name else {})))


def adopt(parent: Record, child: Record) -> Record:
    if not parent.spec.is_agent:
        raise BadInputError(f"{parent.name} is a {parent.spec.backend}, which takes no prompt", "report to an agent")
    if len(parent.session.children) >= MOST_CHILDREN:
        raise BadInputError(
            f"{parent.name} already waits for {MOST_CHILDREN} sessions", "wait until one of them has reported"
        )
    parent = parent.noting("child", f"{child.name} reports to it")
    return waiting_for(parent, child.id, child.name) if child.session.standing == "working" else parent


def tell(parent: Record, name: str, what: str, now: Now) -> Record:
    text = f"This is hostagent. The session {name}, which reports to you, {what}"
    receipt = Receipt("report", text=text, size=len(text), any_run=True)
    return prompts.enqueue(parent.noting("child", f"{name} {what.partition('. ')[0]}"), receipt, False, now)
