"""Choosing the one place that an account comes from, so that no key goes to another place's base URL.

The places are, in order: the user manager, the shell that ran `add`, the env file, and --env.
"""

from hostagent.model.accounts import Group, Values, matching, without
from hostagent.model.errors import BadInputError


def choose(group: Group, manager: Values, shell: Values, file: Values, named: Values) -> dict[str, str] | None:
    """Return the group's variables for a run, or None if the session has no account and uses the manager's.

    `shell` and `named` are the stored variables, from the shell and from --env, as `store` has left them.
    """
    manager, shell, file, named = map(group.members, (manager, shell, file, named))
    places = [manager, shell, file, named]
    if group.account(named):
        other_key = without(group.keys_in(named), shell) and without(group.keys_in(shell), named)
        if not other_key:  # what is left from the shell belongs with --env, such as the URL of a rotated key
            places[3] = shell | named
        _refuse_split(group, file, places[3])
    with_account = [index for index in (1, 2, 3) if group.account(places[index])]
    # Headers of the session's own are not for the manager's base URL either.
    with_extras = [index for index in (1, 2, 3) if matching(places[index], *group.extras)]
    if not (with_account or with_extras):
        return None
    chosen = with_account[-1] if with_account else with_extras[0]
    values: dict[str, str] = {}
    for index, place in enumerate(places):
        if index >= chosen:
            values |= place
        elif not group.account(place):
            values |= matching(place, *group.defaults)
    if chosen == 3 and not group.account(file):  # the file's extras are added to the shell's, as they are otherwise
        values |= file | named
    return values


def _refuse_split(group: Group, file: Values, named: Values) -> None:
    complete = group.keys_in(named) and group.routes_in(named)
    if (left := without(group.account(file), named)) and not complete:
        raise BadInputError(
            f"its account is split: {', '.join(sorted(left))} in the env file, "
            f"but {', '.join(sorted(group.account(named)))} from --env",
            "put them all in the env file, or give them all with --env; --unset-env forgets a stored variable",
        )


def store(
    group: Group, shell: Values, named: Values, given: Values, caller: Values, adding: bool
) -> tuple[dict[str, str], dict[str, str]]:
    """Return the group's stored variables, from the shell and from --env, after --env has named `given`.

    `caller` is the environment of the verb. An old value that no run would use is dropped.
    """
    shell, named, given, caller = map(group.members, (shell, named, given, caller))
    account = group.account(given)
    if not adding and account.items() <= named.items():
        return shell, named | given
    keys, routes = group.keys_in(given), group.routes_in(given)
    callers = {name for name, value in account.items() if caller.get(name) == value}
    if adding:
        if callers == account.keys():
            return shell | account, given
        # A key that is the shell's own goes only to the shell's URL, unless --env names a URL too.
        kept = without(shell, group.keys_in(shell)) if callers and not routes else _passed_on(group, shell)
        return without(kept, given), given
    stored = shell | named
    if callers and keys and not routes and group.routes_in(caller) not in ({}, group.routes_in(stored)):
        return without(caller, group.keys_in(caller) | given), given
    if keys and routes and not routes.items() <= stored.items():
        return _passed_on(group, shell), _passed_on(group, named) | given
    old_keys = group.keys_in(stored)
    if old_keys and not keys and not routes.items() <= stored.items():
        if callers != account.keys() or not group.keys_in(caller):
            raise BadInputError(
                f"with {', '.join(sorted(routes))}, the stored {', '.join(sorted(old_keys))} would go to another place",
                f"give the key for that place with it: --env {min(old_keys)}",
            )
        return caller, given
    # Programs differ on whether https_proxy or HTTPS_PROXY wins, so the old one goes in both spellings.
    replaced = {name: "" for name in stored if name.upper() in map(str.upper, given) or (keys and name in old_keys)}
    return without(shell, replaced), without(named, replaced) | given


def _passed_on(group: Group, place: Values) -> dict[str, str]:
    """Return what is left of a place when a later one has the account."""
    return {} if group.account(place) else matching(place, *group.defaults)
