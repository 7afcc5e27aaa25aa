"""What a transcript adds to the hooks.

Each agent reads its transcript from the end into marks. A mark is a Signal with `written_wall`, of one of these kinds:

- `prompt`: the agent took up a prompt. Its time is no later than that of the prompt's hook.
- `busy`: the agent did anything else within a turn.
- `done`, `failed`, `cancelled`, `rejected` or `idle`: the turn ended so.
"""

import itertools
import time
from collections.abc import Iterable

from hostagent.agents.common.base import Place
from hostagent.model.observation import Signal

# Seconds that a transcript may be behind a status file or a hook. It is usually a tenth of a second behind.
LAG = 2.0
# The times of files and hooks come from the kernel's coarse clock, and can be this far behind an entry's own stamp.
TICK = 0.012


def is_end(mark: Signal | None) -> bool:
    return mark is not None and mark.kind not in ("prompt", "busy")


def wall(mark: Signal | None) -> float:
    return (mark and mark.written_wall) or 0


def is_open(place: Place, changed_wall: float) -> bool:
    """Return whether a transcript that was last written at `changed_wall` may have anything to add."""
    return place.in_turn or place.busy or changed_wall > max(place.heard_wall, place.started_wall)


def news(marks: Iterable[Signal], place: Place) -> Signal | None:
    """Return the next thing in the marks, which come newest first, that `place` does not know yet."""
    # Marks from the future were written before the clock was set back.
    marks = itertools.takewhile(lambda x: place.started_wall <= wall(x) <= time.time() + LAG, marks)
    newest = next(marks, None)
    if newest is None:
        return None
    known = max(place.turn_wall + TICK, place.heard_wall)
    if newest.kind != "busy" or place.stopping or not place.in_turn:
        unheard = itertools.takewhile(lambda x: wall(x) > known, itertools.chain([newest], marks))
        if prompt := next((x for x in unheard if x.kind == "prompt"), None):
            return prompt
    if wall(newest) < place.turn_wall:
        return None
    if place.offered and newest.kind in ("busy", "cancelled"):
        return Signal("accepted", written_wall=newest.written_wall)
    if not is_end(newest):
        return newest if not place.busy and wall(newest) > known else None
    if newest.kind == "rejected" and not place.offered:
        newest = Signal("idle", written_wall=newest.written_wall)
    return newest if place.in_turn or place.busy else None


def with_background(signal: Signal | None, background: bool | None) -> Signal | None:
    """Return the signal, or else a note, with what is known of background tasks."""
    return signal if background is None else (signal or Signal("note"))._replace(background=background)
