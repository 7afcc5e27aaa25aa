"""The measurements, taken inside the throwaway host: stopwatch.py FUNCTION ARGUMENTS-AS-JSON prints JSON."""

import contextlib
import glob
import json
import os
import pty
import signal
import statistics
import subprocess
import sys
import time
import urllib.request

# Every supervised program writes "INDEX PID" here as it starts, so nothing has to poll.
FIFO = os.path.expanduser("~/started")
QUIET = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


@contextlib.contextmanager
def starts():
    if not os.path.exists(FIFO):
        os.mkfifo(FIFO)
    signal.alarm(900)
    with open(os.open(FIFO, os.O_RDWR)) as lines:
        yield (tuple(map(int, line.split())) for line in lines)


def restore(command, count):
    """Seconds from the command until all the programs run, and their pids."""
    with starts() as started:
        began = time.perf_counter()
        process = subprocess.Popen(command, shell=True, start_new_session=True, **QUIET)
        pids = dict(next(started) for _ in range(count))
        seconds = time.perf_counter() - began
    process.wait()
    return {"seconds": seconds, "pids": list(pids.values())}


def relaunch(pids):
    """Each of these programs is killed once."""
    times = []
    with starts() as started:
        for pid in pids:
            began = time.perf_counter()
            os.kill(pid, signal.SIGKILL)
            next(started)
            times.append(time.perf_counter() - began)
            time.sleep(0.3)  # so that one relaunch's aftermath is not charged to the next
    return statistics.median(times)


def command(argv, runs=15, before=None, after=None):
    """The median for a whole process. `before` and `after` are shell commands that are not timed."""
    times = []
    for _ in range(runs):
        subprocess.run(before or ":", shell=True, check=True, **QUIET)
        began = time.perf_counter()
        subprocess.run(argv, check=True, **QUIET)
        times.append(time.perf_counter() - began)
        subprocess.run(after or ":", shell=True, check=True, **QUIET)
    return statistics.median(times)


def bulk(argv):
    """A verb that may start the programs, which wait until somebody listens to them."""
    with starts():
        return command(argv, runs=1)


def attach(name, runs=5):
    """Until the status line is drawn."""
    times = []
    for _ in range(runs):
        began = time.perf_counter()
        pid, terminal = pty.fork()
        if pid == 0:
            os.execvp("hostagent", ["hostagent", "attach", name])
        shown = b""
        while b"detach:" not in shown:
            shown += os.read(terminal, 1 << 16)
        times.append(time.perf_counter() - began)
        os.close(terminal)
        os.waitpid(pid, 0)
    return statistics.median(times)


def scrape(runs=21):
    times = []
    for _ in range(runs):
        began = time.perf_counter()
        request = urllib.request.Request("http://127.0.0.1:19747/metrics", headers={"Accept-Encoding": "gzip"})
        urllib.request.urlopen(request).read()
        times.append(time.perf_counter() - began)
    return statistics.median(times)


def read(path):
    with contextlib.suppress(OSError), open(path) as file:
        return file.read()
    return ""


def members(cgroups):
    found = (path for cgroup in cgroups for path in glob.glob(f"{cgroup}/**/cgroup.procs", recursive=True))
    return [int(pid) for path in found for pid in read(path).split()]


def idle(contenders, seconds):
    """For each contender's cgroups, over one and the same time: its share of a core, and whether it ran a process."""

    def sample(cgroups):
        microseconds = sum(int(read(f"{cgroup}/cpu.stat").split()[1]) for cgroup in cgroups)
        # A child that has come and gone shows in its parent's count of its children's page faults.
        return microseconds, {pid: read(f"/proc/{pid}/stat").rpartition(") ")[2].split()[8] for pid in members(cgroups)}

    signal.alarm(0)
    before = {name: sample(cgroups) for name, cgroups in contenders.items()}
    time.sleep(seconds)
    after = {name: sample(cgroups) for name, cgroups in contenders.items()}
    return {
        name: {"cpu": (after[name][0] - used) / 1e6 / seconds, "forked": after[name][1] != children}
        for name, (used, children) in before.items()
    }


def memory(cgroups, field):
    """Megabytes of Rss or Pss, without the supervised programs."""
    pids = [pid for pid in members(cgroups) if read(f"/proc/{pid}/comm") != "sleep\n"]
    return (
        sum(int(read(f"/proc/{pid}/smaps_rollup").partition(f"\n{field}:")[2].split()[0]) for pid in pids) * 1024 / 1e6
    )


def hook(pid, python):
    """A hook as an agent runs it, against a bare Python start. This process poses as the run's program."""
    run = dict(x.split("=", 1) for x in read(f"/proc/{pid}/environ").split("\0") if "=" in x)["HOSTAGENT_RUN"]
    with open(f"{run}/settings.json") as settings:
        line = json.load(settings)["hooks"]["PostToolUse"][0]["hooks"][0]["command"]
    payload = json.dumps({"tool_input": {"command": "ls"}, "tool_response": {"stdout": "x" * 2000}}).encode()
    program, times = read(f"{run}/program"), {"hook": [], "python": []}
    with open(f"{run}/program", "w") as file:
        file.write(read("/proc/self/stat"))
    for _ in range(41):
        for name, argv in (("hook", ["/bin/sh", "-c", line]), ("python", [python, "-c", "pass"])):
            began = time.perf_counter()
            subprocess.run(argv, input=payload, env={"HOSTAGENT_RUN": run}, check=True)
            times[name].append(time.perf_counter() - began)
            time.sleep(0.02)
    with open(f"{run}/program", "w") as file:
        file.write(program)
    return {name: statistics.median(taken) for name, taken in times.items()}


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](**json.loads(sys.argv[2]))))
