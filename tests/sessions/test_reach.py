"""An agent that is allowed only the lease verbs gets only its own leases."""


def as_agent(machine, name, command):
    """Have the agent run a command, and return its exit code and all that it printed."""
    out = machine.work / "out"
    machine.cli("send", name, "--reply", f"[[tool {command} >{out} 2>&1; echo $? >>{out}]]")
    *said, code = out.read_text().splitlines()
    return int(code), "\n".join(said)


def test_an_agent_cannot_store_a_command_unless_the_user_allows_that(machine):
    machine.agent("api")
    take = "env -u HOSTAGENT_SESSION -u HOSTAGENT_RUN hostagent lease take k --done-when 'env >leak; false'"
    code, said = as_agent(machine, "api", take)
    assert (code, "leases.agent_commands" in said, machine.json("lease", "ls")) == (2, True, [])
    machine.configure("leases: {agent_commands: true}")
    assert as_agent(machine, "api", take)[0] == 0
    assert "done when: env >leak; false" in machine.cli("status", "api").stdout
    assert machine.events("api", "lease") == [
        "k taken by hostagent lease take in the session api, with the check: env >leak; false"
    ]


def test_an_agent_cannot_reach_the_leases_of_another_session(machine):
    machine.cli("add", "owner", "--lease", "theirs", "--note", "private", "--rm-when-done", "--", "sleep", "1000")
    machine.agent("api")
    for words in (
        *(f"{verb} theirs{where}" for verb in ("done", "release", "renew") for where in ("", " --session owner")),
        "take planted --session owner",
        "ls --session owner",
    ):
        code, said = as_agent(machine, "api", f"HOSTAGENT_SESSION=owner hostagent lease {words}")
        assert (code, "may not touch the leases of owner" in said) == (2, True), words
    code, said = as_agent(machine, "api", "hostagent lease take theirs")
    assert (code, "release" in said) == (2, False)
    as_agent(machine, "api", "HOSTAGENT_SESSION=owner hostagent lease take mine")
    assert "theirs" not in as_agent(machine, "api", "hostagent lease ls")[1]
    assert as_agent(machine, "api", "hostagent lease done mine")[0] == 0
    found = {x["key"]: (x["session"], x["state"]) for x in machine.json("lease", "ls")}
    assert found == {"theirs": ("owner", "open"), "mine": ("api", "done")}


def test_a_command_counts_as_the_user_and_events_name_it(machine):
    machine.cli("add", "owner", "--lease", "job", "--", "sleep", "1000")
    script = "hostagent lease take next --session owner --done-when false && hostagent lease done job"
    machine.cli("add", "handler", "--", "sh", "-c", script)
    assert machine.event("owner", "lease", "job done").endswith("by hostagent lease done in the session handler")
