"""A session's state, its resume, its nudge and its future, in plain words."""

from hostagent.model.record import Record
from hostagent.model.session import State
from hostagent.model.settings import Settings
from hostagent.model.time import Now
from hostagent.model.values import show_duration
from hostagent.policy import endings, leases, nudges, prompts, reconcile, status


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
        return "Its last turn hit a usage limit." if status.block(record) == "limit" else "It needs a login."
    return {
        "queued": _sentence(session.holding or "it should run, and waits for the watchdog to start it"),
        "starting": "It has been launched, and is not ready yet.",
        "working": "The agent has reported a turn, and not its end.",
        "idle": "The agent is up, and reports no turn in progress.",
        "running": "Its program is alive.",
        "parked": "It is attended, or was idle for long enough, so it waits to be needed.",
        "stopped": "It was stopped, and stays down across reboots.",
        "finished": "Its program exited with status 0.",
        "failed": _sentence(session.problem or "it has failed"),
        "unknown": _sentence(session.holding or "it cannot be looked at"),
    }[state]


def _resume(record: Record) -> str:
    session, run = record.session, record.run
    if session.last_outcome is None:
        return "This is its first run." if run else "It has not run yet."
    ended = f"Its last run ended as {session.last_outcome}: {endings.story(session.last_outcome)}."
    if run is None:
        declined = session.rest in ("finished", "failed") and not session.stopped
        return ended + (f" The restart policy {record.spec.restart} does not resume that." if declined else "")
    if not record.spec.is_agent:
        return f"{ended} It was started again."
    return f"{ended} It is in conversation {session.conversation or '(not yet named by the agent)'}."


def _work(record: Record, settings: Settings, now: Now) -> str:
    debts = [f"the open lease {lease.key}" for lease in record.open_leases]
    debts += ["a turn that was interrupted"] * record.session.interrupted + [
        "a turn that failed"
    ] * record.session.turn_failed
    text = f"It owes work: {', '.join(debts)}." if debts else "It owes no work."
    if status.stalled(record, settings, now):
        text += f" It is stalled: it has not worked for {show_duration(now.clock - record.session.quiet_at)}."
    return text + "".join(f" The lease {lease.key} expired before it was done." for lease in status.expired(record))


def _nudge(record: Record, settings: Settings, now: Now) -> str:
    session, run = record.session, record.run
    if run and session.nudged_at and session.nudged_at[-1] >= run.started_at:
        past = f"It was nudged {show_duration(now.clock - session.nudged_at[-1])} ago. "
    else:
        past = ""
    if why_not := nudges.refusal(record, settings, now):
        return f"{past}It gets {'no more' if past else 'none'}: {why_not}."
    if run is None:
        return "It gets one when it is resumed."
    if session.block:
        return f"{past}It gets one when the {'limit resets' if session.block == 'limit' else 'login is restored'}."
    if run.nudge:
        return past + _sentence(session.holding or "one is on its way")
    if past or run.busy or settings.nudge_stalled:
        return past.strip() or ("It needs none while it works." if run.busy else "It gets one if it stalls.")
    return "None is due: only a resume brings one, unless nudge.stalled is set."


def _next(record: Record, settings: Settings, now: Now) -> list[str]:
    session, run, name = record.session, record.run, record.name
    coming = []
    if run is None and not status.comes_back(record):
        wakes = session.rest == "parked" and not session.stopped
        coming.append(
            "It wakes at the next attach or send." if wakes else f"It stays down until: hostagent start {name}."
        )
    if run and (run.asking or run.covered):
        coming.append(f"It waits for you: hostagent attach {name}.")
    if session.wish:
        coming.append(
            f"It is {'removed' if session.wish == 'remove-when-idle' else 'restarted'} as soon as it is idle."
        )
    if queued := prompts.having(record, "queued"):
        coming.append(f"Queued prompts: {len(queued)}.")
    if session.holding and run and not run.nudge:
        coming.append(_sentence(session.holding))
    timed = [
        ("It is started again", reconcile.retries_at(record, now) if status.comes_back(record) else None),
        ("Its usage limit should be over", nudges.unblocks_at(record, settings, now)),
        ("It is nudged", run.nudge_at if run and run.nudge else nudges.stall_nudge_at(record, settings, now)),
        ("It counts as stalled", status.stalls_at(record, settings)),
        ("It is parked", reconcile.parks_at(record)),
        *((f"The lease {x.key} expires", x.expires_at) for x in record.open_leases),
        *((f"The lease {x.key} is checked", leases.next_check(x, settings)) for x in record.leases),
    ]
    ahead = sorted((at, what) for what, at in timed if at is not None and at > now.clock)
    if run is None and status.comes_back(record) and reconcile.next_step(record, None, settings, now) == "launch":
        coming.append("It starts as soon as its turn comes.")
    return coming + [f"{what} in {show_duration(at - now.clock)}." for at, what in ahead]
