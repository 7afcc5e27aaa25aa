"""What only a virtual machine can show: memory limits, lost writes and clock jumps."""

import pytest

from tests.support import images, installed, repositories
from tests.support.vm import Vm
from tests.support.waiting import until

pytestmark = pytest.mark.hosts

HOG = "python3 -c 'b = b\"x\" * 400_000_000'"


@pytest.fixture
def dev():
    if reason := Vm.unavailable():
        pytest.skip(reason)
    with Vm(packages=images.LIBRARIES) as vm:
        installed.copy_checkout(vm)
        user = installed.Dev(vm)
        user.patience = 240
        user.configure("slice: {memory_max: 700M, cpu_quota: 150%}\nprompts: {confirm_within: 2m}")
        user.set_up()
        vm.root("sync")
        yield user
        print(vm.root("journalctl", "--no-pager", "--lines=60", "_UID=1000").stdout)


def limit(dev, pid, file, above=False):
    cgroup = dev.read(f"/proc/{pid}/cgroup").strip().removeprefix("0::")
    return dev.read(f"/sys/fs/cgroup{cgroup}/{'../' * above}{file}").strip()


def test_running_out_of_memory_costs_only_the_one_that_did(dev):
    api = dev.agent(
        "api", "--lease", "pr-1", "--memory-max", "100M", "--cpu-quota", "90%", "--timeout", "4m", timeout=300
    )
    other = dev.json("add", "other", "--", "sleep", "1000")
    assert [limit(dev, api["pid"], file) for file in ("memory.max", "cpu.max")] == [str(100 * 2**20), "90000 100000"]
    assert limit(dev, other["pid"], "memory.max", above=True) == str(700 * 2**20)

    dev.cli("send", "api", "--reply", "--timeout", "4m", f"[[tool {HOG}]]", timeout=300)
    assert "oom_kill 1" in limit(dev, api["pid"], "memory.events")
    assert (dev.status("api")["pid"], dev.outcomes("api")) == (api["pid"], [])

    dev.cli("send", "api", "[[hog 400]]", check=False, timeout=300)
    resumed = dev.resumed("api", api, state="idle", conversation=api["conversation"])
    assert (dev.outcomes("api"), dev.status("other")["pid"]) == (["oom"], other["pid"])

    dev.cli("set", "api", "--memory-max", "off")
    dev.systemctl("restart", "hostagent-session@api")
    assert limit(dev, dev.resumed("api", resumed)["pid"], "memory.max") == "max"


def test_a_real_power_cut_loses_nothing_acknowledged_and_a_clock_jump_expires_nothing(dev):
    before = dev.agent("api", "--timeout", "4m", timeout=300)
    dev.cli("add", "resting", "--", "sleep", "1000")
    dev.cli("lease", "take", "pr-1", "--session", "api", "--ttl", "1h")
    dev.host.jump_clock(10 * 86400)
    dev.cli("send", "api", "after the jump", "--reply", "--timeout", "4m", timeout=300)
    assert dev.status("api")["needs"] == []
    dev.cli("stop", "resting")
    # One worktree has been reported ready, and the checkout of another hangs.
    shop = repositories.make(dev)
    dev.write(f"{dev.home}/filter", "[ ! -e /tmp/hang ] || { : >/tmp/hanging; sleep 1000; }\ncat\n")
    slow = "git config filter.slow.smudge 'sh ~/filter'; echo 'app filter=slow' >.git/info/attributes; sync"
    dev.run("sh", "-ec", slow, cwd=shop)
    worktree = ("-C", shop, "--worktree", "--setup", "echo once >>set-up")
    dev.cli("add", "whole", *worktree, "--timeout", "4m", timeout=300)
    dev.run("touch", "/tmp/hang")
    dev.cli("add", "half", *worktree, "--no-wait")
    until(lambda: dev.run("test", "-e", "/tmp/hanging", check=False).returncode == 0, "the checkout", timeout=240)
    dev.host.power_cut()
    until(lambda: len(dev.prompts("api")) == 3, "the nudge", timeout=240)
    after = dev.wait("api", state="idle", conversation=before["conversation"])
    assert (after["leases"][0]["state"], dev.outcomes("api")) == ("open", ["vanished"])
    assert dev.status("resting")["state"] == "stopped"
    for name in ("whole", "half"):
        directory = dev.wait(name, state="running", branch=name)["directory"]
        assert dev.run("sh", "-c", "git status --short; cat set-up", cwd=directory).stdout == "?? set-up\nonce\n"
