"""The guarantees that hold once the faults have stopped: what hostagent shows, against what the records prove.

Each check yields (kind of violation, what is so).
"""

import math
import re
from typing import NamedTuple

from tests.chaos import history
from tests.chaos.records import LONGEST_BOOT, end_of_boot

KEPT_OUTCOMES = 100
HOOK_DEADLINE = 4
SIGNALS = ('stalled{{session="{}",user="dev"}}', 'leases{{session="{}",state="stranded",user="dev"}}')
# Faults that can cost a hook its message.
DEAFENING = ("kill-hook", "full-disk", "upgrade")


class Process(NamedTuple):
    pid: int
    unit: str
    argv: list

    @property
    def session(self):
        return self.unit.removesuffix(".service").partition("hostagent-session@")[2]

    @property
    def is_agent(self):
        return "--settings" in self.argv

    @property
    def is_tmux(self):
        return self.argv[1:2] == ["-D"]


class Sight(NamedTuple):
    """What could be seen at one moment."""

    sessions: dict  # from `ls`, by name
    receipts: list  # from `receipts`
    metrics: str
    processes: list  # all of the user's

    def agents(self, name):
        return [x.pid for x in self.processes if x.is_agent and x.session == name]


class Claim(NamedTuple):
    """A lease, with the times between which it was taken, and those between which it may have been ended."""

    session: str
    key: str
    taken: tuple
    ended: tuple
    promised: bool
    closed: bool


def claims(records):
    takes = {}
    for call in records.calls:
        if call.verb == "take" or "--lease" in call.argv:
            takes.setdefault(call.key if call.verb == "take" else f"lease-{call.session}", []).append(call)
    for key, calls in takes.items():
        name = calls[0].session
        if not records.asked(name, "rm"):
            taken = calls[0].began, calls[-1].ended
            ends = [x for x in records.asked(name, "done") if x.key == key]
            closed = any(x.acknowledged for x in ends)
            ended = (ends[0].began if ends else math.inf), (ends[0].ended if closed else math.inf)
            yield Claim(name, key, taken, ended, any(x.acknowledged for x in calls) and not ends, closed)


def live_run(records, sight, name):
    runs = [run for run in records.runs.get(name, []) if run.entries]
    first = runs[-1].entries[0] if runs else {}
    return runs[-1] if first.get("boot") == records.boots[-1] and first["pid"] in sight.agents(name) else None


def sessions(records, sight):
    for name in {call.session for call in records.calls if call.verb == "add"}:
        shown = sight.sessions.get(name, {}).get("state")
        if records.standing(name, ["add"], ["rm"]) and not shown:
            yield "lost", f"session {name} is gone"
        elif records.should_run(name) and not live_run(records, sight, name):
            yield "lost", f"session {name} should run, and is {shown}"
        elif records.standing(name, ["rm"], ["add"]) and shown:
            yield "revived", f"{name} was removed, and is {shown}"
        elif records.stopped(name) and shown not in (None, "stopped"):
            yield "revived", f"{name} was stopped, and is {shown}"
        elif shown not in (None, "stopped") and not live_run(records, sight, name):
            yield "lost", f"session {name} is {shown}, and has no agent"


def leftovers(records, sight):
    agents = {str(x.pid) for x in sight.processes if x.is_agent}
    for process in sight.processes:
        if name := process.session:
            down = sight.sessions.get(name, {}).get("state") in (None, "stopped")
            servers = [x for x in sight.processes if x.is_tmux and x.session == name]
            is_left = down or len(sight.agents(name)) != 1 or len(servers) != 1
            is_left |= process.argv[0] == "sleep" and process.argv[-1] not in agents
        else:
            is_left = process.unit not in ("init.scope", "dbus.service") and process.argv[-1] != "watchdog"
        if is_left:
            yield "leftover", f"process {process.pid} in {process.unit}: {' '.join(process.argv)[:80]}"


def _has_draft(run):
    """Text whose Enter never came is in the way of later prompts, until a person deals with it."""
    typed = run.of("input", "turn")
    return bool(typed) and typed[-1].get("where") == "box"


def receipts(records, sight):
    shown = {f"brief-{x['session']}" if x["kind"] == "opening" else x["id"]: x for x in sight.receipts}
    handed_over, accepted = history.handed_over(records), history.accepted(records)
    for call in records.calls:
        if call.verb not in ("add", "send") or records.asked(call.session, "rm"):
            continue
        what, receipt = f"receipt {call.key} of {call.session}", shown.get(call.key, {})
        state, run = receipt.get("state"), live_run(records, sight, call.session)
        if state is None and (call.acknowledged or call.key in handed_over):
            yield "lost", f"{what} is gone"
        elif call.receipt.get("state") in ("confirmed", "cancelled") and state != call.receipt["state"]:
            yield "lost", f"{what} was {call.receipt['state']}, and is {state}"
        elif state == "confirmed" and call.key not in accepted:
            yield "lost", f"{what} is confirmed, but never arrived"
        elif state in ("queued", "cancelled") and call.key in handed_over:
            yield "lost", f"{what} is {state}, but was handed over"
        elif state == "expired" or (state == "cancelled" and "--any-run" in call.argv):
            yield "lost", f"{what} is {state}, but should have waited"
        elif state == "sent" or (state == "queued" and run and not _has_draft(run)):
            yield "lost", f"{what} stays {state}"
        elif state == "confirmed" and receipt["follow_up"] == "pending":
            yield "lost", f"the follow-up of {what} stays pending"


def outcome_bounds(records, sight, claim):
    """The fewest and the most runs that can have ended under a lease.

    A run is closed at some time between its stand-in's last entry and the next one's first.
    """
    runs, live = records.runs.get(claim.session, []), live_run(records, sight, claim.session)
    fewest = most = 0
    for index, run in enumerate(runs):
        if run is not live:
            earliest = run.entries[-1]["at"] if run.entries else run.began
            latest = next((x.entries[0]["at"] for x in runs[index + 1 :] if x.entries), math.inf)
            fewest += bool(run.entries) and claim.taken[1] < earliest and latest <= claim.ended[0]
            most += claim.taken[0] < latest and earliest < claim.ended[1]
    # If the unit was down when a boot ended, a run may have been laid out for it, and the next boot cannot tell.
    log = records.logs.get(claim.session, [])
    for number, boot in enumerate(records.boots[:-1]):
        last = [x for x in log if x["boot"] == boot and x["kind"].startswith("unit-")][-1:]
        if not last or last[0].get("manager", "stopping") != "stopping":
            ended = end_of_boot(number * LONGEST_BOOT)
            latest = next((x["at"] for x in log if x["kind"] == "start" and x["at"] > ended), math.inf)
            most += claim.taken[0] < latest and ended < claim.ended[1]
    return fewest, most


def shown_leases(sight):
    return {lease["key"]: lease for session in sight.sessions.values() for lease in session["leases"]}


class Tally(NamedTuple):
    """A lease's outcomes: how many it shows, and the bounds for its whole life."""

    count: int
    fewest: int
    most: int


def tallies(records, sight):
    shown = shown_leases(sight)
    held = [claim for claim in claims(records) if claim.key in shown]
    # If it is still open, no attempt to end it has taken effect.
    held = [x._replace(ended=(math.inf, math.inf)) if shown[x.key]["state"] == "open" else x for x in held]
    return {x.key: Tally(len(shown[x.key]["outcomes"]), *outcome_bounds(records, sight, x)) for x in held}


def ranges(before, now):
    """Each lease with its count and the range for that. Doubt that the audit `before` has settled does not add up."""
    for key, tally in now.items():
        old, new = Tally(*before.get(key, (0, 0, 0))), Tally(*tally)
        yield key, new.count, min(old.count + new.fewest - old.fewest, KEPT_OUTCOMES), old.count + new.most - old.most


def outcomes(records, sight):
    before = next((audit["tallies"] for audit in reversed(records.noted("audit"))), {})
    for key, count, fewest, most in ranges(before, tallies(records, sight)):
        if not fewest <= count <= most:
            how = "too few" if count < fewest else "too many"
            yield "outcome", f"lease {key} has {how} outcomes: {count}, for {fewest} to {most} runs"


def leases(records, sight):
    shown = shown_leases(sight)
    for claim in claims(records):
        state = shown.get(claim.key, {}).get("state", "gone")
        if (claim.promised and state != "open") or (claim.closed and state == "open"):
            yield "lost", f"lease {claim.key} of {claim.session} is {state}"


def _was_cut_off(records, name):
    """Whether its last turn was interrupted, after a hook that nothing kept from announcing it."""
    turns = [x for x in records.logs.get(name, []) if x["kind"] in ("turn", "transcribed", "worked")]
    if not turns or turns[-1]["kind"] != "transcribed":
        return False
    began, heard = turns[-2]["at"], turns[-1]["at"]
    healed = {(x["boot"], x["number"]): x["at"] for x in records.noted("healed")}
    return heard - began < HOOK_DEADLINE and not any(
        x["at"] < heard and began < healed.get((x["boot"], x["number"]), math.inf)
        for x in records.noted("injecting")
        if x["fault"] in DEAFENING
    )


def debts(records, sight):
    held = [claim for claim in claims(records) if claim.promised]
    for name, session in sight.sessions.items():
        run, own = live_run(records, sight, name), [claim for claim in held if claim.session == name]
        if run and [x["kind"] for x in run.of("turn", "worked")][-1:] == ["turn"]:
            continue
        signalled = any(
            re.search(rf"hostagent_session_{re.escape(x.format(name))} [1-9]", sight.metrics) for x in SIGNALS
        )
        if (own or (run and _was_cut_off(records, name))) and not signalled:
            yield "unsignalled", f"{name} owes work and is {session['state']}, and no metric says so"
        earlier = [x for x in records.runs.get(name, []) if x.entries and x is not run]
        if run and earlier and any(claim.taken[1] < earlier[-1].entries[-1]["at"] for claim in own):
            in_doubt = any(x["state"] == "unconfirmed" for x in session["receipts"])
            if not (run.of("turn", "input") or in_doubt):
                yield "unsignalled", f"{name} was resumed with an open lease, and got no nudge"


def check(records, sight):
    return sorted(
        {x for each in (sessions, leftovers, receipts, leases, outcomes, debts) for x in each(records, sight)}
    )
