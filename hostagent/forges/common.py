"""What the forges share: digests, clocks, and keeping a third party's prose out of a prompt."""

import hashlib
import re
import time
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from email.utils import parsedate_to_datetime
from typing import Literal

from hostagent.model.forges import Address, Ask, Item, Look, Standing
from hostagent.model.leases import MARKER

KINDS: dict[str, Literal["changes", "review", "comment"]] = {
    "changes": "changes",
    "approval": "review",
    "review": "review",
    "comment": "comment",
}
_DATE_STEP = 2.0  # a Date has whole seconds, and a server may use one for another second
_MALFORMED = (ValueError, LookupError, TypeError, AttributeError)


class BlindError(Exception):
    """Something could not be looked at."""

    def __init__(self, look: Look) -> None:
        self.look = look


def attempt(read: Callable[[], Look]) -> Look:
    """Return a look, or why there is none. One pull request's trouble costs no other."""
    try:
        return read()
    except BlindError as blind:
        return blind.look
    except _MALFORMED as error:
        return Look(f"the forge's answer was not understood ({type(error).__name__})")


def digest(kind: str, *facts: object) -> str:
    """Return a short name for a thing that was seen. Its first letter is the kind's."""
    return kind[0] + hashlib.sha256(ascii(facts).encode()).hexdigest()[:11]


def lag(date: str | None, asked_wall: float) -> float:
    """Return how far a server's clock is behind this machine's, by the Date of the answer that has just arrived."""
    try:
        said = parsedate_to_datetime(date or "").timestamp()
    except ValueError:
        return 0
    return asked_wall - said if said + _DATE_STEP < asked_wall else min(time.time() - said, 0)


def wall(stamp: str | None, behind: float) -> float:
    return datetime.fromisoformat(stamp).timestamp() + behind if stamp else 0


def label(name: str) -> str:
    """Return the name of a check or of an account as a few plain characters."""
    return " ".join(re.sub(r"[^\w ./(),+-]", " ", name).split())[:60] or "unnamed"


def link(url: str | None, where: Address) -> str:
    """Return a link if it leads into the repository, and otherwise the pull request's address."""
    inside = re.escape(f"{where.base}/{where.repository}/")
    return url if url and re.fullmatch(rf"(?ai){inside}[a-z/]+[0-9][\w/#-]{{0,60}}", url) else where.url


def of_checks(failed: Sequence[Item], has_checks: bool, all_passed: bool, ask: Ask) -> Look:
    return Look(
        checks="failed" if failed else "none" if not has_checks else "passed" if all_passed else "pending",
        items=[item for item in failed if item.digest not in ask.seen],
        known=" ".join(item.digest for item in failed if item.digest in ask.seen),
    )


def says_something(kind: str, body: str, is_own: bool) -> bool:
    """Return whether a review or a comment can be news. A bare approval is not, and nor is what an agent has marked."""
    # Whoever quotes the agent's comment in a reply quotes the marker too.
    is_marked = is_own and any(MARKER in line and not line.lstrip().startswith(">") for line in body.splitlines())
    return kind in KINDS and not is_marked and (kind != "approval" or bool(body.strip()))


def is_history(said_wall: float, stands: bool, ask: Ask) -> bool:
    """Return whether the first look has met a remark from before the lease. Forges give times in whole seconds."""
    return ask.is_first and said_wall + 1 < ask.since_wall and not stands


def writer(login: str) -> Standing:
    """Return the standing of an account that may write. A machine's account is often an ordinary one."""
    return "bot" if re.search(r"(?i)(?:^|[^a-z])bot(?:$|[^a-z])", login) else "writer"


def verdicts(reviews: Iterable[tuple[str, str]]) -> dict[str, str]:
    """Return each author's last verdict, given the authors and the kinds of their reviews, oldest first."""
    return {login: kind for login, kind in reviews if kind in ("changes", "approval")}


def is_approved(last: dict[str, str]) -> bool:
    return set(last.values()) == {"approval"}
