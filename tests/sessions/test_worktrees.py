"""Sessions with a git worktree of their own, and diff."""

import json
import os
from pathlib import Path

import pytest

from tests.support import gh, repositories
from tests.support.waiting import until


@pytest.fixture
def shop(machine):
    return repositories.make(machine)


def sh(machine, directory, script):
    return machine.run("sh", "-ec", script, cwd=directory).stdout


def tree(machine, name):
    return machine.home / ".local/share/hostagent/worktrees" / f"shop-{name}"


def words(name, directory, *options):
    return ["add", name, "-C", directory, "--worktree", *options, "--", "sleep", "1000"]


def branches(machine, shop):
    return sh(machine, shop, "git branch --format='%(refname:short)'").split()


def test_an_agent_works_in_its_own_worktree(machine, shop):
    sh(machine, shop, "echo KEY=1 >.env; echo mine >notes; mkdir build; : >build/big; git branch api")
    setup = 'cat ../.env >>"$HOSTAGENT_SOURCE/../build/set-up"'
    before = machine.agent("api", "-C", f"{shop}/src", "--worktree", "--trust", "--setup", setup)
    top = tree(machine, "api")
    assert (before["directory"], before["branch"]) == (f"{top}/src", "api-2")
    assert sorted(os.listdir(top)) == [".env", ".git", ".gitignore", ".worktreeinclude", "src"]
    assert list(json.loads(machine.read(machine.home / ".claude.json"))["projects"]) == [f"{top}/src"]

    sh(machine, shop, ": >theirs; git add theirs; git commit -qm theirs")
    sh(machine, top, "git switch -qc fix; echo 21 >>src/app; git commit -qam more; git merge -q --no-edit main")
    sh(machine, top, r"printf 'caf\351\n' >'src/new [1]'; rm .worktreeinclude")
    index = sh(machine, top, "git status --porcelain")
    changed = {x["path"]: (x["added"], x["removed"]) for x in machine.json("diff", "api")["files"]}
    assert changed == {".worktreeinclude": (0, 2), "src/app": (1, 0), "src/new [1]": (1, 0)}
    assert "3 files changed" in machine.cli("diff", "api", "--stat").stdout
    sh(machine, shop, f"hostagent diff api | git apply; diff -r src {top}/src; git checkout -q .; git clean -qf src")
    assert sh(machine, top, "git status --porcelain") == index
    header, row = machine.cli("ls", env={"PATH": str(machine.bin)}).stdout.splitlines()  # there is no git to start
    assert row[header.index("BRANCH") :].startswith("fix ")
    assert f"Branch: fix (a worktree of {shop}/src)" in machine.cli("status", "api").stdout

    exported = machine.cli("export").stdout
    assert f"directory: {shop}/src\n" in exported
    assert not machine.json("apply", "-", input=exported)["changed"]
    moved = machine.cli("apply", "-", input=exported.replace("api-2", "other"), check=False)
    assert (moved.returncode, "cannot be changed" in moved.stderr) == (2, True)
    assert machine.cli("set", "api", "-C", shop, check=False).returncode == 2

    machine.power_cut()
    assert machine.resumed("api", before, state="idle")["conversation"] == before["conversation"]
    assert machine.read(f"{shop}/build/set-up") == "KEY=1\n"

    machine.cli("backup", backup := machine.root / "backup")
    machine.cli("rm", "api")
    sh(machine, shop, f"git worktree remove --force {top}")
    assert machine.json("restore", backup, "--yes")["problems"] == {}
    machine.cli("start", "api")
    assert (machine.status("api")["branch"], machine.read(top / ".env")) == ("api-2", "KEY=1\n")


def test_agents_that_share_a_checkout_are_told(machine, shop):
    def add(name, *options):
        return machine.cli("add", name, "--agent", "claude", "--no-wait", *options).stderr

    assert (add("one", "-C", shop), add("apart", "-C", shop, "--worktree")) == ("", "")
    assert f"one and two share the checkout {shop}," in add("two", "-C", f"{shop}/src")
    sh(machine, shop, "echo new >src/new")
    assert "+++ b/src/new\n" in machine.cli("diff", "two").stdout


def test_a_refusal_leaves_nothing_behind(machine, shop):
    sh(machine, machine.home, "git init -q empty; git -C shop branch fix/one")
    for directory, options, cause in (
        (machine.work, [], "is not in a git repository"),
        (machine.work / "missing", [], "does not exist"),
        (machine.home / "empty", [], "has no commit yet"),
        (shop, ["--branch", "main"], f"the branch main is checked out in {shop}"),
        (shop, ["--branch", "fix"], "beside fix/one"),
        (shop, ["--branch=-x"], "not a valid name for a branch"),
        (shop, ["--branch", "a..b"], "not a valid name for a branch"),
        (shop, ["--prompt", "hello"], "only for agents"),
    ):
        refused = machine.cli(*words("x", directory, *options), check=False)
        assert (refused.returncode, cause in refused.stderr) == (2, True), refused.stderr
    assert "add --worktree" in machine.cli("add", "x", "--setup", "true", check=False).stderr
    assert (machine.json("ls"), branches(machine, shop)) == ([], ["fix/one", "main"])
    assert not (machine.home / ".local/share").exists()


def test_twenty_at_once_all_succeed_and_all_go(machine, shop):
    names = [f"s{number}" for number in range(20)]
    adding = [machine.spawn("hostagent", *words(name, shop, "--no-wait")) for name in names]
    assert [(x.communicate()[1], x.returncode) for x in adding] == [("", 0)] * 20
    machine.cli("wait", "--all", "--until", "running", timeout=180)
    assert {x["name"]: x["branch"] for x in machine.json("ls")} == {name: name for name in names}
    assert [x for x in machine.json("events", "-n", "1000") if x["kind"] == "failed"] == []
    assert all((tree(machine, name) / "src/app").exists() for name in names)
    machine.cli("rm", "--all", timeout=180)
    assert (branches(machine, shop), os.listdir(tree(machine, "").parent)) == (["main"], [])
    assert sh(machine, shop, "git worktree list").count("\n") == 1


def test_a_power_cut_at_any_step_is_repaired(machine, shop):
    """One is cut off as git makes its branch, one as its files are checked out, and one in its set-up command."""
    hang = 'sh -c "[ ! -e ~/hang ] || { : >~/at-$HOSTAGENT_SESSION; sleep 1000; }"'
    machine.write(machine.home / "filter", f'[ "$HOSTAGENT_SESSION" != files ] || {hang}\ncat\n')
    machine.write(
        hook := Path(shop, ".git/hooks/reference-transaction"), f'[ "$HOSTAGENT_SESSION" != ref ] || {hang}\n'
    )
    hook.chmod(0o755)
    sh(
        machine,
        shop,
        "git config filter.slow.smudge 'sh ~/filter'; echo 'app filter=slow' >.git/info/attributes; : >~/hang",
    )
    for name in ("setup", "files", "ref"):
        machine.cli(*words(name, shop, "--no-wait", "--setup", f"{hang}; echo $HOSTAGENT_SESSION >>~/set-up"))
        until((machine.home / f"at-{name}").exists, f"{name} to hang")
    machine.power_cut(boot=False)
    # This is what git leaves if it is cut off between two of its own files. It makes `git worktree list` fail.
    sh(machine, shop, f"rm ~/hang; mkdir {tree(machine, 'ref')} .git/worktrees/half; : >.git/worktrees/half/commondir")
    machine.write(f"{shop}/.git/worktrees/half/locked", "")
    machine.write(f"{shop}/.git/worktrees/half/gitdir", f"{tree(machine, 'ref')}/.git\n")
    machine.boot()
    for name in ("setup", "files", "ref"):
        machine.wait(name, state="running", branch=name)
        assert sh(machine, tree(machine, name), "git status --porcelain; wc -l <src/app") == "20\n"
    assert sorted(machine.read(machine.home / "set-up").split()) == ["files", "ref", "setup"]


def test_a_set_up_command_that_fails_or_hangs_keeps_the_session_down(machine, shop):
    failed = machine.cli(*words("a", shop, "--setup", "echo ran >>~/ran; echo no such package; exit 7"), check=False)
    assert (failed.returncode, "status 7" in failed.stderr, "no such package" in failed.stderr) == (1, True, True)
    machine.reboot()
    assert machine.cli("set", "a", "--setup", "echo $$ >>~/pids; exec sleep 1000").stdout.startswith("a is changed")
    assert (machine.status("a")["state"], machine.read(machine.home / "ran")) == ("failed", "ran\n")
    machine.cli("start", "a", "--no-wait")

    def alive(*expected):
        pids = machine.home / "pids"
        until(
            lambda: tuple(os.path.exists(f"/proc/{x}") for x in machine.read(pids).split()) == expected, str(expected)
        )

    alive(True)
    machine.kill(machine.watchdog_pid())
    alive(False, True)
    machine.cli("stop", "a")
    alive(False, False)
    machine.cli("start", "a", "--no-wait")
    alive(False, False, True)
    machine.cli("rm", "a")
    alive(False, False, False)
    assert (tree(machine, "a").exists(), branches(machine, shop)) == (False, ["main"])


COMMIT = "echo $PWD >>src/${PWD##*-}; git add .; git commit -qm one; echo 2 >>src/${PWD##*-}; git commit -qam two; "
SQUASH = "cd ~/shop; git merge -q --squash ${OLDPWD##*-}; git commit -qm squash; "
SUBMODULE = """git -c protocol.file.allow=always submodule -q add ~/shop.origin lib; git commit -qm lib
git push -q origin HEAD; cd lib; git switch -qc x; git commit -qm x --allow-empty; git switch -q -"""
DRIVER = "git config merge.ours.driver true; echo 'app merge=ours' >~/shop/.git/info/attributes; "
# What is done in a worktree, and then why it is kept, or else whether its branch stays.
FATES = {
    "untouched": ("mkdir -p build/cache; : >build/cache/x; chmod 500 build/cache", False),
    "pushed": (COMMIT + "git push -q origin HEAD", True),
    "squashed": (COMMIT + SQUASH + "echo rewritten >src/squashed; git commit -qam later", False),
    "afterwards": (COMMIT + SQUASH + "cd -; " + COMMIT, "neither pushed nor merged"),
    "dropped": (DRIVER + "for x in . ~/shop; do cd $x; pwd >src/app; git commit -qam x; done", "neither"),
    "detached": ("git switch -q --detach; " + COMMIT, "neither pushed nor merged"),
    "untracked": ("git config status.showUntrackedFiles no; : >idea", "not committed (idea)"),
    "hidden": ("git update-index --assume-unchanged src/app; echo 21 >>src/app", "hidden from git (src/app)"),
    "included": ("echo KEY=2 >.env", "have been changed (.env)"),
    "nested": ("git worktree add -q --detach build/deep/inner", "another checkout (build/deep/inner)"),
    "submodule": (SUBMODULE, "submodule lib"),
    "replaced": ("mv $PWD $PWD.old; git clone -q ~/shop $PWD", "not the directory that hostagent made"),
}  # fmt: skip


def test_a_worktree_goes_only_if_its_work_is_safe(machine, shop):
    sh(machine, shop, "echo KEY=1 >.env")
    declared = {name: {"directory": shop, "worktree": True, "command": "true"} for name in FATES}
    machine.cli("apply", "-", input=json.dumps({"sessions": declared}), timeout=180)
    for name, (script, _) in FATES.items():
        sh(machine, tree(machine, name), script)
    removal = machine.cli("rm", "--all", "--force", "--json", timeout=180)
    kept, left = {x["name"]: x["kept_worktree"] for x in json.loads(removal.stdout)}, branches(machine, shop)
    said = {line.split(": ")[1]: line for line in removal.stderr.splitlines()}
    for name, (_, fate) in FATES.items():
        top = tree(machine, name)
        if isinstance(fate, str):
            assert (kept[name], (top / "src/app").exists(), name in left) == (str(top), True, True)
            assert (str(top) in said[name], fate in said[name]) == (True, True), said[name]
        else:
            assert (kept[name], top.exists(), name in left) == (None, False, fate), said
    sh(machine, shop, f"git worktree remove {tree(machine, 'afterwards')}")

    # The session of a branch that was there before takes the branch up, and never deletes it.
    machine.cli(*words("untracked", shop, "--branch", "afterwards"))
    assert machine.read(f"{tree(machine, 'untracked')}-2/src/afterwards").count("\n") == 4
    machine.cli("rm", "untracked")
    assert (branches(machine, shop), (tree(machine, "untracked") / "idea").exists()) == (left, True)
    machine.cli(*words("host", shop))
    machine.cli("add", "guest", "-C", tree(machine, "host") / "src", "--no-wait")
    assert "the session guest uses it" in machine.cli("rm", "host").stderr


def test_a_strangers_branch_leads_nothing_out_of_the_worktree(machine, shop):
    links = "git rm -qr src; ln -s ~/outside src; ln -s ~/outside/env .env; git add -f .env src; git commit -qm links"
    sh(machine, shop, f"mkdir ~/outside; git switch -q --detach; {links}; git push -q origin HEAD:refs/heads/theirs")
    sh(machine, shop, "git switch -q main; echo KEY=1 | tee .env >src/.env")
    machine.cli(*words("a", shop, "--branch", "theirs"))
    assert sh(machine, tree(machine, "a"), "git rev-parse --abbrev-ref @{upstream}") == "origin/theirs\n"
    assert os.listdir(machine.home / "outside") == []
    sh(machine, shop, "git branch inside origin/theirs")
    inside = machine.cli(*words("b", f"{shop}/src", "--branch", "inside"), check=False)
    assert (inside.returncode, "src leads out of the worktree" in inside.stderr) == (1, True)

    machine.cli("stop", "a")
    sh(machine, shop, f"rm -r {tree(machine, 'a')}; mkdir {tree(machine, 'a')}")
    machine.cli("rm", "a", "b")
    assert (os.listdir(tree(machine, "").parent), (machine.home / "outside").exists()) == (["shop-a"], True)


def test_rm_when_done_says_where_it_has_kept_a_worktree(machine, shop):
    machine.configure("notify: cat >>~/told")
    for name in ("clean", "dirty"):
        machine.agent(name, "-C", shop, "--worktree", "--lease", name, "--rm-when-done")
    (tree(machine, "dirty") / "idea").touch()
    for name in ("clean", "dirty"):
        machine.cli("lease", "done", name)
    told = json.loads(until(lambda: machine.read(machine.home / "told"), "the notification"))
    until(lambda: machine.json("ls") == [], "the removals")
    assert (told["event"], str(tree(machine, "dirty")) in told["message"]) == ("worktree-kept", True)
    assert os.listdir(tree(machine, "").parent) == ["shop-dirty"]


def test_a_merged_pull_request_takes_its_session_for_good(machine, shop):
    """Only the forge's word shows that the commit is safe, because it is pushed by address and leaves no ref."""
    machine.configure("leases: {watch_every: 0.2s}")
    machine.program("gh", gh.SCRIPT)
    work = ": >new && git add new && git commit -qm new && git push -q ~/shop.origin HEAD && gh pr create"
    both = {"agent": "claude", "directory": shop, "worktree": True, "rm_when_done": True}
    sessions = {"opens": both | {"prompt": f"[[tool {work}]]"}, "given": both | {"pr": gh.URL.replace("546", "7")}}
    machine.cli("apply", "-", input=(declared := json.dumps({"sessions": sessions})))
    for name, key in (("opens", gh.KEY), ("given", "example/widgets#7")):
        assert [x["key"] for x in machine.wait(name, lambda x: x["leases"], move="world")["leases"]] == [key]
    machine.write(machine.home / gh.STATE_FILE, "MERGED")
    until(lambda: machine.json("ls") == [], "the removals")
    assert (os.listdir(tree(machine, "").parent), branches(machine, shop)) == ([], ["main"])
    assert [x["action"] for x in machine.json("apply", "-", input=declared)["plan"]] == ["done", "done"]
    assert not machine.json("add", "opens", "--agent", "claude", "--rm-when-done", "--if-absent")["created"]
