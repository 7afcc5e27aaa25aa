"""set, on one session and on many."""

from pathlib import Path


def test_one_command_rotates_a_key_and_the_old_one_is_erased(machine):
    old = {"ANTHROPIC_AUTH_TOKEN": "the-old-key", "ANTHROPIC_BASE_URL": "http://127.0.0.1:1"}
    for name in ("a", "b"):
        machine.agent(name, "--group", "g", env=old)
    machine.cli("add", "web", "--", "sleep", "1000")
    said = machine.cli(
        "set", "--group", "g", "--env", "ANTHROPIC_AUTH_TOKEN", env={"ANTHROPIC_AUTH_TOKEN": "the-new-key"}
    )
    assert said.stdout.splitlines() == [
        *(f"{name} is changed from its next run: ANTHROPIC_AUTH_TOKEN is replaced" for name in "ab"),
        "to apply it now: hostagent restart a b",
    ]
    kept = (x for folder in (machine.paths.state, machine.paths.runtime) for x in Path(folder).rglob("*"))
    assert [path for path in kept if path.is_file() and b"the-old-key" in path.read_bytes()] == []
    machine.cli("restart", "a")
    assert machine.log("a", "start")[-1]["env"].items() >= {**old, "ANTHROPIC_AUTH_TOKEN": "the-new-key"}.items()
    assert (machine.status("web")["group"], "ANTHROPIC_AUTH_TOKEN" in machine.status("web")["env"]) == (None, False)


def test_a_selection_is_changed_whole_or_not_at_all(machine):
    machine.agent("api")
    machine.cli("add", "web", "--", "sleep", "1000")
    refused = machine.cli("set", "--all", "--park-after", "1h", check=False)
    assert (refused.returncode, "cannot change web" in refused.stderr, machine.events("api", "set")) == (2, True, [])
    assert machine.json("set", "web", "--group", "g")["changes"] == ["group is g (it was off)"]
    assert [x["changes"] for x in machine.json("set", "api", "web", "--group", "g")] == [
        ["group is g (it was off)"],
        [],
    ]


def test_variables_that_a_shell_keeps_for_itself_reach_the_program(machine):
    machine.write(machine.work / "vars", "UID=1234\nEUID=5\nPPID=6\nSHELLOPTS=x\nOPTIND=abc\nIFS=/\nOTHER=fine\n")
    machine.cli("add", "job", "--env-file", "vars", "--", "sleep", "1000")
    environ = Path(f"/proc/{machine.status('job')['pid']}/environ").read_text().split("\0")
    assert set((machine.work / "vars").read_text().split()) <= set(environ)


def test_a_limit_that_cannot_be_enforced_says_so_at_once(machine):
    said = machine.cli("add", "job", "--memory-max", "1G", "--", "sleep", "1000").stderr
    assert ("memory limit is stored but cannot be enforced" in said) == ("limits" in machine.failures())
