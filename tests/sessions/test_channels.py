"""A native channel carries a prompt at most once, and a run without one falls back to the terminal."""

from pathlib import Path

import pytest

from tests.sessions.test_delivery import receipt, typed
from tests.support.waiting import until


def native(machine, how="well"):
    machine.behave("api", native=how)
    machine.agent("api")
    (folder,) = Path(machine.paths.runs).iterdir()
    (folder / "channel.typing").write_text("no")  # as Claude Code's mod does in a mode that asks for permission
    return machine.wait("api", channel="native")


def channel_checks(machine):
    return [
        (x["result"], x["detail"]) for x in machine.json("doctor", check=False)["checks"] if x["check"] == "channels"
    ]


def test_a_native_prompt_passes_a_draft_and_the_setting_turns_it_off(machine):
    native(machine)
    machine.type("api", "half a line", enter=False)
    machine.cli("send", "api", "--reply", "natively")
    assert (typed(machine, "api").endswith("half a line"), "half a line" in machine.screen("api")) == (True, True)
    assert channel_checks(machine) == [("ok", "1 native, 0 terminal")]

    machine.configure("prompts: {native: false}")
    machine.cli("restart", "api")
    machine.cli("send", "api", "pasted")
    assert (machine.status("api")["channel"], "pasted" in typed(machine, "api")) == ("terminal", True)
    assert machine.prompts("api") == ["the brief", "natively", "pasted"]


@pytest.mark.parametrize(("how", "state", "arrived"), [("dying", "unconfirmed", []), ("unheard", "confirmed", ["one"])])
def test_a_channel_that_dies_on_a_prompt_never_has_it_typed(machine, how, state, arrived):
    native(machine, how)
    machine.cli("send", "api", "--no-wait", "--id", "one", "one")
    receipt(machine, "api", "one", state)
    machine.cli("send", "api", "two")
    assert (machine.prompts("api"), machine.status("api")["channel"]) == (["the brief", *arrived, "two"], "terminal")
    (result, detail), _ = channel_checks(machine)
    assert (result, detail.startswith("no native channel for api: ")) == ("warning", True)


def test_a_watchdog_that_is_killed_during_an_order_sends_nothing_again(machine):
    native(machine)
    machine.behave("api", native="deaf")
    machine.cli("send", "api", "--reply", "the last that it hears")
    machine.cli("send", "api", "--no-wait", "--id", "one", "one")
    receipt(machine, "api", "one", "sent")
    until(lambda: machine.run("sh", "-c", f"ls {machine.paths.runs}/*/order.*", check=False).stdout, "the order")
    machine.kill(machine.watchdog_pid())
    machine.behave("api", native="well")
    machine.cli("send", "api", "two")
    assert machine.prompts("api") == ["the brief", "the last that it hears", "one", "two"]
