"""The packages, built from the checkout once for each state of it."""

import functools
import hashlib
import os
import shutil

from tests.support import cache
from tests.support.commands import missing, run
from tests.support.user import ROOT

RELEASED = "eb72287"
SOURCES = ("LICENSE", "Makefile", "pyproject.toml", "deploy", "docs", "hostagent", "packaging", "scripts", "units")


def unavailable():
    """Why the deb cannot be built here, or None."""
    return missing("dpkg-buildpackage", "dh", "pybuild")


@functools.cache
def checkout():
    """A folder with the checkout's sources, without its tests or anything that was built in it."""
    tops = [*(ROOT / name for name in SOURCES), *ROOT.glob("*.md")]
    paths = [path for top in tops for path in (top, *top.rglob("*")) if "__pycache__" not in path.parts]
    recipe = {
        str(path.relative_to(ROOT)): [path.stat().st_mode, hashlib.sha256(path.read_bytes()).hexdigest()]
        for path in paths
        if path.is_file()
    }

    def build(folder):
        run("cp", "--archive", *tops, folder)
        run("chmod", "-R", "a+rX", folder)
        for bytecode in list(folder.rglob("__pycache__")):
            shutil.rmtree(bytecode)

    return cache.build_once("checkout", recipe, build)


def _built(kind, pattern):
    def build(folder):
        cache.build_step(checkout() / "packaging/build", kind, folder)

    (package,) = cache.build_once(kind, checkout().name, build).glob(pattern)
    return package


def deb():
    return _built("deb", "*.deb")


def released_deb():
    """The deb of the last release, which an upgrade starts from."""

    def build(folder):
        sources = run("git", "-c", f"safe.directory={ROOT}", "archive", "--prefix=tree/", RELEASED, cwd=ROOT, input=b"")
        run("tar", "--extract", "--directory", folder, input=sources.stdout)
        cache.build_step(folder / "tree/packaging/build", "deb", folder)

    (package,) = cache.build_once("deb-released", RELEASED, build).glob("*.deb")
    return package


def rpm():
    return _built("rpm", "*.noarch.rpm")


def newer_deb(version):
    """The deb as a later release would have it: another version, and other unit files."""

    def build(folder):
        tree = folder / "tree"
        run("dpkg-deb", "--raw-extract", deb(), tree)
        run("sed", "-i", f"s/^Version: .*/Version: {version}/", tree / "DEBIAN/control")
        code = tree / "usr/lib/python3/dist-packages/hostagent/__init__.py"
        run("sed", "-i", f's/^__version__ = .*/__version__ = "{version}"/', code)
        run("sed", "-i", f"s/^Description=.*/& {version}/", *(tree / "usr/lib/systemd/user").iterdir())
        os.remove(tree / "DEBIAN/md5sums")
        run("dpkg-deb", "--build", tree, folder / "hostagent.deb")

    return cache.build_once("deb-newer", [deb(), version], build) / "hostagent.deb"


def install_deb(host, package=None):
    """Install it while the host runs, with its scripts acting on the live system. The host needs `images.LIBRARIES`."""
    host.put(package or deb(), "/var/tmp/hostagent.deb")
    return host.root("apt-get", "install", "--yes", "--no-install-recommends", "/var/tmp/hostagent.deb")
