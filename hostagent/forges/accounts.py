"""Which servers a session has an account for. No request goes to any other, so no token does."""

import contextlib
import re
from collections.abc import Mapping

from hostagent.model.forges import Address, Look, server

_GITHUB_TOKENS = ("GH_TOKEN", "GITHUB_TOKEN", "GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN")


def _logins(env: Mapping[str, str]) -> list[str]:
    """Return the hosts that `gh auth login` has stored a login for."""
    folder = env.get("GH_CONFIG_DIR") or (env.get("XDG_CONFIG_HOME") or f"{env.get('HOME')}/.config") + "/gh"
    with contextlib.suppress(OSError), open(f"{folder}/hosts.yml", encoding="utf-8-sig", errors="replace") as hosts:
        return re.findall(r"""(?m)^["']?([\w.:-]+)["']?:""", hosts.read().lower())
    return []


def _named_host(env: Mapping[str, str]) -> str:
    return env.get("GH_HOST", "").strip().lower()


def refusal(where: Address, vouched: bool, env: Mapping[str, str]) -> Look | None:
    """Return why a server is not asked. A user who names an address vouches for it, unless a variable names another."""
    if where.forge == "github":
        named = _named_host(env)
        if where.host in ("github.com", named, *_logins(env)) or (vouched and not named):
            return None
        return Look(f"gh has no login for {where.host}; run: gh auth login --hostname {where.host}", "no-account")
    named = env.get("GITEA_URL", "").strip()
    if not env.get("GITEA_TOKEN", "").strip():
        return Look("the session has no GITEA_TOKEN; store one with --env", "no-account")
    if not (named or vouched):
        return Look(f"nothing says that GITEA_TOKEN is for {where.base}; if it is, store GITEA_URL with --env")
    if named and server(named) != where.base:
        return Look(f"the session's GITEA_TOKEN is for its GITEA_URL, which is not {where.base}", "no-account")
    return None


def for_gh(host: str, vouched: bool, env: Mapping[str, str]) -> dict[str, str]:
    """Return the environment in which gh asks a host. gh would send a variable's token to a host that it is not for."""
    named = _named_host(env)
    if host == "github.com":  # an Enterprise Server has variables of its own, but Enterprise Cloud shares GitHub's
        has_tokens = not named.endswith(".ghe.com")
    else:
        has_tokens = host == named or (vouched and not named and host not in _logins(env))
    dropped = ("GH_FORCE_TTY", "GH_DEBUG", "DEBUG", "CLICOLOR_FORCE", *(() if has_tokens else _GITHUB_TOKENS))
    return {name: value for name, value in env.items() if name not in dropped} | {"GH_NO_UPDATE_NOTIFIER": "1"}
