"""Rebuilding windows and panes with libtmux, on a tmux server of the test's own."""

import json
import os
import shutil
import signal
import sys

import pytest

from hostagent.model.terminal import Pane, Window
from tests.support.commands import run
from tests.support.user import ROOT

TMUX = shutil.which("tmux")
# libtmux's own separator, a line break, and what tmux or libtmux could take for a format, an option or a command's end.
ODD = ["-t x", "a␞b é", "#{pid} #(exit) ##", "end;", "x \\ 'q\""]
REBUILD = """
import json, sys
from hostagent.host.tmux import layouts
from hostagent.model.terminal import Pane, Window
socket, directory, layouts.DEADLINE, saved = json.loads(sys.argv[1])
windows = [Window(*x[:-1], [Pane(*pane) for pane in x[-1]]) for x in saved]
layouts.rebuild(socket, windows, directory, lambda number: ["/bin/sleep", str(1000 + number)])
"""


@pytest.fixture
def folder(tmp_path):
    made = tmp_path / "two\nlines ␞ #{pid} -t;"
    made.mkdir()
    return made


@pytest.fixture
def tmux(tmp_path, folder):
    def call(*words):
        argv = [TMUX, "-u", "-f", os.devnull, "-S", tmp_path / "s", *words]
        return run(*argv, cwd=folder, env={"LANG": "C.UTF-8", "SHELL": "/usr/sbin/nologin"}).stdout

    call.socket = str(tmp_path / "s")
    call.pid = int(call("new-session", "-d", "-P", "-F", "#{pid}", "/bin/sleep", "1000"))
    yield call
    os.kill(call.pid, signal.SIGCONT)
    call("kill-server")


def rebuild(tmux, folder, windows, deadline=30):
    given = json.dumps([tmux.socket, str(folder), deadline, windows])
    return run(sys.executable, "-c", REBUILD, given, cwd=ROOT, env={"HOSTAGENT_TMUX": TMUX}, check=False)


def pane(number, active=False):
    return Pane(number, active, "", "")


def test_odd_titles_and_directories_stay_text(tmux, folder):
    tmux("select-pane", "-t", "%0", "-T", "a␞title")
    split = Window(3, "", False, True, "even-horizontal", [pane(7), pane(0), pane(5, active=True)])
    # A snapshot has a name as tmux prints it.
    printed = [name.replace("\\", "\\\\") for name in ODD]
    named = [Window(4 + n, name, n == 1, False, "", [pane(10 + n)]) for n, name in enumerate(printed)]

    assert rebuild(tmux, folder, [split, *named]).stderr == ""

    assert tmux("list-windows", "-F", "#{window_name}").splitlines()[1:] == printed
    assert tmux("display", "-p", "#{window_index}") == "5\n"
    facts = tmux("list-panes", "-t", ":3", "-F", "#{pane_start_command} #{pane_active} #{window_zoomed_flag}")
    assert facts.splitlines() == ["/bin/sleep 1007 0 1", "/bin/sleep 1000 0 1", "/bin/sleep 1005 1 1"]
    assert tmux("list-panes", "-s", "-F", "#{pane_current_path}") == f"{folder}\n" * 8


def test_a_tmux_that_hangs_is_given_up(tmux, folder):
    os.kill(tmux.pid, signal.SIGSTOP)
    failed = rebuild(tmux, folder, [Window(0, "a", True, False, "", [pane(0)])], deadline=1)
    assert "tmux did not finish within 1s" in failed.stderr
