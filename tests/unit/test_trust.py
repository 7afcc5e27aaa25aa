"""What --trust covers, and when saved trust goes."""

import json
import os

import pytest

from hostagent.agents import storage
from hostagent.host.paths import Paths
from hostagent.model.errors import BadInputError
from hostagent.model.session import History, Run, Session, Spec
from hostagent.service import environment, trust
from hostagent.service.context import Context
from hostagent.store import records
from tests.support.commands import run

ASKS_AGAIN = {"CLAUDE_CODE_IGNORE_PERSISTED_TRUST": "1"}


class Host:
    def __init__(self, root, agent):
        self.home, self.agent, self.storage = root / "home", agent, storage.trust(agent)
        self.project = self.home / "project"
        (self.project / "sub").mkdir(parents=True)
        self.env = {"HOME": str(self.home)}
        self.file = self.storage.state_file(self.env)
        self.context = Context(Paths(str(self.home), f"{root}/config", f"{root}/state", f"{root}/run"))

    def spec(self, directory, trusting=True, args=()):
        return Spec(self.agent, str(directory), self.agent, args, trust=trusting)

    def store(self, name, spec, runs=0):
        return records.create(self.context.db, Session(0, name, history=History(runs)), spec)

    def add(self, name, *definition):
        trust.check(self.context, spec := self.spec(*definition), self.env)
        return self.launch(self.store(name, spec).name)

    def launch(self, name):
        return trust.grant(self.context, records.named(self.context.db, name), self.env)

    def change(self, name, **parts):
        record = records.named(self.context.db, name)
        records.save(self.context.db, record, record._replace(**parts))

    def remove(self, name):
        records.delete(self.context.db, records.named(self.context.db, name), keep_receipts=False)
        trust.withdraw_unneeded(self.context)

    def trust_by_hand(self, directory):
        self.storage.set_trust(self.file, str(directory), True)

    def trusted(self):
        return list(self.storage.trusted(self.file))


@pytest.fixture(params=storage.SAVING_TRUST)
def host(request, tmp_path, monkeypatch):
    made = Host(tmp_path, request.param)
    monkeypatch.setattr(environment, "_own", lambda: made.env)
    return made


claude = pytest.mark.parametrize("host", ["claude"], indirect=True)
copilot = pytest.mark.parametrize("host", ["copilot"], indirect=True)


def test_the_home_folder_what_holds_it_and_a_shared_folder_are_refused(host):
    (host.project / "link").symlink_to(host.home)
    (host.project / "sub").chmod(0o1777)
    for directory in (host.home, host.home.parent, "/", host.project / "link", host.project / "sub"):
        with pytest.raises(BadInputError, match="--trust cannot be given"):
            host.add("api", directory)
    assert host.add("api", host.home, False) == {}


def test_trust_ends_with_the_last_session_that_needs_it(host):
    host.add("first", host.project)
    host.add("second", host.project)
    host.remove("first")
    assert host.trusted() == [str(host.project)]
    host.remove("second")
    assert host.trusted() == []
    assert os.stat(f"{host.context.paths.state}/trust/saved.json").st_mode & 0o077 == 0


def test_the_users_own_trust_stays_and_covers_what_the_agent_says(host):
    host.trust_by_hand(host.project)
    host.add("api", host.project)
    assert host.add("below", host.project / "sub", False) == {}
    host.remove("api")
    trust.withdraw_unneeded(host.context, everything=True)
    assert host.trusted() == [str(host.project)]


def test_undo_withdraws_trust_that_is_still_needed_and_a_launch_saves_it_again(host):
    host.add("api", host.project)
    trust.withdraw_unneeded(host.context, everything=True)
    assert host.trusted() == []
    host.launch("api")
    assert host.trusted() == [str(host.project)]


def test_trust_that_a_running_agent_writes_back_is_withdrawn_again(host):
    host.add("api", host.project)
    host.change("api", spec=host.spec(host.project, False), run=Run("token", "", 0, 0, host.agent))
    trust.withdraw_unneeded(host.context)
    assert host.trusted() == []
    host.trust_by_hand(host.project)
    host.change("api", run=None)
    assert (host.launch("api"), host.trusted()) == ({}, [])

    host.trust_by_hand(host.project)  # now it is a person's answer to the dialog
    host.remove("api")
    assert host.trusted() == [str(host.project)]


@claude
def test_claude_asks_below_a_trusted_directory_and_in_its_worktrees(host):
    git = ("git", "-C", host.project, "-c", "user.name=a", "-c", "user.email=a@example.org")
    for words in (["init"], ["commit", "--allow-empty", "-m", "first"], ["worktree", "add", host.home / "tree"]):
        run(*git, *words, env={"HOME": str(host.home), "PATH": os.defpath})
    host.add("api", host.project)
    assert host.add("beside", host.project, False) == {}
    assert host.add("below", host.project / "sub", False) == host.add("tree", host.home / "tree", False) == ASKS_AGAIN
    host.trust_by_hand(host.project / "sub")
    assert host.launch("below") == {}


@claude
def test_trust_for_a_run_that_loads_nothing_of_the_project_serves_no_other(host):
    host.add("review", host.project, True, ("--setting-sources", "user"))
    assert host.add("look", host.project, False) == ASKS_AGAIN


@copilot
def test_copilot_cannot_be_made_to_ask_so_it_is_refused_below_a_trusted_directory(host):
    host.add("earlier", host.project / "sub", False)
    host.add("api", host.project)
    for start in (lambda: host.add("below", host.project / "sub", False), lambda: host.launch("earlier")):
        with pytest.raises(BadInputError, match=f"another session has --trust for {host.project}"):
            start()
    host.remove("api")
    assert host.launch("earlier") == {}


def test_trust_in_the_home_folder_from_before_the_list_covers_no_other_session_and_ends(host):
    host.store("old", host.spec(host.home), runs=1)
    host.trust_by_hand(host.home)
    assert host.launch("old") == {}
    host.store("other", host.spec(host.project, False))
    if host.agent == "claude":
        assert host.launch("other") == ASKS_AGAIN
    else:
        with pytest.raises(BadInputError, match="another session has --trust"):
            host.launch("other")
    host.remove("old")
    assert host.trusted() == []


@claude
def test_trust_from_before_the_list_is_told_from_an_answer_to_the_dialog(host):
    saved, answered = {"hasTrustDialogAccepted": True}, {"hasTrustDialogAccepted": True, "allowedTools": []}
    projects = {str(host.project): saved, str(host.project / "sub"): answered}
    (host.home / ".claude.json").write_text(json.dumps({"projects": projects}))
    for number, directory in enumerate(projects):
        host.store(f"old{number}", host.spec(directory), runs=1)
    trust.withdraw_unneeded(host.context)
    host.remove("old0")
    host.remove("old1")
    assert host.trusted() == [str(host.project / "sub")]


def test_a_state_file_that_cannot_be_read_is_left_alone_and_tried_again(host):
    host.add("api", host.project)
    os.rename(host.file, host.home / "good")
    with open(host.file, "w") as file:
        file.write("{broken")
    host.remove("api")
    os.rename(host.home / "good", host.file)
    trust.withdraw_unneeded(host.context)
    assert host.trusted() == []


@copilot
def test_trust_keeps_the_rest_of_copilots_state(host):
    config = host.home / ".copilot/config.json"
    config.parent.mkdir()
    config.write_text('// Managed automatically.\n{"url": "https://x//y", "trustedFolders": ["/other"]}')
    host.add("api", host.project)
    comment, _, state = config.read_text().partition("\n")
    assert comment == "// Managed automatically."
    assert json.loads(state) == {"url": "https://x//y", "trustedFolders": ["/other", str(host.project)]}
