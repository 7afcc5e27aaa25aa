"""What a session's environment is, before and after a boot."""

import os
import shutil
import sys
from pathlib import Path

from tests.support.user import STANDIN

# How `asdf exec NAME` chooses: by the nearest file of versions, from the working directory upwards.
ASDF_EXEC = """shift
folder=$PWD file=${ASDF_TOOL_VERSIONS_FILENAME:-.tool-versions}
until [ -f "$folder/$file" ]; do
    [ -n "$folder" ] || { echo "No version is set for command $1" >&2; exit 126; }
    folder=${folder%/*}
done
read -r tool version <"$folder/$file"
PATH=${ASDF_DATA_DIR:-$HOME/.asdf}/installs/$tool/$version/bin:$PATH exec "$@"
"""


def environments(machine, name):
    return [start["env"] for start in machine.log(name, "start")]


def install_node(machine, prefix):
    """Lay out a Node installation with the stand-in as a global npm package. Python plays the part of Node."""
    script = prefix / "lib/node_modules/@anthropic-ai/claude-code/cli.js"
    machine.write(script, "#!/usr/bin/env node\n" + STANDIN.read_text())
    script.chmod(0o755)
    (prefix / "bin").mkdir()
    (prefix / "bin/node").symlink_to(Path(sys.executable).resolve())
    (prefix / "bin/claude").symlink_to(os.path.relpath(script, prefix / "bin"))
    (machine.bin / "claude").unlink(missing_ok=True)


def test_nvms_version_is_found_after_boot_and_named_when_it_is_gone(machine):
    nvm = machine.home / ".config/nvm"
    install_node(machine, prefix := nvm / "versions/node/v24.11.1")
    path = f"{prefix}/bin:{machine.bin}"
    before = machine.agent("api", env={"PATH": f"{path}:/usr/bin", "NVM_DIR": str(nvm), "NVM_BIN": f"{prefix}/bin"})
    machine.reboot()
    machine.wait("api", state="idle", conversation=before["conversation"])
    assert environments(machine, "api")[-1]["NVM_DIR"] == str(nvm)
    shutil.rmtree(prefix)
    machine.reboot()
    failed = machine.wait("api", state="failed", conversation=before["conversation"])
    assert "its program claude is not on its PATH" in failed["detail"]
    assert path in failed["detail"]


def test_asdfs_shims_find_the_projects_version_after_boot(machine):
    data, project = machine.home / ".local/share/asdf", machine.home / "project"
    install_node(machine, data / "installs/nodejs/24.11.1")
    machine.program("asdf", ASDF_EXEC)
    for name in ("node", "claude"):
        machine.write(shim := data / "shims" / name, f'#!/usr/bin/env bash\nexec asdf exec "{name}" "$@"')
        shim.chmod(0o755)
    machine.write(project / ".versions", "nodejs 24.11.1\n")
    shell = {"ASDF_DATA_DIR": str(data), "ASDF_TOOL_VERSIONS_FILENAME": ".versions"}
    before = machine.agent("api", "-C", project, env=shell | {"PATH": f"{data}/shims:{machine.env['PATH']}"})
    machine.reboot()
    machine.resumed("api", before, state="idle", conversation=before["conversation"])
    assert "agents" not in machine.failures()
    machine.wait("api", lambda status: status["version"])


def test_nothing_runs_elsewhere_while_the_directory_is_gone(machine):
    directory = machine.work / "project"
    directory.mkdir()
    before = machine.agent("api", "-C", directory)
    directory.rmdir()
    machine.reboot()
    assert str(directory) in machine.wait("api", state="failed")["detail"]
    directory.mkdir()
    machine.wait("api", state="idle", conversation=before["conversation"])
    assert [start["cwd"] for start in machine.log("api", "start")] == [str(directory)] * 2


def test_a_parent_agents_markers_are_dropped_and_its_config_folder_is_kept(machine):
    config = str(machine.home / "other-config")
    markers = {
        "CLAUDECODE": "1",
        "CLAUDE_CODE_CHILD_SESSION": "1",
        "TMUX": "/outer,1,0",
        "SSH_AUTH_SOCK": "/login/agent",
    }
    machine.systemctl("set-environment", "CLAUDECODE=1", "FROM_MANAGER=yes")
    before = machine.agent("api", env={**markers, "CLAUDE_CONFIG_DIR": config, "UNRELATED": "x", "LC_TIME": "C"})
    assert environments(machine, "api")[0]["FROM_MANAGER"] == "yes"
    machine.reboot()
    machine.wait("api", state="idle", conversation=before["conversation"])
    for env in environments(machine, "api"):
        assert [name for name, value in markers.items() if env.get(name) == value] == []
        assert (env["CLAUDE_CONFIG_DIR"], env["LC_TIME"], env["HOSTAGENT_SESSION"]) == (config, "C", "api")
        assert "UNRELATED" not in env


def test_the_managers_credential_never_goes_to_a_sessions_base_url(machine):
    machine.systemctl("set-environment", "ANTHROPIC_API_KEY=the-managers")  # after the watchdog has started
    machine.agent("proxied", env={"ANTHROPIC_BASE_URL": "http://127.0.0.1:1"})
    machine.agent("plain")
    assert "ANTHROPIC_API_KEY" not in environments(machine, "proxied")[0]
    assert environments(machine, "plain")[0]["ANTHROPIC_API_KEY"] == "the-managers"


def test_values_are_never_shown_an_env_file_is_never_copied_and_rm_erases(machine):
    machine.write(machine.work / "secrets.env", "FROM_FILE=first-in-file\n")
    env = {"ANTHROPIC_AUTH_TOKEN": "hidden-token", "NAMED": "hidden-named"}
    added = machine.cli("add", "api", "--agent", "claude", "--env", "NAMED", "--env-file", "secrets.env", env=env)
    assert (len(added.stdout.splitlines()), "ANTHROPIC_AUTH_TOKEN" in machine.status("api")["env"]) == (1, True)
    machine.write(machine.work / "secrets.env", "FROM_FILE=second-in-file\n")
    machine.cli("restart", "api")
    assert [(x["FROM_FILE"], x["NAMED"]) for x in environments(machine, "api")] == [
        ("first-in-file", "hidden-named"),
        ("second-in-file", "hidden-named"),
    ]
    shown = [
        added.stdout,
        machine.journal(),
        machine.scrape(),
        machine.systemctl("show", "hostagent-session@api").stdout,
    ]
    shown += [
        machine.cli(verb, "api", *json).stdout
        for verb in ("status", "explain", "events", "ls")
        for json in ([], ["--json"])
    ]
    assert [text for text in shown if "hidden-" in text or "-in-file" in text] == []

    def holding(text):
        kept = [
            x for folder in (machine.paths.state, machine.paths.runtime) for x in Path(folder).rglob("*") if x.is_file()
        ]
        return [path for path in kept if text in path.read_bytes()]

    assert holding(b"-in-file") == []
    for folder in (machine.paths.state, machine.paths.runtime):
        assert [x for x in (Path(folder), *Path(folder).glob("store.db*")) if x.stat().st_mode & 0o077] == []
    machine.cli("rm", "api")
    assert holding(b"hidden-") == []


def test_verbs_find_the_store_without_the_variables_that_setup_had(fresh_machine):
    machine = fresh_machine
    machine.env["XDG_STATE_HOME"] = str(machine.root / "state 100%")
    machine.boot()
    machine.cli("add", "api", "--lease", "é", "--", "sleep", "1000")
    as_cron = {"XDG_STATE_HOME": None, "LANG": None, "LC_ALL": "C"}
    assert "owes é" in machine.cli("ls", env=as_cron).stdout
    assert "●" in machine.cli("status", "api", env=as_cron).stdout
    elsewhere = machine.cli("add", "other", env={"XDG_STATE_HOME": str(machine.root / "wrong")}, check=False)
    assert (elsewhere.returncode, "serves the store in" in elsewhere.stderr) == (1, True)


def account(machine, name):
    """The latest run's variables that say who asks, and where."""
    env = environments(machine, name)[-1]
    return {key: env[key] for key in env if key.startswith(("ANTHROPIC_", "AWS_", "CLAUDE_CODE_USE_", "HTTPS_"))}


def test_a_key_from_another_place_never_goes_to_the_shells_base_url(machine):
    shell = {"ANTHROPIC_BASE_URL": "http://127.0.0.1:1", "ANTHROPIC_AUTH_TOKEN": "the-shells"}
    machine.write(machine.work / "key.env", "ANTHROPIC_API_KEY=other\n")
    machine.agent("file", "--env-file", "key.env", env=shell)
    machine.agent("option", "--env", "ANTHROPIC_API_KEY=other", env=shell)
    assert account(machine, "file") == account(machine, "option") == {"ANTHROPIC_API_KEY": "other"}
    split = machine.cli("set", "file", "--env", "ANTHROPIC_BASE_URL", env=shell, check=False)
    assert (split.returncode, "its account is split" in split.stderr) == (2, True)


def test_what_selects_a_cloud_account_and_its_proxy_outlasts_a_boot(machine):
    shell = {"CLAUDE_CODE_USE_BEDROCK": "1", "AWS_PROFILE": "x", "AWS_REGION": "y", "HTTPS_PROXY": "http://127.0.0.1:1"}
    before = machine.agent("api", env=shell)
    machine.reboot()
    machine.resumed("api", before, state="idle")
    assert account(machine, "api") == shell


def test_one_command_rotates_a_key_and_erases_the_old_one(machine):
    url = {"ANTHROPIC_BASE_URL": "http://127.0.0.1:1"}
    for name in ("api", "web"):
        machine.agent(name, env=url | {"ANTHROPIC_AUTH_TOKEN": "old-token"})
    machine.cli("set", "--agent", "claude", "--env", "ANTHROPIC_AUTH_TOKEN", env={"ANTHROPIC_AUTH_TOKEN": "new-token"})
    assert [x for x in Path(machine.paths.state).glob("store.db*") if b"old-token" in x.read_bytes()] == []
    machine.cli("restart", "--all")
    assert account(machine, "api") == account(machine, "web") == url | {"ANTHROPIC_AUTH_TOKEN": "new-token"}


def test_a_sessions_file_rotates_a_key_and_is_then_unchanged_from_any_shell(machine):
    url = {"ANTHROPIC_BASE_URL": "http://127.0.0.1:1"}
    declared = "sessions: {api: {agent: claude, env: {ANTHROPIC_AUTH_TOKEN: %s}}}"
    machine.cli("apply", "-", input=declared % "old-token", env=url | {"ANTHROPIC_AUTH_TOKEN": "old-token"})
    assert machine.json("apply", "-", input=declared % "new-token")["changed"]
    elsewhere = {"ANTHROPIC_BASE_URL": "http://127.0.0.1:2", "ANTHROPIC_AUTH_TOKEN": "new-token"}
    assert not machine.json("apply", "-", input=declared % "new-token", env=elsewhere)["changed"]
    machine.cli("restart", "api")
    assert account(machine, "api") == url | {"ANTHROPIC_AUTH_TOKEN": "new-token"}


def test_an_agent_behind_fnms_link_is_found_after_the_link_has_gone(machine):
    installation, link = machine.home / "fnm/v24", Path(machine.paths.runtime_dir, "fnm_multishells/1_2")
    (installation / "bin").mkdir(parents=True)
    (machine.bin / "claude").rename(installation / "bin/claude")
    link.parent.mkdir()
    link.symlink_to(installation)
    shell = {"PATH": f"{link}/bin:{machine.env['PATH']}"}
    ways = {
        "stored": ["--agent", "claude"],
        "named": ["--agent", "claude", "--env", "PATH"],
        "path": ["--", f"{link}/bin/claude"],
    }
    before = {name: machine.json("add", name, *words, env=shell) for name, words in ways.items()}
    link.unlink()
    machine.reboot()
    for name, status in before.items():
        machine.resumed(name, status, state="idle")


def test_an_env_file_that_is_a_pipe_is_refused_at_once(machine):
    os.mkfifo(machine.work / "pipe")
    refused = machine.cli("add", "api", "--env-file", "pipe", check=False, timeout=20)
    assert (refused.returncode, "not a regular file" in refused.stderr) == (2, True)
