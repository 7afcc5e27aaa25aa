"""What can be seen of a run: the agent's own word, its screen, and how it ended."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from hostagent.model.questions import Question
from hostagent.model.session import Block

SignalKind = Literal[
    "ready",  # the agent has started, or has changed conversation
    "prompt",  # it was given `prompt`; if `tentative`, one of the user's own hooks may still reject that
    "accepted",  # it has taken up the prompt that was tentative
    "rejected",  # one of the user's own hooks has rejected that prompt; `error` says why
    "busy",  # its status shows work in progress
    "tool",  # a tool has run and has given `output`; a shell tool has run `command`
    "dialog",  # it waits for a person's answer, to `question` if that is known
    "answered",  # it waits for one no longer
    "done",  # the turn has ended with `reply`; if `tentative`, one of the user's own hooks may still prolong the turn
    "failed",  # the turn has ended in `error`; `block` if that was a login or a usage limit
    "cancelled",  # there is evidence that a person has cancelled the turn
    "idle",  # it shows no turn, and nothing says how the last one ended
    "leaving",  # it is about to change conversation; its status will say to which
    "note",  # nothing but the facts that any signal may carry
]
ScreenKind = Literal["empty", "draft", "dialog", "login", "loading", "scrolled", "blank", "unknown"]

# Characters that draw nothing, which agents variously drop, keep or object to: Unicode's default ignorable ones.
INVISIBLE = (
    r"[\xad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b-\u200f\u202a-\u202e\u2060-\u206f\u3164\ufe00-\ufe0f"
    r"\ufeff\uffa0\ufff0-\ufffb\U0001bca0-\U0001bca3\U0001d173-\U0001d17a\U000e0000-\U000e0fff]"
)


class Signal(NamedTuple):
    """The agent's own word, from a hook, a status file or a transcript."""

    kind: SignalKind
    conversation: str | None = None
    transcript: str | None = None
    prompt: str | None = None
    reply: str | None = None
    block: Block | None = None
    resets_wall: float | None = None
    tentative: bool = False
    automatic: bool = False  # the agent has given itself the prompt
    error: str = ""  # the agent's own words
    transient: bool = False  # the error passes by itself: an overload, a 5xx or a lost connection
    # Any signal may carry these three. None means that the signal does not say.
    background: bool | None = None  # a task, monitor, timer or child session of the agent's own is pending
    mode: str | None = None  # the permission mode, in the agent's own word
    directory: str | None = None  # where the conversation runs, such as a worktree that the agent has made
    command: str | None = None
    output: str | None = None
    question: Question | None = None
    written_wall: float | None = None  # when a status file or transcript said so; None if that is not known


class Screen(NamedTuple):
    """The visible part of the agent's pane."""

    text: str
    solid: str  # the same without faint text, which is how most agents draw a placeholder
    title: str = ""
    cursor: tuple[int, int] = (0, 0)  # column, row
    scrolled: bool = False  # in copy mode, or another mode of tmux


class Patterns(NamedTuple):
    """Regular expressions that recognise an agent's screens. The first that matches wins, in this order."""

    overlay: str = ""  # a dialog, or a call to log in, drawn while the input box is still visible
    empty: str = ""  # the input box with nothing in it; matched against `Screen.solid`
    draft: str = ""  # the input box, whatever it holds
    login: str = ""
    dialog: str = ""
    loading: str = ""  # needs no answer, however long it stays


class Evidence(NamedTuple):
    """What is known of the end of a run."""

    status: int | None = None
    job: str | None = None  # what systemd was doing to the unit: "stop" or "restart"
    shutdown: bool = False
    oom: bool = False
    interrupted: bool = False  # a person has pressed Ctrl-C in its pane
    children: Sequence[str] = ()  # the names of processes that the program left running, which end with the run
    leftovers: Sequence[str] = ()  # the identities of processes that would not die
    output: str = ""
