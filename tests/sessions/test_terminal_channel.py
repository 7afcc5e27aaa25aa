"""Prompts, answers and interrupts by keys, where the screen is not what it was."""

from tests.sessions.test_control import asked
from tests.support.waiting import until


def test_the_cursor_finds_an_input_box_that_no_pattern_knows(machine):
    machine.agent("api")
    machine.behave("api", mark="»", cursor=True)
    machine.type("api", "a draft", enter=False)
    until(lambda: "» a draft" in machine.screen("api"), "the new box")
    machine.cli("send", "api", "--no-wait", "next")
    machine.event("api", "waiting", "there is a draft")
    machine.press("api", "C-u")
    until(lambda: machine.prompts("api") == ["the brief", "next"], "the prompt")


def test_an_answer_does_not_reach_a_dialog_that_has_taken_the_place_of_its_own(machine):
    machine.behave("api", second_dialog=True)
    machine.agent("api")
    machine.cli("send", "api", "[[dialog]]")
    first = asked(machine)
    machine.systemctl("stop", "hostagent-watchdog")
    machine.press("api", "Enter")
    until(lambda: "build src" in machine.screen("api"), "the second dialog")
    for how in (["--allow"], ["--keys", "Enter"]):
        assert machine.cli("answer", "api", "--question", first["id"], *how, check=False).returncode == 3
    assert len(machine.log("api", "answered")) == 1
    machine.systemctl("start", "hostagent-watchdog")
    second = machine.wait("api", lambda status: "build src" in str(status["question"]))["question"]
    machine.cli("answer", "api", "--question", second["id"], "--deny", "--text", "keep src")
    until(lambda: machine.prompts("api")[-1] == "keep src", "the reason")
    assert len(machine.log("api", "answered")) == 1


def test_a_prompt_that_returns_to_the_box_after_an_interrupt_is_cleared(machine):
    machine.agent("api")
    machine.cli("send", "api", "[[mute]]")
    machine.cli("send", "api", "--now", "instead")
    until(lambda: machine.prompts("api") == ["the brief", "[[mute]]", "instead"], "the new prompt alone")
