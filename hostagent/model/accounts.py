"""Groups of environment variables that make up an account."""

from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

Values = Mapping[str, str]


def matching(values: Values, *patterns: str) -> dict[str, str]:
    """Return the variables whose names match one of the shell patterns."""
    plain, wild = {x for x in patterns if "*" not in x}, [x for x in patterns if "*" in x]
    return {
        name: value
        for name, value in values.items()
        if name in plain or (name.isascii() and name.isidentifier() and any(fnmatchcase(name, x) for x in wild))
    }


def without(values: Values, names: Values) -> dict[str, str]:
    return {name: value for name, value in values.items() if name not in names}


class Group(NamedTuple):
    """Variables that are taken together from one place, as shell patterns. A key or a route makes an account."""

    keys: Sequence[str] = ()  # say who is asking
    routes: Sequence[str] = ()  # say where the request goes
    extras: Sequence[str] = ()  # belong to their place's account; a later place may add to them
    defaults: Sequence[str] = ()  # like extras, but a place that has no account passes them on to a later one
    # For a cloud: the variables that `add` stores only if one of the switches is on.
    secrets: Sequence[str] = ()
    switches: Sequence[str] = ()

    @property
    def patterns(self) -> tuple[str, ...]:
        return *self.keys, *self.routes, *self.extras, *self.defaults

    def members(self, values: Values) -> dict[str, str]:
        return matching(values, *self.patterns)

    def account(self, values: Values) -> dict[str, str]:
        return matching(values, *self.keys, *self.routes)

    def keys_in(self, values: Values) -> dict[str, str]:
        return matching(values, *self.keys)

    def routes_in(self, values: Values) -> dict[str, str]:
        return matching(values, *self.routes)

    def is_selected(self, values: Values) -> bool:
        return any(values.get(name, "").strip().lower() in ("1", "true", "yes", "on") for name in self.switches)

    def storable(self, shell: Values, selectors: Values) -> dict[str, str]:
        """Return the members in a shell, without the secrets of a cloud that `selectors` do not select."""
        members = self.members(shell)
        return members if self.is_selected(selectors) else without(members, matching(members, *self.secrets))
