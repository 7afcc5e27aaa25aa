"""The settings and their defaults. Durations are in seconds."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from hostagent.model.time import DAY, HOUR, MINUTE

AUTO = "auto"  # as metrics.listen: an address that belongs to the user

NUDGE_TEXT = (
    "This is hostagent, which keeps this session running. {what} {leases} "
    "Check whether the work is still needed; if it is, carry on with it."
)

# The alarms that `ls --needs-me` lists and that notifications announce.
ALARMS = (
    *("failed", "crash-looping", "blocked", "stalled", "turn-failed", "stranded", "expired", "check-failed"),
    *("prompt-held", "prompt-unconfirmed", "prompt-rejected", "prompt-cancelled", "prompt-expired", "store"),
    *("waiting", "too-many-wakes", "worktree-kept"),
)


class Settings(NamedTuple):
    metrics_listen: str | None = AUTO
    metrics_textfile: str | None = None
    stalled_after: float = 30 * MINUTE
    notify: str | None = None
    notify_urls: Sequence[str] = ()
    notify_events: Sequence[str] = ALARMS
    tmux_conf: str | None = None

    backoff_first: float = 1
    backoff_max: float = 5 * MINUTE
    backoff_reset_after: float = 10 * MINUTE

    start_parallel: int = 4
    start_patience: float = 10
    start_max_memory_pressure: int = 20

    nudge_enabled: bool = True
    nudge_text: str = NUDGE_TEXT
    nudge_max_in_a_row: int = 3
    nudge_max_per_day: int = 10
    nudge_retry_after: float = 30
    nudge_limit_wait: float = HOUR
    nudge_stalled: bool = False

    leases_tell_agent: bool = True
    leases_pull_requests: bool = True
    leases_agent_commands: bool = False
    leases_check_every: float = 10 * MINUTE
    leases_check_timeout: float = 30
    leases_watch_every: float = MINUTE
    leases_waiting_after: float = 3 * DAY
    leases_max_wakes: int = 10

    prompts_native: bool = True
    prompts_confirm_within: float = 20
    prompts_held_after: float = 2 * MINUTE
    prompts_then_timeout: float = 10 * MINUTE

    scrollback_enabled: bool = True
    scrollback_lines: int = 5000
    scrollback_interval: float = 45

    keep_receipts: float = 30 * DAY
    keep_events: float = 90 * DAY

    slice_memory_max: int | None = None
    slice_cpu_quota: int | None = None

    groups: Mapping[str, int] = {}  # max_active, by group
    budgets: Mapping[str, str | None] = {}  # by group
    screens: Mapping[str, Mapping[str, str]] = {}  # patterns, by agent and kind
