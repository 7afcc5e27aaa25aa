"""The terminal across a real shutdown, with the tmux and libtmux of each Debian release."""

import pytest

from tests.support.box import SUITES
from tests.support.terminal import Terminal, history, panes, printed
from tests.support.waiting import until

pytestmark = pytest.mark.hosts


@pytest.mark.parametrize("suite", SUITES)
def test_the_terminal_comes_back_and_can_be_attached(new_dev, suite):
    dev = new_dev(suite)
    dev.set_up()
    dev.run("mkdir", "a $b #é")
    dev.cli("add", "sh")
    dev.agent("api")
    dev.type("sh", "cd a*; echo before-$((6*7))")
    printed(dev, "sh", "before-42")
    dev.tmux("sh", "split-window", "-h", "-b", "-l", "30", "-c", "/usr")
    dev.tmux("sh", "new-window", "-d", "-t", "4", "-c", "/etc", ";", "rename-window", "-t", "4", "$x\\ é")
    until(lambda: "$" in history(dev, "sh", "%2"))
    before = panes(dev, "sh")

    dev.host.reboot()
    dev.wait("api", state="idle")
    running = dev.wait("sh", state="running")
    until(lambda: panes(dev, "sh") == before, lambda: f"{before}, not {panes(dev, 'sh')}")
    assert "before-42" in history(dev, "sh")

    dev.write(f"{dev.home}/tmux.conf", "set -g no-such-option 1\nset -g destroy-unattached on\nrun 'echo noise'\n")
    with Terminal(dev, TERM="no-such-terminal", LC_ALL="C") as terminal:
        terminal.attach("api", "--read-only")
        dev.cli("send", "api", "while watched")
        dev.cli("restart", "api")
        terminal.shows("api idle (read-only)")
        terminal.detach()

        dev.configure(f"tmux_conf: {dev.home}/tmux.conf\n")
        terminal.attach("sh")
        until(lambda: "has a mistake" in dev.tmux("sh", "show-messages").stdout)
        terminal.press("C-b", "Right")
        terminal.type("clear; stty -icrnl -icanon; echo ready-$((6*7)); head -c2 | od -An -c; stty sane")
        terminal.shows("ready-42")
        terminal.send(b"\x1b[27;2;13~\r")  # Shift-Enter, Enter
        terminal.shows(r"\n  \r")
        assert "no-such-option" in terminal.detach()
    assert dev.status("sh")["pid"] == running["pid"]

    dev.tmux("sh", "kill-pane", "-t", "%0", check=False)
    dev.resumed("sh", running)
    assert not any("outlived" in x for x in dev.events("sh"))
    dev.cli("add", "job", "--no-wait", "--", "sh", "-c", "seq 20000; exit 3")
    dev.wait("job", state="failed")
    assert dev.cli("logs", "job").stdout.split() == [*map(str, range(15001, 20001))]
