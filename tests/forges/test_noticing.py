"""However a session opens a pull request, it takes a lease; and one that it has merely read takes none."""

import time

import pytest

from tests.support.waiting import until

pytestmark = pytest.mark.forges

CREATE = "gh pr create --repo acme/app --base main --head fix"
HERE = "\"$(cat <<'EOF'\nIt's {} (see --help)\nEOF\n)\""
WAYS = [
    f'git commit --allow-empty -m {HERE.format("so")} && git push && {CREATE} --title "t" --body {HERE.format("it")}',
    f'git push -u origin "$(git branch --show-current)" && {CREATE} --title "x" --body x',
    f"git push && \\\n  {CREATE} --title x \\\n  --body x",
    f"bash -lc 'PATH=$0; {CREATE} --title x --body x' \"$PATH\"",
    f"GH_TOKEN=$(echo made-up) {CREATE} --title x --body x",
    f"for title in a b; do {CREATE} --title $title --body x; done",
    f"{CREATE} --title x --body x && false",
    "open-pull-request",
]


def add(machine, forge, name, *options):
    variables = [f"--env={x}" for x in forge.env]
    machine.agent(name, *variables, *options, env=forge.env)


def runs(machine, name, command):
    """Have the agent run a command, and return its leases once the forge has been asked."""
    machine.cli("send", name, "--reply", "-", input=f"[[tool {command} ]]")
    status = machine.wait(name, lambda x: len(x["debts"]) == len(x["leases"]))
    return [x["pr"] for x in status["leases"]]


@pytest.mark.parametrize("forge", ["debian"], indirect=True)
def test_every_way_to_run_gh_takes_a_lease(forge, machine):
    machine.program("open-pull-request", f'echo "Opened $({CREATE} --title x --body x), at last."')
    machine.write(machine.home / ".gitconfig", "[user]\nname = A\nemail = a@example.invalid\n")
    machine.run("sh", "-ec", "git init -q --bare ../origin; git init -qb fix; git remote add origin ../origin")
    machine.run("sh", "-ec", "git commit --allow-empty -m first; git push -u origin fix")
    add(machine, forge, "api")
    for way in WAYS:
        before = len(forge.pulls)
        assert runs(machine, "api", way) == [*map(forge.url, forge.pulls)], way
        assert len(forge.pulls) > before, way


@pytest.mark.parametrize("forge", ["newest", "gitea"], indirect=True)
def test_only_the_session_that_made_it_takes_a_lease(forge, machine):
    machine.configure("leases: {watch_every: 0.5s}")
    earlier = forge.url(forge.open("earlier"))
    opened_at = time.time()
    forge.branch("fix")
    add(machine, forge, "api")
    add(machine, forge, "reader")
    until(lambda: time.time() > opened_at + 1, "the forge's clock, which has whole seconds, to move on")
    machine.cli("send", "reader", "[[tool touch begun; until test -e seen; do sleep 0.1; done; cat seen]]")
    until((machine.work / "begun").exists, "the reader's tool")
    others = forge.url(forge.open("theirs", by="reviewer"))
    assert runs(machine, "api", f"echo {earlier}; {forge.create_command('fix')}") == [forge.url(3)]
    machine.write(machine.work / "seen", f"{earlier}\n{others}\n{forge.url(3)}\n{forge.url(99)}.\n")
    machine.wait("reader", state="idle", debts=[], leases=[])

    forge.check(3, "failure")
    until(lambda: "failed" in machine.prompts("api")[-1], "the news")
    assert runs(machine, "api", forge.comment_command(3, "Fixed.") + " >/dev/null") == [forge.url(3)]
    forge.review(3)
    until(lambda: "asked for changes" in machine.prompts("api")[-1], "the review")
    assert not any("commented" in prompt for prompt in machine.prompts("api"))


@pytest.mark.parametrize("forge", ["debian"], indirect=True)
def test_sessions_that_share_an_account_share_a_query(forge, machine):
    machine.configure("leases: {watch_every: 2s}")
    for name in ("one", "two", "three"):
        add(machine, forge, name, "--pr", forge.url(forge.open(name)))
    for _ in range(600):  # a long answer
        forge.comment(3, "stranger")
    forge.comment(3)
    until(lambda: "commented" in machine.prompts("three")[-1], "the news")
    until(lambda: [x.query.count("pullRequest(") for x in forge.requests[-2:]] == [3, 3], "two shared queries")
