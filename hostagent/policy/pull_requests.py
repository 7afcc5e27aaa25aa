"""Tell a pull request that an agent has opened from one that it has merely seen."""

import re

from hostagent.model.leases import Lease

# Quoted text and here-documents are arguments, whatever they say; a command substitution in double quotes still runs.
_HERE_DOCUMENT = r"(?ms)<<-?\s*['\"]?(\w+)['\"]?([^\n]*)\n.*?^\s*\1$"
_QUOTED = r"""(?s)\\.|'[^']*'|"(?!\$\()(?:\\.|[^"\\])*"|(?<!\S)#[^\n]*"""
_CREATE = (
    r"(?m)(?:^|[;&|(`{]|\b(?:then|do|else|if)\s)\s*(?:(?:\w+=\S*|env|command|time|timeout\s+\S+)\s+)*"
    r"(?:\S*/)?gh\s+(?:(?:-R|--repo)[ =]\S+\s+)?pr\s+(?:create|new)\b(?![^;&|\n]*\s(?:--help|-h|--dry-run)\b)"
)
# gh prints the address on a line of its own. It does so too, after "already exists:", when it has created nothing.
_ADDRESS = r"(?m)(already exists:\s*)?^[ \t]*(https?://[\w.:-]+/([\w.-]+/[\w.-]+)/pull/([0-9]+))\s*$"


def opened(command: str, output: str) -> list[Lease]:
    """The leases for what a shell tool's `gh pr create` made."""
    if "gh" not in command:
        return []
    bare = re.sub(_QUOTED, "_", re.sub(_HERE_DOCUMENT, r"\2", command))
    creations = len(re.findall(_CREATE, bare))
    printed = re.findall(_ADDRESS, output)[-creations:] if creations else []
    return [
        Lease(
            f"{repository}#{number}",
            note=url,
            done_when=f"""gh pr view {url} --json state | grep -Eq '"(MERGED|CLOSED)"'""",
        )
        for existed, url, repository, number in printed
        if not existed
    ]
