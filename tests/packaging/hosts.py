"""What the packaging tests do in their throwaway hosts."""

import pytest

from tests.support import images, ssh
from tests.support.waiting import until

TOOLS = (
    *images.LIBRARIES, *ssh.PACKAGES, "acl", "bash-completion", "fish", "make", "man-db", "python3-apt",
    "python3-argparse-manpage", "python3-setuptools", "python3-shtab", "python3-venv", "python3-wheel", "rpm", "zsh",
)  # fmt: skip
# It serves a folder that every user can read anyway.
SERVE = "python3 -m http.server --bind 127.0.0.1 --directory /usr/share/common-licenses"
WEB = ("add", "web", "--", *SERVE.split())


def need(*reasons):
    for reason in filter(None, reasons):
        pytest.skip(reason)


def allow_sudo(box):
    box.write("/etc/sudoers.d/dev", "dev ALL=(ALL) NOPASSWD: ALL\n", mode=0o440)


def await_web(box):
    """The session that WEB adds serves its folder."""
    until(lambda: "Directory listing" in box.root("curl", "-s", "127.0.0.1:8000", check=False).stdout, "the web server")


def watchdog(box, user, property):
    """A property of any user's watchdog."""
    show = ("systemctl", "--user", f"--machine={user}@", "show", "--value", f"--property={property}")
    return box.root(*show, "hostagent-watchdog").stdout.strip()


def exists(box, path):
    return box.root("test", "-e", path, "-o", "-L", path, check=False).returncode == 0


def assert_nothing_is_enabled(box):
    assert box.root("systemctl", "--global", "is-enabled", "hostagent-watchdog", check=False).stdout == "disabled\n"
    assert not box.root("find", "/var/lib/systemd", "-path", "*/linger/*").stdout
    assert box.user("systemctl", "--user", "is-active", "hostagent-watchdog", check=False).stdout == "inactive\n"
