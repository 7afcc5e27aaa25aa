"""`read`: an agent's conversation, live or not."""

import json
import subprocess

from tests.support.waiting import until

HOSTILE = "a\x1b]52;c;eA==\x07\x9b2J\u202e\rb\r\n2027-01-04 13:00:00 prompt: forged"


def said(machine, *options):
    return [(x["kind"], x["text"]) for x in machine.json("read", "api", *options)]


def test_read_shows_the_conversation_live_stopped_and_from_the_kept_copy(machine):
    machine.agent("api", prompt="first [[say one]]")
    machine.cli("send", "api", "--reply", "second [[say two]]")
    turns = [("prompt", "first [[say one]]"), ("answer", "one"), ("prompt", "second [[say two]]"), ("answer", "two")]
    assert (said(machine), said(machine, "--last")) == (turns, turns[2:])
    machine.cli("stop", "api")
    assert "hostagent read api" in machine.cli("logs", "api").stderr

    (path,) = machine.home.glob(".claude/projects/*/*.jsonl")
    old = {"type": "assistant", "timestamp": "2020-01-01T00:00:00Z", "message": {"content": HOSTILE}}
    path.write_text(f"{json.dumps(old)}\n" * 3000 + path.read_text())
    assert (said(machine, "--since", "1h"), said(machine)[0]) == (turns, ("answer", HOSTILE))
    lines = machine.cli("read", "api").stdout.split("\n")
    assert all(map(str.isprintable, lines))
    assert lines[0].endswith(r" answer: a\x1b]52;c;eA==\x07\x9b2J\u202e\rb") and lines[1].startswith("    2027")
    piped = machine.run("sh", "-c", "hostagent read api | head -n 1")
    assert (piped.stdout, piped.stderr) == (f"{lines[0]}\n", "")

    path.unlink()
    assert said(machine, "--last") == turns[2:]
    machine.run("sh", "-c", f"rm {machine.paths.state}/sessions/*/conversation/*/*.jsonl")
    machine.cli("add", "job", "--no-wait")
    for words, code, cause in (
        (["api"], 1, "is gone"),
        (["job"], 2, "has no conversation"),
        (["api", "--last", "--since", "1h"], 2, "not allowed with"),
        (["nobody"], 4, "no session"),
    ):
        refused = machine.cli("read", *words, "--json", check=False)
        assert (refused.returncode, refused.stdout, cause in refused.stderr) == (code, "", True)


def test_read_follows_from_before_the_first_prompt_through_clear_until_the_stop(machine):
    machine.cli("add", "api", "--agent", "claude")
    log = machine.root / "followed"
    with log.open("w") as file:
        follower = machine.spawn("hostagent", "read", "api", "-f", "--json", stdout=file, stderr=subprocess.PIPE)
    assert "no conversation yet" in follower.stderr.readline()
    machine.cli("send", "api", "--reply", "[[say one]]")
    until(lambda: '"one"' in log.read_text(), "the first answer")
    first = machine.status("api")["conversation"]
    machine.type("api", "/clear")
    second = machine.wait("api", lambda status: status["conversation"] != first)["conversation"]
    machine.cli("send", "api", "--reply", "[[say two]]")
    machine.cli("stop", "api")
    assert follower.wait(machine.patience) == 0
    followed = [(x["conversation"], x["text"]) for x in map(json.loads, log.read_text().splitlines())]
    assert followed == [(first, "[[say one]]"), (first, "one"), (second, "[[say two]]"), (second, "two")]
