"""`attach`, from a real terminal."""

import contextlib
import os
import socket

from tests.support.terminal import Terminal, ask, printed
from tests.support.waiting import until


@contextlib.contextmanager
def agent_socket(path):
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(path))
        yield str(path)
        path.unlink()


def test_it_feels_like_tmux_even_with_an_unknown_terminal_and_locale(machine):
    machine.cli("add", "sh")
    with Terminal(machine, TERM="no-such-terminal", LC_ALL="C", COLORTERM="truecolor") as terminal:
        status_line = terminal.attach("sh").splitlines()[-1]
        assert status_line.split() == ["sh", "running", "│", "detach:", "C-b", "d"]
        terminal.type(r"seq 100; printf '\e[38;2;1;2;3m\u00e9%s\e[0m\n' $((6*7))")
        terminal.shows("\x1b[38;2;1;2;3mé42", "-e")
        terminal.tmux("resize-window", "-x", "200", "-y", "50")
        until(lambda: ask(machine, "sh", "#{pane_width}x#{pane_height}") == "200x49")

        terminal.type(f"{machine.bin}/hostagent attach sh")
        terminal.shows("inside sh already")
        terminal.type("stty -icrnl -icanon; echo ready-$((6*7)); head -c2 | od -An -c; stty sane")
        terminal.shows("ready-42")
        terminal.send(b"\x1b[27;2;13~\r")  # Shift-Enter, Enter
        terminal.shows(r"\n  \r")

        terminal.send(b"\x1b[<64;10;10M")  # the mouse wheel
        until(lambda: ask(machine, "sh", "#{pane_mode}") == "copy-mode")
        assert "detached from sh" in terminal.detach()
    until(lambda: ask(machine, "sh", "#{pane_in_mode}") == "0", "copy mode to end with its client")


def test_a_read_only_client_inside_tmux_sees_the_state_and_holds_up_no_prompt(machine):
    machine.agent("api")
    with Terminal(machine, nested=True, TERM="tmux-256color") as terminal:
        assert "api idle (read-only)" in terminal.attach("api", "--read-only")
        terminal.shows("detach: C-b C-b d")
        terminal.type("not typed")
        machine.cli("send", "api", "[[hold]]")
        terminal.shows("api working")
        terminal.detach()
    assert machine.prompts("api") == ["the brief", "[[hold]]"]


def test_a_client_follows_the_session_until_it_stays_down(machine):
    machine.cli("add", "job", "--", "sh", "-c", 'echo "pid $$."; read -r code; exit "$code"')
    with Terminal(machine) as terminal:
        terminal.attach("job")
        for end in (lambda x: machine.cli("restart", "job"), lambda x: machine.kill(x["pid"])):
            before = machine.status("job")
            end(before)
            terminal.shows(f"pid {machine.resumed('job', before)['pid']}.")
        terminal.type("0")
        assert "job has finished" in terminal.shows("code=0")
        for end, line, code in (
            (lambda: machine.cli("stop", "job"), "job was stopped", 0),
            (lambda: terminal.type("7"), "job has failed: the program exited with status 7", 1),
        ):
            machine.cli("start", "job")
            terminal.attach("job")
            end()
            assert line in terminal.shows(f"code={code}")
        terminal.type("clear; hostagent attach job; echo code=$?")
        assert "hostagent start job" in terminal.shows("code=3")
    assert machine.cli("attach", "job", check=False).returncode == 2


def test_it_wakes_a_parked_session_and_leaves_the_launch_to_the_watchdog(machine):
    machine.cli("add", "mine", "--attended")
    machine.cli("add", "job", "--", "sleep", "999")
    machine.reboot()
    machine.wait("mine", state="parked")
    before = machine.wait("job", state="running")
    with Terminal(machine) as terminal:
        terminal.attach("mine")
        assert machine.events("mine", "woken") == ["woken by attach"]
        terminal.detach()

        watchdog = machine.watchdog_pid()
        machine.kill(watchdog, "STOP")
        machine.kill(before["pid"])
        machine.event("job", "ended", "died")
        terminal.type("clear; hostagent attach job")
        machine.event("job", "await-watchdog")
        terminal.shows("job is queued")
        assert machine.status("job")["pid"] is None
        machine.kill(watchdog, "CONT")
        terminal.shows("job running")


def test_the_ssh_agent_is_that_of_the_login_that_is_attached(machine):
    def agent(name):
        with open(f"/proc/{machine.status(name)['pid']}/environ") as environ:
            variables = dict(x.partition("=")[::2] for x in environ.read().split("\0"))
        return os.path.realpath(variables["SSH_AUTH_SOCK"])

    with agent_socket(machine.root / "first") as first:
        machine.cli("add", "sh", env={"SSH_AUTH_SOCK": first})
        machine.cli("add", "own", "--env", "SSH_AUTH_SOCK=/my/agent")
        assert not os.path.exists(agent("sh"))
        with Terminal(machine, "one", SSH_AUTH_SOCK=first) as terminal:
            terminal.attach("own")
            assert agent("own") == "/my/agent"
            terminal.detach()
            terminal.attach("sh")
            terminal.detach()
            assert not os.path.exists(agent("sh"))
            terminal.attach("sh")
            assert agent("sh") == first
    machine.systemctl("restart", "hostagent-watchdog")
    until(lambda: agent("sh") != first, "the link to let go of a login that has ended")

    with agent_socket(machine.root / "usual") as usual, agent_socket(machine.root / "second") as second:
        machine.systemctl("set-environment", f"SSH_AUTH_SOCK={usual}")
        machine.cli("restart", "sh")
        assert agent("sh") == usual
        with Terminal(machine, "two", SSH_AUTH_SOCK=second) as terminal:
            terminal.attach("sh", "-r")
            assert agent("sh") == usual
            terminal.detach()
            terminal.attach("sh")
            assert agent("sh") == second
        until(lambda: agent("sh") == usual, "the manager's agent after the connection dropped")


def test_tmux_conf_adds_bindings_and_overrides_nothing(machine):
    conf = machine.home / "my [own].conf"
    machine.configure(f"tmux_conf: {conf}\n")
    machine.write(conf, "no-such-command\n")
    machine.cli("add", "sh")

    def attach_and_be_told(terminal, times):
        terminal.type("clear; hostagent attach sh; echo code=$?")
        told = "message: tmux_conf has a mistake"
        until(lambda: machine.tmux("sh", "show-messages", check=False).stdout.count(told) == times)

    with Terminal(machine, columns=200) as terminal:
        attach_and_be_told(terminal, 1)
        assert ask(machine, "sh", "#{pane_in_mode}") == "0"
        assert "unknown command: no-such-command" in terminal.detach()

        lines = [
            "set -g prefix C-a",
            "bind e send-keys 'echo bound-$((6*7))' Enter",
            "set -g destroy-unattached on",
            "set destroy-unattached on",
            "set -s exit-unattached on",
            "set -g remain-on-exit on",
            "set -g status off",
            "set-hook -gu pane-exited",
            "run-shell 'echo noise; false'",
            "set -g no-such-option 1",
        ]
        machine.write(conf, "\ufeff" + "\r\n".join(lines) + "\r\n")
        before = machine.status("sh")
        attach_and_be_told(terminal, 2)
        assert ask(machine, "sh", "#{pane_in_mode}") == "0"
        terminal.press("C-a", "e")
        printed(machine, "sh", "bound-42")
        terminal.shows("detach: C-a d")
        terminal.press("C-a", "d")
        assert "no-such-option" in terminal.shows("code=0")
    assert machine.status("sh")["pid"] == before["pid"]
    machine.tmux("sh", "split-window")
    machine.type("sh", "exit 0")
    machine.wait("sh", state="finished")
    assert not any("outlived" in x for x in machine.events("sh"))
