"""backup and restore with -H: the file is on the other host."""

import pytest

from tests.support import images, installed, ssh
from tests.support.box import Box

pytestmark = pytest.mark.hosts


def test_a_backup_is_taken_and_restored_over_ssh_and_no_other_user_reads_it(fresh_machine):
    if reason := Box.unavailable() or ssh.unavailable():
        pytest.skip(reason)
    with Box(packages=(*images.LIBRARIES, *ssh.PACKAGES, "tcsh", "fish")) as box:  # the image of test_remote.py
        installed.copy_checkout(box)
        dev, laptop, client = installed.Dev(box), fresh_machine, ssh.Client(fresh_machine.root / "ssh")
        dev.set_up()
        client.admit("box", box)
        laptop.env["PATH"] = f"{client.bin}:{laptop.env['PATH']}"
        conversation = dev.agent("api")["conversation"]

        assert laptop.json("-H", "box", "backup", "/var/tmp/saved")["conversations"] == ["api"]
        assert "Permission denied" in box.root("runuser", "-u", "nobody", "cat", "/var/tmp/saved", check=False).stderr
        assert laptop.json("-H", "box", "backup", "~/saved")["path"] == f"{dev.home}/saved"
        dev.cli("rm", "api")
        assert "hostagent start --all" in laptop.cli("-H", "box", "restore", "saved", "--yes").stdout
        laptop.cli("-H", "box", "start", "--all")
        assert dev.wait("api", state="idle")["conversation"] == conversation
