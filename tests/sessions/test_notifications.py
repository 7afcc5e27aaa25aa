"""Alarms reach a person: once for each episode, through failures, restarts and reboots."""

import contextlib
import json
import os
import sqlite3
from pathlib import Path

import pytest

from tests.support import ntfy
from tests.support.waiting import until

# Nothing listens here, in the machine's own network.
DEAD_URL = "json://box:hunter2secret@127.0.0.1:9/hiddenpath"


def notices(machine, name="notices"):
    return [json.loads(line) for line in machine.read(machine.home / name).split("\n")[:-1]]


def told(machine, session, event):
    """Wait for a notification, and return it."""

    def find():
        return next((x for x in notices(machine) if (x["event"], x["session"]["name"]) == (event, session)), None)

    return until(find, lambda: f"{event} of {session} among {[x['message'] for x in notices(machine)]}")


def drained(machine):
    until(lambda: not machine.stored("SELECT id FROM notifications"), "the outbox to be empty")


def fail(machine, name):
    machine.cli("add", name, "--restart", "no", "--", "sh", "-c", "exit 9", check=False)
    machine.event(name, "alarm", "failed")


def test_what_needs_me_is_announced_once_in_words_that_help(machine):
    machine.configure("notify: cat >>notices")
    fail(machine, "nine")
    machine.cli("add", "late", "--lease", "pr-1", "--ttl", "0.1s", "--", "sleep", "1000")
    machine.agent("busy", prompt="[[hold]]")
    machine.cli("send", "busy", "too late", "--no-wait", "--expires", "0.1s")
    told(machine, "busy", "prompt-expired")
    machine.cli("send", "busy", "for this run", "--no-wait")
    machine.cli("lease", "take", "pr-2", "--session", "busy")
    machine.cli("stop", "busy")
    machine.behave("broken", fail="invalid_request", fail_message="no such\nmodel $(touch MARK)")
    machine.agent("broken")
    machine.agent("deaf")
    machine.behave("deaf", never_submits=True)
    hooks = {"UserPromptSubmit": [{"hooks": [{"type": "command", "command": "! grep -q forbidden || exit 2"}]}]}
    machine.write(machine.home / ".claude/settings.json", json.dumps({"hooks": hooks}))
    machine.agent("picky")
    machine.cli("send", "picky", "forbidden", check=False)
    machine.configure("notify: cat >>notices\nprompts: {confirm_within: 0.5s}")
    machine.cli("send", "deaf", "hello", check=False)
    machine.configure("notify: cat >>notices\nprompts: {held_after: 0.2s}\nstalled_after: 0.2s")
    machine.cli("send", "deaf", "behind the draft", "--no-wait")
    expected = {
        ("nine", "failed"),
        ("late", "expired"),
        ("busy", "prompt-expired"),
        ("busy", "prompt-cancelled"),
        ("busy", "stranded"),
        ("broken", "turn-failed"),
        ("broken", "stalled"),
        ("picky", "prompt-rejected"),
        ("deaf", "prompt-unconfirmed"),
        ("deaf", "prompt-held"),
    }
    found = {pair: told(machine, *pair) for pair in expected}
    listed = {(x["name"], need.replace(" ", "-")) for x in machine.json("ls", "--needs-me") for need in x["needs"]}
    assert listed == expected
    host = os.uname().nodename
    nine = found["nine", "failed"]
    assert nine["message"] == f"nine on {host}: failed: the program exited with status 9. Run: hostagent status nine"
    assert (nine["session"]["state"], nine["at"][-1]) == ("failed", "Z")
    assert "(no such model $(touch MARK))" in found["broken", "turn-failed"]["message"]
    assert "no such model" not in machine.journal() + machine.cli("events").stdout
    assert not (machine.home / "MARK").exists()

    machine.systemctl("restart", "hostagent-watchdog")
    machine.cli("start", "nine", check=False)
    until(lambda: len(notices(machine)) > len(expected), "the second failure")
    drained(machine)
    assert [(x["session"]["name"], x["event"]) for x in notices(machine)[len(expected) :]] == [("nine", "failed")]
    assert len({x["id"] for x in notices(machine)}) == len(expected) + 1


@pytest.mark.parametrize("screen", ["first_screen", "then_screen"])
def test_a_crash_loop_with_a_dialog_at_each_start_is_blocked_once_and_a_turn_clears_it(machine, screen):
    machine.configure("notify: cat >>notices\nbackoff: {first: 0.1s, max: 0.1s}\n")
    machine.behave("api", **{screen: "Do you want to proceed?\n❯ 1. Yes\n  2. No"})
    machine.cli("add", "api", "--agent", "claude", check=False)
    status = machine.wait("api", state="blocked")
    told(machine, "api", "blocked")
    for _ in range(2):
        machine.kill(status["pid"])
        status = machine.resumed("api", status, state="blocked")
    machine.behave("api")
    machine.kill(status["pid"])
    assert machine.resumed("api", status, state="idle")["needs"] == ["crash-looping"]
    machine.cli("send", "api", "work", "--reply")
    assert machine.wait("api", state="idle")["needs"] == []
    drained(machine)
    assert [x["event"] for x in notices(machine)] == ["blocked", "crash-looping"]


def test_a_notification_outlasts_failures_its_session_and_a_power_cut(machine):
    machine.configure("notify: cat >>tries; test -e up || { echo the relay is down >&2; exit 7; }\n")
    fail(machine, "nine")
    machine.cli("rm", "nine")
    until(lambda: machine.stored("SELECT id FROM notifications WHERE failures > 1"), "a retry")
    assert machine.events("nine", "notify-failed") == [
        "the notify command exited with status 7; it is tried again with backoff"
    ]
    assert machine.failures() == {
        "notify": "the notify command exited with status 7: the relay is down; 1 notification waits for it"
    }
    assert "relay" not in machine.journal()
    machine.power_cut(boot=False)
    (machine.home / "up").touch()
    machine.boot()
    drained(machine)
    first, *repeats = notices(machine, "tries")
    assert (first["session"]["name"], len(repeats) >= 2) == ("nine", True)
    assert all(x == first for x in repeats)
    assert machine.failures() == {}


def test_a_failing_url_delays_no_other_target_and_stays_secret(machine):
    machine.configure(f"notify: cat >>notices\nnotify_urls: ['{DEAD_URL}']\nnotify_events: [failed]\n")
    machine.cli("add", "late", "--lease", "pr-1", "--ttl", "0.1s", "--", "sleep", "1000")
    machine.event("late", "alarm", "expired")
    fail(machine, "one")
    assert "Connection refused" in machine.event("one", "notify-failed", "URL 1 of notify_urls (json)")
    fail(machine, "two")
    told(machine, "two", "failed")
    assert [x["session"]["name"] for x in notices(machine)] == ["one", "two"]

    tested = machine.cli("doctor", "--test-notification", "--json", check=False)
    results = [(x["result"], x["detail"]) for x in json.loads(tested.stdout)["checks"] if x["check"] == "notify"]
    assert [result for result, _ in results] == ["ok", "failed", "ok", "failed"]
    assert ("2 notifications wait" in results[1][1], "Connection refused" in results[3][1]) == (True, True)
    assert (tested.returncode, notices(machine)[-1]["event"]) == (1, "test")

    shown = [machine.journal(), machine.cli("events").stdout, tested.stdout, tested.stderr]
    shown.append(str(machine.stored("SELECT * FROM notifications")))
    assert [text for text in shown if "hunter2" in text or "hiddenpath" in text] == []
    assert "charset_normalizer" not in Path(f"/proc/{machine.watchdog_pid()}/maps").read_text()


def test_a_mended_target_gets_the_backlog_and_a_removed_one_drops_it(machine):
    machine.configure("notify: exit 1")
    fail(machine, "one")
    machine.event("one", "notify-failed")
    machine.configure("notify: cat >>notices")
    told(machine, "one", "failed")
    machine.configure("notify: exit 2")
    fail(machine, "two")
    machine.event("two", "notify-failed")
    machine.configure("notify: off")
    machine.event("two", "notify-failed", "dropped: its target has been removed")
    drained(machine)
    assert len(notices(machine)) == 1


def test_an_unreadable_record_is_announced_once_however_often_the_watchdog_starts(machine):
    machine.configure("notify: cat >>notices")
    machine.cli("add", "bad", "--", "sleep", "1000")
    machine.systemctl("stop", "hostagent-watchdog")
    with contextlib.closing(sqlite3.connect(machine.paths.store)) as db, db:
        db.execute("UPDATE sessions SET spec = 'nonsense'")
    machine.systemctl("start", "hostagent-watchdog")
    assert told(machine, "bad", "store")["message"].endswith("Run: hostagent doctor")
    machine.systemctl("restart", "hostagent-watchdog")
    fail(machine, "nine")
    drained(machine)
    assert [x["event"] for x in notices(machine)] == ["store", "failed"]


def test_a_lost_store_is_announced(machine):
    machine.configure("notify: cat >>notices")
    machine.cli("add", "web", "--", "sleep", "1000")
    machine.systemctl("stop", "hostagent-watchdog")
    os.unlink(machine.paths.store)
    machine.systemctl("start", "hostagent-watchdog")
    (notice,) = until(lambda: notices(machine), "the notification")
    assert (notice["event"], notice["session"], "found missing" in notice["message"]) == ("store", None, True)


def test_a_url_that_would_go_nowhere_or_elsewhere_is_a_settings_error(fresh_machine):
    wrong = {
        "hunter2secret": "expected an Apprise URL",
        "nosuch://hunter2secret@127.0.0.1/": "cannot parse",
        f"{DEAD_URL}, {DEAD_URL}": "more than one URL",
        "ntfy://localhost-:9/hunter2secret": "public",
        "ntfy://127.0.0.1:9/hunter2secret!?mode=private": "no valid topic",
    }
    fresh_machine.configure("notify_urls:\n" + "".join(f"  - '{url}'\n" for url in [*wrong, DEAD_URL]))
    problems = fresh_machine.failures()["settings"].splitlines()
    for line, (problem, words) in enumerate(zip(problems, wrong.values(), strict=True), 2):
        assert f"config.yaml:{line}: notify_urls: " in problem
        assert (words in problem, "hunter2" in problem) == (True, False)


@pytest.mark.monitoring
def test_a_real_ntfy_server_gets_the_alarm_once_it_is_up_and_lets_the_box_in(machine):
    if reason := ntfy.unavailable():
        pytest.skip(reason)
    server = ntfy.Server(machine)
    machine.configure(f"notify_urls: {ntfy.URL}")
    machine.behave("api", fail="invalid_request", fail_message="café <b>is</b> closed \\n")
    machine.agent("api")
    machine.event("api", "notify-failed", "Connection refused")
    server.start()
    machine.event("api", "notify-failed", "unauthorized")
    server.add_user()
    drained(machine)
    assert "has taken the test" in machine.cli("doctor", "--test-notification", "--json").stdout
    alarm, test = server.messages()
    assert alarm["title"] == f"api on {os.uname().nodename}: turn-failed"
    assert "café <b>is</b> closed \\n" in alarm["message"]
    assert ("Run: hostagent send api" in alarm["message"], "icon" in alarm) == (True, False)
    assert "this is a test" in test["message"]
    logged = machine.journal() + machine.cli("events").stdout
    assert (ntfy.PASSWORD in logged, ntfy.TOPIC in logged) == (False, False)
