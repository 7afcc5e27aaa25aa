"""The metrics, built afresh from the store and /proc at each scrape. No process is started."""

import os
from collections.abc import Iterable, Iterator
from typing import get_args

from prometheus_client import CollectorRegistry
from prometheus_client.metrics_core import Metric
from prometheus_client.registry import Collector

from hostagent import __version__
from hostagent.host import cgroups, files, metrics_targets, paths
from hostagent.model.debts import Move
from hostagent.model.leases import OUTCOMES
from hostagent.model.prompts import UNDELIVERED
from hostagent.model.session import Block, NudgeCause, State
from hostagent.model.time import DAY, Now
from hostagent.model.usage import KINDS, Usage
from hostagent.policy import alarms, budgets, debts, status
from hostagent.service import views
from hostagent.service.context import Context
from hostagent.service.views import View
from hostagent.store import history, notifications, records, usage

# A name that ends in _total is a counter; the rest are gauges.
HELP = {
    "session_info": "1 for each session, with its backend and group.",
    "session_state": "1 for the session's current state.",
    "session_blocked": "1 while the agent is blocked for this reason.",
    "session_move": "1 for whose move it is: the person's, the agent's or the world's. All are 0 if nothing is owed.",
    "session_needs": "1 for each reason for which `ls --needs-me` lists the session.",
    "session_waits_for_group": "1 while the session waits for a place in its group.",
    "session_resumed_idle": "1 while the agent has been resumed and has run no turn since, or only failed ones.",
    "session_resumed_timestamp_seconds": "When the current run resumed.",
    "session_boot_to_resumed_seconds": "From the machine's boot until the session was ready again.",
    "session_owes_work": "1 while the session has a debt that is not just a wait for the world.",
    "session_stalled": "1 while the session owes work and has not worked for longer than stalled_after.",
    "session_idle_since_timestamp_seconds": "When the session last stopped working; absent while it works.",
    "session_last_activity_timestamp_seconds": "When the agent last fired a hook, or the session last changed state.",
    "session_crash_looping": "1 while the session has crashed three times or more without a stable run between.",
    "session_restarts_total": "Runs that were restarted, or crashed and were resumed.",
    "session_cpu_seconds_total": "CPU time of the current run's cgroup.",
    "session_memory_bytes": "Memory of the current run's cgroup.",
    "session_leases": "The session's leases that are open, stranded or expired.",
    "session_prompts": "The session's prompts that are queued, or have recently failed to arrive.",
    "tokens_total": "Tokens that the session has used. Input excludes the cache's.",
    "cost_usd_total": "The session's cost in US dollars; absent unless its agent states it.",
    "quota_used_ratio": "The used part of a subscription's quota, as an agent last stated it; absent once it resets.",
    "leases_stranded": "Open leases whose session will not come back by itself.",
    "leases_expired": "Leases that ran out and have not been renewed, done or released since.",
    "lease_outcomes_total": "Outcomes written to open leases.",
    "nudges_total": "Nudges attempted.",
    "receipts_total": "Prompts that have reached this state.",
    "notifications_pending": "Notifications that have not been delivered yet, counted once for each target.",
    "build_info": "1, with hostagent's version.",
    "store_lost": "1 from when the store was found missing until the user has restored it or accepted the loss.",
    "settings_valid": "0 while the settings files hold a mistake.",
    "watchdog_last_pass_timestamp_seconds": "When the watchdog last finished a round.",
}
_COUNTERS = (
    ("lease_outcomes", "outcome", OUTCOMES),
    ("nudges", "cause", get_args(NudgeCause)),
    ("receipts", "state", ("confirmed", *UNDELIVERED)),
)
# A removed session keeps its usage series for this long after its last request.
REMOVED_SHOWN_FOR = 7 * DAY

_STATES, _BLOCKS, _MOVES = get_args(State), get_args(Block), get_args(Move)

Sample = tuple[str, dict[str, str], float | None]


class SessionCollector(Collector):
    def __init__(self, context: Context) -> None:
        self._context = context
        self._user = metrics_targets.user_name(os.getuid())
        self._booted_at = 0.0

    def collect(self) -> Iterable[Metric]:
        families = {
            name: Metric(
                f"hostagent_{name.removesuffix('_total')}", text, "counter" if name.endswith("_total") else "gauge"
            )
            for name, text in HELP.items()
        }
        for name, labels, value in self._samples():
            if value is not None:
                families[name].add_sample(f"hostagent_{name}", {**labels, "user": self._user}, float(value))
        return families.values()

    def _samples(self) -> Iterator[Sample]:
        context = self._context
        context.reload_settings()
        seen, counters, now = (
            views.look(context, records.select(context.db)),
            history.counters(context.db),
            context.now(),
        )
        self._booted_at = now.clock - paths.uptime(context.paths)
        for view in seen:
            for name, labels, value in self._of_session(view, now):
                yield f"session_{name}", {"session": view.record.name, **labels}, value
        yield from self._of_usage(seen, now)
        yield "leases_stranded", {}, sum(len(status.stranded(view.record)) for view in seen)
        yield "leases_expired", {}, sum(len(status.expired(view.record)) for view in seen)
        for counter, label, values in _COUNTERS:
            for each in values:
                yield f"{counter}_total", {label: each}, counters.get((counter, each), 0)
        yield "notifications_pending", {}, notifications.pending(context.db)
        yield "build_info", {"version": __version__}, 1
        yield "store_lost", {}, os.path.exists(context.paths.loss)
        yield "settings_valid", {}, context.settings_error is None
        yield "watchdog_last_pass_timestamp_seconds", {}, files.changed_wall(context.paths.last_pass)

    def _of_usage(self, seen: list[View], now: Now) -> Iterator[Sample]:
        db, agents = self._context.db, [view.record.name for view in seen if view.record.spec.is_agent]
        recent = usage.sums(db, "session", first_day=budgets.day(now.wall - REMOVED_SHOWN_FOR))
        for name, used in (dict.fromkeys(agents, Usage()) | usage.sums(db, "session", [*agents, *recent])).items():
            for kind in KINDS:
                yield "tokens_total", {"session": name, "kind": kind}, getattr(used, kind)
            yield "cost_usd_total", {"session": name}, used.cost
        for backend, quota in usage.quotas(db):
            yield "quota_used_ratio", {"backend": backend, "window": quota.window}, quota.used

    def _of_session(self, view: View, now: Now) -> Iterator[Sample]:
        record = view.record
        session, run = record.session, record.run
        yield "info", {"backend": record.spec.backend, "group": record.spec.group or ""}, 1
        for state in _STATES:
            yield "state", {"state": state}, state == view.state
        for reason in _BLOCKS if record.spec.is_agent else ():
            yield "blocked", {"reason": reason}, reason == status.block(record)
        yield "resumed_idle", {}, status.resumed_idle(record)
        settings = self._context.settings
        owed = debts.of(record, settings, now)
        for move in _MOVES:
            yield "move", {"move": move}, move == debts.move(owed)
        for alarm in sorted({alarm.name for alarm in alarms.of(record, settings, now)}):
            yield "needs", {"alarm": alarm}, 1
        yield "waits_for_group", {}, record.waiting.for_slot_at is not None
        yield "owes_work", {}, debts.owes_work(owed)
        yield "stalled", {}, debts.stalled(record, settings, now)
        yield "idle_since_timestamp_seconds", {}, None if status.works(record) else session.quiet_wall
        yield "last_activity_timestamp_seconds", {}, max(session.state_wall, run.heard_wall if run else 0)
        yield "crash_looping", {}, status.crash_looping(record)
        yield "restarts_total", {}, session.history.restarts
        yield "leases", {"state": "open"}, len(record.open_leases)
        yield "leases", {"state": "stranded"}, len(status.stranded(record))
        yield "leases", {"state": "expired"}, len(status.expired(record))
        for fate in ("queued", *UNDELIVERED):
            yield "prompts", {"state": fate}, sum(receipt.state == fate for receipt in record.receipts)
        if run and (run.resumed or run.after_boot):
            yield "resumed_timestamp_seconds", {}, run.started_wall
        if run and run.after_boot and run.ready_at is not None:
            yield "boot_to_resumed_seconds", {}, round(run.ready_at - self._booted_at, 1)
        if view.pid and (cgroup := cgroups.of(view.pid)):
            yield "cpu_seconds_total", {}, cgroups.cpu_seconds(cgroup)
            yield "memory_bytes", {}, cgroups.memory_bytes(cgroup)


def registry(collector: SessionCollector) -> CollectorRegistry:
    made = CollectorRegistry()
    made.register(collector)
    return made
