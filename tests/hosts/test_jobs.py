"""The user's commands in scopes of a real user manager, with a real journal."""

import pytest

from tests.support.waiting import until

pytestmark = pytest.mark.hosts


def test_jobs_outlast_the_watchdog_and_notifications_outlast_a_shutdown(new_dev):
    dev = new_dev("trixie")
    dev.set_up()
    url = "json://box:hunter2secret@127.0.0.1:9/hiddenpath"
    dev.configure(f"notify: test -e up || exec sleep 1000; cat >>notices\nnotify_urls: ['{url}']")
    dev.agent("api", "--env", "WORD=hunter2secret", "--lease", "pr-1", "--ttl", "0.1s", "-C", dev.home)
    dev.cli("send", "api", "hello", "--then", 'echo "$WORD" >seen; until test -e go; do sleep 0.05; done; exit 5')
    until(lambda: dev.read(f"{dev.home}/seen") == "hunter2secret\n", "the command to run")
    dev.event("api", "notify-failed", "Connection refused")
    dev.systemctl("restart", "hostagent-watchdog")
    dev.run("touch", f"{dev.home}/go", f"{dev.home}/up")
    dev.event("api", "follow-up", "exited with status 5")
    journal = dev.host.root("journalctl", "--output=export").stdout
    assert ("hostagent-job-" in journal, "hiddenpath" in journal) == (True, False)
    assert dev.read(f"{dev.home}/notices") == ""
    dev.host.reboot()
    until(lambda: '"event": "expired"' in dev.read(f"{dev.home}/notices"), "the notification")
