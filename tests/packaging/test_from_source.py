"""`make run`, a wheel and a git URL. In each, the checkout is gone by the time that hostagent has to work."""

import json
import shlex

import pytest

from tests.packaging import builds
from tests.packaging.hosts import WEB, allow_sudo, await_web, exists, need, watchdog
from tests.support import box as boxes
from tests.support import images
from tests.support.waiting import until

pytestmark = pytest.mark.hosts

SOURCE = "/home/dev/a checkout"


def session_pid(box):
    return json.loads(box.user("hostagent", "status", "web", "--json").stdout)["pid"]


@pytest.mark.parametrize("suite", boxes.SUITES)
def test_make_run_installs_what_is_missing_and_then_only_what_has_changed(suite):
    need(boxes.unavailable())
    with boxes.Box(suite) as box:
        box.down()
        images.apt_install(box.path("/"), ["make"])
        images.apt_download(box.path("/"), images.LIBRARIES)
        box.up()
        allow_sudo(box)
        box.put(builds.checkout(), SOURCE, user="dev")

        assert "installing: apprise python3-libtmux" in box.user("make", "run", cwd=SOURCE, timeout=600).stdout
        box.user("hostagent", *WEB)
        await_web(box)
        session, before = session_pid(box), watchdog(box, "dev", "MainPID")

        box.root("mv", "/etc/sudoers.d/dev", "/root")
        assert box.user("make", "run", cwd=SOURCE).stdout == "hostagent is set up already\n"
        assert watchdog(box, "dev", "MainPID") == before

        allow_sudo(box)
        box.user("sh", "-c", "echo '__version__ = \"999\"' >>hostagent/__init__.py && make run", cwd=SOURCE)
        assert box.user("hostagent", "--version").stdout == "hostagent 999\n"
        assert watchdog(box, "dev", "MainPID") not in ("0", before)
        assert session_pid(box) == session

        box.user("mv", SOURCE, "moved")
        box.power_cut()
        await_web(box)

        box.user("hostagent", "stop", "web")
        box.user_without_login("make", "uninstall", cwd="/home/dev/moved")
        assert not box.root("find", "/usr/local", "/home/dev/.config", "-name", "*hostagent*").stdout
        assert exists(box, "/home/dev/.local/state/hostagent/store.db")


def test_make_run_needs_no_root_where_the_packages_and_lingering_are_there(box):
    box.root("loginctl", "enable-linger", "dev")
    box.put(builds.checkout(), SOURCE, user="dev")
    env = {"PATH": "/home/dev/.local/bin:/usr/bin"}
    box.user("make", "run", cwd=SOURCE, env=env)
    box.user("rm", "-r", SOURCE)
    box.user("hostagent", *WEB, env=env)
    await_web(box)
    session, before = box.root("pgrep", "-f", "http.server").stdout, watchdog(box, "dev", "MainPID")
    assert "sudo install -d -m 1777 /var/lib/hostagent/targets" in box.user("hostagent", "doctor", env=env).stdout

    builds.install_deb(box)
    assert "/var/lib/hostagent/targets" not in box.user("hostagent", "doctor", env=env).stdout
    assert "127.0.0.1:19747" in box.read("/var/lib/hostagent/targets/1000.json")
    box.root("apt-get", "remove", "--yes", "hostagent")

    assert (box.root("pgrep", "-f", "http.server").stdout, watchdog(box, "dev", "MainPID")) == (session, before)


@pytest.mark.parametrize("user", ["root", "dev"])
def test_make_run_works_where_systemd_is_not_the_init(box, user):
    allow_sudo(box)
    box.put(builds.checkout(), SOURCE, user="dev")
    become = f"setpriv --reuid={user} --regid={user} --init-groups env HOME=$(echo ~{user})"
    steps = f"make run && cd && hostagent {shlex.join(WEB)}"
    script = f"mount -t tmpfs -o mode=755 none /run && {become} sh -c {shlex.quote(steps)}"
    assert "private systemd user manager" in box.root("unshare", "--mount", "sh", "-c", script, cwd=SOURCE).stdout
    await_web(box)


def test_installing_a_tool_neither_starts_nor_enables_its_service(box):
    box.down()
    images.apt_download(box.path("/"), ["prometheus"])
    box.up()
    box.put(builds.checkout(), SOURCE)
    box.root("scripts/need", "monitoring", cwd=SOURCE, timeout=600)
    state = box.root("systemctl", "show", "--value", "--property=UnitFileState,ActiveState", "prometheus").stdout
    assert sorted(state.split()) == ["disabled", "inactive"]
    assert not box.root("ls", "/run/systemd/system-preset").stdout


@pytest.mark.parametrize(
    "install",
    [
        "pip wheel --no-deps --no-build-isolation --wheel-dir ~/wheels . && pip install ~/wheels/*.whl",
        "git init -q ~/repository && cp -a . ~/repository && cd ~/repository && git add . && "
        "git -c user.name=test -c user.email=test@example.org commit -qm test && cd && "
        "pip install --no-build-isolation git+file://$HOME/repository && rm -rf repository",
    ],
    ids=["wheel", "git"],
)
def test_setup_and_add_work_after_pip(box, install):
    box.put(builds.checkout(), SOURCE, user="dev")
    box.root("loginctl", "enable-linger", "dev")
    env = {"PATH": "/home/dev/venv/bin:/usr/bin", "PIP_NO_INDEX": "1"}
    box.user("python3", "-m", "venv", "--system-site-packages", "venv")
    box.user("sh", "-c", install, cwd=SOURCE, env=env)
    box.user("rm", "-r", SOURCE)

    box.user("hostagent", "setup", env=env)
    box.user("hostagent", *WEB, env=env)
    await_web(box)
    box.power_cut()
    await_web(box)

    box.user("pip", "uninstall", "--yes", "hostagent", env=env)
    box.root("kill", "-KILL", watchdog(box, "dev", "MainPID"))
    until(lambda: watchdog(box, "dev", "ActiveState") == "failed", "the watchdog to give up")
