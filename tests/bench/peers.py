"""hostagent, its peers and the floor, each with the same 100 programs."""

import json
import statistics
import time

from tests.bench.bench_host import MANAGER, PROGRAM, START_WATCHDOG

COUNT = 100
ROUNDS = 5
IDLE_SECONDS = 120

# The least that gives each program a unit and a terminal.
FLOOR_UNIT = """\
[Unit]
StartLimitIntervalSec=0
[Service]
Type=exec
Slice=floor.slice
Environment=NUMBER=%i
ExecStart=tmux -D -S %t/floor-%i -f %h/floor.conf
ExecStartPost=sh -c 'until tmux -N -S %t/floor-%i start-server; do sleep 0.005; done'
Restart=always
RestartSec=0
"""
# The peers that are daemons run as services too, so that their cgroups can be measured the same way.
DAEMON = "systemd-run --user --unit={name} --setenv=PATH --working-directory=/home/dev -p Type={type} sh -c '{command}'"
RESTORE = {
    "hostagent": START_WATCHDOG,
    "floor": f"systemctl --user start {' '.join(f'floor@{n}' for n in range(COUNT))}",
    "tmuxp": "tmuxp load -d -y tmuxp/*.json",
    "supervisord": DAEMON.format(name="supervisord", type="exec", command="exec supervisord -n -c supervisord.conf"),
    "pm2": DAEMON.format(name="pm2", type="forking", command="pm2 resurrect"),
}
LIST = {
    "hostagent": ["hostagent", "ls"],
    "floor": ["systemctl", "--user", "list-units", "floor@*"],
    "supervisord": ["supervisorctl", "-c", "supervisord.conf", "status"],
    "pm2": ["pm2", "ls"],
}
WATCHDOG = f"{MANAGER}/app.slice/hostagent-watchdog.service"
CGROUPS = {
    "hostagent": [WATCHDOG, f"{MANAGER}/hostagent.slice"],
    "floor": [f"{MANAGER}/floor.slice"],
    "supervisord": [f"{MANAGER}/app.slice/supervisord.service"],
    "pm2": [f"{MANAGER}/app.slice/pm2.service"],
}


def define(bench):
    home = bench.home
    bench.declare(COUNT)
    bench.write(f"{home}/.config/systemd/user/floor@.service", FLOOR_UNIT)
    bench.write(f"{home}/floor.conf", f'new-session -d {PROGRAM} "$NUMBER"\nset -s exit-empty on\n')
    for n in range(COUNT):
        workspace = {"session_name": f"s{n}", "windows": [{"panes": [f"exec {PROGRAM} {n}"]}]}
        bench.host.write(f"{home}/tmuxp/{n}.json", json.dumps(workspace), user="dev")
    bench.write(
        f"{home}/supervisord.conf",
        f"[supervisord]\n[unix_http_server]\nfile=/tmp/supervisor\n[supervisorctl]\nserverurl=unix:///tmp/supervisor\n"
        "[rpcinterface:supervisor]\nsupervisor.rpcinterface_factory=supervisor.rpcinterface:make_main_rpcinterface\n"
        f"[program:s]\ncommand={PROGRAM} %(process_num)d\nprocess_name=s%(process_num)d\nnumprocs={COUNT}\n"
        "autorestart=true\n",
    )
    apps = [{"name": f"s{n}", "script": PROGRAM, "args": str(n), "interpreter": "none"} for n in range(COUNT)]
    bench.write(f"{home}/pm2.json", json.dumps({"apps": apps}))
    bench.measure("restore", command="pm2 start pm2.json && pm2 save", count=COUNT)


def run(bench, report):
    define(bench)
    restores = {name: [] for name in RESTORE}
    for _ in range(ROUNDS):
        for name, command in RESTORE.items():
            bench.power_cut()
            restores[name].append(bench.measure("restore", command=command, count=COUNT)["seconds"])
            if name == "hostagent":
                bench.cli("wait", "--all", "--until", "running")
    restore = {name: statistics.median(times) for name, times in restores.items()}
    report.row("Restore all after a power cut", restore, "s")

    bench.power_cut()
    pids = {name: bench.measure("restore", command=RESTORE[name], count=COUNT)["pids"] for name in CGROUPS}
    time.sleep(5)  # supervisord does not relaunch at once what has run for less than a second
    relaunch = {name: bench.measure("relaunch", pids=found[:15]) for name, found in pids.items()}
    report.row("Crash to relaunch", relaunch, "ms")
    listing = {name: bench.measure("command", argv=argv) for name, argv in LIST.items()}
    report.row("List, whole process", listing, "ms")
    status = bench.measure("command", argv=["hostagent", "status", "s50"])
    report.row("`status`, whole process", {"hostagent": status}, "ms")
    scrape = bench.measure("scrape")
    report.row("Scrape", {"hostagent": scrape}, "ms")

    time.sleep(70)  # the first snapshot of each new session
    idle = bench.measure("idle", contenders=CGROUPS, seconds=IDLE_SECONDS)
    report.row("Idle CPU, of one core", {name: x["cpu"] for name, x in idle.items()}, "%")
    pss = {name: bench.measure("memory", cgroups=cgroups, field="Pss") for name, cgroups in CGROUPS.items()}
    report.row("PSS without the programs", pss, "MB")

    rss = bench.measure("memory", cgroups=[WATCHDOG], field="Rss")
    per_session = bench.measure("memory", cgroups=CGROUPS["hostagent"][1:], field="Pss") / COUNT

    bench.write(f"{bench.home}/talkative", "")
    names = [f"s{n}" for n in range(15)]
    talkative = bench.measure("restore", command=f"hostagent restart {' '.join(names)}", count=len(names))["pids"]
    report.row(
        "Crash to relaunch, with a full scrollback", {"hostagent": bench.measure("relaunch", pids=talkative)}, "ms"
    )

    report.target("Restore: tmuxp / hostagent", restore["tmuxp"] / restore["hostagent"], at_least=5)
    report.target("Restore: hostagent / floor", restore["hostagent"] / restore["floor"], at_most=2)
    report.target("Relaunch: supervisord / hostagent", relaunch["supervisord"] / relaunch["hostagent"], at_least=5)
    report.target("`pm2 ls` / `ls`", listing["pm2"] / listing["hostagent"], at_least=2)
    report.target("`pm2 ls` / `status`", listing["pm2"] / status, at_least=2)
    report.target(
        "Idle CPU: hostagent / supervisord", idle["hostagent"]["cpu"] / idle["supervisord"]["cpu"], at_most=0.5
    )
    report.target("Processes started while idle", idle["hostagent"]["forked"], at_most=0)
    report.target("Watchdog's RSS, MB", rss, at_most=40)
    report.target("PSS per session, MB", per_session, at_most=1.2)
    report.target("Scrape, ms", scrape * 1000, at_most=50)
