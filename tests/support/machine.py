"""hostagent on a real `systemd --user` of its own: temporary folders, its own cgroup, and loopback only."""

import contextlib
import shlex
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from pathlib import Path

from hostagent.host.paths import Paths
from hostagent.host.systemd import embedded
from tests.support import network
from tests.support.commands import missing, run
from tests.support.user import ROOT, STANDIN, User

# `setup` never starts the embedded manager on a machine that has booted with systemd.
START_MANAGER = (
    f"import os, pwd, sys; sys.path.insert(0, {str(ROOT)!r}); from hostagent.host import paths; "
    "from hostagent.host.systemd import embedded; "
    "embedded.start(paths.find(), pwd.getpwuid(os.getuid()))"
)


def unavailable():
    return missing("tmux", "systemctl", "dbus-daemon", "curl") or network.unavailable()


class Machine(User):
    """A context manager. Commands get `env` and nothing of the caller's environment. `claude` is the stand-in."""

    def __enter__(self):
        with contextlib.ExitStack() as stack:
            # Short, because a socket's path may have only 107 bytes.
            self.root = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="ha", dir="/tmp")))
            self.network = stack.enter_context(network.Network())
            self.home, self.bin, self.work = self.root / "home", self.root / "bin", self.root / "work"
            for folder in (self.home, self.bin, self.work, self.root / "run"):
                folder.mkdir(mode=0o700)
            home = str(self.home)
            self.paths = Paths(home, f"{home}/.config", f"{home}/.local/state", f"{self.root}/run")
            self.env = {
                "HOME": home,
                "XDG_RUNTIME_DIR": self.paths.runtime_dir,
                "PATH": f"{self.bin}:/usr/sbin:/usr/bin:/sbin:/bin",
                "LANG": "C.UTF-8",
                "SHELL": "/bin/bash",
            }
            self.program(
                "hostagent", f'exec {shlex.join([sys.executable, "-E", "-P", f"{ROOT}/hostagent/entry.py"])} cli "$@"'
            )
            self.program("claude", f'exec {shlex.join([sys.executable, "-I", "-S", str(STANDIN)])} "$@"')
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *failure):
        self._stack.__exit__(*failure)

    def program(self, name, script):
        """Put a shell script on the PATH."""
        (self.bin / name).write_text(f"#!/bin/sh\n{script}\n")
        (self.bin / name).chmod(0o755)
        return self.bin / name

    def _environment(self, env):
        """A value of None takes a variable away."""
        return {name: value for name, value in {**self.env, **(env or {})}.items() if value is not None}

    def _argv(self, argv):
        return [shutil.which(word) if word == "nsenter" else word for word in self.network.prefix] + list(
            map(str, argv)
        )

    def run(self, *argv, env=None, cwd=None, **options):
        return run("/bin/sh", *self._argv(argv)[1:], env=self._environment(env), cwd=cwd or self.work, **options)

    def spawn(self, *argv, env=None, **options):
        """Start a command in the background. It ends with the machine at the latest."""
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen(self._argv(argv), env=self._environment(env), cwd=self.work, **streams | options)

    def read(self, path):
        return Path(path).read_text() if Path(path).exists() else ""

    def write(self, path, text):
        path = Path(path)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.with_name("draft").write_text(text)
        path.with_name("draft").replace(path)

    def boot(self):
        if embedded.booted_with_systemd():
            self.run(sys.executable, "-c", START_MANAGER)
        return self.cli("setup")

    def shut_down(self):
        embedded.stop(self.paths)

    def reboot(self):
        self.shut_down()
        self.boot()

    def power_cut(self, boot=True):
        embedded.cut_power(self.paths)
        if boot:
            self.boot()

    def stored(self, query):
        """Rows of the store, for a look that is quicker than a verb."""
        with contextlib.closing(sqlite3.connect(self.paths.store, timeout=30)) as db:
            return db.execute(query).fetchall()

    def journal(self):
        """What the manager and its units have logged since the last boot."""
        return self.read(embedded.log_path(self.paths))
