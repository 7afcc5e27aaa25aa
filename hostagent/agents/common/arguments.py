"""Checking the arguments that a user gives an agent. They are kept for every run, so some make no sense."""

from collections.abc import Iterator, Sequence

from hostagent.agents.common.base import Agent, Options
from hostagent.model.errors import BadInputError


def _parts(args: Sequence[str], options: Options) -> Iterator[tuple[str, bool]]:
    """Yield each option's name, and each word that is no option's value, with whether it is an option."""
    expects = None
    for index, word in enumerate(args):
        if word == "--":
            yield from ((rest, False) for rest in args[index + 1 :])
            return
        if word.startswith("-") and " " not in word.partition("=")[0]:
            name, equals, _ = word.partition("=")
            yield name, True
            expects = None if equals or name in options.switches else name
        elif expects is None:
            yield word, False
        elif expects not in options.lists:
            expects = None


def is_interactive(agent: Agent, args: Sequence[str]) -> bool:
    return not any(word in agent.options.headless for word, _ in _parts(args, agent.options))


def check(agent: Agent, args: Sequence[str]) -> None:
    agent.need_valid()
    options = agent.options
    for word, is_option in _parts(args, options):
        if word in options.conversations:
            raise BadInputError(
                f"{agent.name}'s {word} cannot be kept for every run: hostagent resumes the conversation itself",
                "to take over an existing conversation, use: --conversation ID",
            )
        if word in options.headless:
            raise BadInputError(
                f"with {word}, {agent.name} does not run as an interactive agent",
                f"give a prompt with --prompt, or leave out --agent to run it as a command: -- {agent.name} {word} ...",
            )
        if word in options.unwatched:
            raise BadInputError(f"with {word}, hostagent cannot tell what {agent.name} is doing", f"leave {word} out")
        if word in options.prompts or not is_option:
            raise BadInputError(
                f"a prompt among {agent.name}'s arguments would be sent again at every resume",
                "give it with --prompt or --prompt-file",
            )
