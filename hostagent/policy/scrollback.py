"""What is kept of a terminal, what is replayed into the next run, and what is new since the last look."""

from collections.abc import Sequence

from hostagent.model.terminal import SEAM, Snapshot, inert, plain_lines

# In characters. A line that has wrapped counts as one line, so the number of lines alone is no bound.
LARGEST_PANE = 2 * 2**20
LARGEST_SNAPSHOT = 8 * 2**20
# A program can rewrite only its screen, and none is taller than this.
SCREEN = 300


def tail(text: str, lines: int, largest: int) -> str:
    """Return a pane's last lines, without the empty rest of the screen."""
    rows = text.rstrip(" \n").split("\n")
    while rows and not plain_lines(rows[-1]):
        rows.pop()
    kept = "\n".join([row.rstrip(" ") for row in rows[-lines:]])
    if len(kept) > largest:
        kept = kept[-largest:]
        kept = kept.partition("\n")[2] or kept
    return kept


def to_keep(new: Snapshot, old: Snapshot | None, restoring: bool, lines: int) -> Snapshot:
    """Return the snapshot to save. While `restoring`, the other panes of `old` are not back yet, so they are kept."""
    if old and old.home == new.home and not new.main.directory:
        new = new.with_panes(new.main._replace(directory=old.main.directory))
    if old and restoring:
        new = old._replace(home=new.home).with_panes(new.main._replace(active=old.main.active))
    largest = min(LARGEST_PANE, LARGEST_SNAPSHOT // len(new.panes))
    return new.with_panes(*(pane._replace(text=tail(pane.text, lines, largest)) for pane in new.panes))


def replay(text: str, lines: int, run: int, when: str, out_of_sight: bool = False) -> str:
    """Return what a pane prints before its program starts. tmux moves a screen that is cleared into the history."""
    if not (old := inert(tail(text, lines, LARGEST_PANE))):
        return ""
    return f"{old}\x1b[0m\n\x1b[2m{SEAM}{run}, {when} ──\x1b[0m\n" + ("\x1b[H\x1b[2J" if out_of_sight else "")


def stable(before: Sequence[str], now: Sequence[str]) -> list[str]:
    """Leave out the lines of the screen that have changed since the last look, which may be half written."""
    seen = set(before[-2 * SCREEN :])
    return [*now[:-SCREEN], *(line for line in now[-SCREEN:] if line in seen)]


def fresh(shown: Sequence[str], now: Sequence[str]) -> list[str]:
    """Return the lines of `now` that follow or replace those of `shown`. Lines may have left at the top meanwhile."""
    import difflib

    old, new = list(shown), list(now)
    fixed = len(old) - SCREEN
    # The first line may be the rest of one that had wrapped.
    gone = next(
        (x for x in range(fixed - 1) if old[x + 1 : x + 2] == new[1:2] and old[x + 1 : fixed] == new[1 : fixed - x]),
        None,
    )
    if fixed == 1 and old[:1] == new[:1]:  # the only line above the screen has no second line to be recognised by
        gone = 0
    old, new = old[-SCREEN:], new[0 if gone is None else fixed - gone :]
    same = next((row for row, (a, b) in enumerate(zip(old, new, strict=False)) if a != b), min(len(old), len(new)))
    old, new = old[same:], new[same:]
    changes = difflib.SequenceMatcher(None, old, new[: 2 * SCREEN], autojunk=False).get_opcodes()
    return [line for kind, _, _, start, end in changes if kind != "equal" for line in new[start:end]] + new[
        2 * SCREEN :
    ]
