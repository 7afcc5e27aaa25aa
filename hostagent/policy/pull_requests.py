"""Tell a pull request that an agent has opened from one that it has merely seen."""

import re

from hostagent.model.leases import Lease
from hostagent.model.observation import Signal
from hostagent.model.record import Record
from hostagent.model.settings import Settings
from hostagent.model.time import Now
from hostagent.policy import leases

# Quoted text and here-documents are arguments, whatever they say; a command substitution in double quotes still runs.
_HERE_DOCUMENT = r"(?ms)<<-?\s*['\"]?(\w+)['\"]?([^\n]*)\n.*?^\s*\1$"
_QUOTED = r"""(?s)\\.|'[^']*'|"(?!\$\()(?:\\.|[^"\\])*"|(?<!\S)#[^\n]*"""
_CREATE = (
    r"(?m)(?:^|[;&|(`{]|\b(?:then|do|else|if)\s)\s*(?:(?:\w+=\S*|env|command|time|timeout\s+\S+)\s+)*"
    r"(?:\S*/)?gh\s+(?:(?:-R|--repo)[ =]\S+\s+)?pr\s+(?:create|new)\b(?![^;&|\n]*\s(?:--help|-h|--dry-run)\b)"
)
# gh prints the address on a line of its own. It does so too, after "already exists:", when it has created nothing.
_ADDRESS = r"(?m)(already exists:\s*)?^[ \t]*(https?://[\w.:-]+/([\w.-]+/[\w.-]+)/pull/([0-9]+))\s*$"

_CHECK = """gh pr view {url} --json state | grep -Eq '"(MERGED|CLOSED)"'"""
_CAREFUL_CHECK = """\
said=$(GH_NO_UPDATE_NOTIFIER=1 gh pr view {url} --json state 2>&1)
case $said in *'"MERGED"'* | *'"CLOSED"'*) exit 0 ;; *'"OPEN"'*) exit 1 ;; esac
set -f
printf '%s ' ${{said:-gh gave no state}} >&2
exit 2
"""


def careful(check: str) -> str:
    """Return the command that runs for a stored check.

    The check of a pull request runs in a form that complains exactly when gh gives no state. In the stored form, a
    notice of gh's beside an open pull request would count as a complaint, and a silent failure would not.
    """
    url = re.match(r"gh pr view (https?://[\w./:-]+) ", check)
    return _CAREFUL_CHECK.format(url=url[1]) if url and check == _CHECK.format(url=url[1]) else check


def notice(record: Record, signal: Signal, settings: Settings, now: Now) -> Record:
    """Take in the output of a tool."""
    if settings.leases_pull_requests and signal.command and signal.output:
        for lease in opened(signal.command, signal.output):
            record = leases.take(record, lease, "for the pull request that the agent opened", now)
    return record


def opened(command: str, output: str) -> list[Lease]:
    """Return a lease for each pull request that a shell tool's `gh pr create` has made."""
    if "gh" not in command:
        return []
    bare = re.sub(_QUOTED, "_", re.sub(_HERE_DOCUMENT, r"\2", command))
    creations = len(re.findall(_CREATE, bare))
    printed = re.findall(_ADDRESS, output)[-creations:] if creations else []
    return [
        Lease(f"{repository}#{number}", note=url, done_when=_CHECK.format(url=url))
        for existed, url, repository, number in printed
        if not existed
    ]
