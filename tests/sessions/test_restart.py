"""Restart in place, `set`, and parking."""

from tests.support.waiting import until


def test_set_and_restart_keep_the_conversation_and_do_not_brief_again(machine):
    before = machine.agent("api", "--env", "OLD=1", "--lease", "pr-1")
    (machine.work / "elsewhere").mkdir()
    machine.cli("set", "api", "-C", "elsewhere", "--env", "NEW=2", "--unset-env", "OLD", "--", "--model", "opus")
    assert machine.status("api")["pid"] == before["pid"]
    (after,) = machine.json("restart", "api")
    start = machine.log("api", "start")[-1]
    assert (after["conversation"], after["restarts"]) == (before["conversation"], 1)
    assert (start["cwd"], start["argv"][-2:]) == (str(machine.work / "elsewhere"), ["--model", "opus"])
    assert (start["env"].get("OLD"), start["env"]["NEW"]) == (None, "2")
    assert machine.outcomes("api") == ["restarted"]
    assert machine.prompts("api").count("the brief") == 1


def test_when_idle_lets_the_turn_end(machine):
    machine.behave("api", hold=True)
    before = machine.json("add", "api", "--agent", "claude", "--prompt", "long work")
    restarting = machine.spawn("hostagent", "restart", "api", "--when-idle")
    machine.event("api", "restart")
    assert machine.status("api")["pid"] == before["pid"]
    machine.behave("api")
    assert restarting.wait(60) == 0
    after = machine.resumed("api", before, state="idle")
    assert (after["owes_work"], machine.prompts("api")) == (False, ["long work"])


def test_a_bulk_restart_skips_what_is_down_and_halts_at_a_version_that_fails(machine):
    before = {name: machine.agent(name) for name in ("a", "b", "c", "down")}
    machine.cli("stop", "down")
    assert machine.cli("restart", "down", check=False).returncode == 3
    rolled = machine.cli("restart", "--agent", "claude")
    assert "skipping down" in rolled.stderr
    assert "[3/3]" in rolled.stderr
    before = {name: machine.resumed(name, before[name]) for name in "abc"}
    machine.program("claude", "echo the new version is broken; exit 1")
    halted = machine.cli("restart", "--all", check=False)
    assert halted.returncode == 1
    assert "the new version is broken" in halted.stderr
    assert "not restarted: b, c" in halted.stderr
    assert [machine.status(name)["pid"] for name in "bc"] == [before[name]["pid"] for name in "bc"]


def test_a_bulk_restart_asks_first_on_a_terminal(machine):
    before = machine.agent("api")
    declined = machine.run("script", "-qec", "hostagent restart --all", "/dev/null", input="n\n", check=False)
    assert (declined.returncode, "Restart api?" in declined.stdout) == (1, True)
    assert machine.status("api")["pid"] == before["pid"]


def test_an_attended_session_waits_to_be_needed(machine):
    before = machine.agent("api", "--attended", "--lease", "pr-1")
    assert machine.json("restart", "api")[0]["state"] == "parked"
    machine.cli("send", "api", "wake up")
    machine.wait("api", state="idle")
    machine.power_cut()
    machine.wait("api", state="parked", pid=None)
    assert machine.metric("leases_stranded") == 1
    machine.cli("send", "api", "again")
    assert machine.status("api")["conversation"] == before["conversation"]


def test_an_idle_agent_is_parked_and_wakes_in_its_conversation(machine):
    before = machine.agent("api")
    machine.cli("set", "api", "--park-after", "0.5s")
    machine.wait("api", state="parked", pid=None)
    machine.reboot()
    assert machine.cli("send", "api", "[[say awake]]", "--reply").stdout == "awake\n"
    assert machine.log("api", "start")[-1]["conversation"] == before["conversation"]
    assert machine.prompts("api") == ["the brief", "[[say awake]]"]


def test_debts_drafts_clients_and_background_tasks_keep_an_agent_from_being_parked(machine):
    machine.behave("reports", background=True)
    awake = {
        "owes": machine.agent("owes", "--lease", "pr-1"),
        "reports": machine.agent("reports"),
        "task": machine.agent("task", prompt="[[tool setsid sleep 1000 >/dev/null 2>&1 &]]"),
        "draft": machine.agent("draft"),
        "client": machine.agent("client"),
    }
    machine.type("draft", "half", enter=False)
    client = machine.spawn("script", "-qec", "hostagent attach client", "/dev/null", env={"TERM": "xterm"}, stdin=-1)
    machine.wait("client", attached=True)
    for name in awake:
        machine.cli("set", name, "--park-after", "0.2s")
    for name, why in (("task", "background task"), ("draft", "draft"), ("client", "attached")):
        machine.event(name, "waiting", why)
    assert {name: machine.status(name)["pid"] for name in awake} == {name: x["pid"] for name, x in awake.items()}
    machine.tmux("client", "detach-client", "-s", "client")
    client.communicate()
    until(lambda: machine.status("client")["state"] == "parked", "it to be parked once nobody is attached")


def test_rename_waits_for_the_turn_and_keeps_all_else(machine):
    machine.behave("api", hold=True)
    before = machine.json("add", "api", "--agent", "claude", "--prompt", "long work", "--lease", "job")
    machine.cli("add", "sh", "--", "sleep", "1000")
    for words, code in ((["api", "sh"], 2), (["api", "a b"], 2), (["sh", "other"], 3), (["nobody", "x"], 4)):
        assert machine.cli("rename", *words, check=False).returncode == code, words
    machine.cli("rename", "api", "web", "--no-wait")
    assert machine.wait("api", lambda status: status["detail"])["pid"] == before["pid"]
    machine.behave("api")
    until(lambda: machine.log("web", "start"), "the run under the new name")
    after = machine.wait("web", state="idle")
    assert (after["conversation"], [x["key"] for x in after["leases"]]) == (before["conversation"], ["job"])
    assert "it was named api" in machine.events("web", "rename")

    machine.cli("stop", "sh")
    assert machine.json("rename", "sh", "api")["state"] == "stopped"
    machine.cli("start", "api")
    listed = machine.systemctl("list-units", "--plain", "--no-legend", "hostagent-s*@*").stdout.splitlines()
    assert [x.split()[0] for x in listed if "session@" in x] == [
        f"hostagent-session@{x}.service" for x in ("api", "web")
    ]
    assert not [x for x in listed if "@sh." in x]
