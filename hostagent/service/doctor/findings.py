"""What a check finds."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

SETUP = "run: hostagent setup"


class Finding(NamedTuple):
    result: Literal["ok", "warning", "failed", "skipped"]
    detail: str
    fix: str | None = None


Findings = Iterator[Finding]
