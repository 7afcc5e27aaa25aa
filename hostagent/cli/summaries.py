"""What matters about a session, in a word and in a line. `ls` and `top` both show these."""

from typing import Any

# A session as JSON has it, which is also how other hosts send theirs. An older version sends fewer fields.
Report = dict[str, Any]

MOVES = ("you", "agent", "world", "-")
_SHOWN_DEBTS = ("question", "budget", "failed-turn", "interrupted", "background")
_SAID_ELSEWHERE = ("blocked", "failed", "turn-failed")  # by the state, or by a debt


def move(report: Report) -> str:
    """Return whose move it is. A session that has an alarm is yours, unless it only waits out a usage limit."""
    owed = report.get("move")
    if owed == "person" or (report["needs"] and (owed, report["needs"]) != ("world", ["blocked"])):
        return "you"
    return "agent" if report["state"] == "working" else owed or "-"


def by_move(found: list[Report]) -> list[Report]:
    return sorted(found, key=lambda report: MOVES.index(move(report)))


def state(report: Report) -> str:
    return f"{report['state']}: {report['reason']}" if report["reason"] else str(report["state"])


def line(report: Report) -> str:
    """Return the question, the error, what the session waits for, or else the first line of its last answer."""
    notes = []
    if report["state"] != "working":
        notes += [x["detail"] for x in report.get("debts", []) if x["kind"] in _SHOWN_DEBTS]
    notes += [need for need in report["needs"] if need not in _SAID_ELSEWHERE]
    if report["resumed_idle"] and report["owes_work"]:
        notes.append("resumed but idle")
    if report["leases"]:
        held = [lease for lease in report["leases"] if lease["state"] == "open"]
        notes += [f"{x['key']} waits for {x['waits_for']}" for x in held if x.get("waits_for")]
        if keys := [lease["key"] for lease in held if not lease.get("waits_for")]:
            notes.append(f"owes {', '.join(keys)}")
    if report["detail"]:
        notes.append(report["detail"])
    if (reply := report.get("last_reply")) and report["state"] != "working" and move(report) != "you":
        notes.append(reply.partition("\n")[0])
    return "; ".join(notes)
