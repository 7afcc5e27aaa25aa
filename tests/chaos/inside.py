"""The driver's hands inside a throwaway host: its ledger, the user's commands and the user's processes."""

import contextlib
import itertools
import json
import os
import subprocess
import threading
import time
import urllib.request
from pathlib import Path

from tests.chaos.audit import Process, Sight
from tests.support import standin

HOME = Path("/home/dev")
FOLDER = Path("/opt/chaos")
UID = 1000
RUNTIME = Path(f"/run/user/{UID}")
ENV = {"HOME": str(HOME), "USER": "dev", "PATH": "/usr/local/bin:/usr/bin", "XDG_RUNTIME_DIR": str(RUNTIME)}
AT_ONCE = 6

numbers = itertools.count()


def note(kind, **facts):
    """It is on the disk when this returns."""
    standin.append(HOME / "ledger", {"kind": kind, **standin.stamp(), **facts})


def spawn(*argv):
    as_dev = ["setpriv", f"--reuid={UID}", f"--regid={UID}", "--clear-groups"]
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen([*as_dev, *argv], env=ENV, cwd=HOME / "standin", text=True, **pipes)


def output(*argv):
    """What a command of the user's has printed, or None if it has failed."""
    process = spawn(*argv)
    printed, _ = process.communicate()
    return None if process.returncode else printed


def behave(name, behaviour):
    draft = HOME / f"standin/{name}.draft"
    draft.unlink(missing_ok=True)
    standin.append(draft, behaviour)
    draft.rename(draft.with_suffix(".json"))


class Background:
    """Threads to wait for. What one of them raises is raised by the wait."""

    def __init__(self):
        self._threads, self._errors = [], []

    def start(self, work, *arguments):
        def guarded():
            try:
                work(*arguments)
            except Exception as error:
                self._errors.append(error)

        thread = threading.Thread(target=guarded, daemon=True)
        thread.start()
        self._threads.append(thread)

    def wait(self):
        while self._threads:
            self._threads.pop().join()
        for error in self._errors:
            raise error


class Verbs(Background):
    """Each is in the ledger before it starts, and again with what it answered."""

    def __init__(self):
        super().__init__()
        self._room = threading.Semaphore(AT_ONCE)
        self.behaviours = {}

    def call(self, verb):
        self._room.acquire()
        if "behaviour" in verb:
            self.behaviours[verb["session"]] = verb["behaviour"]
            behave(verb["session"], verb["behaviour"])
        number = next(numbers)
        note("asked", number=number, **verb)
        process = spawn(*verb["argv"])
        self.start(self._await, number, process, verb.get("next"))
        return process

    def _await(self, number, process, following):
        try:
            printed, errors = process.communicate()
            note("answered", number=number, status=process.returncode, output=printed, errors=errors)
        finally:
            self._room.release()
        if following:
            self.call(following)


def pids():
    return {int(name) for name in os.listdir("/proc") if name.isdigit()}


def processes(among=None):
    """The user's living ones."""
    found = []
    for pid in pids() if among is None else among:
        with contextlib.suppress(OSError), open(f"/proc/{pid}/cmdline") as words, open(f"/proc/{pid}/cgroup") as cgroup:
            if os.stat(f"/proc/{pid}").st_uid == UID and (argv := words.read().split("\0")[:-1]):
                found.append(Process(pid, cgroup.read().split()[-1].rpartition("/")[2], argv))
    return found


def look():
    """None while a verb or the watchdog does not answer."""
    listed, receipts = output("hostagent", "ls", "--json"), output("hostagent", "receipts", "--json", "-n", "100000")
    with contextlib.suppress(OSError), urllib.request.urlopen("http://127.0.0.1:19747/metrics", timeout=30) as reply:
        if listed and receipts:
            sessions = {session["name"]: session for session in json.loads(listed)}
            return Sight(sessions, json.loads(receipts), reply.read().decode(), processes())
    return None


def poll(find, seconds, every=0.01):
    """The first truthy result, or None in the end."""
    deadline = time.monotonic() + seconds
    while not (found := find()) and time.monotonic() < deadline:
        time.sleep(every)
    return found or None
