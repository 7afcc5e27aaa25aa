"""The overview, as a person at a narrow terminal sees and drives it."""

import time

from hypothesis import given
from hypothesis import strategies as st

from hostagent.cli import output
from hostagent.cli.top import drawing
from hostagent.cli.top.board import READING_TIME, Board
from tests.support.terminal import Terminal
from tests.support.waiting import until


def test_a_night_is_read_and_answered_at_45_columns(machine):
    machine.run("git", "init", "--quiet")
    machine.agent("done", prompt="[[say All green.\x1b[2J]] [[tool echo fresh >new.txt]]")
    machine.agent("busy", prompt="[[hold]]")
    machine.agent("needy")
    machine.cli("send", "needy", "[[dialog]]")
    machine.cli("add", "tool", "--", "sh", "-c", "echo ticking; sleep 1000")
    machine.wait("needy", lambda status: status["question"] and "rm -rf" in status["question"]["text"])
    assert machine.status("done")["last_reply"].startswith("All green.")
    assert machine.cli("top", check=False).returncode == 2

    with Terminal(machine, columns=45) as terminal:
        terminal.type("hostagent ls")
        table = terminal.shows("tool ").splitlines()[1:6]
        assert [row.split()[:2] for row in table] == [
            *(["NAME", "MOVE"], ["needy", "you"], ["busy", "agent"], ["done", "-"], ["tool", "-"])
        ]
        assert (table[0].split()[2:], "All green." in table[3]) == (["STATE", "NOTES"], True)

        terminal.type("hostagent top; echo code=$?")
        screen = terminal.shows("y allow")
        assert screen.index("Your move") < screen.index("needy") < screen.index("busy") < screen.index("All green.")
        until(lambda: terminal.press("y") or machine.log("needy", "answered"), "the key to be taken")
        terminal.shows("Nothing owed (3)")
        assert len(machine.events("needy", "answer")) == 1

        terminal.press("g", "i")
        terminal.shows("busy is interrupted")
        terminal.press("s")
        terminal.type("hello [[say Hello back.]]")
        until(lambda: terminal.screen().count("Hello back.") == 3, terminal.screen)  # in the list, prompt and answer

        terminal.press("j", "d")
        terminal.shows("+fresh")
        terminal.press("q", "G")
        terminal.shows("ticking")
        terminal.press("Enter")
        terminal.shows("detach: ")
        terminal.press("C-b", "d")
        terminal.shows("Nothing owed (4)")
        terminal.press("q")
        terminal.shows("code=0")


def report(name, question):
    asked = {"id": question, "kind": "permission", "text": "Bash: " + "long " * 100, "choices": []}
    fields = {"state": "blocked", "reason": "dialog", "move": "person", "needs": [], "leases": [], "detail": None}
    return {"name": name, "question": asked, "resumed_idle": False, **fields}


def test_only_a_question_that_has_been_on_show_can_be_answered():
    board = Board()
    board.take([report("a", "q1"), report("b", "q1")])
    assert board.why_not_answer(time.monotonic() + 60)
    drawing.screen(board, 45, 10)
    since = board.shown.since
    assert (bool(board.why_not_answer(since)), board.why_not_answer(since + READING_TIME * 2)) == (True, None)
    assert not board.shown.is_whole

    board.take([report("a", "q2"), report("b", "q1")])
    assert board.shown.id == "q1"  # a key names the old question until the new one is drawn
    drawing.screen(board, 45, 30)
    assert (board.shown.id, board.shown.since > since, board.shown.is_whole) == ("q2", True, True)
    board.take([report("b", "q1")])
    assert board.why_not_answer(time.monotonic() + 60)


@given(st.text(st.sampled_from("ab 漢é\x1b\n")), st.integers(10, 60))
def test_wrapping_fits_and_drops_nothing(text, columns):
    rows = [row for _, row in drawing.wrap([("", text)], columns)]
    assert all(output.width(row) <= columns and row.isprintable() for row in rows)
    assert "".join(rows) == text.replace("\n", "").replace("\x1b", "\\x1b")
