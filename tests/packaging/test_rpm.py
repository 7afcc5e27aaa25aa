"""The rpm, with `rpm` on Debian: its dependencies are Debian's packages, which rpm's database does not know."""

import tomllib

import pytest

from tests.packaging import builds
from tests.packaging.hosts import WEB, assert_nothing_is_enabled, await_web, exists, need, watchdog
from tests.support.commands import missing, run
from tests.support.installed import Dev
from tests.support.user import ROOT

pytestmark = pytest.mark.hosts

CODE = "/usr/share/hostagent/python/hostagent"
# Stands for Fedora's python3 in rpm's database, where a trigger looks for it.
PYTHON_SPEC = """Name: python3
Version: 3.11
Release: 1
Summary: a name in the database
License: MIT
BuildArch: noarch
%description
%files
"""


@pytest.fixture(autouse=True)
def rpmbuild():
    need(missing("rpmbuild"))


def query(tmp_path, *options):
    return run("rpm", "--dbpath", tmp_path, "--query", "--package", *options, builds.rpm()).stdout.splitlines()


def test_rpmlint_finds_no_error():
    need(missing("rpmlint"))
    folder = builds.rpm().parent
    report = run("rpmlint", "--rpmlintrc", folder / "hostagent.rpmlintrc", *folder.glob("*.rpm")).stdout
    assert "2 packages and 0 specfiles checked; 0 errors" in report


def test_it_requires_each_library_of_the_wheel_under_fedoras_name(tmp_path):
    libraries = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    wanted = {
        "python3-" + x.lower().replace("_", "-").replace("prometheus-", "prometheus_").replace(">=", " >= ")
        for x in libraries
    }
    assert wanted | {"dbus", "systemd-pam", "tmux >= 3.3"} <= set(query(tmp_path, "--requires"))


def test_it_carries_what_the_deb_carries(tmp_path):
    need(builds.unavailable())
    run("dpkg-deb", "--extract", builds.deb(), tmp_path / "deb")
    in_deb = {f"/{path.relative_to(tmp_path / 'deb')}" for path in (tmp_path / "deb").rglob("*") if path.is_file()}
    wanted = {
        path.replace("/usr/lib/python3/dist-packages/hostagent", CODE).replace(
            "/vendor-completions/", "/site-functions/"
        )
        for path in in_deb
        if ".dist-info/" not in path and not path.endswith(("/copyright", "/changelog.gz"))
    }
    assert wanted <= set(query(tmp_path, "--list"))
    assert query(tmp_path, "--configfiles") == ["/etc/hostagent/config.yaml"]


def test_its_scriptlets_install_upgrade_and_erase_around_a_live_session(box):
    box.put(builds.rpm(), "/root/hostagent.rpm")
    box.write("/root/python3.spec", PYTHON_SPEC)
    box.root("rpmbuild", "-bb", "/root/python3.spec")
    box.root("rpm", "--install", "--force-debian", "/root/rpmbuild/RPMS/noarch/python3-3.11-1.noarch.rpm")
    box.root("rpm", "--install", "--force-debian", "--nodeps", "/root/hostagent.rpm")
    assert box.root("find", f"{CODE}/watchdog", "-name", "metrics.*.pyc").stdout
    assert_nothing_is_enabled(box)
    dev = Dev(box)
    dev.set_up()
    assert not exists(box, f"{dev.home}/.config/systemd/user/hostagent-watchdog.service")
    dev.cli(*WEB)
    session, before = dev.status("web")["pid"], dev.watchdog_pid()

    # A higher release makes rpm run both packages' scriptlets, as in any upgrade.
    box.put(next(builds.rpm().parent.glob("*.src.rpm")), "/root/source.rpm")
    box.root("rpmbuild", "--rebuild", "--nodeps", "--define", "dist .1", "/root/source.rpm")
    box.root("sh", "-c", "rpm --upgrade --force-debian --nodeps /root/rpmbuild/RPMS/noarch/hostagent-*.rpm")

    assert box.root("rpm", "--query", "--queryformat=%{RELEASE}", "hostagent").stdout == "1.1"
    assert dev.watchdog_pid() not in (0, before)
    assert dev.status("web")["pid"] == session
    assert box.root("find", f"{CODE}/watchdog", "-name", "metrics.*.pyc").stdout

    box.root("rpm", "--erase", "--force-debian", "hostagent")

    assert watchdog(box, "dev", "ActiveState") == "inactive"
    assert not box.root("find", "/etc", "/usr", "-name", "*hostagent*").stdout
    assert not exists(box, "/var/lib/hostagent")
    assert exists(box, f"{dev.home}/.local/state/hostagent/store.db")
    await_web(box)
