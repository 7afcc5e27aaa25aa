"""The throwaway host in which everything is measured."""

import contextlib
import json
import sys
from pathlib import Path

from tests.support import agent_clis, cache, images, installed
from tests.support.box import Box

PYPI = ["tmuxp==1.76.0", "supervisor==4.3.0"]
NPM = [agent_clis.NODE, "pm2@7.0.4"]
MANAGER = "/sys/fs/cgroup/user.slice/user-1000.slice/user@1000.service"
START_WATCHDOG = "systemctl --user start hostagent-watchdog"
PROGRAM = "/usr/local/bin/program"
SCRIPT = """\
#!/bin/sh
echo "$1 $$" >~/started
[ ! -e ~/talkative ] || seq -f 'line %06g of the output, which is as long as a line of output usually gets' 6000
exec sleep 100000
"""


def install_peers():
    def build(folder):
        cache.build_step(sys.executable, "-m", "pip", "install", "--target", folder / "python", *PYPI)
        cache.build_step("npm", "install", "--no-audit", "--no-fund", "--prefix", folder, *NPM)

    return cache.build_once("peers", PYPI + NPM, build)


class Bench(installed.Dev):
    def measure(self, function, **arguments):
        result = self.run("python3", "/opt/stopwatch.py", function, json.dumps(arguments), timeout=1800)
        return json.loads(result.stdout)

    def declare(self, count):
        """That many sessions of the supervised program."""
        sessions = {f"s{n}": {"command": [PROGRAM, str(n)], "directory": self.home} for n in range(count)}
        self.write(f"{self.home}/sessions.yaml", json.dumps({"sessions": sessions}))
        return self.measure("restore", command="hostagent apply sessions.yaml --no-wait", count=count)

    def power_cut(self):
        """Afterwards the user manager is up, and nothing else: each contender is started by hand."""
        self.host.power_cut()
        self.host.root("systemctl", "start", "user@1000")


@contextlib.contextmanager
def host():
    peers, claude = install_peers(), agent_clis.install("claude")
    with Box(packages=images.LIBRARIES, binds=[peers, claude]) as box:
        installed.copy_checkout(box)
        box.put(Path(__file__).with_name("stopwatch.py"), "/opt/stopwatch.py")
        box.write(PROGRAM, SCRIPT, mode=0o755)
        for peer in ("tmuxp", "supervisord", "supervisorctl"):
            script = f'#!/bin/sh\nPYTHONPATH={peers}/python exec python3 {peers}/python/bin/{peer} "$@"\n'
            box.write(f"/usr/local/bin/{peer}", script, mode=0o755)
        path = f"/usr/local/bin:/usr/bin:{peers}/node_modules/.bin"
        bench = Bench(box, {"PATH": path, "XDG_RUNTIME_DIR": "/run/user/1000"})
        bench.set_up()
        bench.systemctl("disable", "hostagent-watchdog")
        yield bench
