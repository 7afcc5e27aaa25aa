"""Programs from conda-forge, installed once for all tests."""

from tests.support import cache
from tests.support.commands import missing


def unavailable():
    """Why nothing can be installed here, or None."""
    return missing("micromamba")


def install(package):
    """Install NAME=VERSION on first use, and return the program NAME. Its environment can be bound into a host."""
    name = package.partition("=")[0]

    def build(folder):
        where = ("--root-prefix", folder / "packages", "--prefix", folder / "env")
        only = ("--override-channels", "-c", "conda-forge", "--no-deps")
        cache.build_step("micromamba", "create", "-qy", *where, *only, package)
        cache.remove(folder / "packages")

    return cache.build_once(name, package, build) / "env/bin" / name
