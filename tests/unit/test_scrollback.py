"""What is kept of a terminal, replayed, and followed."""

import re

from hypothesis import example, given
from hypothesis import strategies as st

from hostagent.host.tmux import snapshots
from hostagent.model.styled import unstyle, without_replay
from hostagent.model.terminal import SEAM, Pane, Snapshot, Window, inert, plain_lines
from hostagent.policy import scrollback

PIECES = ["\x1b", "[", "]", "m", "31", ";", "\x07", "\x9b", "\x0e", "\x0f", "\r", "\n", "\\", "6n", "?", "é", "\x90"]
DUMP = (
    "T home /srv\n"
    "T pane %0 1 0 1 0 layout\nT name a b\nT directory /two\nlines\n"
    "T pane %4 0 0 1 0 layout\nT name a b\nT directory /tmp\n"
    "T text %0\none\ntwo\nT text %4\nside\nT end \n"
)


def snapshot(*texts, directory="/here"):
    panes = [Pane(number, number == 0, directory, text) for number, text in enumerate(texts)]
    return Snapshot("/srv", [Window(0, "", True, False, "layout", panes)])


@given(st.lists(st.sampled_from(PIECES)).map("".join) | st.text())
@example("\x1b\x1b[31m[6n\x1b\x00[6n")
def test_only_colours_are_left_of_control_characters(text):
    assert not re.search(r"[\0-\x08\x0b-\x1f\x7f-\x9f]", re.sub(r"\x1b\[[0-9;:]*m", "", inert(text)))


def test_text_survives_what_is_taken_out():
    text = "\x1b[1ma\x1b[0m \x1b]8;;http://example.org\x1b\\link\x1b]8;;\x1b\\ \x0elq\x1b[31mk\x0f 漢\t.  \n\n"
    assert plain_lines(text) == ["a link ┌─┐ 漢\t."]


def test_a_dump_counts_only_when_it_is_whole():
    whole = snapshots.parse(DUMP, "T")
    assert whole.panes == [Pane(0, True, "/two\nlines", "one\ntwo"), Pane(4, False, "/tmp", "side")]
    assert snapshots.decode(snapshots.encode(whole)) == whole
    assert not any(snapshots.parse(DUMP[:size], "T") for size in range(DUMP.index("T end") + 4))
    assert snapshots.parse(DUMP.replace("T text %4\n", ""), "T") is None


@given(st.recursive(st.none() | st.integers() | st.text(), lambda inner: st.lists(inner, max_size=6)))
def test_a_damaged_file_reads_as_none(value):
    assert snapshots.decode(snapshots.encode(value)) is None


def test_a_torn_unsynced_snapshot_leaves_the_synced_one(tmp_path):
    snapshots.save(tmp_path, snapshot("old"), sync=True)
    snapshots.save(tmp_path, snapshot("new"), sync=False)
    assert snapshots.load(tmp_path).main.text == "new"
    (tmp_path / snapshots.UNSYNCED).write_bytes(b"")
    assert snapshots.load(tmp_path).main.text == "old"


def test_a_snapshot_is_bounded_whatever_its_lines_are():
    kept = scrollback.to_keep(snapshot(*["x" * 2**21 + "y"] * 5), None, False, 5000)
    assert sum(len(pane.text) for pane in kept.panes) <= scrollback.LARGEST_SNAPSHOT
    assert kept.main.text.endswith("xy")


def test_a_run_that_ends_before_its_panes_are_back_does_not_lose_them():
    kept = scrollback.to_keep(snapshot("new", directory=""), snapshot("old", "side"), True, 10)
    assert kept == snapshot("new", "side")


def test_old_text_that_comes_into_sight_is_not_part_of_the_screen():
    styled = f"Do you want to proceed?\n\x1b[2m{SEAM}2 ──\x1b[0m\nnew"
    assert unstyle(without_replay(styled))[0] == "\n\nnew"


@given(st.lists(st.integers(0, 900), max_size=8), st.sampled_from([1000, 5000]))
@example([1, 100, 100, 100, 0], 1000)
@example([2, 100, 100, 100, 0], 1000)
def test_following_a_stream_gives_each_line_once(bursts, depth):
    stream, shown, last, printed = [], [], [], []
    for burst in [*bursts, 0]:
        stream += [str(len(stream) + x) for x in range(min(burst, depth // 2 - 400))]
        now = stream[-depth:]
        ready, last = scrollback.stable(last, now), now
        printed += scrollback.fresh(shown, ready)
        shown = ready
    assert printed == stream


def test_following_a_screen_gives_what_was_rewritten():
    assert scrollback.fresh(["a", "wait", "box"], ["a", "done", "more", "box"]) == ["done", "more"]
    assert scrollback.fresh(["y"] * 700, ["y"] * 703) == ["y"] * 3
    assert scrollback.fresh([*map(str, range(700))], ["cleared"]) == ["cleared"]
