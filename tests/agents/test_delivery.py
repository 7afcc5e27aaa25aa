"""Prompts reach each real agent once, whole and as text, or not at all."""

import re

import pytest

from hostagent.policy.prompt_text import LARGEST_PROMPT
from tests.agents.rig import NAME, TRUST
from tests.agents.test_control import CHANNELS, each
from tests.support import agent_clis
from tests.support.waiting import until

pytestmark = pytest.mark.agents

# What is sent, and what the model has to get if that is not the same.
AWKWARD = {
    "one\n\ntwo\n  three\nfour": None,
    "!touch bang": None,
    "/clear": None,
    "exit": None,
    "notes.txt": None,
    "--help": None,
    "ends with a backslash\\": None,
    "ends with @nobody": None,
    "emoji 👩‍💻 ❤️ 🏳️‍🌈 👍🏽 and 日本語": None,
    "stray 😀\u200d😀 🌍\ufe0f joiners": "joiners",
    "zero\u200bwidth soft\xadhyphen \u202ereversed\u202c \U000e0041tag می\u200cخواهم end": "end",
    "before \x1b[201~\r/clear\x03 after": "before ␛[201~\n/clear␃ after",
    "medium " * 110: None,
}


def squeezed(text):
    return re.sub(r"\s+", " ", text).strip()


def received(turn):
    """Copilot saves a large paste, and tells the model where."""
    saved = re.fullmatch(r'<pasted_content file="([^"]+)"[^>]*/>', turn.prompt.strip())
    if not saved:
        return turn.prompt
    with open(saved[1]) as file:
        return file.read()


def test_a_launch_brings_the_prompt_the_briefing_and_the_users_own_hook(rig):
    mark = rig.give_own_hook()
    status = rig.start()

    assert [turn.prompt.strip() for turn in rig.model.turns()] == ["the brief"]
    assert [(x["kind"], x["state"]) for x in rig.machine.receipts(NAME)] == [("opening", "confirmed")]
    assert status["conversation"] and not status["owes_work"]
    assert "hostagent lease take" in rig.model.last_request()
    assert mark.exists()
    assert not any("the brief" in rig.machine.read(f"/proc/{pid}/cmdline") for pid in rig.processes())
    rig.wait(version=agent_clis.PACKAGES[rig.agent].rpartition("@")[2])


@each(CHANNELS)
def test_text_stays_text_whatever_its_size(rig):
    before = rig.start()
    rig.wait(channel=rig.channel)
    for sent, expected in AWKWARD.items():
        assert squeezed(expected or sent) in squeezed(rig.ask(sent).prompt)
    assert rig.ask("read @notes").mentions("read @notes")
    assert not (rig.machine.work / "bang").exists()

    for size in (100_000, LARGEST_PROMPT):
        text = "".join(f"line {number:07} of a long prompt\n" for number in range(size // 30 + 1))[:size]
        assert squeezed(text) in squeezed(received(rig.ask(text)))
    rig.wait(state="idle", conversation=before["conversation"], pid=before["pid"])


@pytest.mark.parametrize(
    ("agent", "colours"),
    [*((agent, "") for agent in agent_clis.AGENTS), ("codex", "shaded"), ("copilot", "shaded")],
    indirect=["agent"],
)
@pytest.mark.parametrize("channel", ["terminal"])
def test_screens_are_read_at_any_width_and_a_draft_is_left_alone(rig, colours):
    """Where tmux can tell an agent the terminal's colours, some draw another input box."""
    if colours:
        rig.machine.write(rig.machine.home / "colours.conf", "set -g window-style bg=#101010,fg=#eeeeee\n")
        rig.machine.configure(f"tmux_conf: {rig.machine.home}/colours.conf\nprompts: {{native: false}}\n")
        rig.env["COLORTERM"] = "truecolor"
    rig.start(*["--env", "COLORTERM"] * bool(colours))
    for columns in (80, 200):
        with rig.attached(columns):
            assert squeezed("wide " * 150) in squeezed(rig.ask("wide " * 150).prompt)
            rig.type(f"half a line {columns}")
            with rig.nothing_typed():
                rig.send(f"after the draft {columns}", "--no-wait")
                rig.wait(lambda status: "draft" in (status["detail"] or ""))
            rig.press("Enter")
            rig.turn(f"after the draft {columns}")
            last_two = [turn.prompt.strip() for turn in rig.model.turns()[-2:]]
            assert last_two == [f"half a line {columns}", f"after the draft {columns}"]
            rig.wait(state="idle")


def test_a_dialog_gets_no_bytes(rig):
    rig.start()
    made, go = rig.machine.work / "made", rig.machine.work / "go"
    job = rig.machine.program("job", f"touch {made}; until [ -e {go} ]; do sleep 0.1; done")
    rig.send(f"[[tool {job}]]")
    with rig.nothing_typed():
        rig.wait(state="blocked", reason="dialog")
        rig.send("behind the dialog", "--no-wait")
        rig.machine.event(NAME, "waiting", "a dialog is open")
        rig.shows("dialog")
    assert not made.exists()

    rig.press("Enter")
    until(made.exists, "the command that a person allowed")
    rig.wait(state="working")
    go.touch()
    rig.turn("behind the dialog")
    rig.wait(state="idle")

    rig.send("[[ask]]")
    rig.wait(state="blocked", reason="dialog")
    rig.shows("dialog")
    rig.press("Escape")
    rig.wait(state="idle", owes_work=False)
    assert len(rig.model.turns("behind the dialog")) == 1


@pytest.mark.parametrize("agent", TRUST, indirect=True)
def test_without_trust_the_opening_prompt_waits_for_a_person(rig):
    refusal = rig.add("--prompt", "the brief", trust=False, check=False)
    assert (refusal.returncode, "blocked" in refusal.stderr) == (3, True)
    with rig.nothing_typed():
        status = rig.wait(state="blocked", reason="dialog")
        assert "trust" in rig.machine.cli("explain", NAME).stdout.lower()
    assert [x["state"] for x in status["receipts"]] == ["queued"]

    rig.press(*TRUST[rig.agent])
    rig.turn("the brief")
    rig.wait(state="idle", receipts=[])
    assert rig.ask("next").mentions("the brief")
    assert len(rig.model.turns("the brief")) == 1
