"""-H with the verbs that talk to a session. The ssh here runs its command on the same machine."""

import json

import pytest

from tests.support.terminal import Terminal
from tests.support.waiting import until

SSH = '''[ "$1" != -G ] || exit 0
for command; do :; done
echo "$*" >>~/ssh-calls
exec sh -c "$command"'''


@pytest.fixture
def far(machine):
    machine.program("ssh", SSH)
    return lambda *words, **options: machine.cli("-H", "box", *words, **options)


def test_an_agent_is_answered_interrupted_and_read_from_afar(machine, far):
    machine.agent("api", prompt="hunter1 [[hold]]")
    far("send", "api", "--no-wait", "never sent")
    assert [x["state"] for x in json.loads(far("cancel", "api", "--json").stdout)] == ["cancelled"]
    assert "interrupted: api" in far("interrupt", "--all").stdout
    far("send", "api", "[[dialog]] [[say allowed]]")
    machine.wait("api", lambda status: status["question"])
    assert far("answer", "api", "--question", "q999", "--allow", check=False).returncode == 3

    def answered():
        """The question gets a new id once the screen has been read."""
        asked = machine.status("api")["question"]["id"]
        return far("answer", "api", "--question", asked, "--keys", "y", check=False).returncode == 0

    until(answered, "the answer to be taken")
    until(lambda: far("read", "api", "--last").stdout.endswith(" answer: allowed\n"), "the answer")
    assert far("read", "api").stdout == machine.cli("read", "api").stdout
    both = machine.cli("-H", "one,two", "read", "api", "--json").stdout.splitlines()
    assert [x["result"] for x in map(json.loads, both)] == [machine.json("read", "api")] * 2


def test_only_the_user_types_from_afar_and_the_text_is_in_no_command_line(machine, far):
    machine.cli("add", "scratch", "--", "sh")
    far("type", "scratch", "--key", "Enter", "--", "echo 'hunter2 $HOME' é >typed")
    until(lambda: machine.read(machine.work / "typed") == "hunter2 $HOME é\n", "the typed command's output")
    assert "hunter2" not in machine.read(machine.home / "ssh-calls")
    (machine.home / "ssh-calls").unlink()
    machine.agent("api", prompt="[[tool hostagent -H box type scratch x 2>refusal]]")
    assert "an agent may not" in machine.read(machine.work / "refusal")
    assert not (machine.home / "ssh-calls").exists()


def test_a_diff_arrives_byte_for_byte(machine, far):
    machine.run("sh", "-c", "git init -q && git -c user.name=a -c user.email=a@b commit -q --allow-empty -m first")
    machine.cli("add", "scratch", "--no-wait")
    (machine.work / "new").write_bytes(b"caf\xe9\r\n\x1b[1m")
    patch = far("diff", "scratch", input=b"").stdout
    assert b"+caf\xe9\r\n+\x1b[1m" in patch
    assert patch == machine.cli("diff", "scratch", input=b"").stdout


def test_a_terminal_is_asked_before_a_selection_is_interrupted_and_can_show_top(machine, far):
    machine.agent("faraway", "--group", "g", prompt="[[hold]]")
    assert "needs a terminal" in far("top", check=False).stderr
    with Terminal(machine) as terminal:
        terminal.type("hostagent -H box interrupt --all; echo code=$?")
        terminal.shows("[y/N]")
        terminal.type("n")
        terminal.shows("code=1")
        terminal.type("hostagent -H box top --group=g --state idle,working; echo code=$?")
        assert "working" in terminal.shows("faraway")
        terminal.press("q")
        terminal.shows("code=0")
