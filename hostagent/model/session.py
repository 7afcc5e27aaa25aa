"""A session: what the user has defined and asked for, what has become of it, and its current run.

Times are on `Now.clock` unless their name ends in `wall`. The store keeps these records whole, as JSON by field name.
A new field needs a default; any other change needs a migration.
"""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from hostagent.model.leases import Sighting
from hostagent.model.questions import Question
from hostagent.model.schedules import Schedule
from hostagent.model.worktrees import Worktree

State = Literal[
    "queued", "starting", "working", "idle", "blocked", "running", "parked", "stopped", "finished", "failed", "unknown"
]
Block = Literal["dialog", "login", "limit", "budget"]
Restart = Literal["on-failure", "on-abnormal", "always", "no"]
NudgeCause = Literal["resumed", "retry", "unblocked", "stalled", "budget"]
Rest = Literal["finished", "failed", "parked"]
# A run is prepared until its unit takes it up or somebody voids it, and over once its program is gone.
Phase = Literal["prepared", "void", "starting", "live", "over"]
Ending = Literal["restart", "restart-parked", "park", "remove", "lost", "shutdown"]
Standing = Literal["working", "troubled", "ended", "failed"]
ChannelKind = Literal["native", "terminal"]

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
    budget: str | None = None  # for a day, as `values.budget` returns it

    @property
    def variables(self) -> list[str]:
        """The names of the stored variables."""
        return sorted({*self.inherited, *self.env})

    @property
    def is_agent(self) -> bool:
        return self.backend not in PLAIN_BACKENDS


class Intent(NamedTuple):
    """What the user has asked for. Each request has its own field, so that none overwrites another."""

    stopped: bool = False
    urgent: bool = False  # somebody is waiting for the session to start
    restart: Literal["now", "when-idle"] | None = None
    remove: Literal["now", "when-idle"] | None = None
    fresh: bool = False  # the next run starts a new conversation
    name: str | None = None  # to take before the next run
    rm_when_done: bool = False  # given to the lease of each pull request


class Conversation(NamedTuple):
    """The agent's conversation, as the agent last reported it."""

    id: str | None = None
    transcript: str | None = None
    had_turn: bool = False  # the transcript has shown a turn
    mode: str | None = None  # the permission mode
    directory: str | None = None  # where it runs, which may be a worktree of the agent's own
    home: str = ""  # the agent's own folder
    version: str | None = None  # of the agent
    last_reply: str | None = None  # the beginning of the answer that ended the last turn
    since_wall: float = 0  # from when its usage counts as the session's


class Turn(NamedTuple):
    """What the last turn has left unfinished. A turn that is completed or cancelled clears this."""

    interrupted: bool = False  # its run ended first, or nothing says how the turn ended
    lost_background: bool = False  # a run has ended and taken the agent's background work with it
    since_wall: float = 0  # of those two
    failed: bool = False
    error: str = ""  # the agent's own words
    transient: bool = False  # the error passes by itself
    retries: int = 0
    block: Block | None = None  # what it failed on
    block_until_wall: float | None = None  # when the agent said that its usage limit resets
    failed_at: float = 0
    failed_wall: float = 0


class Nudges(NamedTuple):
    in_a_row: int = 0  # without a completed turn between
    sent_at: Sequence[float] = ()  # within the last day


class Backoff(NamedTuple):
    crashes: int = 0  # in a row, without a stable run or a completed turn between
    retry_at: float | None = None
    boot: str = ""  # of the last launch or attempt; empty once the user has asked for the next
    problem: str | None = None  # why the session has failed


class History(NamedTuple):
    """The runs so far, and how the last one ended."""

    runs: int = 0
    restarts: int = 0
    questions: int = 0
    account: str = ""  # a digest of the account that the latest run was launched with
    outcome: str | None = None
    output: str = ""
    leftovers: Sequence[str] = ()  # processes that would not die


class Waiting(NamedTuple):
    reason: str | None = None  # what a launch, a prompt, a nudge or an ending waits for
    for_slot_at: float | None = None  # since when the session has waited for a place in its group
    prompt_at: float | None = None  # since when a prompt has been held up without a good reason


class Session(NamedTuple):
    """What outlives a run."""

    id: int
    name: str
    declared_in: str | None = None  # the sessions file that `apply` made it from
    intent: Intent = Intent()
    conversation: Conversation = Conversation()
    turn: Turn = Turn()
    nudges: Nudges = Nudges()
    backoff: Backoff = Backoff()
    history: History = History()
    waiting: Waiting = Waiting()
    worktree: Worktree = Worktree()
    sightings: Sequence[Sighting] = ()  # addresses about which the forge has yet to be asked
    schedules: Sequence[Schedule] = ()
    parent: int | None = None  # the session that it reports to
    standing: Standing = "ended"  # what that parent knows of it
    depth: int = 0  # how many times its work has been delegated
    children: Mapping[str, str] = {}  # the names of the sessions whose reports it waits for, by their ids
    rest: Rest | None = None  # why it stays down although it was not stopped
    alarms: Sequence[str] = ()  # the episodes that have been announced
    unannounced: Sequence[str] = ()  # the answers of completed turns, for the notification `turn-done`
    unmetered: Mapping[str, float] = {}  # the `since_wall` of each conversation that it has left since the last reading
    over_budget: str | None = None  # why a budget allows no turn
    over_budget_wall: float = 0
    budget_told: bool = False  # another session of its group announces that
    quiet_at: float = 0  # when it last stopped working
    quiet_wall: float = 0
    state_wall: float = 0


class Run(NamedTuple):
    """One launch, from its preparation until somebody closes it."""

    token: str = ""
    boot: str = ""
    started_at: float = 0
    started_wall: float = 0
    backend: str = ""
    resumed: bool = False
    after_boot: bool = False
    lost_mode: bool = False  # the agent has not come back in its permission mode
    offers_native: bool = False  # its launch has set up a native channel
    channel: ChannelKind = "terminal"  # as the watchdog last found it
    redefined: bool = False  # its arguments or directory have been changed for the next run
    ending: Ending | None = None  # why it is being stopped, if not by the user

    agent_pid: int | None = None  # the process whose hooks are believed
    heard_wall: float = 0  # its last hook
    heard: Sequence[str] = ()  # the hooks that were taken in last, whose files may still exist
    ready_at: float | None = None
    leaving: bool = False  # a person has switched it to a conversation that it has not named yet

    busy: bool = False
    in_turn: bool = False  # busy with a prompt, or at a dialog within that turn
    turn_wall: float = 0  # when the latest prompt was reported
    offered: str | None = None  # the fingerprint of a prompt that the user's own hook may still reject
    stopping: bool = False  # the turn has ended unless the user's own hook prolongs it
    unreported: bool = False  # the last turn is over, and nothing has said how it ended
    progress_at: float = 0  # the last sign of life in this turn
    progress_wall: float = 0  # the last that files have shown
    hung: bool = False  # the turn has shown no life for `stalled_after`
    asking: bool = False  # by the agent's own word, a dialog is open
    question: Question = Question()  # what that dialog, or the screen that covers the input box, asks
    interrupting_until: float = 0  # a person is ending the turn, and nothing is sent meanwhile
    automatic: bool = False  # the agent has given itself the latest prompt
    typed: bool = False  # a person has typed the latest prompt
    halted_at: float | None = None  # when the turn was interrupted for a budget
    background: bool = False  # a task, monitor, timer or child session of the agent's own is pending
    turns: int = 0
    failed_turns: int = 0

    covered: Block | None = None  # by the screen, something other than the input box is showing
    box_seen: bool = False
    strange_at: float | None = None  # since when the screen has not been recognised
    screen: str = ""  # what covers the input box

    nudge: NudgeCause | None = None
    nudge_at: float = 0
    nudge_turn: bool = False  # the latest turn began with a nudge
