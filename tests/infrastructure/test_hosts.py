"""Throwaway hosts behave like real ones, and leave nothing behind."""

import pytest

from tests.support import cgroups, images, mock_model
from tests.support.box import SUITES, Box
from tests.support.vm import Vm
from tests.support.waiting import until

pytestmark = pytest.mark.hosts
needs_box = pytest.mark.skipif(bool(Box.unavailable()), reason=str(Box.unavailable()))
needs_vm = pytest.mark.skipif(bool(Vm.unavailable()), reason=str(Vm.unavailable()))

IMPORT_LIBRARIES = ("python3", "-c", "import apprise, psutil, libtmux, prometheus_client, pystemd, sdnotify, yaml")


def assert_gone(host):
    assert not host.folder.exists()
    assert not list(cgroups.hierarchy().glob(f"*{host.name}*"))


@needs_box
@pytest.mark.parametrize("suite", SUITES)
def test_a_box_keeps_its_disk_and_gets_a_new_boot_id(suite):
    with Box(suite, images.LIBRARIES) as box:
        assert suite in box.read("/etc/os-release")
        assert box.root("sudo", "-u", "dev", "getent", "hosts", "localhost").stderr == ""
        box.user(*IMPORT_LIBRARIES)
        box.write("/home/dev/notes/kept", "café", user="dev")
        boots = {box.boot_id()}
        for restart in (box.reboot, box.power_cut):
            restart()
            boots.add(box.boot_id())
        assert len(boots) == 3
        assert box.user("cat", "notes/kept").stdout == "café"
    assert_gone(box)


@needs_box
@pytest.mark.parametrize("suite", SUITES)
def test_only_a_login_or_linger_starts_the_user_manager(suite):
    def manager():
        return box.root("systemctl", "is-active", "user@1000.service", check=False).stdout.strip()

    with Box(suite) as box:
        assert box.user_without_login("id", "-un").stdout == "dev\n"
        assert manager() == "inactive"
        assert "session-" in box.user("cat", "/proc/self/cgroup").stdout
        box.user("systemctl", "--user", "is-active", "default.target")
        box.root("loginctl", "enable-linger", "dev")
        box.power_cut()
        until(lambda: manager() == "active", "the lingering manager")


@needs_box
def test_a_box_takes_packages_files_and_binds(tmp_path):
    (tmp_path / "file").write_text("outside")
    with Box(binds=[tmp_path]) as box:
        box.install("hello")
        assert box.user("hello").stdout == "Hello, world!\n"
        box.write("/srv/sample/DEBIAN/control", "Package: sample\nVersion: 1\nArchitecture: all\nDepends: ed\n")
        box.root("dpkg-deb", "--build", "/srv/sample")
        box.install(box.path("/srv/sample.deb"))
        box.root("dpkg", "--status", "sample", "ed")
        assert box.read(tmp_path / "file") == "outside"
        assert "Read-only" in box.root("touch", tmp_path / "new", check=False).stderr
        box.put(tmp_path, "/srv/copy", user="dev")
        assert box.user("cat", "/srv/copy/file", "-", input=" and in").stdout == "outside and in"


@needs_box
def test_the_mock_model_in_a_box_outlives_a_power_cut():
    request = '{"model": "m", "tools": [{"name": "Bash"}], "messages": [{"role": "user", "content": "hello"}]}'

    def ask():
        return box.user("curl", "--silent", "--json", request, f"{mock_model.URL}/v1/messages").stdout

    with Box() as box:
        model = mock_model.serve_in(box)
        assert "REPLY-1" in ask()
        model.fail_with(401, "sign in again")
        box.power_cut()
        assert "sign in again" in ask()
        model.recover()
        assert "REPLY-3" in ask()
        assert [turn.status for turn in model.turns("hello")] == [200, 401, 200]


@needs_box
def test_a_box_is_removed_when_its_test_fails():
    with pytest.raises(AssertionError, match="exited 1"), Box() as box:
        box.root("false")
    assert_gone(box)


@needs_vm
def test_a_vm_limits_memory_jumps_its_clock_and_loses_unsynced_writes():
    with Vm() as vm:
        boots = {vm.boot_id()}
        vm.user(*IMPORT_LIBRARIES)
        hog = ("systemd-run", "--user", "--scope", "--property=MemoryMax=30M", "python3", "-c", "b'x' * 200_000_000")
        assert vm.user(*hog, check=False).returncode == 128 + 9

        before = int(vm.root("date", "+%s").stdout)
        vm.jump_clock(86400)
        assert int(vm.root("date", "+%s").stdout) >= before + 86400

        vm.root("sysctl", "vm.dirty_writeback_centisecs=0")
        vm.write("/srv/synced", "kept")
        vm.root("sync")
        vm.write("/srv/unsynced", "lost")
        vm.power_cut()
        boots.add(vm.boot_id())
        assert vm.root("cat", "/srv/synced", "/srv/unsynced", check=False).stdout == "kept"

        vm.write("/srv/unsynced", "flushed")
        vm.reboot()
        boots.add(vm.boot_id())
        assert vm.read("/srv/unsynced") == "flushed"
        assert len(boots) == 3
    assert_gone(vm)
