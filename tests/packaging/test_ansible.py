"""The role, over a real sshd. Ansible logs in as dev, and uses sudo."""

import json
import os
import re

import pytest

from tests.packaging import builds
from tests.packaging.hosts import SERVE, allow_sudo, await_web, exists, need, watchdog
from tests.support import ssh
from tests.support.commands import missing, run, succeeded
from tests.support.installed import add_standin
from tests.support.user import ROOT

pytestmark = pytest.mark.hosts

WEB = f"sessions:\n  web:\n    command: {SERVE}\n"
API = "  api:\n    agent: claude\n    prompt: 'Keep {{ this }} as it is'\n"


@pytest.fixture
def play(box, tmp_path):
    need(ssh.unavailable(), missing("ansible-playbook"))
    allow_sudo(box)
    add_standin(box)
    box.write("/etc/apt/sources.list", "")  # it has no network to refresh an index from
    client = ssh.Client(tmp_path / "ssh")
    client.admit("box", box)
    env = {
        "HOME": str(tmp_path),
        "PATH": f"{client.bin}:{os.defpath}",
        "LC_ALL": "C.UTF-8",
        "ANSIBLE_PIPELINING": "1",
        "ANSIBLE_PYTHON_INTERPRETER": "/usr/bin/python3",
        "ANSIBLE_SSH_ARGS": "-o ControlMaster=no",  # a master would outlive the test
        "ANSIBLE_SSH_TRANSFER_METHOD": "piped",
    }

    def playbook(*options, sessions=None, **variables):
        if sessions:
            (tmp_path / "sessions.yaml").write_text(sessions)
            variables["sessions_file"] = str(tmp_path / "sessions.yaml")
        given = {f"hostagent_{name}": value for name, value in {"package": str(builds.deb()), **variables}.items()}
        site = ROOT / "deploy/ansible/site.yml"
        arguments = ["--inventory", "box,", "--extra-vars", json.dumps(given), *options, site]
        return run("ansible-playbook", *arguments, env=env, cwd=tmp_path, timeout=900, check=False)

    return playbook


def changed(result):
    """The names of the tasks that changed something."""
    return re.findall(r"TASK \[hostagent : (.*?)\] \**\nchanged:", succeeded(result).stdout)


def sessions(box, user):
    found = json.loads(box.root("sudo", "-u", user, "hostagent", "ls", "--json").stdout)
    return {x["name"]: x["pid"] for x in found}


def test_it_sets_a_service_account_up_and_a_second_run_changes_nothing(box, play):
    box.root("useradd", "--create-home", "agents")
    settings = {"metrics": {"listen": "127.0.0.1:19800"}, "notify": "true made-up-token"}
    variables = {"user": "agents", "settings": settings, "sessions": WEB + API}

    assert "Copy the package" in changed(play("--check", **variables))
    assert not exists(box, "/usr/bin/hostagent")

    assert {"Install the deb", "Set hostagent up", "Apply the sessions file"} <= set(changed(play(**variables)))
    await_web(box)
    assert 'session="api"' in box.root("curl", "-s", "127.0.0.1:19800/metrics").stdout
    assert "Keep {{ this }} as it is" in box.read("/home/agents/.config/hostagent/sessions.yaml")
    assert "made-up-token" not in box.root("journalctl").stdout
    before = sessions(box, "agents"), watchdog(box, "agents", "MainPID")
    assert sorted(before[0]) == ["api", "web"]

    assert changed(play(**variables)) == []
    assert (sessions(box, "agents"), watchdog(box, "agents", "MainPID")) == before


def test_it_upgrades_and_prunes_for_the_login_user_and_refuses_bad_settings(box, play):
    succeeded(play(sessions=WEB + API))
    before = sessions(box, "dev")

    refused = play(settings={"stalled_after": "soon"})
    assert refused.returncode != 0 and "stalled_after: a duration looks like" in refused.stdout
    assert not exists(box, "/home/dev/.config/hostagent/config.yaml")

    succeeded(play(package=str(builds.newer_deb("999.0")), sessions=WEB, prune=True))
    assert box.root("hostagent", "--version").stdout == "hostagent 999.0\n"
    assert sessions(box, "dev") == {"web": before["web"]}
