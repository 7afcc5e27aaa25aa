"""Debian root file systems for throwaway hosts."""

import os

from tests.support import cache
from tests.support.commands import missing

BASE_PACKAGES = (
    "ca-certificates", "cron", "curl", "dbus", "dbus-user-session", "git", "libpam-systemd", "procps", "python3",
    "sudo", "systemd", "systemd-sysv", "tmux",
)  # fmt: skip
LIBRARIES = (
    "apprise", "python3-libtmux", "python3-prometheus-client", "python3-prompt-toolkit", "python3-psutil",
    "python3-pystemd", "python3-sdnotify", "python3-websocket", "python3-yaml", "python3-zstandard",
)  # fmt: skip

# runuser skips pam_systemd unless it starts a login shell. An empty machine id makes each host choose its own.
CUSTOMIZE = """
useradd --create-home --uid 1000 --shell /bin/bash dev
echo 'session optional pam_systemd.so' >>/etc/pam.d/runuser
: >/etc/machine-id
echo box >/etc/hostname
echo '127.0.0.1 localhost box' >/etc/hosts
systemctl mask apt-daily.timer apt-daily-upgrade.timer
"""
# Names resolve as they do on the machine only while apt runs. /dev is bound because the image's is not complete.
APT_INSTALL = """
root=$1; shift
mount -t proc none "$root/proc"
mount --bind /dev "$root/dev"
for file in /etc/hosts /etc/resolv.conf; do touch "$root$file"; mount --bind "$file" "$root$file"; done
export DEBIAN_FRONTEND=noninteractive LC_ALL=C.UTF-8 TMPDIR=/tmp
chroot "$root" apt-get -qq update
chroot "$root" apt-get -qq install --no-install-recommends "$@"
[ "$1" = --download-only ] || chroot "$root" apt-get clean
"""


def unavailable():
    """Why no image can be built here, or None."""
    return missing("mmdebstrap", "unshare") if os.geteuid() == 0 else "throwaway hosts need root"


def base(suite):
    """The folder of a minimal Debian that boots, with the user dev and no compiler."""

    def build(root):
        cache.build_step("mmdebstrap", "--variant=minbase", f"--include={','.join(BASE_PACKAGES)}", suite, root)
        cache.build_step("chroot", root, "sh", "-ec", CUSTOMIZE)

    return cache.build_once(suite, [BASE_PACKAGES, CUSTOMIZE], build)


def image(suite, packages=()):
    """The folder of the base image with `packages` added."""
    if not packages:
        return base(suite)

    def build(root):
        cache.build_step("cp", "--archive", "--no-target-directory", base(suite), root)
        apt_install(root, packages)

    return cache.build_once(f"{suite}-with", [base(suite).name, sorted(packages)], build)


def apt_install(root, packages):
    """Install packages into a root file system that is not running, using this machine's network."""
    cache.build_step("unshare", "--mount", "--pid", "--fork", "sh", "-ec", APT_INSTALL, "-", root, *packages)


def apt_download(root, packages):
    """Fill apt's cache in a root file system that is not running, so that a host with no network can install them."""
    apt_install(root, ["--download-only", *packages])
