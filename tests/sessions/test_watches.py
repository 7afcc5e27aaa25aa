"""Watched leases on a real user manager, with a stand-in for gh and with the user's own command."""

from tests.support import gh
from tests.support.waiting import until


def lease(machine, name="api"):
    return machine.status(name)["leases"][-1]


def happens(machine, words):
    machine.write(machine.home / gh.STATE_FILE, words)


def news(machine, count, name="api"):
    """Wait until the agent has had this many prompts after its brief, and return them."""
    until(lambda: len(machine.prompts(name)) > count, lambda: machine.cli("status", name, check=False).stdout)
    return machine.prompts(name)[1:]


def test_a_parked_agent_hears_once_of_what_happened_while_the_box_was_down(machine):
    machine.configure("leases: {watch_every: 0.2s}")
    machine.program("gh", gh.SCRIPT)
    machine.agent("reader", prompt=f"[[tool echo {gh.URL}; gh pr view {gh.URL} --json url; echo 'gh pr create']]")
    machine.wait("reader", debts=[], leases=[])
    machine.cli("add", "api", "--agent=claude", "--park-after=0.3s", "--prompt=[[tool gh pr create --fill]]")
    status = machine.wait("api", lambda x: x["leases"] and x["leases"][0]["waits_for"], state="parked")
    assert (status["move"], status["owes_work"], status["needs"]) == ("world", False, [])
    assert [lease(machine)[x] for x in ("key", "waits_for", "stranded", "outcomes")] == [gh.KEY, "CI", False, []]
    assert machine.cli("lease", "take", "--pr", gh.URL, "--session=api", "--rm-when-done").returncode == 0

    machine.power_cut(boot=False)
    happens(machine, "PASSED STRANGER")
    machine.boot()
    machine.event("api", "lease", "waits for review")
    assert (machine.status("api")["state"], len(machine.log("api", "start"))) == ("parked", 1)

    machine.power_cut(boot=False)
    happens(machine, "FAILED CHANGES STRANGER")
    machine.boot()
    (told,) = news(machine, 1)
    assert ('"tests" failed' in told, "reviewer asked for changes" in told, "stranger" in told) == (True, True, False)
    machine.wait("api", state="parked", move="world")
    machine.power_cut()
    happens(machine, "FAILED CHANGES STRANGER CONFLICT")
    assert ["conflict" in x for x in news(machine, 2)] == [False, True]
    assert "failed" not in news(machine, 2)[1]
    assert (machine.events("api", "alarm"), machine.events("api", "nudge")) == ([], [])
    happens(machine, "MERGED")
    until(lambda: machine.cli("status", "api", check=False).returncode == 4, "its removal")
    assert [(x["kind"], x["state"]) for x in machine.receipts("api")][1:] == [("news", "confirmed")] * 2


def test_a_forge_that_cannot_be_asked_is_a_persons_move_and_loses_nothing(machine):
    machine.configure("notify: cat >>notices\nleases: {watch_every: 0.05s}")
    machine.program("gh", gh.SCRIPT)
    other = gh.URL.replace("546", "7")
    machine.agent("api", prompt=f"[[tool gh pr create; echo LOGGED_OUT >~/{gh.STATE_FILE}; echo {other}]]")
    machine.wait("api", needs=["check-failed"], move="person", leases=[])
    until(lambda: "gh auth login" in machine.read(machine.home / "notices"), "the notification")
    assert machine.json("lease", "release", "example/widgets#7")["state"] == "released"
    happens(machine, "PASSED")
    machine.wait("api", lambda x: x["leases"][-1]["waits_for"] == "review", needs=[], move="world")
    happens(machine, "LOGGED_OUT")
    machine.wait("api", needs=["check-failed"], move="person")
    assert (lease(machine)["state"], len(machine.prompts("api"))) == ("open", 1)


def test_a_watch_command_tells_each_output_once_and_max_wakes_stops_it(machine):
    machine.configure("leases: {watch_every: 0.1s, max_wakes: 2}")
    machine.agent("api")
    said, looks = machine.work / "said", machine.work / "looks"

    def says(text):
        machine.write(said, text)
        before = len(machine.read(looks))
        until(lambda: len(machine.read(looks)) > before + 1, "a whole look")

    machine.write(said, "")
    command = 'printf . >>looks; sleep 1000 & echo $! >>left; test "$HOSTAGENT_LEASE" = job && cat said'
    machine.cli("lease", "take", "job", "--session=api", "--watch", command)
    machine.wait("api", lambda x: x["leases"][0]["waits_for"] == "news", move="world")
    says("one\r\n")
    assert news(machine, 1)[0].count("\none\n") == 1
    says("two")
    news(machine, 2)
    says("one")
    assert machine.status("api")["needs"] == []
    says("three")
    machine.wait("api", needs=["too-many-wakes"], move="person")
    machine.cli("lease", "renew", "job")
    assert [x.split("\n")[4] for x in news(machine, 3)] == ["one", "two", "three"]
    said.unlink()
    assert "No such file" in machine.wait("api", needs=["check-failed"])["debts"][0]["detail"]
    assert machine.run("kill", "-0", machine.read(machine.work / "left").split()[0], check=False).returncode


def test_what_cannot_be_watched_is_refused(machine):
    tries = ("take k --watch true", "take --pr https://git.example.invalid/a/b/pull/1", f"take --pr {gh.URL}/files")
    machine.program("gh", gh.SCRIPT)
    machine.agent("api", prompt="[[tool " + "".join(f"hostagent lease {x} 2>>said; " for x in tries) + "]]")
    said = machine.read(machine.work / "said")
    assert ("may not store a command with --watch" in said, "no login for git.example.invalid" in said) == (True, True)
    assert [(x["key"], x["pr"]) for x in machine.json("lease", "ls")] == [(gh.KEY, gh.URL)]
    machine.cli("add", "job", "--", "sleep", "1000")
    for words, cause in (
        (("--session=job", "k", "--watch=true"), "only an agent"),
        (("--session=api",), "needs a key"),
        (("--session=api", "--pr=https://gitlab.example.invalid/a/b/-/merge_requests/1"), "--watch serves"),
        (("--session=api", f"--pr={gh.URL}", "--watch=true"), "both"),
    ):
        refused = machine.cli("lease", "take", *words, check=False)
        assert (refused.returncode, cause in refused.stderr) == (2, True), refused.stderr
