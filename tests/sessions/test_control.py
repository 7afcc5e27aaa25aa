"""Answering, interrupting, withdrawing and typing, without attaching."""

import json
from concurrent.futures import ThreadPoolExecutor

from tests.sessions.test_delivery import TRUST, receipt
from tests.sessions.test_reach import as_agent
from tests.support.waiting import until


def asked(machine, kind="permission"):
    return machine.wait("api", lambda x: x["question"] and x["question"]["kind"] == kind)["question"]


def test_a_question_is_shown_everywhere_and_answered_once(machine):
    machine.configure(f"notify: 'cat >>{machine.work}/told'")
    machine.agent("api")
    assert machine.cli("answer", "api", "--allow", check=False).returncode == 3
    machine.cli("send", "api", "[[dialog]]")
    waiter = machine.spawn("hostagent", "wait", "api", "--until", "idle")
    question = asked(machine)
    for verb in (["status", "api"], ["explain", "api"], ["ls"]):
        assert "rm -rf build" in machine.cli(*verb).stdout, verb
    told = until(lambda: machine.read(machine.work / "told"), "the notification")
    assert ("rm -rf build" in told, f"answer api --question {question['id']}" in told) == (True, True)
    assert any("rm -rf build" in line for line in waiter.stderr)

    wrong = [
        ["--question", "q99", "--allow"],
        ["--text", "x"],
        ["--choice", "9"],
        ["--allow", "--deny"],
        ["--keys", "y"],
    ]
    assert [machine.cli("answer", "api", *how, check=False).returncode for how in wrong] == [3, 2, 2, 2, 2]
    assert not machine.log("api", "answered")
    with ThreadPoolExecutor(4) as pool:
        words = ["answer", "api", "--question", question["id"], "--allow"]
        codes = pool.map(lambda _: machine.cli(*words, check=False).returncode, range(4))
    assert sorted(codes) == [0, 3, 3, 3]
    assert waiter.wait(60) == 0
    assert len(machine.log("api", "answered")) == 1
    assert machine.events("api", "answer") == [f"{question['id']} (permission) is allowed by hostagent answer"]
    assert "rm -rf" not in machine.journal()


def test_keys_answer_only_the_screen_that_was_seen(machine):
    machine.behave("api", first_screen=TRUST)
    machine.cli("add", "api", "--agent", "claude", "--prompt", "the brief", check=False)
    question = machine.wait("api", state="blocked")["question"]
    assert "Trust this folder?" in question["text"]
    machine.cli("answer", "api", "--question", question["id"], "--keys", "Down")
    assert machine.cli("answer", "api", "--question", question["id"], "--keys", "y", check=False).returncode == 3
    machine.cli("answer", "api", "--question", machine.status("api")["question"]["id"], "--keys", "y")
    until(lambda: machine.prompts("api") == ["the brief"], "the opening prompt")


def test_an_interrupted_turn_owes_nothing_and_now_goes_first(machine):
    machine.agent("api", prompt="[[hold]]")
    machine.cli("send", "api", "--no-wait", "--id", "kept", "kept")
    machine.cli("send", "api", "--no-wait", "--id", "dropped", "dropped")
    assert [x["state"] for x in machine.json("cancel", "api", "dropped")] == ["cancelled"]
    for _ in range(2):  # the repeat interrupts nothing
        machine.cli("send", "api", "--now", "--id", "now", "urgent [[hold]]")
    assert (machine.prompts("api"), len(machine.log("api", "cancelled"))) == (["[[hold]]", "urgent [[hold]]"], 1)
    assert [machine.cli("cancel", "api", x, check=False).returncode for x in ("now", "nothing")] == [3, 2]
    assert machine.json("interrupt", "--all")[0]["interrupted"]
    receipt(machine, "api", "kept", "confirmed")
    machine.wait("api", state="idle", owes_work=False, needs=[])

    machine.cli("send", "api", "[[err 529]]")
    machine.wait("api", state="idle", owes_work=True)
    machine.cli("interrupt", "api")
    assert not machine.status("api")["owes_work"]


def test_a_slash_command_needs_its_option_and_a_person(machine):
    before = machine.agent("api")
    assert "--command" in machine.cli("send", "api", "--reply", "/clear").stderr
    assert machine.cli("send", "api", "--command", "hello", check=False).returncode == 2
    machine.cli("add", "sh", "--", "sleep", "1000")
    for words in ("send api --no-wait --command /clear", "answer api --allow", "type sh x"):
        code, said = as_agent(machine, "api", f"hostagent {words}")
        assert (code, "an agent may not" in said) == (2, True), words
    assert machine.status("api")["conversation"] == before["conversation"]
    assert machine.json("send", "api", "--command", "/clear")["state"] == "confirmed"
    machine.wait("api", lambda status: status["conversation"] != before["conversation"], state="idle")


def test_text_is_typed_as_it_is(machine):
    machine.cli("add", "cat", "--", "sh", "-c", "cat >typed")
    text = "Enter #{pid} é; -x ;"
    assert machine.cli("type", "cat", "lost", "--key", "NoSuchKey", check=False).returncode == 2
    machine.cli("type", "cat", text, "--key", "Enter", "--key", "C-d")
    machine.wait("cat", state="finished")
    assert machine.read(machine.work / "typed") == f"{text}\n"
    assert machine.cli("type", "cat", "x", check=False).returncode == 3
    machine.agent("api")
    assert machine.cli("type", "api", "x", check=False).returncode == 2
    assert "pid" not in json.dumps(machine.events("cat", "typed"))
