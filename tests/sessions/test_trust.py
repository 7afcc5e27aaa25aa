"""Saved trust follows the sessions that need it, whichever verb changes them."""

import json

from tests.support.waiting import until


def trusted(machine):
    projects = json.loads(machine.read(machine.home / ".claude.json") or "{}").get("projects", {})
    return {name for name, entry in projects.items() if entry["hasTrustDialogAccepted"]}


def test_no_verb_trusts_the_home_folder(machine):
    machine.agent("api", "--trust")
    for words, text in (
        (["add", "home", "--agent", "claude", "--trust"], ""),
        (["add", "root", "--agent", "codex", "--trust", "-C", "/", "--env", f"PATH={machine.bin}"], ""),
        (["set", "api", "-C", "."], ""),
        (["apply", "-"], "sessions: {home: {agent: claude, trust: true}}"),
    ):
        machine.program("codex", "exit 1")
        refused = machine.cli(*words, cwd=machine.home, input=text, check=False)
        assert (refused.returncode, "--trust cannot be given" in refused.stderr) == (2, True), refused.stderr
    assert trusted(machine) == {str(machine.work)}


def test_trust_goes_with_each_way_of_not_needing_it_and_the_users_own_stays(machine):
    folders = {name: str(machine.work / name) for name in ("own", "rm", "set", "apply", "done", "undo")}
    machine.run("mkdir", *folders.values())
    own = {"projects": {folders["own"]: {"hasTrustDialogAccepted": True}}}
    machine.write(machine.home / ".claude.json", json.dumps(own))
    for name, folder in folders.items():
        machine.agent(name, "--trust", "-C", folder, *["--lease", "job", "--rm-when-done"] * (name == "done"))
    assert trusted(machine) == set(folders.values())

    machine.cli("rm", "own", "rm")
    assert folders.pop("rm") not in trusted(machine)
    machine.cli("set", "set", "--no-trust")
    assert folders.pop("set") not in trusted(machine)
    machine.cli("apply", "-", input=f"sessions: {{apply: {{agent: claude, directory: {folders['apply']}}}}}")
    assert folders.pop("apply") not in trusted(machine)
    machine.cli("lease", "done", "job")
    until(lambda: trusted(machine) == {folders["own"], folders["undo"]}, lambda: str(trusted(machine)))
    machine.cli("setup", "--undo", "--yes")
    assert trusted(machine) == {folders["own"]}


def test_a_session_below_a_trusted_one_is_launched_to_ask(machine):
    (machine.work / "below").mkdir()
    machine.agent("above", "--trust")
    machine.cli("add", "below", "--agent", "claude", "-C", "below")
    asks = [machine.log(x, "start")[0]["env"].get("CLAUDE_CODE_IGNORE_PERSISTED_TRUST") for x in ("above", "below")]
    assert asks == [None, "1"]
