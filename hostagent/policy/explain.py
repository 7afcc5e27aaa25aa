"""A session's state, its resume, its nudge and its future, in plain words."""

from hostagent.model.record import Record
from hostagent.model.session import State
from hostagent.model.settings import Settings
from hostagent.model.time import Now
from hostagent.model.values import show_duration
from hostagent.policy import deadlines, debts, endings, nudges, prompts, questions, reconcile, status


def explain(record: Record, state: State, settings: Settings, now: Now) -> dict[str, str]:
    answers = {"why": _why(record, state), "resume": _resume(record), "work": _work(record, settings, now)}
    if record.spec.is_agent:
        answers["nudge"] = _nudge(record, settings, now)
    return answers | {"next": " ".join(_next(record, settings, now)) or "Nothing is planned."}


def _sentence(text: str) -> str:
    return text[0].upper() + text[1:] + "."


def _why(record: Record, state: State) -> str:
    session, run = record.session, record.run
    if state == "blocked":
        assert run
        if run.asking or run.covered == "dialog":
            return "It shows a dialog, or a screen that is not recognised. Nothing is typed until a person answers it."
        if status.block(record) == "budget":
            return _sentence(session.over_budget or "")
        return "Its last turn hit a usage limit." if status.block(record) == "limit" else "It needs a login."
    return {
        "queued": _sentence(session.waiting.reason or "it should run, and waits for the watchdog to start it"),
        "starting": "It has been launched, and is not ready yet.",
        "working": "The agent has reported a turn, and not its end.",
        "idle": "The agent is up, and reports no turn in progress.",
        "running": "Its program is alive.",
        "parked": "It is attended, or was idle for long enough, so it waits to be needed.",
        "stopped": "It was stopped, and stays down across reboots.",
        "finished": _sentence(session.backoff.problem or "its program exited with status 0"),
        "failed": _sentence(session.backoff.problem or "it has failed"),
        "unknown": _sentence(record.damage or session.waiting.reason or "it cannot be looked at"),
    }[state]


def _resume(record: Record) -> str:
    session, run = record.session, record.run
    if session.history.outcome is None:
        return "This is its first run." if run else "It has not run yet."
    ended = f"Its last run ended as {session.history.outcome}: {endings.story(session.history.outcome)}."
    if run is None:
        declined = session.rest in ("finished", "failed") and not session.intent.stopped
        return ended + (f" The restart policy {record.spec.restart} does not resume that." if declined else "")
    if not record.spec.is_agent:
        return f"{ended} It was started again."
    return f"{ended} It is in conversation {session.conversation.id or '(not yet named by the agent)'}."


def _work(record: Record, settings: Settings, now: Now) -> str:
    owed = debts.of(record, settings, now)
    if not (move := debts.move(owed)):
        return "It owes no work."
    whose = {"person": "It is your move.", "agent": "It is the agent's move.", "world": "Nobody has to act."}[move]
    text = f"It owes {'work' if debts.owes_work(owed) else 'no work'}: {'; '.join(x.detail for x in owed)}. {whose}"
    return text + " It is stalled." * debts.stalled(record, settings, now)


def _nudge(record: Record, settings: Settings, now: Now) -> str:
    session, run = record.session, record.run
    if run and session.nudges.sent_at and session.nudges.sent_at[-1] >= run.started_at:
        past = f"It was nudged {show_duration(now.clock - session.nudges.sent_at[-1])} ago. "
    else:
        past = ""
    if why_not := nudges.refusal(record, settings, now):
        return f"{past}It gets {'no more' if past else 'none'}: {why_not}."
    if run is None:
        return "It gets one when it is resumed."
    if session.turn.block:
        return f"{past}It gets one when the {'limit resets' if session.turn.block == 'limit' else 'login is restored'}."
    if session.over_budget and run.nudge:
        return f"{past}It gets one when its budget allows."
    if run.nudge:
        return past + _sentence(session.waiting.reason or "one is on its way")
    if past or run.busy or settings.nudge_stalled:
        return past.strip() or ("It needs none while it works." if run.busy else "It gets one if it stalls.")
    return "None is due: only a resume or a failed turn brings one, unless nudge.stalled is set."


def _next(record: Record, settings: Settings, now: Now) -> list[str]:
    session, run, name = record.session, record.run, record.name
    coming = []
    if run is None and not status.comes_back(record):
        on_news = ", or when there is news" * any(lease.is_watched for lease in record.open_leases)
        wakes = f"It wakes at the next attach or send{on_news}."
        coming.append(wakes if status.is_parked(record) else f"It stays down until: hostagent start {name}.")
    if session.over_budget:
        coming.append(
            "A budget starts afresh at midnight. "
            f"Change it with `hostagent set {name} --budget N`, or a group's in the settings."
        )
    if question := questions.current(record):
        coming.append(f"It waits for you: {questions.advice(name, question)}.")
    for what, wanted in (("removed", record.intent.remove), ("restarted", record.intent.restart)):
        if wanted:
            coming.append(f"It is {what} as soon as it is idle.")
    if queued := prompts.having(record, "queued"):
        coming.append(f"Queued prompts: {len(queued)}.")
    if session.waiting.reason and run and not run.nudge:
        coming.append(_sentence(session.waiting.reason))
    if run is None and status.comes_back(record) and reconcile.next_step(record, None, settings, now) == "launch":
        coming.append("It starts as soon as its turn comes.")
    ahead = {what: at for at, what in reversed(deadlines.of(record, settings, now))}  # the soonest of each kind
    return coming + [
        f"{what} in {show_duration(ahead[what] - now.clock)}." for what in sorted(ahead, key=ahead.__getitem__)
    ]
