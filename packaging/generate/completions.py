"""The generated part of each shell's completion script. The templates hold the functions that it calls."""

import argparse
import re

import shtab

import commands


def _shtab(shell: str) -> str:
    root = commands.tree()
    for name, parser in commands.walk(root):
        for action in parser._actions:
            if not isinstance(action, argparse._SubParsersAction):
                action.choices = commands.choices(action) or None
            if kind := commands.kind(name, action):
                vars(action)["complete"] = {shell: f"_hostagent_{kind}"}
    return shtab.complete(root, shell)


def bash() -> str:
    return _shtab("bash")


def zsh() -> str:
    # shtab 1.5 and 1.7 write the rule for `NAME...` so that it completes only the first name.
    return _shtab("zsh").replace('"(*):', '"*:')


def _quoted(text: str) -> str:
    return "'" + re.sub(r"(['\\])", r"\\\1", text) + "'"


def _fish_rules(name: str, action: argparse.Action) -> list[str]:
    if isinstance(action, argparse._SubParsersAction):
        return [f"-a {word} -d {_quoted(child.description or '')}" for word, child in action.choices.items()]
    words = [f"-l {flag[2:]}" if flag.startswith("--") else f"-s {flag[1:]}" for flag in action.option_strings]
    if words:
        words += ["-x"] * (action.nargs != 0) + ["-d", _quoted((action.help or "").replace("%%", "%"))]
    kind = commands.kind(name, action)
    if offer := " ".join(commands.choices(action)) or (kind and f"(__hostagent_offer {kind})"):
        words += ["-a", _quoted(offer)]
    return [" ".join(words)] if words and action.help != argparse.SUPPRESS else []


def fish() -> str:
    """Write fish's rules here, because the shtab of Debian 12 and 13 does not know fish."""
    parsers = dict(commands.walk(commands.tree()))
    lines = [f"set -g __hostagent_commands {' '.join(map(_quoted, filter(None, parsers)))}"]
    for name, parser in parsers.items():
        rules = (rule for action in parser._actions for rule in _fish_rules(name, action))
        lines += [f"complete -c hostagent -n '__hostagent_at {name}' {rule}" for rule in rules]
    return "\n".join(lines)
