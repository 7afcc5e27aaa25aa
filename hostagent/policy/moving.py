"""Changing the paths in a stored record when a backup is restored under another home folder."""

import re
from collections.abc import Mapping

# These fields hold what a person or an agent has written, which stays as it is.
_TEXT = ("note", "detail", "output", "error", "reply", "last_reply")


def moved(value: object, folders: Mapping[str, str]) -> object:
    """Return a value from JSON with each path under an old folder changed to the new folder."""
    if isinstance(value, dict):
        return {key: item if key in _TEXT else moved(item, folders) for key, item in value.items()}
    if isinstance(value, list):
        return [moved(item, folders) for item in value]
    old = sorted((folder for folder in folders if folder.strip("/")), key=len, reverse=True)
    if not (isinstance(value, str) and old):
        return value
    whole = rf"(?<![\w./-])(?:{'|'.join(map(re.escape, old))})(?![\w.@+-])"
    return re.sub(whole, lambda match: folders[match[0]], value)
