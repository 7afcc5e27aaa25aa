"""A session: what the user defined, what has become of it, and its current run.

The store keeps these as JSON by field name. A new field needs a default; any other change needs a migration.
"""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

State = Literal[
    "queued", "starting", "working", "idle", "blocked", "running", "parked", "stopped", "finished", "failed", "unknown"
]
Block = Literal["dialog", "login", "limit"]
Restart = Literal["on-failure", "on-abnormal", "always", "no"]
NudgeCause = Literal["resumed", "retry", "unblocked", "stalled"]
Wish = Literal["restart", "restart-when-idle", "remove-when-idle"]
Ending = Literal["restart", "restart-parked", "park", "remove", "lost", "shutdown"]

PLAIN_BACKENDS = ("shell", "command")


class Spec(NamedTuple):
    """What the user defined. A change applies from the next run."""

    backend: str
    directory: str
    program: str  # a name to find on the session's PATH, or a path
    args: Sequence[str] = ()
    inherited: Mapping[str, str] = {}  # PATH, the locale and the backend's variables, as `add` found them
    env: Mapping[str, str] = {}  # what --env named
    env_file: str | None = None
    restart: Restart = "on-failure"
    attended: bool = False
    trust: bool = False
    group: str | None = None
    memory_max: int | None = None  # bytes
    cpu_quota: int | None = None  # per cent of one core
    park_after: float | None = None

    @property
    def variables(self) -> list[str]:
        """The names of the stored ones."""
        return sorted({*self.inherited, *self.env})

    @property
    def is_agent(self) -> bool:
        return self.backend not in PLAIN_BACKENDS


class Session(NamedTuple):
    """What outlives a run. Times are on `Now.clock` unless their name ends in `wall`."""

    id: int
    name: str
    declared_in: str | None = None  # the sessions file that `apply` made it from

    stopped: bool = False  # the user's intent
    rest: Literal["finished", "failed", "parked"] | None = None  # why it stays down although it was not stopped
    urgent: bool = False  # somebody is waiting for it to start
    wish: Wish | None = None
    fresh: bool = False  # the next run starts a new conversation

    conversation: str | None = None
    transcript: str | None = None
    had_turn: bool = False  # this conversation's transcript has shown a turn
    agent_home: str = ""  # the agent's own folder, as its last run saw it
    agent_version: str | None = None

    interrupted: bool = False  # a run ended in mid-turn, and no turn has ended since
    turn_failed: bool = False
    block: Block | None = None  # what the last turn failed on
    block_until_wall: float | None = None  # when the agent said that its usage limit resets
    block_at: float = 0
    block_wall: float = 0
    nudges_in_a_row: int = 0
    nudged_at: Sequence[float] = ()  # within the last day

    runs: int = 0
    restarts: int = 0
    crashes: int = 0  # in a row, without a stable run between
    retry_at: float | None = None
    boot: str = ""  # of the last launch or attempt; empty once the user has asked for the next
    last_outcome: str | None = None
    last_output: str = ""
    leftovers: Sequence[str] = ()  # processes of the last run that would not die

    problem: str | None = None  # why it failed
    holding: str | None = None  # what a launch, a prompt or a nudge is waiting for
    wants_slot_at: float | None = None  # since when it has waited for a place in its group
    alarms: Sequence[str] = ()  # the episodes that have been announced

    quiet_at: float = 0  # when it last stopped working
    quiet_wall: float = 0
    state_wall: float = 0


class Run(NamedTuple):
    """One launch, from its preparation until somebody closes it."""

    token: str
    boot: str
    started_at: float
    started_wall: float
    backend: str
    resumed: bool = False
    after_boot: bool = False
    ending: Ending | None = None  # why it is being stopped, if not by the user

    agent_pid: int | None = None  # the process whose hooks are believed
    heard_wall: float = 0  # its last hook
    ready_at: float | None = None
    leaving: bool = False  # a person has switched it to a conversation that it has not named yet

    busy: bool = False
    in_turn: bool = False  # busy with a prompt, or at a dialog within that turn
    asking: bool = False  # by the agent's own word, a dialog is open
    covered: Block | None = None  # by the screen, something other than the input box is showing
    box_seen: bool = False
    strange_at: float | None = None  # since when the screen has not been recognised
    screen: str = ""  # what covers the input box
    background: bool = False
    turns: int = 0
    failed_turns: int = 0

    nudge: NudgeCause | None = None
    nudge_at: float = 0
    nudge_turn: bool = False  # the latest turn began with a nudge
