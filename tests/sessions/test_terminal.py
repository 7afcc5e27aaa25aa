"""Scrollback, panes and directories come back, and `logs` shows them."""

import json
import os
import shutil
import stat
from pathlib import Path

from hostagent.host.tmux import snapshots
from hostagent.model.terminal import SEAM
from tests.support.terminal import ask, history, panes, printed
from tests.support.waiting import until


def snapshot_file(machine, name=snapshots.FILE):
    return Path(machine.paths.session_state(1)) / name


def test_a_shell_comes_back_with_its_panes_and_runs_nothing_again(machine):
    odd = machine.work / "a '#{pane_id}' |é;"
    odd.mkdir()
    (machine.work / "short").symlink_to(odd)
    machine.cli("add", "sh")
    machine.type("sh", f"cd short; echo ran >>{machine.work}/count; printf '\\e[31m%s\\e[0m\\n' red-$((6*7))")
    printed(machine, "sh", "red-42")
    for words in (
        ("split-window", "-h", "-b", "-l", "30", "-c", "/usr"),
        ("split-window", "-v", "-l", "7", "-t", "%0", "-c", f"{machine.work}/short"),
        ("move-window", "-t", "3"),
        ("new-window", "-t", "1", "-n", "-x ##{y} é\\;", "-c", "/etc"),
        ("send-keys", "-t", "%1", f"echo ran >>{machine.work}/count; echo side-$((6*7)); sleep 999", "Enter"),
    ):
        machine.tmux("sh", *words)
    until(lambda: "side-42" in history(machine, "sh", "%1"))
    before = panes(machine, "sh")

    machine.reboot()
    machine.wait("sh", state="running")
    until(lambda: panes(machine, "sh") == before, lambda: f"{before}, not {panes(machine, 'sh')}")
    until(lambda: "side-42" in history(machine, "sh", "3.0"))
    until(lambda: ask(machine, "sh", "#{pane_current_command}", "3.0") == "bash")
    assert "\x1b[31mred-42" in machine.tmux("sh", "capture-pane", "-p", "-e", "-S", "-", "-t", "%0").stdout
    environ = Path(f"/proc/{ask(machine, 'sh', '#{pane_pid}', '3.0')}/environ")
    until(lambda: f"PATH={machine.env['PATH']}" in environ.read_text().split("\0"), "the session's PATH")
    assert machine.read(machine.work / "count") == "ran\nran\n"
    assert stat.S_IMODE(snapshot_file(machine).stat().st_mode) == 0o600

    machine.cli("stop", "sh")
    assert "red-42" in machine.cli("logs", "sh").stdout
    shutil.rmtree(odd)
    machine.cli("start", "sh")
    assert ask(machine, "sh", "#{pane_current_path}") == str(machine.work)
    machine.cli("rm", "sh")
    assert not snapshot_file(machine).parent.exists()


def test_a_power_cut_keeps_the_last_interval_and_quiet_sessions_cost_nothing(fresh_machine):
    machine = fresh_machine
    machine.configure("scrollback:\n  interval: 1s\n")
    machine.boot()
    machine.cli("add", "sh")
    machine.cli("add", "clock", "--", "sh", "-c", "while :; do date +%s%N; sleep 0.2; done")
    machine.type("sh", "cd /usr; PS1=; echo kept-$((6*7))")
    until(lambda: "kept-42" in machine.read(snapshot_file(machine)))

    def rounds(count):
        clock = Path(machine.paths.session_state(2)) / "terminal.json"
        for _ in range(count):
            until(lambda seen=machine.read(clock): machine.read(clock) != seen)  # noqa: B008

    rounds(1)
    machine.tmux("sh", "set", "-g", "@hostagent-lines", "4999")  # a capture would set it back
    rounds(2)
    assert ask(machine, "sh", "#{@hostagent-lines}") == "4999"

    machine.power_cut()
    before = machine.wait("sh", state="running")
    assert "kept-42" in history(machine, "sh")
    until(lambda: ask(machine, "sh", "#{pane_current_path}") == "/usr")
    machine.kill(before["pid"])
    machine.resumed("sh", before)
    until(lambda: ask(machine, "sh", "#{pane_current_path}") == "/usr")


def test_logs_of_a_program_that_ended_are_whole_bounded_and_inert(machine):
    machine.configure("scrollback:\n  lines: 100\n")
    script = r"seq 50000; printf '\033]2;title\007\033[1mlast\033[0m words\n'; exit 3"
    machine.cli("add", "job", "--no-wait", "--", "sh", "-c", script)
    machine.wait("job", state="failed")
    assert machine.json("logs", "job") == {
        "session": "job",
        "live": False,
        "lines": [*map(str, range(49902, 50001)), "last words"],
    }
    assert machine.cli("logs", "job", "-n", "2").stdout == "50000\nlast words\n"
    assert machine.cli("logs", "nobody", check=False).returncode == 4

    file = snapshot_file(machine, snapshots.UNSYNCED)
    home, (window,) = json.loads(file.read_text())
    window[-1][0][-1] = "old\x1b[c\x1b[6n\x1b]2;taken\x07\x1b[?1049h\x9b6n text"
    machine.write(file, json.dumps([home, [window]]))
    assert machine.cli("logs", "job").stdout == "old6n text\n"
    machine.cli("set", "job", "--", "sh", "-c", 'read -r line; echo "got:$line"; exit 4')
    machine.cli("start", "job")
    assert ask(machine, "job", "#{alternate_on} #{==:#{pane_title},taken}") == "0 0"
    machine.type("job", "typed")
    machine.wait("job", state="failed")
    assert machine.cli("logs", "job", "-n", "1").stdout == "got:typed\n"

    machine.write(file, '["/", [[0, "')
    machine.cli("start", "job")
    assert history(machine, "job").strip() == ""


def test_a_failed_start_is_reported_with_its_own_output_only(machine):
    machine.cli("add", "job", "--", "sh", "-c", "echo earlier; sleep 999")
    machine.cli("stop", "job")
    machine.cli("set", "job", "--", "sh", "-c", "echo broken; exit 1")
    assert machine.cli("start", "job", check=False).stderr.startswith("broken\n")


def test_logs_show_what_a_full_screen_program_hides(machine):
    machine.cli("add", "tui", "--", "sh", "-c", r"seq 100; printf '\033[?1049h\033[Hfull screen'; sleep 999")
    assert [x for x in printed(machine, "tui", "full screen") if x] == [*map(str, range(1, 101)), "full screen"]


def test_following_prints_each_line_once_across_a_restart(machine):
    script = 'while read -r a b; do seq "$a" "$b" | sed s/^/n/; done'
    machine.cli("add", "job", "--", "sh", "-c", script)
    machine.type("job", "1 3")
    printed(machine, "job", "n3")
    with machine.spawn("hostagent", "logs", "job", "-f", "--json", "-n", "2") as logs:
        lines = (json.loads(line)["line"] for line in logs.stdout)
        seen = [next(lines), next(lines)]
        for command in ("4 4000", "4001 8000"):
            machine.type("job", command)
            while seen[-1] != f"n{command.split()[1]}":
                seen.append(next(lines))
        machine.cli("restart", "job")
        machine.type("job", "8001 8005")
        machine.press("job", "C-d")
        seen += lines
    assert logs.returncode == 0
    assert [x for x in seen if x.startswith("n")] == [f"n{x}" for x in range(2, 8006)]
    assert sum(x.startswith(SEAM) for x in seen) == 1


def test_an_agents_old_input_box_is_not_taken_for_its_new_one(machine):
    before = machine.agent("api", prompt="[[say an old answer]]")
    machine.behave("api", ready_after=999)
    machine.kill(before["pid"])
    machine.resumed("api", before)
    assert "an old answer" in history(machine, "api")
    machine.tmux("api", "resize-window", "-x", "200", "-y", "100")
    assert machine.screen("api").strip() == ""


def test_turning_it_off_drops_what_was_kept(machine):
    machine.cli("add", "job", "--", "sh", "-c", "echo secret-$$; sleep 999")
    (line,) = machine.json("logs", "job")["lines"]
    machine.cli("stop", "job")
    assert line in snapshot_file(machine).read_text()
    machine.configure("scrollback:\n  enabled: false\n")
    result = machine.cli("logs", "job")
    assert (result.stdout, "scrollback.enabled is off" in result.stderr) == ("", True)
    machine.systemctl("restart", "hostagent-watchdog")
    until(lambda: not snapshot_file(machine).exists())
    machine.cli("start", "job")
    assert line not in machine.json("logs", "job")["lines"]
    machine.cli("stop", "job")
    assert os.listdir(snapshot_file(machine).parent) == []


def test_the_run_ends_with_the_programs_pane_and_not_with_another(machine):
    machine.cli("add", "job", "--restart", "always", "--", "sleep", "999")
    machine.configure("backoff:\n  first: 0.05s\n")
    for ending in (("kill-pane", "-t", "%0"), ("kill-window", "-t", "%0"), ("kill-session", "-t", "%0"), None):
        before = machine.wait("job", state="running")
        machine.tmux("job", "split-window", "-d", ";", "new-window", "-d", ";", "new-session", "-d", "-s", "other")
        machine.tmux("job", "kill-pane", "-t", "%1")
        assert machine.status("job")["pid"] == before["pid"]
        if ending:
            machine.tmux("job", *ending, check=False)
        else:
            machine.kill(before["pid"])
        machine.resumed("job", before)
    assert not any("outlived" in x for x in machine.events("job"))
