"""A session that owes work is set going again, and one that owes nothing is left alone."""

import json

import pytest

from tests.support.waiting import until

DIALOGS = {
    "trust": {"first_screen": "Trust this folder?\n❯ No, exit\nenter to confirm · esc to cancel"},
    "update": {"first_screen": "Update available!\n❯ Update now\nPress enter to continue"},
    "permission": {"then_screen": "Do you want to proceed?\n❯ 1. Yes"},
    "summary": {"then_screen": "This session is 2d old\n❯ Resume from summary\nEnter to confirm · Esc to cancel"},
    "never-seen": {"then_screen": "A wizard has appeared. [Proceed]"},
}


def nudges(machine, name):
    return [text for text in machine.prompts(name) if text.startswith("This is hostagent")]


def nudged(machine, name, times=1):
    until(lambda: len(nudges(machine, name)) >= times, lambda: f"nudge {times}\n{machine.cli('events', name).stdout}")
    return nudges(machine, name)


def test_only_the_session_with_an_open_lease_is_nudged_and_it_stays_resumed_idle_until_a_real_turn(machine):
    machine.agent("owes", "--lease", "pr-1", "--note", "waiting for CI")
    machine.agent("finished", "--lease", "pr-2")
    machine.agent("free")
    machine.cli("lease", "done", "pr-2")
    machine.behave("owes", fail="server_error")
    machine.configure("nudge: {retry_after: 1h}")
    machine.reboot()
    (text,) = nudged(machine, "owes")
    assert all(part in text for part in ("shut down", "pr-1 (waiting for CI)", "still needed"))
    for name in ("finished", "free"):
        machine.event(name, "no-nudge", "owes no work")
        machine.wait(name, state="idle", resumed_idle=True)
        assert (machine.prompts(name), machine.log(name, "start")[-1]["stdin"]) == (["the brief"], None)
    machine.wait("owes", state="idle", resumed_idle=True)
    machine.systemctl("restart", "hostagent-watchdog")
    assert machine.metric("session_resumed_idle", session="owes") == 1
    assert machine.metric("nudges_total", cause="resumed") == 1
    machine.behave("owes")
    machine.cli("send", "owes", "carry on", "--reply")
    assert machine.metric("session_resumed_idle", session="owes") == 0
    assert len(nudges(machine, "owes")) == 1


def test_an_ignored_nudge_is_not_repeated(machine):
    machine.configure("prompts: {confirm_within: 1s}")
    machine.agent("api", "--lease", "pr-1")
    machine.behave("api", never_submits=True)
    machine.power_cut()
    machine.event("api", "nudge", "unconfirmed")
    machine.systemctl("restart", "hostagent-watchdog")
    assert machine.metric("session_resumed_idle", session="api") == 1
    assert len(machine.receipts("api", "nudge")) == 1


def test_an_interrupted_turn_owes_work_and_a_cancelled_one_does_not(machine):
    machine.agent("cut", prompt="[[hold]]")
    machine.agent("cancelled", prompt="[[hold]]")
    machine.systemctl("stop", "hostagent-watchdog")
    machine.press("cancelled", "Escape")
    machine.wait("cancelled", state="idle", owes_work=False)
    machine.power_cut()
    assert "interrupted" in nudged(machine, "cut")[0]
    machine.event("cancelled", "no-nudge", "owes no work")
    machine.wait("cut", state="idle", owes_work=False)


@pytest.mark.parametrize("dialog", DIALOGS)
def test_a_resume_into_a_dialog_gets_no_byte_and_one_nudge_once_it_is_answered(machine, dialog):
    machine.agent("api", "--lease", "pr-1")
    machine.behave("api", **DIALOGS[dialog])
    machine.power_cut()
    machine.wait("api", state="blocked", reason="dialog")
    assert machine.metric("session_blocked", session="api", reason="dialog") == 1
    assert [x for x in machine.log("api", "input") if x["where"] == "dialog"] == []
    assert next(iter(DIALOGS[dialog].values())).split("\n")[0] in machine.cli("explain", "api").stdout
    machine.type("api", "y", enter=False)
    nudged(machine, "api")
    machine.wait("api", state="idle", resumed_idle=False)
    assert len(nudges(machine, "api")) == 1


def test_a_pattern_in_the_settings_mends_an_unrecognised_input_box(machine):
    machine.behave("api", mark="»")
    assert machine.cli("add", "api", "--agent", "claude", "--prompt", "the brief", check=False).returncode == 3
    assert machine.log("api", "input") == []
    assert "»" in machine.json("explain", "api")["screen"]
    machine.configure("screens:\n  claude:\n    empty: '^» *$'\n    draft: '^»'\n")
    until(lambda: machine.prompts("api") == ["the brief"], "the prompt")


@pytest.mark.parametrize("obstacle", ["draft", "copy mode"])
def test_a_nudge_waits_for_a_person_and_says_why(machine, obstacle):
    machine.agent("api", "--lease", "pr-1", "--done-when", "until test -e checked; do sleep 0.05; done; false")
    machine.power_cut()
    machine.wait("api", state="idle")
    if obstacle == "draft":
        machine.type("api", "half a li", enter=False)
    else:
        machine.tmux("api", "copy-mode", "-t", "%0")
    until(lambda: obstacle != "draft" or "half a li" in machine.screen("api"), "the draft")
    (machine.work / "checked").touch()
    machine.event("api", "waiting", obstacle)
    assert obstacle in machine.json("explain", "api")["nudge"]
    assert nudges(machine, "api") == []
    if obstacle == "draft":
        assert "❯ half a li\n" in machine.screen("api")
        machine.press("api", "C-u")
    else:
        assert machine.tmux("api", "display", "-p", "-t", "%0", "#{pane_in_mode}").stdout == "1\n"
        machine.tmux("api", "send-keys", "-t", "%0", "-X", "cancel")
    nudged(machine, "api")


def test_failed_nudges_are_retried_up_to_the_cap_with_the_settings_text(machine):
    machine.configure("nudge:\n  retry_after: 0.05s\n  text: 'This is hostagent for {session}. {what}'")
    machine.agent("api", "--lease", "pr-1")
    machine.behave("api", fail="server_error")
    machine.power_cut()
    machine.event("api", "no-nudge", "3 nudges in a row")
    assert nudges(machine, "api")[1:] == ["This is hostagent for api. Your last turn failed."] * 2
    assert machine.status("api")["resumed_idle"] is True


def test_a_usage_limit_blocks_until_it_resets_and_quoting_one_does_not(machine):
    message = "You've hit your limit · resets in 1s"
    control = machine.agent("control", prompt=f"[[say {message}]]")
    before = machine.agent("api")
    machine.behave("api", fail="rate_limit", fail_message=message)
    machine.cli("send", "api", "work")
    machine.event("api", "turn-failed", "usage limit")
    machine.behave("api")
    assert "blocked: limit" in machine.event("api", "alarm")
    assert "usage limit" in nudged(machine, "api")[0]
    assert machine.log("api", "turn")[-1]["time"] > machine.log("api", "turn")[-2]["time"] + 1
    assert machine.wait("api", state="idle", owes_work=False)["pid"] == before["pid"]
    assert len(nudges(machine, "api")) == 1
    assert machine.status("control") == control | {"version": machine.status("control")["version"]}


def test_a_refused_login_blocks_until_the_credentials_change(machine):
    before = machine.agent("api")
    machine.behave("api", fail="authentication_failed")
    machine.cli("send", "api", "work")
    machine.wait("api", state="blocked", reason="login")
    machine.event("api", "alarm", "blocked: login")
    machine.behave("api")
    assert nudges(machine, "api") == []
    machine.write(machine.home / ".claude/.credentials.json", "{}")
    nudged(machine, "api")
    assert machine.wait("api", state="idle")["pid"] == before["pid"]


def test_a_stall_is_announced_once_and_nudged_only_on_request(machine):
    notices = machine.work / "notices"
    settings = f"stalled_after: 0.5s\nnotify: cat >>{notices}\n"
    machine.configure(settings)
    machine.agent("api", "--lease", "pr-1")
    until(lambda: machine.read(notices), "the notice")
    machine.systemctl("restart", "hostagent-watchdog")
    assert machine.metric("session_stalled", session="api") == 1
    assert [x["name"] for x in machine.json("ls", "--needs-me")] == ["api"]
    machine.cli("stop", "api")
    until(lambda: '"event": "stranded"' in machine.read(notices), "the second notice")
    events = [json.loads(line) for line in machine.read(notices).splitlines()]
    assert [(x["event"], x["session"]["name"]) for x in events][-2:] == [("stalled", "api"), ("stranded", "api")]
    assert len(events) == len(machine.events("api", "alarm"))
    assert nudges(machine, "api") == []
    machine.configure(settings + "nudge: {stalled: true}")
    machine.agent("other", "--lease", "pr-2")
    assert "idle for a while" in nudged(machine, "other")[0]


def test_a_silent_turn_is_left_alone_and_stale_signs_of_work_are_not_believed(machine):
    machine.configure("stalled_after: 0.2s\nnudge: {stalled: true}")
    busy = machine.agent("busy", prompt="[[hold]]")
    machine.cli("lease", "take", "pr-1", "--session", "busy")
    machine.behave("quiet", ticking=True)
    machine.agent("quiet", prompt="[[late]]")
    until(lambda: machine.log("quiet", "turn-end"), "the late hook")
    since, screen = machine.metric("session_idle_since_timestamp_seconds", session="quiet"), machine.screen("quiet")
    until(lambda: machine.screen("quiet") != screen, "the clock to tick")
    assert machine.status("quiet")["state"] == "idle"
    assert machine.metric("session_idle_since_timestamp_seconds", session="quiet") == since
    machine.event("busy", "alarm", "stalled")
    assert machine.wait("busy", state="working")["pid"] == busy["pid"]
    assert [x for x in machine.log("busy", "input") if x["where"] == "turn"] == []
