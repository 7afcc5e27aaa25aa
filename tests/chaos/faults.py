"""The faults that are injected from inside a host. One that finds nothing to hit is tried again, and counts once."""

import contextlib
import os
import random
import select
import signal
import subprocess
import threading
import time

from tests.chaos import inside, plan
from tests.chaos.inside import FOLDER, HOME, RUNTIME, note, poll, processes
from tests.support.waiting import until

FILLER = HOME / ".local/state/filler"
# A clock is shared with the machine outside by everything but a virtual machine, and only ours has this port.
VM_PORT = "/dev/virtio-ports/commands"
PATIENCE = 180


def has_store_open(pid):
    with contextlib.suppress(OSError):
        return any("store.db" in os.readlink(entry) for entry in os.scandir(f"/proc/{pid}/fd"))
    return False


class Faults:
    def __init__(self, verbs):
        self._verbs = verbs
        self._lasting = inside.Background()
        self._upgrades = inside.Background()
        self._disk = threading.Lock()

    def inject(self, step):
        fault = step["fault"]
        action, _, victim = fault.partition("-")
        number = next(inside.numbers)
        note("injecting", fault=fault, number=number)

        def attempt():
            if action in ("kill", "pause"):
                return self._signal(action, getattr(self, f"_{victim}")(step), step["seconds"])
            return getattr(self, f"_{fault.replace('-', '_')}")(step)

        def heal(cure):
            cure()
            note("healed", number=number)

        landed = until(attempt, f"something for {fault} to hit", PATIENCE)
        note("fault", fault=fault, session=step["session"])
        (self._upgrades if fault == "upgrade" else self._lasting).start(heal, landed if callable(landed) else list)

    def finish_upgrades(self):
        """dpkg needs a person after a power cut."""
        self._upgrades.wait()

    def wait(self):
        self.finish_upgrades()
        self._lasting.wait()

    def _signal(self, action, pid, seconds):
        """Each fault returns something false if it missed, and its cure if it needs one."""
        try:
            process = os.pidfd_open(pid) if pid else None
        except ProcessLookupError:
            process = None
        if process is None:
            return False

        def send(number):
            with contextlib.suppress(ProcessLookupError):
                signal.pidfd_send_signal(process, number)

        def cure():
            if action == "pause":
                select.select([process], [], [], seconds)
                send(signal.SIGCONT)
            os.close(process)

        if select.select([process], [], [], 0)[0]:
            return os.close(process)
        send(signal.SIGKILL if action == "kill" else signal.SIGSTOP)
        return cure

    # The victims of a signal.

    def _of_session(self, step, wanted):
        """The planned session's, or another's if that one is down."""
        found = sorted(
            (x for x in processes() if wanted(x)), key=lambda x: (x.session != step["session"], random.random())
        )
        return found[0] if found else None

    def _agent(self, step):
        return (found := self._of_session(step, lambda x: x.is_agent)) and found.pid

    def _tmux(self, step):
        return (found := self._of_session(step, lambda x: x.is_tmux)) and found.pid

    def _watchdog(self, step):
        return next((x.pid for x in processes() if x.argv[-1] == "watchdog"), None)

    def _catch(self, matches, provoke):
        """A short-lived process, caught at some point of its life."""
        old = inside.pids()
        provoke()
        found = poll(lambda: [x for x in processes(inside.pids() - old) if matches(x.argv)], 2, 0.0005)
        if found and random.random() < 0.5:
            poll(lambda: has_store_open(found[0].pid), 0.1, 0.001)
        return found and found[0].pid

    def _prompt(self, step):
        """Every turn fires hooks."""
        agent = self._of_session({"session": None}, lambda x: x.is_agent)
        key = f"extra-{os.urandom(4).hex()}"
        return self._verbs.call(plan.send(agent.session if agent else step["session"], key, "--no-wait"))

    def _hook(self, step):
        return self._catch(lambda argv: any(word.endswith("/hook.sh") for word in argv[:2]), lambda: self._prompt(step))

    def _finish(self, step):
        def end_run():
            if cure := self._signal("kill", self._agent(step), 0):
                cure()

        return self._catch(lambda argv: "finish" in argv[3:5], end_run)

    def _cli(self, step):
        """The step's own verb if there is still time, caught near its commit."""
        process = self._verbs.call(step["victim"].pop()) if step["victim"] else self._prompt(step)
        poll(lambda: process.returncode is not None or has_store_open(process.pid), 10, 0.002)
        time.sleep(random.uniform(0, 0.006))
        return process.returncode is None and process.pid

    # The other faults.

    def _unlink(self, path):
        with contextlib.suppress(FileNotFoundError):
            path.unlink()
            return True
        return False

    def _delete_socket(self, step):
        """An idle session may still be without the one that was deleted last time."""
        server = self._of_session(step, lambda x: x.is_tmux and (RUNTIME / f"hostagent/{x.session}.sock").exists())
        return server and self._unlink(RUNTIME / f"hostagent/{server.session}.sock")

    def _delete_wake_socket(self, step):
        return self._unlink(RUNTIME / "hostagent/watchdog.wake")

    def _full_disk(self, step):
        """SQLite writes over its old write-ahead log, which needs no space. Changing a variable truncates that."""
        assert os.path.ismount(FILLER.parent), "the store needs a small disk of its own"
        self._disk.acquire()
        self._verbs.call(plan.plain("set", step["session"], "--env", "DISK=full")).wait()
        subprocess.run(["dd", "if=/dev/zero", f"of={FILLER}", "bs=1M"], capture_output=True)
        assert os.statvfs(FILLER).f_bavail < 1000

        def cure():
            time.sleep(1 + step["seconds"] / 2)
            FILLER.unlink()
            self._disk.release()

        return cure

    def _reexec_manager(self, step):
        return inside.output("systemctl", "--user", "daemon-reexec") is not None

    def _restart_bus(self, step):
        """systemd refuses a sixth start within ten seconds, and then leaves the bus down for good."""
        inside.output("systemctl", "--user", "reset-failed", "dbus.service", "dbus.socket")
        return inside.output("systemctl", "--user", "restart", "dbus.service") is not None

    def _upgrade(self, step):
        """To whichever of the two versions is not installed."""
        self.finish_upgrades()
        older, newer = sorted(FOLDER.glob("*.deb"), key=os.path.getmtime)
        os.utime(older, (time.time(), os.path.getmtime(newer) + 1))
        return lambda: subprocess.run(["dpkg", "--install", older], check=True)

    def _clock_jump(self, step):
        assert os.path.exists(VM_PORT), "the clock is changed only in a virtual machine"
        time.clock_settime(time.CLOCK_REALTIME, time.time() + step["seconds"])
        return True
