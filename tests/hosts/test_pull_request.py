"""A pull request from its opening to its merge, with the real Claude Code, in a host that really loses power."""

import pytest

from tests.support import agent_clis, gitea, github, mock_model, repositories
from tests.support.waiting import until

pytestmark = [pytest.mark.hosts, pytest.mark.agents]

KEY = "acme/app#1"
SETTINGS = "notify: cat >>~/told\nleases: {watch_every: 1s}\n"
WORK = "echo fixed >login && git add login && git commit -qm Fix && git push -qu origin HEAD"


@pytest.fixture(params=["gitea", "github"])
def forge(request):
    module, kind = {"gitea": (gitea, gitea.Gitea), "github": (github, github.GitHub)}[request.param]
    if reason := agent_clis.unavailable() or module.unavailable():
        pytest.skip(reason)
    with kind() as made:
        yield made


def clone(dev, forge):
    """Give the user a checkout of the forge's repository. The mock GitHub serves no git, so a bare one stands in."""
    forge.connect(dev)
    if isinstance(forge, gitea.Gitea):
        dev.write(f"{dev.home}/.gitconfig", repositories.CONFIG)
        dev.run("git", "clone", forge.remote, "app")
    else:
        origin = f"{repositories.make(dev, 'app')}.origin"
        forge.head_of = lambda branch: dev.run("git", "-C", origin, "rev-parse", branch).stdout.strip()


def test_an_agent_sleeps_on_its_pull_request_until_there_is_news(forge, new_dev):
    dev = new_dev(binds=[agent_clis.install("claude"), *forge.binds])
    dev.host.root("rm", "/usr/local/bin/claude")
    model, launch = mock_model.serve_in(dev.host), agent_clis.prepare("claude", dev.home, box=dev.host)
    dev.configure(SETTINGS)
    dev.set_up()
    clone(dev, forge)

    def asleep(turns, waits_for=None):
        """Wait until the agent has parked after so many turns, and check that nothing calls for a person."""
        until(lambda: len(model.turns()) >= turns, lambda: dev.cli("status", "fix").stdout, 120)
        parked = dev.wait(
            "fix",
            lambda x: x["leases"] and waits_for in (None, x["leases"][0]["waits_for"]),
            state="parked",
            move="world",
        )
        assert ([x["key"] for x in parked["leases"]], parked["owes_work"], parked["branch"]) == ([KEY], False, "fix")
        assert (len(model.turns()), dev.json("ls", "--needs-me"), dev.read(f"{dev.home}/told")) == (turns, [], "")
        assert [dev.metric(f"session_{name}", session="fix") for name in ("owes_work", "stalled")] == [0, 0]
        return parked

    options = ["-C", "app", "--worktree", "--trust", "--park-after", "1s", "--rm-when-done"]
    options += [f"--env={name}" for name in forge.env]
    brief = f"Fix the login. [[tool {WORK} && {forge.create_command('fix')}]]"
    words = ["add", "fix", "--agent", "claude", *options, "--prompt", brief]
    dev.host.user("hostagent", *words, "--", *launch.args, "--allowedTools", "Bash", env=launch.env | forge.env)
    opened = asleep(1)
    assert [x["path"] for x in dev.json("diff", "fix")["files"]] == ["login"]

    dev.host.power_cut(boot=False)
    forge.check(1, "failure")
    forge.review(1, body="The reviewer's own words.")
    dev.host.up()
    assert asleep(2)["conversation"] == opened["conversation"]
    news = model.turns()[1]
    assert [word for word in ("tests", "failed", "reviewer asked for changes") if word not in news.prompt] == []
    assert (news.mentions("Fix the login"), news.mentions("own words")) == (True, False)

    # A change of what it waits for shows that the forge has been asked again, after a reboot and after the comment.
    dev.host.power_cut(boot=False)
    forge.comment(1, by="stranger")
    forge.check(1, "pending")
    dev.host.up()
    asleep(2, waits_for="CI")

    forge.conflict(1)
    asleep(3)
    assert ("conflict" in model.turns()[2].prompt, model.turns()[2].mentions("stranger")) == (True, False)
    forge.check(1, "success")
    dev.wait("fix", lambda x: x["leases"][0]["waits_for"] != "CI")
    asleep(3)

    forge.resolve(1)
    forge.merge(1)
    until(lambda: dev.json("ls") == [], lambda: dev.cli("events", "fix").stdout)
    assert (dev.json("lease", "ls"), len(model.turns()), dev.read(f"{dev.home}/told")) == ([], 3, "")
    assert dev.run("test", "-e", opened["directory"], check=False).returncode == 1
    assert dev.run("git", "-C", "app", "branch").stdout == "* main\n"
    assert dev.run("git", "-C", "app", "worktree", "list").stdout.count("\n") == 1
    assert dev.host.root("loginctl", "list-sessions", "--no-legend").stdout == ""
