"""What a declared agent's transcript and screen add to its hooks."""

import itertools
import re
import time
from collections.abc import Iterator
from typing import NamedTuple

from hostagent.agents.common import marks
from hostagent.agents.common.base import Place
from hostagent.agents.common.declarations import Regex
from hostagent.agents.common.failures import failure, one_line
from hostagent.host import processes
from hostagent.model.observation import Screen, Signal

# If the screen cannot be read, a tentative end stands once the user's own hooks have had this long.
_HOOK_TIMEOUT = 60.0
# An agent may sit out a usage limit inside its turn. A shorter wait than this is an ordinary retry.
_LIMIT_FROM = 15.0


class Signs(NamedTuple):
    """What the screen says of a turn while the input box shows. The pane's title is the first line of the text."""

    working: Regex = ""
    cancelled: Regex = ""
    failed: Regex = ""  # the first group is the error
    rejected: Regex = ""  # one of the user's hooks has refused the prompt; the first group is the reason
    returns_prompt: bool = False  # a cancellation before the first word only puts the prompt back in the input box

    def find(self, pattern: str, screen: Screen) -> re.Match[str] | None:
        return re.search(pattern, f"{screen.title}\n{screen.text}", re.M) if pattern else None


def read(found: Iterator[Signal], place: Place, signs: Signs) -> Signal | None:
    """Return the next thing that `place` does not know. `found` are the transcript's marks, newest first.

    A tentative mark is the end of a turn only if the agent then rests: it may retry after an error, and one of the
    user's hooks may prolong the turn after an answer.
    """
    newest = next(found, None)
    if place.offered and newest and newest.kind == "prompt" and marks.wall(newest) >= place.turn_wall - marks.TICK:
        return Signal("accepted", written_wall=newest.written_wall)  # it is written once the hooks have let it pass
    every = itertools.chain([newest] if newest else [], found)
    firm = (Signal("busy", written_wall=x.written_wall) if x.tentative else x for x in every)
    news = marks.news(firm, place)
    if news and news.kind == "cancelled" and not (place.pid and processes.identity(place.pid)):
        return None  # a signal can abort a turn as Esc does, but it also ends the process
    if news and news.kind != "busy":
        return news
    return _end_at_rest(newest, place, signs) if place.in_turn or place.busy else None


def _end_at_rest(newest: Signal | None, place: Place, signs: Signs) -> Signal | None:
    """Return how a turn has ended that has no firm end, once the screen shows that the agent rests."""
    now = time.time()
    quiet = abs(now - max(marks.wall(newest), place.heard_wall, place.turn_wall))
    # A hook may be on its way, and the screen may not show the turn yet. Only a cancellation is believed that soon,
    # and only after a later hook than the prompt's, because `interrupt` would otherwise press its key again.
    is_early = not place.stopping and quiet < marks.LAG
    if is_early and (place.offered or place.heard_wall <= place.turn_wall):
        return None
    last = newest if marks.wall(newest) >= max(place.turn_wall, place.started_wall) else None
    if is_early and (quiet < marks.LAG / 3 or (last and last.kind == "failed")):
        return None  # the screen may still show the cancellation of the turn before
    if last and last.block == "limit" and quiet > _LIMIT_FROM:
        return last._replace(tentative=False, written_wall=now)
    kind, screen = place.look() if place.look and signs.working else ("unknown", None)
    if not (screen and kind in ("empty", "draft")):
        timed_out = place.stopping and quiet > (_HOOK_TIMEOUT if signs.working else marks.LAG)
        return Signal("done", written_wall=now) if timed_out else None
    if signs.find(signs.working, screen):
        return None
    if place.stopping:
        return Signal("done", written_wall=now)
    if place.offered and (refusal := signs.find(signs.rejected, screen)):
        return Signal("rejected", error=one_line("".join(refusal.groups("")[:1])), written_wall=now)
    is_back = signs.returns_prompt and kind == "draft" and last and last.kind == "prompt"
    if is_back or signs.find(signs.cancelled, screen):
        return Signal("cancelled", written_wall=now)
    if is_early and not (last and last.kind == "cancelled"):
        return None
    if last and last.tentative and marks.is_end(last):
        return last._replace(tentative=False, written_wall=now)
    if error := signs.find(signs.failed, screen):
        return failure(None, "".join(error.groups("")[:1]), now)._replace(written_wall=now)
    return Signal("idle")  # without a time this waits long, because an agent that draws a long prompt seems to rest
