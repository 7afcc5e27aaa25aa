"""Moving in and out, and doctor, in a box. Its PID namespace keeps this machine's processes out of the search."""

import json
import shlex

import pytest

from tests.support.waiting import until

pytestmark = pytest.mark.hosts


@pytest.fixture
def dev(new_dev):
    user = new_dev()
    user.set_up()
    return user


def by_hand(dev, directory, *command):
    """Start an agent in the user's own tmux, and give it a turn."""
    turns = len(dev.log("outside", "turn-end"))
    dev.run("mkdir", "-p", directory)
    dev.run("tmux", "new-session", "-d", "-c", directory, "sh", "-c", f"echo earlier | {shlex.join(command)}")
    until(lambda: len(dev.log("outside", "turn-end")) > turns, "its turn")
    return dev.log("outside", "start")[-1]


def end(dev, pid):
    dev.kill(pid)
    until(lambda: dev.run("kill", "-0", pid, check=False).returncode, "it to end")


def test_the_line_that_discover_prints_moves_an_agent_in_once_it_has_quit(dev):
    dev.agent("my-api")
    assert dev.json("discover") == []
    directory = "/home/dev/it's\x1b[31m/my api"
    flags = ["--session-id", "c-1", "--model", "opus", "--verbose", "a prompt"]
    outside = by_hand(
        dev, directory, "env", "CLAUDE_CONFIG_DIR=/home/dev/work", "ANTHROPIC_API_KEY=hunter2", "claude", *flags
    )
    headless = by_hand(dev, "/home/dev/other", "claude", "-p")
    dev.host.root("tmux", "new-session", "-d", "claude")
    until(lambda: dev.host.root("test", "-e", "/root/standin/outside.log", check=False).returncode == 0, "root's")

    (found,) = dev.json("discover")
    assert (found["pid"], found["conversation"], found["directory"]) == (outside["pid"], "c-1", directory)
    said = dev.cli("discover").stdout
    assert "ANTHROPIC_API_KEY" in said
    assert "hunter2" not in said
    assert "\x1b" not in said

    refused = dev.run("bash", "-c", said, check=False)
    assert (refused.returncode, f"open in process {outside['pid']}" in refused.stderr) == (2, True)
    printing = dev.cli("add", "x", "--agent", "claude", "--conversation", headless["conversation"], check=False)
    assert f"open in process {headless['pid']}" in printing.stderr

    end(dev, outside["pid"])
    dev.run("bash", "-c", said)
    (start,) = dev.log("my-api-2", "start")
    assert (start["conversation"], start["history"], start["cwd"]) == ("c-1", ["earlier\n"], directory)
    assert start["argv"][-3:] == ["--model", "opus", "--verbose"]
    assert dev.json("discover") == []


def test_a_copy_of_a_conversation_in_another_folder_is_not_held(dev):
    by_hand(dev, "/home/dev/api", "claude", "--session-id", "c-1")
    dev.run("cp", "-r", ".claude", "copy")
    dev.cli("add", "api", "--agent", "claude", "--conversation", "c-1", "--env", "CLAUDE_CONFIG_DIR=/home/dev/copy")
    assert dev.status("api")["conversation"] == "c-1"


def test_an_agent_that_was_typed_into_a_shell_session_is_found(dev):
    dev.cli("add", "scratch")
    dev.type("scratch", "claude")
    (found,) = until(lambda: [x for x in dev.json("discover") if x["conversation"]], "the agent")
    assert found["command"] == "hostagent add dev --agent claude -C /home/dev"


def test_undo_leaves_only_the_data_and_its_line_resumes_the_conversation(dev):
    before = dev.agent("api", "--env", "CLAUDE_CONFIG_DIR=/home/dev/work", "--", "--model", "opus")
    undone = json.loads(dev.host.root("hostagent", "setup", "--user", "dev", "--undo", "--json").stdout)
    assert dev.run("kill", "-0", before["pid"], check=False).returncode == 1
    assert dev.run("find", ".config", "-name", "*hostagent*").stdout == ""
    assert dev.host.root("ls", "/var/lib/systemd/linger").stdout == ""
    dev.host.reboot()
    assert dev.run("pgrep", "-f", "entry.py|claude", check=False).stdout == ""

    dev.run("tmux", "new-session", "-d", undone["resume"]["api"])
    (start,) = until(lambda: dev.log("outside", "start"), "the agent")
    assert (start["history"][0].strip(), start["argv"][-2:]) == ("the brief", ["--model", "opus"])
    end(dev, start["pid"])

    dev.set_up()
    dev.cli("start", "api")
    assert dev.status("api")["conversation"] == before["conversation"]


def test_doctor_knows_linger_the_bus_and_limits_that_cannot_be_enforced(dev):
    assert dev.failures() == {}
    dev.cli("add", "big", "--memory-max", "1G")
    dev.host.root("rm", "/var/lib/systemd/linger/dev", "/run/user/1000/bus")
    assert dev.failures().keys() == {"linger", "bus", "limits"}


def test_doctor_notices_an_agent_whose_hooks_never_speak(dev):
    dev.host.write("/opt/deaf/claude", '#!/bin/sh\nHOSTAGENT_RUN= exec /usr/local/bin/claude "$@"\n', mode=0o755)
    dev.agent("heard")
    dev.cli("add", "mute", "--no-wait", "--", "/opt/deaf/claude")
    assert until(lambda: dev.failures(), "a failure") == {
        "hooks": "mute runs, but its hooks have never spoken, so its turns and prompts cannot be followed"
    }
