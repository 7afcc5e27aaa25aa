"""A real ntfy server from conda-forge, on the loopback of a test machine's own network."""

import json

from tests.support import cache
from tests.support.commands import missing
from tests.support.waiting import until

PACKAGE = "ntfy=2.21.0"
ADDRESS = "127.0.0.1:2586"
USER, PASSWORD, TOPIC = "box", "made-up-password", "made-up-topic"
URL = f"ntfy://{USER}:{PASSWORD}@{ADDRESS}/{TOPIC}?mode=private"


def unavailable():
    """Why the server cannot be installed here, or None."""
    return missing("micromamba")


def install():
    """Install the server on first use, and return its program."""

    def build(folder):
        where = ("--root-prefix", folder / "packages", "--prefix", folder / "env")
        cache.build_step("micromamba", "create", "-qy", *where, "--override-channels", "-c", "conda-forge", PACKAGE)
        cache.remove(folder / "packages")

    return cache.build_once("ntfy", PACKAGE, build) / "env/bin/ntfy"


class Server:
    """A server that only USER may use. It ends with the machine."""

    def __init__(self, machine):
        self._machine = machine
        self._program = install()
        self._config = machine.root / "ntfy.yml"
        settings = {
            "listen-http": ADDRESS,
            "auth-file": f"{machine.root}/ntfy-users.db",
            "auth-default-access": "deny-all",
        }
        machine.write(self._config, json.dumps(settings))

    def start(self):
        self._machine.spawn(self._program, "serve", "--config", self._config, stdout=None, stderr=None)
        until(lambda: self._machine.run("curl", "-s", f"http://{ADDRESS}/v1/health", check=False).stdout, "ntfy")

    def add_user(self):
        words = ("user", "--config", self._config, "add", "--role=admin", USER)
        self._machine.run(self._program, *words, env={"NTFY_PASSWORD": PASSWORD})

    def messages(self):
        url = f"http://{ADDRESS}/{TOPIC}/json?poll=1"
        return [*map(json.loads, self._machine.run("curl", "-sf", "-u", f"{USER}:{PASSWORD}", url).stdout.splitlines())]
