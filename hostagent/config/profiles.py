"""Profiles: defaults for `add`, which the settings give in the keys of a sessions file."""

import os
from collections.abc import Sequence

from yaml import Node

from hostagent.config import options, sessions_file
from hostagent.config.sessions_file import Declaration
from hostagent.config.yaml_file import Document
from hostagent.model.errors import BadInputError

KEYS = ("agent", "args", "command", "env", *options.OPTIONS, "worktree", "setup", "rm_when_done")


def read(document: Document, node: Node | None) -> dict[str, Declaration]:
    """Read the key `profiles`. A relative path starts at the folder of the settings file."""
    folder = os.path.dirname(document.name)
    return {
        name: sessions_file.declaration(document, label, entry, folder, "profiles", KEYS)
        for name, (label, entry) in document.entries(node, "profiles").items()
    }


def named(paths: Sequence[str], name: str) -> Declaration:
    """Return a profile. It is read from the files each time, because the store is no place for its variables."""
    found: dict[str, Declaration] = {}
    for document in (Document.read(path) for path in paths if os.path.exists(path)):
        top = {key.lower(): node for key, node in document.mapping(document.root, "").items()}
        found |= read(document, top.get("profiles"))
        document.check("correct the settings")
    if name not in found:
        known = f"the profiles are {', '.join(found)}" if found else f"define it under `profiles` in {paths[-1]}"
        raise BadInputError(f"there is no profile {name}", known)
    return found[name]
