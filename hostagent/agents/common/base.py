"""What hostagent needs to know about an agent's CLI."""

import json
import os
import re
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, NamedTuple

from hostagent.agents.common.declarations import REGEX, Declaration, Mistakes, declared
from hostagent.model.errors import HostagentError
from hostagent.model.observation import INVISIBLE, Patterns, Screen, ScreenKind, Signal
from hostagent.model.questions import Question

if TYPE_CHECKING:
    from hostagent.agents.common.channel import Channel

UUID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_VARIABLE = r"\$([A-Za-z_][A-Za-z0-9_]*)"


class Launch(NamedTuple):
    """A run that is about to start."""

    args: Sequence[str]  # the user's own
    directory: str
    env: Mapping[str, str]  # all that the agent will see
    home: str
    folder: str  # private to this run, and gone with it
    conversation: str | None  # to resume; None for a new one
    trust: bool
    briefing: str | None  # a few lines for the system prompt
    # The last that signals said of the conversation to resume.
    mode: str | None = None
    last_directory: str | None = None
    native: bool = False  # set up the native channel
    cost_file: str = ""  # where a plugin may keep the cost of this run; it outlives the run

    @property
    def moved_to(self) -> str | None:
        """Return the directory that the conversation has moved to, if it has moved and that directory still exists."""
        last = self.last_directory
        moved = last and os.path.realpath(last) != os.path.realpath(self.directory) and os.path.isdir(last)
        return last if moved else None


class Plan(NamedTuple):
    """How to start the agent."""

    args: Sequence[str]
    conversation: str | None  # None if only the agent can choose the id
    env: Mapping[str, str] = {}
    files: Mapping[str, str] = {}  # to write, relative to `Launch.folder`
    # The files that differ if the first prompt comes on standard input. None if the agent cannot take a prompt so.
    if_prompted: Mapping[str, str] | None = None
    directory: str | None = None  # where to start the agent, if not in the session's directory
    lost_mode: bool = False  # the agent does not come back in `Launch.mode`, so the nudge says that
    no_channel: str = ""  # why this launch has no native channel, although the agent can have one
    wrapper: Sequence[str] = ()  # a command that is given the program and its arguments, and executes them


class Place(NamedTuple):
    """Where an agent keeps what it knows of a conversation."""

    home: str
    directory: str
    conversation: str | None
    transcript: str | None = None  # as a hook last named it
    pid: int | None = None  # the process that fires the hooks, or else the pane's program; it may be dead
    started_wall: float = 0  # anything older is from an earlier run
    heard_wall: float = 0  # when the last hook fired
    busy: bool = False  # the agent is believed to be working
    leaving: bool = False  # the agent has left the conversation, and has not named the next
    in_turn: bool = False  # the end of the latest turn is not known yet
    turn_wall: float = 0  # when that turn's prompt was reported
    offered: bool = False  # that prompt is still tentative
    stopping: bool = False  # the turn has had a tentative end
    background: bool = False  # a background task is believed to be pending
    look: Callable[[], tuple[ScreenKind, Screen]] | None = None  # captures the pane; None if the caller does not


class Options(NamedTuple):
    """Enough of a CLI's syntax to find what hostagent cannot keep for every run."""

    switches: Sequence[str] = ()  # take no value; any other option is assumed to take one
    lists: Sequence[str] = ()  # take every word up to the next option
    prompts: Sequence[str] = ()  # give a prompt
    conversations: Sequence[str] = ()  # choose, resume, continue or fork a conversation; subcommands too
    headless: Sequence[str] = ()  # do something other than run the interactive agent; subcommands too
    unwatched: Sequence[str] = ()  # turn off what hostagent depends on


class HookSwitch(NamedTuple):
    """A setting of the agent's own that turns off the hooks which hostagent listens to."""

    key: str  # with a dot between levels
    off: bool  # the value that turns them off
    files: Sequence[str]  # may hold {home} and {directory}; the first that has the key decides


def _home_mistakes(homes: Sequence[str]) -> Mistakes:
    if not homes or set(placeholders(homes[-1])) - {"HOME"}:
        yield (), "the last one is the default, so it can name no variable but $HOME"


def _dialog_mistakes(data: object) -> Mistakes:
    from hostagent.agents.common import dialogs

    return dialogs.mistakes(data)


class Agent:
    """One subclass for each agent. Its data is in its declaration, and only `plan` and `undo` write files."""

    required: ClassVar[Sequence[str]] = ()  # the keys that its declaration must have
    # `agents.agent` sets these two.
    name: str  # also the name of its program
    declaration: Declaration

    title: str = declared("")
    homes: Annotated[Sequence[str], _home_mistakes] = declared(())  # the first whose variables are all set counts
    login_files: Sequence[str] = declared(())  # those that a login rewrites, within the home
    resume_with: Sequence[str] = declared(())  # a person's arguments to resume $conversation
    options: Options = declared(Options())
    patterns: Annotated[Patterns, REGEX] = declared(Patterns())
    dialogs: Annotated[Mapping[str, Any], _dialog_mistakes] = declared({})  # reading and answering them: see dialogs.py

    # What `add` stores, as shell patterns: see variables.py.
    variables: Sequence[str] = declared(())
    accounts: Sequence[Mapping[Literal["keys", "routes", "extras", "defaults"], Sequence[str]]] = declared(())
    clouds: Mapping[Literal["aws", "google"], Sequence[str]] = declared({})  # each with the variables that select it
    markers: Sequence[str] = declared(())  # variables that tell the agent that it runs inside another
    hook_switches: Sequence[HookSwitch] = declared(())

    says_when_ready: bool = declared(False)  # by a hook or its status; otherwise its input box shows it
    exits_quietly: bool = declared(False)  # with status 0 after a signal
    status_on_screen: bool = declared(False)  # `read_screen` is needed during a turn
    mode_on_screen: bool = declared(False)  # only the screen shows that a key has changed the permission mode
    settle_after_resume: float = declared(0)  # seconds from ready until a prompt is safe

    cost_in: Literal["channel", "transcript"] | None = None

    def states_tokens(self) -> bool:
        return True

    def states_cost(self) -> Literal["channel", "transcript"] | None:
        """Return where the agent states its cost in dollars, if it does."""
        return self.cost_in

    def declared_values(self) -> Mapping[str, Any]:
        self.need_valid()
        return self.declaration.values

    def need_valid(self) -> None:
        """Raise the mistakes in the agent's declaration."""
        if trouble := self.declaration.trouble:
            raise trouble

    def home(self, env: Mapping[str, str]) -> str:
        """Return the folder with the agent's transcripts and status files."""
        usable = (x for x in self.homes if all(map(env.get, placeholders(x))))
        return filled(next(usable, "$HOME"), env)

    def check(self, args: Sequence[str], env: Mapping[str, str], directory: str) -> None:
        """Raise BadInputError for a mode that hostagent cannot serve."""

    def plan(self, launch: Launch) -> Plan:
        """Return how to start a run, or raise HostagentError. The run may then never start."""
        raise NotImplementedError

    def has_turns(self, place: Place) -> bool:
        """Return whether the conversation's transcript exists and shows a turn. Raise OSError if it is unreadable."""
        raise NotImplementedError

    def read_hook(self, event: str, payload: Mapping[str, Any], wall: float) -> Signal | None:
        """Return what a hook's payload says, without reading any file."""
        raise NotImplementedError

    def complete(self, signal: Signal, place: Place) -> Signal:
        """Add from the agent's files what a hook has left out. This runs inside a transaction, so it must be quick."""
        return signal

    def read_status(self, place: Place) -> Signal | None:
        """Return what the status file or the transcript adds to the hooks. `ls` calls this, so it must be quick.

        A turn that no hook has reported takes two readings: the first gives its prompt, and the second its end.
        """
        return None

    def last_progress(self, place: Place) -> float:
        """Return when the agent's files last showed a sign of life, such as a growing transcript, or 0."""
        return 0

    def read_screen(self, screen: Screen, kind: ScreenKind, wall: float) -> Signal | None:
        """Return what the screen adds during a turn, for an agent that does not report every dialog."""
        return Signal("dialog") if kind == "dialog" else Signal("answered") if kind in ("empty", "draft") else None

    def read_mode(self, screen: Screen) -> str | None:
        """Return the permission mode that is shown beside the input box. A change by a key is reported nowhere else."""
        return None

    def read_question(self, screen: Screen) -> Question | None:
        """Return what the dialog on the screen asks."""
        from hostagent.agents.common import dialogs

        shown = dialogs.read(self.dialogs, screen.text)
        return shown.question if shown else None

    def submit_keys(self, home: str) -> Sequence[str]:
        """Return the keys that submit the input box."""
        return ("Enter",)

    def channel(self, place: Place, folder: str) -> "Channel | None":
        """Return the native channel of the run that has this folder, or None if the agent has none."""
        return None

    def is_loading(self, place: Place) -> bool:
        """Return whether a prompt would go wrong although the input box shows. `place.pid` is None until a hook."""
        return False

    def as_text(self, prompt: str) -> str:
        """Return what to paste so that the prompt is not taken for a command, and Enter submits it.

        A space disarms a final backslash or @name. At the start it is not enough: most agents trim before they look
        for a command, and a bare `exit` ends three of them.
        """
        command = re.match(r"(?i)\s*(?:[/!]|(?:exit|quit|:w?q!?)\s*\Z)", re.sub(INVISIBLE, "", prompt))
        return f" Message: {prompt} " if command else f" {prompt} "

    def credentials(self, home: str) -> Sequence[str]:
        """Return the files that a login rewrites."""
        return [os.path.normpath(os.path.join(home, name)) for name in self.login_files]

    def resume_command(self, conversation: str) -> Sequence[str]:
        """Return the command with which a person resumes the conversation without hostagent."""
        return [self.name, *(filled(word, {"conversation": conversation}) for word in self.resume_with)]

    def conversation_of(self, pid: int, argv: Sequence[str], home: str) -> str | None:
        """Return the conversation of a process that runs outside hostagent, or None if that is uncertain."""
        return None

    def undo(self, home: str) -> list[str]:
        """Remove what `plan` has put in the agent's folder, and name it."""
        return []


def filled(template: str, values: Mapping[str, str]) -> str:
    """Return a text with each $NAME that has a value replaced by that value."""
    return re.sub(_VARIABLE, lambda found: values.get(found[1], found[0]), template)


def placeholders(template: str) -> list[str]:
    return re.findall(_VARIABLE, template)


def hook_command(event: str) -> str:
    """Return a shell command that reports its standard input as a hook, and does nothing outside hostagent."""
    return f'[ -z "$HOSTAGENT_RUN" ] || exec /bin/sh "$HOSTAGENT_RUN/hook.sh" {event}'


# A shell command for an event that only shows life, such as a streamed line. It starts no process and reports nothing.
ALIVE_COMMAND = '[ -z "$HOSTAGENT_RUN" ] || true >"$HOSTAGENT_RUN/alive"'


def answering_hook_command(event: str, once: bool = False) -> str:
    """Return a hook's command that first prints the run's file EVENT.answer, if there is one."""
    answer = f'"$HOSTAGENT_RUN/{event}.answer"'
    return f"[ ! -f {answer} ] || {{ cat {answer}; {f'rm -f {answer}; ' * once}}}; {hook_command(event)}"


def added_context(text: str | None, event: str) -> dict[str, str]:
    """Return the answer with which a hook gives the model some text, in the form that Codex and Gemini share."""
    answer = {"hookSpecificOutput": {"hookEventName": event, "additionalContext": text}}
    return {f"{event}.answer": json.dumps(answer)} if text else {}


def json_object(text: str | bytes, source: str) -> dict[str, Any]:
    try:
        found = json.loads(text.strip() or "{}")
    except ValueError as error:
        raise HostagentError(f"{source} is not valid JSON: {error}", "repair it") from None
    if not isinstance(found, dict):
        raise HostagentError(f"{source} is not a JSON object", "repair it")
    return found


def new_uuid() -> str:
    import uuid

    return str(uuid.uuid4())


def take_option(args: Sequence[str], *names: str) -> tuple[list[str], list[str]]:
    """Return the values of an option, and the other arguments."""
    found, rest, words = [], [], iter(args)
    for word in words:
        name, equals, value = word.partition("=")
        if name in names:
            found.append(value if equals else next(words, ""))
        else:
            rest.append(word)
    return found, rest


def without(args: Sequence[str], switches: Sequence[str], options: Sequence[str] = ()) -> list[str]:
    """Return the arguments without these switches, and without these options and their values."""
    return [word for word in take_option(args, *options)[1] if word not in switches]


def folder_from(env: Mapping[str, str], variable: str, default: str) -> str:
    return env.get(variable) or os.path.join(env["HOME"], default)
