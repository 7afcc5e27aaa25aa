"""The permissions that Codex comes back with. They are never wider than those that a person last chose."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from hostagent.agents.codex import reports
from hostagent.agents.common import transcripts
from hostagent.agents.common.base import Launch, without
from hostagent.host import processes
from hostagent.model.modes import UNSEEN

BYPASS = ("--yolo", "--dangerously-bypass-approvals-and-sandbox")
_SWITCHES = (*BYPASS, "--approve-for-me")
_OPTIONS = ("-s", "--sandbox", "-a", "--ask-for-approval")
_SETTINGS = r"\s*(approval_policy|approvals_reviewer|sandbox_mode|default_permissions)\b"
# The entries of /permissions that can be narrower than the arguments, with their profiles and reviewers.
_CHOICES = {
    "Read Only": (":read-only", "user"),
    "Ask for approval": (":workspace", "user"),
    "Approve for me": (":workspace", "auto_review"),
    UNSEEN: (":read-only", "user"),
}


class Words(NamedTuple):
    """A user's arguments, with the values of -c apart."""

    args: Sequence[str]
    settings: Sequence[str]

    def without_permissions(self) -> "Words":
        settings = [setting for setting in self.settings if not re.match(_SETTINGS, setting)]
        return Words(without(self.args, _SWITCHES, _OPTIONS), settings)


def chosen_on(screen: str) -> str:
    """Return the last choice in /permissions that the screen shows, if any. A narrow pane wraps its line."""
    found = re.findall(r"(?m)^• Permission(?: selection requested:|s updated to)\s((?:.+\n)+)", screen)
    return " ".join(found[-1].split()) if found else ""


def last_settings(launch: Launch) -> Mapping[str, Any]:
    """Return the conversation's settings. From the first prompt on, Codex writes them as soon as they change."""
    for path in reports.rollouts(launch.home, launch.conversation or ""):
        for entry in transcripts.newest_first(path, b'"thread_settings_applied"'):
            if settings := entry.get("payload", {}).get("thread_settings"):
                return dict(settings)
    return {}


def _is_wider(words: Words, last: Mapping[str, Any]) -> bool:
    """Return whether the words allow anything that the conversation's settings do not."""
    given = " ".join([*words.args, *(x for x in words.settings if re.match(_SETTINGS, x))])
    sandbox, bypass = last.get("permission_profile", {}), "|".join(BYPASS)
    may_write = any(entry.get("access") == "write" for entry in sandbox.get("file_system", {}).get("entries", ()))
    lacking = {
        f"{bypass}|danger-full-access": sandbox.get("type") == "managed",
        "workspace-write|:workspace|--approve-for-me": sandbox.get("type") == "managed" and not may_write,
        rf"{bypass}|\bnever\b": last.get("approval_policy", "never") != "never",
        "--approve-for-me|auto_review|guardian": last.get("approvals_reviewer") == "user",
    }
    return any(is_lacking and re.search(pattern, given) for pattern, is_lacking in lacking.items())


def _as_configured(home: str, last: Mapping[str, Any]) -> list[str]:
    """Return the settings that take from a conversation what only its earlier arguments had allowed."""
    top = re.split(r"(?m)^\s*\[", processes.read(f"{home}/config.toml"))[0]
    given = dict(re.findall(r"""(?m)^\s*(\w+)\s*=\s*["']([\w:-]+)""", top))
    approval = given.get("approval_policy", "on-request")
    key = "default_permissions" if "default_permissions" in given else "sandbox_mode"
    sandbox = given.get(key, "workspace-write")
    asks_less = last.get("approval_policy") == "never" != approval
    is_unconfined = last.get("permission_profile") == {"type": "disabled"} and "danger-full-access" not in sandbox
    return [f'approval_policy="{approval}"', f'{key}="{sandbox}"'] if asks_less or is_unconfined else []


def kept(launch: Launch, words: Words, last: Mapping[str, Any]) -> tuple[Words, bool]:
    """Return the words for this run, and whether a model answers the requests for permission.

    Codex restores a conversation's permissions unless its arguments name some. A choice in /permissions has a profile,
    unless the conversation has inherited that choice. `launch.mode` is None once the arguments have changed.
    """
    if launch.mode and (last.get("active_permission_profile") or _is_wider(words, last)):
        return words.without_permissions(), last.get("approvals_reviewer", "user") != "user"
    if launch.mode in _CHOICES and not launch.conversation:  # before the first prompt, only the screen showed it
        (profile, reviewer), rest = _CHOICES[launch.mode], words.without_permissions()
        chosen = [
            f'default_permissions="{profile}"',
            'approval_policy="on-request"',
            f'approvals_reviewer="{reviewer}"',
        ]
        return rest._replace(settings=[*rest.settings, *chosen]), reviewer != "user"
    if launch.mode is None and last and words == words.without_permissions():
        words = words._replace(settings=[*words.settings, *_as_configured(launch.home, last)])
    settings = "\n".join([processes.read(f"{launch.home}/config.toml"), *launch.args])
    is_set = re.search(r"(?m)^approvals_reviewer *= *\W?(auto_review|guardian)", settings)
    return words, "--approve-for-me" in launch.args or bool(is_set)


def for_app_server(launch: Launch, words: Words, last: Mapping[str, Any]) -> Words | None:
    """Return the words with which the terminal interface can join an app-server, or None if there are none.

    It refuses any permissions beside `resume`. Those that bypass everything can be left out if the conversation has
    them anyway. Any others have to stay, because a /clear would otherwise widen them to the defaults.
    """
    rest = words.without_permissions()
    if not launch.conversation or rest == words:
        return words
    has_bypass = last.get("approval_policy") == "never" and last.get("permission_profile") == {"type": "disabled"}
    return rest if has_bypass and rest == Words(without(words.args, BYPASS), words.settings) else None
