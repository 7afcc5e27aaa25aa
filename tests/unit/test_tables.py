"""Tables fit the terminal, and have colour only on one."""

import pytest

from hostagent.cli import output

HEADER = ("NAME", "STATE", "DIRECTORY", "NOTES")
ROWS = [("a-rather-long-session-name", "blocked: dialog", "/srv/" + "deep/" * 8, "審査 " + "owes a lot; " * 9)]


@pytest.mark.parametrize("columns", [20, 60, 80, 200])
def test_a_table_fits_and_cuts_names_last(monkeypatch, columns):
    monkeypatch.setattr(output, "columns", lambda: columns)
    lines = output.table(HEADER, ROWS, optional=["DIRECTORY"]).splitlines()
    assert max(map(output.width, lines)) <= columns
    assert ("a-rather-long-session-name" in lines[1], "DIRECTORY" in lines[0]) == (columns >= 60, columns == 200)


@pytest.mark.parametrize(("tty", "no_color", "colour"), [(True, "", True), (True, "1", False), (False, "", False)])
def test_colour(monkeypatch, tty, no_color, colour):
    monkeypatch.setattr(output, "columns", lambda: None)
    monkeypatch.setattr("sys.stdout.isatty", lambda: tty)
    monkeypatch.setenv("NO_COLOR", no_color)
    monkeypatch.setenv("TERM", "xterm")
    assert ("\x1b[31m" in output.table(HEADER, ROWS)) == colour


def test_a_cell_cannot_drive_the_terminal():
    assert output.table(["NOTE"], [["\x1b[2J\n"]]).splitlines()[1] == "\\x1b[2J\\n"
