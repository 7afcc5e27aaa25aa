"""The metrics that the alerts and the dashboard may rely on, and a stand-in that serves them."""

import re
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from hostagent.model.settings import ALARMS

STATES = [
    *("queued", "starting", "working", "idle", "blocked", "running"),
    *("parked", "stopped", "finished", "failed", "unknown"),
]
OUTCOMES = ["exited", "died", "oom", "shutdown", "vanished", "restarted", "stopped"]

# Each name, without its prefix, and the values of the label that splits it.
SESSION_METRICS = {
    "state": {"state": STATES},
    "info": {"backend": ["claude"], "group": ["team"]},
    "blocked": {"reason": ["dialog", "login", "limit", "budget"]},
    "leases": {"state": ["open", "stranded", "expired"]},
    "prompts": {"state": ["queued", "unconfirmed", "cancelled", "expired", "rejected"]},
    "move": {"move": ["person", "agent", "world"]},
    "needs": {"alarm": ALARMS},
    "waits_for_group": {},
    "resumed_idle": {},
    "owes_work": {},
    "stalled": {},
    "crash_looping": {},
    "restarts_total": {},
    "cpu_seconds_total": {},
    "memory_bytes": {},
    "boot_to_resumed_seconds": {},
    "resumed_timestamp_seconds": {},
    "idle_since_timestamp_seconds": {},
    "last_activity_timestamp_seconds": {},
}
# These have a session label too.
USAGE_METRICS = {"tokens_total": {"kind": ["input", "output", "cache_read", "cache_write"]}, "cost_usd_total": {}}
BOX_METRICS = {
    "quota_used_ratio": {"backend": ["claude"], "window": ["five_hour"]},
    "lease_outcomes_total": {"outcome": OUTCOMES},
    "nudges_total": {"cause": ["resumed", "retry", "unblocked", "stalled", "budget"]},
    "receipts_total": {"state": ["confirmed", "unconfirmed", "expired", "cancelled", "rejected"]},
    "build_info": {"version": ["1.0"]},
    "leases_stranded": {},
    "leases_expired": {},
    "notifications_pending": {},
    "settings_valid": {},
    "store_lost": {},
    "watchdog_last_pass_timestamp_seconds": {},
}
LABELS = {f"hostagent_session_{name}": labels for name, labels in SESSION_METRICS.items()}
LABELS |= {f"hostagent_{name}": labels for name, labels in (BOX_METRICS | USAGE_METRICS).items()}


def unknown_in(expr):
    """The metric names and label values in a query that the watchdog does not export."""
    unknown = []
    for name, matchers in re.findall(r"(?s)(hostagent_\w+)(\{.*?\})?", expr):
        if name not in LABELS:
            unknown.append(name)
            continue
        for label, values in re.findall(r'(\w+)(?:=~?|!~)"([^$"][^"]*)"', matchers):
            unknown += [f"{name} {label}={v}" for v in values.split("|") if v not in LABELS[name].get(label, [])]
    return unknown


def exposition(sessions, **labels):
    """A healthy watchdog's text. `sessions` maps a name to what is 1 for it, as in "state=idle owes_work"."""
    lines = _lines("hostagent_", BOX_METRICS, {"build_info=1.0", "settings_valid"}, labels)
    for session, facts in sessions.items():
        ones = {"info=claude", *facts.split()}
        lines += _lines("hostagent_session_", SESSION_METRICS, ones, {"session": session, **labels})
        lines += _lines("hostagent_", USAGE_METRICS, ones, {"session": session, **labels})
    return "".join(lines)


def _lines(prefix, metrics, ones, common):
    lines = []
    for name, split in metrics.items():
        for values in zip(*split.values(), strict=True) if split else [()]:
            labels = ",".join(f'{key}="{value}"' for key, value in [*common.items(), *zip(split, values, strict=True)])
            value = time.time() if "timestamp" in name else int("=".join([name, *values[:1]]) in ones)
            if value or name != "needs":  # an alarm that is not raised has no series
                lines.append(f"{prefix}{name}{{{labels}}} {value}\n")
    return lines


@contextmanager
def serving(text):
    """Serve what the function `text` returns, and yield the address."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "text/plain; version=0.0.4")
            self.end_headers()
            self.wfile.write(text().encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
