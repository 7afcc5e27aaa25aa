"""Several users on default settings in one throwaway host, with Debian's Prometheus set up as the manual says."""

import json
import re

import pytest

from hostagent.policy.metrics_addresses import FIRST_ADDRESS, own
from tests.packaging import builds
from tests.packaging.hosts import allow_sudo, need, watchdog
from tests.support import box as boxes
from tests.support import images
from tests.support.installed import add_standin
from tests.support.user import ROOT
from tests.support.waiting import until

pytestmark = pytest.mark.hosts

# The service account is set up first, although dev has uid 1000. A directory service gives out uids as large as far's.
UIDS = {"agents": 990, "dev": 1000, "far": 1_234_567_890, "root": 0}
ADDRESSES = {user: FIRST_ADDRESS if user == "agents" else own(uid) for user, uid in UIDS.items()}


def blocks(page):
    return re.findall(r"(?s)```sh\n(.*?)```", (ROOT / "docs" / page).read_text())


@pytest.fixture(scope="module")
def box():
    need(boxes.unavailable(), builds.unavailable())
    with boxes.Box(packages=(*images.LIBRARIES, "prometheus")) as made:
        builds.install_deb(made)
        add_standin(made)
        allow_sudo(made)
        made.root("chmod", "700", "/home/dev")
        made.root("useradd", "--create-home", "--system", "--uid=990", "--shell=/usr/sbin/nologin", "agents")
        made.root("useradd", "--create-home", "--no-log-init", f"--uid={UIDS['far']}", "far")
        for user in UIDS:
            assert "hostagent is ready" in made.root("hostagent", "setup", "--user", user).stdout
        # Only the intervals differ from what is shipped.
        made.root("sed", "-i", "s/: 15s/: 1s/", "/usr/share/hostagent/prometheus/prometheus.yml")
        made.user("sh", "-ec", blocks("monitoring.md")[0].replace("sudo apt install", ":"), cwd="/usr/share/hostagent")
        yield made


def cli(box, user, *words, **options):
    return box.root("sudo", "-u", user, "hostagent", *words, **options)


def query(box, expr, *labels):
    """The values of these labels in each sample. Nothing while Prometheus is starting."""
    reply = box.root("curl", "-sf", "127.0.0.1:9090/api/v1/query", "--data-urlencode", f"query={expr}", check=False)
    rows = json.loads(reply.stdout)["data"]["result"] if reply.stdout else []
    return {tuple(row["metric"].get(label) for label in labels) for row in rows}


def expect(box, expr, labels, wanted):
    until(lambda: query(box, expr, *labels) == wanted, lambda: f"{expr} to give {wanted}: {query(box, expr, *labels)}")


def expect_alerts(box, *wanted):
    expect(box, "ALERTS", ("alertname", "instance", "user"), {(name, "box", user) for name, user in wanted})


def expect_everyone(box):
    since = box.root("date", "+%s").stdout.strip()
    fresh = f"timestamp(hostagent_build_info) > {since}"
    expect(box, fresh, ("instance", "user"), {("box", user) for user in UIDS})
    for user, address in ADDRESSES.items():
        series = re.findall(r"(?m)^hostagent_.*", box.root("curl", "-s", f"{address}/metrics").stdout)
        assert series and all(f'user="{user}"' in line for line in series)


def systemctl(box, user, *words):
    box.root("systemctl", "--user", f"--machine={user}@", *words, "hostagent-watchdog")


def configure(box, user, text):
    script = "cd && mkdir -p .config/hostagent && cat >.config/hostagent/config.yaml"
    box.root("sudo", "-u", user, "sh", "-c", script, input=text)


def test_everyone_is_monitored_at_an_address_that_a_reboot_does_not_change(box):
    expect_everyone(box)
    expect_alerts(box)
    assert 'user="far"' in cli(box, "far", "metrics").stdout
    assert f"served at http://{ADDRESSES['far']}/metrics" in cli(box, "far", "doctor").stdout

    # The first user comes back last, so the first address is free while the others start.
    systemctl(box, "agents", "disable")
    box.reboot()
    expect_alerts(box, ("HostagentWatchdogDown", "agents"))
    until(lambda: all(watchdog(box, x, "ActiveState") == "active" for x in UIDS if x != "agents"), "the watchdogs")
    box.root("hostagent", "setup", "--user", "agents")
    expect_everyone(box)

    cli(box, "agents", "add", "loop", "--no-wait", "--restart", "always", "--", "false")
    expect_alerts(box, ("HostagentSessionCrashLooping", "agents"))
    cli(box, "agents", "rm", "loop", "--yes")


def test_no_watchdog_takes_another_users_address_and_setup_says_so(box):
    systemctl(box, "agents", "stop")
    configure(box, "dev", f"metrics: {{listen: '{FIRST_ADDRESS}'}}")

    refused = box.root("hostagent", "setup", "--user", "dev", check=False)

    assert (refused.returncode, refused.stdout) == (1, "")
    assert f"cannot serve the metrics at {FIRST_ADDRESS}: it belongs to agents" in refused.stderr
    expect_alerts(box, ("HostagentWatchdogDown", "agents"), ("HostagentWatchdogDown", "dev"))
    configure(box, "dev", "")
    for user in ("dev", "agents"):
        box.root("hostagent", "setup", "--user", user)
    expect_everyone(box)


def test_a_watchdog_that_is_displaced_raises_an_alert(box):
    """Another program answers at the user's address, with metrics that name no user or another one."""
    systemctl(box, "agents", "stop")
    box.write("/srv/other/metrics", 'hostagent_build_info{version="0"} 1\nhostagent_build_info{user="dev"} 1\n')
    serve = ("python3", "-m", "http.server", "--bind=127.0.0.1", "--directory=/srv/other", "19747")
    box.root("systemd-run", "--unit=other", *serve)
    expect_alerts(box, ("HostagentWatchdogDisplaced", "agents"))

    refused = box.root("hostagent", "setup", "--user", "agents", check=False)

    assert refused.returncode == 1 and "Address already in use" in refused.stderr
    box.root("systemctl", "stop", "other")
    box.root("hostagent", "setup", "--user", "agents")
    expect_everyone(box)
    expect_alerts(box)


def test_the_runbooks_commands_work_for_a_service_account(box):
    """An administrator runs them from a home that the account cannot read. The account has never logged in."""
    cli(box, "agents", "add", "api", "--agent", "claude", "--prompt", "hello", "--lease", "pr-1", cwd="/home/agents")
    cli(box, "agents", "add", "job", "--no-wait", "--restart", "no", "--", "sh", "-c", "exit 9")
    until(lambda: json.loads(cli(box, "agents", "status", "job", "--json").stdout)["state"] == "failed", "the failure")

    preamble, *others = blocks("runbook.md")
    assert "user=USER" in preamble
    preamble = preamble.replace("user=USER", "user=agents")

    def run(line, name="api"):
        script = f"{preamble}\n{line.replace('NAME', name)}"
        return box.user("bash", "-c", script, env={"SYSTEMD_PAGER": ""}, check=False)

    lines = {line.partition(" #")[0].strip() for block in others for line in block.splitlines()}
    assert len(lines) > 10
    for line in sorted(line for line in lines if " attach " not in line):
        result = run(line, "job" if line.startswith("userlog") else "api")
        assert (result.returncode, result.stderr) == (0, ""), line
        assert result.stdout.strip() and "No entries" not in result.stdout, line
    assert "hostagent-session@job" in run("userctl --failed").stdout
    assert "status 9" in run("userlog HOSTAGENT_SESSION=NAME -p warning", "job").stdout
    for name in ("api", "job"):
        cli(box, "agents", "rm", name, "--yes", "--force")


def test_a_user_who_undoes_the_setup_or_turns_the_listener_off_leaves_the_list(box):
    box.root("hostagent", "setup", "--user", "far", "--undo")
    configure(box, "root", "metrics: {listen: off}")
    box.root("hostagent", "setup")
    expect(box, 'up{job="hostagent"}', ("user",), {("agents",), ("dev",)})
