"""A permission mode that a person has changed by a key never comes back wider, and is otherwise kept exactly."""

import os

from tests.support.terminal import Terminal, ask
from tests.support.waiting import until

BYPASS = ("--", "--dangerously-skip-permissions")


def marks(machine):
    folder = f"{machine.paths.session_state(1)}/keys"
    return os.listdir(folder) if os.path.isdir(folder) else []


def mode_after_power_cut(machine):
    before = machine.status("api")
    machine.power_cut()
    machine.resumed("api", before, state="idle")
    return machine.log("api", "start")[-1]["mode"]


def test_keys_that_nobody_has_seen_the_effect_of_bring_the_narrowest_mode(machine):
    machine.agent("api", "--lease", "work", *BYPASS)
    machine.systemctl("stop", "hostagent-watchdog")
    with Terminal(machine) as terminal:
        terminal.type(f"tmux -S {machine.paths.socket('api')} attach")
        terminal.shows("bypass permissions on")
        assert not marks(machine)
        terminal.send(b"\x1b[Z")
        until(lambda: machine.log("api", "mode"), "the key to arrive")
        assert marks(machine)
        machine.power_cut()
    nudge = until(lambda: machine.prompts("api")[1:], "the nudge")[0]
    start = machine.log("api", "start")[-1]
    assert (start["mode"], any("dangerously" in word for word in start["argv"])) == ("plan", False)
    assert "permission mode" in nudge


def test_a_mode_that_was_read_or_never_touched_is_kept_with_a_client_attached(machine):
    machine.agent("api", *BYPASS)
    machine.systemctl("stop", "hostagent-watchdog")
    with Terminal(machine) as terminal:
        terminal.attach("api")
        assert mode_after_power_cut(machine) == "bypassPermissions"
    machine.systemctl("stop", "hostagent-watchdog")
    with Terminal(machine, "second") as terminal:  # `attach` reads the mode too
        terminal.attach("api")
        terminal.send(b"\x1b[Z")
        terminal.shows("auto mode on")
        until(lambda: not marks(machine), "attach to read the mode")
        assert mode_after_power_cut(machine) == "auto"
    machine.systemctl("stop", "hostagent-watchdog")
    machine.press("api", "BTab")
    assert marks(machine)
    until(lambda: "manual mode on" in machine.screen("api"), "the new mode")
    machine.systemctl("start", "hostagent-watchdog")
    until(lambda: not marks(machine), "the watchdog to read the mode")
    assert mode_after_power_cut(machine) == "default"


def test_every_key_and_click_still_arrives_and_the_pane_gets_its_size_back(machine):
    machine.agent("api")
    with Terminal(machine, columns=45, rows=30) as terminal:
        terminal.attach("api")
        terminal.send("hé;\x1b[A\x01".encode())
        terminal.send(b"\x1b[200~two\rlines\x1b[201~")
        machine.run("sh", "-c", rf"printf '\033[?1000h\033[?1006h' >{ask(machine, 'api', '#{pane_tty}')}")
        until(lambda: ask(machine, "api", "#{mouse_sgr_flag}") == "1", "the pane to ask for the mouse")
        terminal.send(b"\x1b[<0;3;3M\x1b[<0;3;3m\x1b[O\x1b[I!")  # a click, and a change of focus
        typed = until(lambda: (x := "".join(x["text"] for x in machine.log("api", "input"))).endswith("!") and x)
        assert typed.endswith("hé;\x1b[A\x01\x1b[200~two\rlines\x1b[201~\x1b[<0;3;3M\x1b[<0;3;3m!")
        assert ask(machine, "api", "#{pane_width}") == "45"
        terminal.detach()
        until(lambda: ask(machine, "api", "#{pane_width}x#{pane_height}") == "160x48", "the pane's own size")
        terminal.attach("api", "--read-only")
        until(lambda: ask(machine, "api", "#{pane_width}") == "45", "the client's size")
    until(lambda: ask(machine, "api", "#{pane_width}x#{pane_height}") == "160x48", "the pane's own size")


def test_quitting_by_keys_keeps_the_mode(machine):
    machine.agent("api", *BYPASS)
    machine.type("api", "/exit")
    machine.wait("api", state="finished")
    machine.cli("start", "api")
    assert until(lambda: machine.log("api", "start")[1:], "the next run")[0]["mode"] == "bypassPermissions"
