"""Reading a dialog from an agent's screen, and the keys that answer it."""

from collections.abc import Sequence
from typing import NamedTuple


class Dialogs(NamedTuple):
    allow: Sequence[str] = ()  # the keys that allow once
