"""The reference says what the code does, and the manual's links and commands hold."""

import argparse
import re
import shlex
from typing import get_args

import pytest

from hostagent import agents
from hostagent.cli import verbs
from hostagent.config import settings_file
from hostagent.model.debts import DebtKind
from hostagent.model.leases import OUTCOMES, LeaseState
from hostagent.model.prompts import ReceiptState
from hostagent.model.session import NudgeCause, Restart, State
from hostagent.model.settings import ALARMS, Settings
from hostagent.service import metrics
from tests.support.user import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# Described once, at the top of the page, or where the option that they undo is.
COMMON = {
    "-h",
    "--help",
    "--json",
    "--all",
    "--group",
    "--agent",
    "--state",
    "-y",
    "--yes",
    "--no-trust",
    "--no-attended",
}


def page(name):
    return (ROOT / "docs" / name).read_text()


def first_column(text, heading):
    table = re.search(rf"(?m)^\| {re.escape(heading)} \|.*\n(?:\|.*\n)+", text)[0]
    return {row[0]: row[1] for row in re.findall(r"(?m)^\| `([^`]+)` \| ?(.*?) ?\|", table)}


def options(parser):
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            yield from (option for sub in action.choices.values() for option in options(sub))
        elif action.help != argparse.SUPPRESS:
            yield from action.option_strings


def test_every_verb_and_option_is_described():
    sections = dict(re.findall(r"(?ms)^## (\w+)\n(.*?)(?=^## |\Z)", page("verbs.md")))
    assert list(sections) == list(verbs.VERBS)
    for name, text in sections.items():
        described = set(re.findall(r"(?<![\w-])--?[a-zA-Z][\w-]*", text))
        assert set(options(verbs.parser(name))) - COMMON <= described, name


def test_every_setting_is_listed_with_its_default():
    listed = first_column(page("settings.md"), "Key")
    assert set(listed) == {
        *settings_file.KEYS,
        *settings_file.LISTS,
        "groups.NAME.max_active",
        "groups.NAME.budget",
        "profiles.NAME",
        "screens.AGENT.KIND",
    }
    listed["nudge.text"] = re.search(r"(?m)^> (.*)", page("settings.md"))[1]
    for key, parse in settings_file.KEYS.items():
        assert parse(listed[key].strip("`")) == getattr(Settings(), key.replace(".", "_")), key


def test_every_metric_is_listed_with_its_help():
    listed = dict(re.findall(r"(?m)^\| `hostagent_(\w+)` \|.*\| (.*) \|$", page("metrics.md")))
    assert listed == metrics.HELP


@pytest.mark.parametrize(
    ("name", "heading", "words"),
    [
        ("states.md", "State", get_args(State)),
        ("states.md", "Outcome", OUTCOMES),
        ("states.md", "Policy", get_args(Restart)),
        ("leases.md", "State", get_args(LeaseState)),
        ("debts.md", "Cause", get_args(NudgeCause)),
        ("debts.md", "Debt", get_args(DebtKind)),
        ("debts.md", "Alarm", ALARMS),
        ("prompts.md", "Receipt", get_args(ReceiptState)),
    ],
)
def test_every_state_is_listed(name, heading, words):
    assert {word.partition(":")[0] for word in first_column(page(name), heading)} == set(words)


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_links_lead_somewhere(path):
    assert path.name == "README.md" or f"(docs/{path.name})" in PAGES[0].read_text()
    for file, anchor in re.findall(r"\]\((?!\w+://)([^)#]*)#?([^)]*)\)", path.read_text()):
        target = path.parent / file if file else path
        assert target.exists(), file
        headings = re.findall(r"(?m)^#+ (.*)", target.read_text()) if anchor else []
        assert not anchor or anchor in [re.sub(r"[^\w -]", "", x).lower().replace(" ", "-") for x in headings], anchor


def test_the_manuals_commands_parse(monkeypatch):
    monkeypatch.setattr(agents, "own_files", lambda: ["acme.yaml"])  # the manual declares it
    blocks = (block for path in PAGES for block in re.findall(r"(?s)```sh\n(.*?)```", path.read_text()))
    commands = [x for block in blocks for x in re.findall(r"(?m)^ *hostagent (.*)", block.replace("\\\n", " "))]
    assert len(commands) > 30
    for command in commands:
        words = shlex.split(re.sub(r" (<|>|\| |&& )[^'\"]*$", "", command), comments=True)
        verb, *rest = words[2:] if words[0] == "-H" else words
        assert verb == "--version" or verbs.parse(verb, rest), command
