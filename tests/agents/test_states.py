"""Each real agent's state is true after Esc and errors, and with other agents inside it."""

import time

import pytest

from hostagent.service import reports
from tests.agents.rig import HEADLESS, NAME, PATIENCE
from tests.support import gh
from tests.support.waiting import until

pytestmark = pytest.mark.agents


def test_esc_owes_nothing_and_an_error_owes_work(rig):
    if rig.agent == "claude":  # it names a reset time only to a subscriber
        rig.env["CLAUDE_CODE_OAUTH_TOKEN"] = rig.env.pop("ANTHROPIC_AUTH_TOKEN")
    rig.start()
    rig.send("cancelled [[slow 1]] [[hold]]")
    rig.turn("cancelled")
    until(lambda: "REPLY-2" in rig.screen(), "the start of the reply", PATIENCE)
    rig.wait(state="working")
    rig.interrupt()
    rig.wait(state="idle", owes_work=False)
    rig.machine.event(NAME, "turn-cancelled")

    assert rig.machine.cli("send", NAME, "--reply", "[[err 400]]", check=False).returncode == 1
    rig.wait(state="idle", owes_work=True)
    rig.send("[[err 401]]")
    rig.wait(state="blocked", reason="login", owes_work=True)
    rig.ask("the login is back")
    rig.wait(state="idle", owes_work=False)

    resets = time.time() + 2 * 3600
    rig.model.usage_limit(resets)
    rig.send("over the limit")
    status = rig.wait(state="blocked", reason="limit", owes_work=True)
    if rig.agent not in ("copilot", "qwen", "pi"):  # these repeat the mock's message, which has no time in it
        assert reports.wall_of(status["blocked_until"]) == pytest.approx(resets, abs=90)
    assert not rig.nudges()


def test_inner_agents_do_not_speak_for_the_session(rig):
    before = rig.start()
    if rig.agent != "pi":  # which has no subagents
        rig.send("[[delegate]]", "--reply")
        rig.turn("subtask")
        rig.wait(state="idle", conversation=before["conversation"], owes_work=False)

    ended, go = rig.machine.work / "ended", rig.machine.work / "go"
    # Some agents keep their key from the commands that they run, or run them in a login shell.
    keys = " ".join(f"{name}={value}" for name, value in rig.env.items())
    script = f"{keys} {HEADLESS[rig.agent]} </dev/null; touch {ended}; until [ -e {go} ]; do sleep 0.1; done"
    rig.approve(f"[[tool {rig.machine.program('nest', script)}]]")
    until(ended.exists, "the nested agent to end", PATIENCE)
    assert len(rig.model.turns("inner")) == 1
    rig.wait(state="working", conversation=before["conversation"])
    go.touch()
    rig.wait(state="idle", conversation=before["conversation"], owes_work=False)
    until(lambda: rig.machine.receipts(NAME)[-1]["turn"] == "done", "the end of the outer turn")
    assert len(rig.machine.events(NAME, "conversation")) <= 1


def test_a_pull_request_that_it_opens_takes_a_lease(rig):
    program = rig.machine.program("gh", gh.SCRIPT)
    rig.start()
    rig.approve(f"[[tool touch listed; {program} pr view --json url; echo {gh.URL}]]")
    until((rig.machine.work / "listed").exists, "the first command")
    rig.wait(state="idle", leases=[], debts=[])
    rig.approve(f"[[tool touch created; {program} pr create --fill]]")
    status = rig.wait(lambda x: x["leases"], state="idle", move="world", owes_work=False)
    assert [(lease["key"], lease["note"]) for lease in status["leases"]] == [(gh.KEY, gh.URL)]


@pytest.mark.parametrize("agent", ["codex", "copilot", "gemini"], indirect=True)
def test_one_that_is_logged_out_gets_no_prompt(rig):
    for settings in (".codex/config.toml", ".gemini/settings.json"):
        (rig.machine.home / settings).unlink(missing_ok=True)
    rig.env = {name: rig.env[name] for name in ("HOME", "PATH", "LANG", "COPILOT_AUTO_UPDATE") if name in rig.env}
    assert rig.add("--prompt", "the brief", check=False).returncode == 3
    status = rig.wait(state="blocked", reason="login")
    assert [receipt["state"] for receipt in status["receipts"]] == ["queued"]
