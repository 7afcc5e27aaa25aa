"""The verbs' part of the man page: argparse-manpage's page for each verb, as a subsection."""

import argparse
import re

from build_manpages.manpage import Manpage

import commands

# Quotes and dashes stay ASCII, so that an example can be pasted into a shell.
_ASCII = str.maketrans({"\\": "\\e", "-": "\\-", "'": "\\(aq", "`": "\\(ga", "~": "\\(ti", "^": "\\(ha"})


def _subsection(name: str, parser: argparse.ArgumentParser) -> str:
    # Debian 12's argparse-manpage drops the epilog, so the examples are added here.
    examples = [f"\\&{line.strip().translate(_ASCII)}" for line in (parser.epilog or "").splitlines()[1:]]
    parser.epilog = None
    parser.formatter_class = lambda prog: argparse.HelpFormatter(prog, width=1000)  # man wraps the lines
    listed = [x for group in parser._action_groups for x in group._group_actions]
    del parser._action_groups[1:]
    # Each subcommand gets a subsection of its own.
    parser._action_groups[0]._group_actions = [x for x in listed if not isinstance(x, argparse._SubParsersAction)]
    page = str(Manpage(parser)).partition(".SH SYNOPSIS\n")[2]
    lines = [f".SS {name}", *filter(None, re.sub(r"(?m)^\.SH .*", ".PP", page).splitlines())]
    return "\n".join(lines + [".PP", "Examples:", ".RS", ".nf", *examples, ".fi", ".RE"] * bool(examples))


def verbs() -> str:
    return "\n".join(_subsection(name, parser) for name, parser in commands.walk(commands.tree()) if name)
