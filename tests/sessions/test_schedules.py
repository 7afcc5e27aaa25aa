"""Each occurrence of a schedule fires once."""

import json
import sys
import time
from datetime import UTC, datetime

import pytest

from hostagent.host.systemd import calendar
from hostagent.model.schedules import Schedule
from hostagent.policy import schedules
from tests.support.user import ROOT
from tests.support.waiting import until

OFTEN = "*:*:0/2"


def occurrences(machine, name, result):
    return [x for x in machine.events(name, "schedule") if result in x]


def test_a_prompt_wakes_a_parked_agent_and_an_unfinished_one_skips_the_next(machine):
    before = machine.agent("api", "--park-after", "1s")
    machine.wait("api", state="parked")
    machine.behave("api", hold=True)
    machine.cli("schedule", "add", "tick", "--session", "api", "--on", OFTEN, "--fresh", "-", input="\ufefftick\r\n")
    machine.event("api", "schedule", "skipped: the last one has not finished")
    first = machine.wait("api", state="working")
    assert (machine.prompts("api"), first["conversation"] != before["conversation"]) == (["the brief", "tick"], True)
    machine.cli("set", "api", "--park-after", "off")
    machine.behave("api")
    until(lambda: len(machine.prompts("api")) > 2, "the next occurrence")
    machine.cli("schedule", "rm", "tick")
    machine.wait("api", state="idle", debts=[], needs=[])
    turns = machine.log("api", "turn")
    assert len({turn["conversation"] for turn in turns}) == len(turns) == len(occurrences(machine, "api", "fired")) + 1
    assert machine.json("schedule", "ls") == []


def test_occurrences_that_are_missed_while_the_box_is_down_become_one(machine):
    machine.cli("add", "job", "--", "sh", "-c", "echo ran >>runs")
    machine.wait("job", state="finished")
    machine.systemctl("stop", "hostagent-watchdog")
    start = int(time.time()) + 8
    moments = [datetime.fromtimestamp(start + n, UTC) for n in (0, 1, 2)]
    on = f"*:*:{','.join(x.strftime('%S') for x in moments)} UTC"
    machine.cli("schedule", "add", "again", "--session", "job", "--on", on)
    machine.power_cut(boot=False)
    until(lambda: time.time() > start + 3, "the occurrences to pass")
    for _ in range(2):
        machine.boot()
        until(lambda: machine.read(machine.work / "runs") == "ran\nran\n", "the second run")
        machine.wait("job", state="finished")
        machine.power_cut(boot=False)
    assert machine.events("job", "schedule")[1:] == ["an occurrence of again is fired"]


def test_a_bad_schedule_is_refused_with_an_example(machine):
    machine.cli("add", "job", "--", "sleep", "1000")
    machine.cli("add", "other", "--", "sleep", "1000")
    for on, cause in (("0 3 * * *", "cron"), ("@daily", "cron"), ("soon", "not a calendar"), ("*-02-30", "never due")):
        refusal = machine.cli("schedule", "add", "x", "--session", "job", "--on", on, check=False)
        assert (refusal.returncode, cause in refusal.stderr, "such as daily" in refusal.stderr) == (2, True, True)
    assert machine.json("schedule", "add", "x", "--session", "job", "--on", "daily")["next_at"]
    for words in (["x", "--session", "other"], ["y", "--session", "job", "a prompt"], ["a b", "--session", "job"]):
        assert machine.cli("schedule", "add", *words, "--on", "daily", check=False).returncode == 2
    assert [(x["id"], x["session"]) for x in machine.json("schedule", "ls")] == [("x", "job")]


@pytest.mark.parametrize(
    ("day", "expected"),
    [("2027-03-27", ["27 01:30", "28 01:00", "29 00:30"]), ("2027-10-30", ["30 00:30", "31 00:30", "01 01:30"])],
)
def test_a_time_that_daylight_saving_leaves_out_or_repeats_fires_once(day, expected):
    normal, zone = calendar.parse("02:30 Europe/Berlin")
    schedule, fired = Schedule("x", "", calendar=normal, zone=zone), []
    start = int(datetime.fromisoformat(f"{day}T00:00Z").timestamp())
    for wall in range(start, start + 3 * 86400, 600):
        local = calendar.reading(wall, zone)
        fired += [f"{datetime.fromtimestamp(wall, UTC):%d %H:%M}"] * schedules.is_due(schedule, local)
        if (base := schedules.next_base(schedule, local)) is not None:
            schedule = schedule._replace(due_local=calendar.after(normal, base), since_local=base)
    assert fired == expected


def test_a_sessions_file_declares_schedules(machine):
    def apply(schedules, **options):
        text = f"sessions:\n  api:\n    agent: claude\n    schedules: {schedules}\n"
        return machine.cli("apply", "-", "--json", "--no-wait", input=text, **options)

    def keys(result):
        (step,) = json.loads(result.stdout)["plan"]
        return step["action"], step["keys"]

    nightly = "{nightly: {on: '03:00', fresh: yes, prompt: Tidy up.}}"
    assert [keys(apply(nightly)) for _ in range(2)] == [("add", []), ("unchanged", [])]
    machine.cli("schedule", "add", "own", "--session", "api", "--on", "weekly", "Hello")
    assert keys(apply(nightly.replace("03", "04"))) == ("change", ["schedules"])
    assert [(x["id"], x["on"]) for x in machine.json("schedule", "ls")] == [("nightly", "04:00"), ("own", "weekly")]
    assert not machine.json("apply", "-", "--dry-run", input=machine.cli("export").stdout)["changed"]
    assert (
        ":2: sessions.api: schedules.x: 0 3 * * * is in cron"
        in apply("{x: {on: 0 3 * * *, prompt: a}}", check=False).stderr
    )
    apply("{}")
    assert [x["id"] for x in machine.json("schedule", "ls")] == ["own"]


def test_the_python_api_has_schedules_rename_and_usage(machine):
    machine.cli("add", "job", "--", "true")
    machine.wait("job", state="finished")
    script = (
        f"import sys; sys.path.insert(0, {str(ROOT)!r}); from hostagent import Client; c = Client(); "
        "c.schedule_add('x', session='job', on='yearly'); c.rename('job', 'task'); "
        "print([x.session for x in c.schedule_ls()], c.schedule_rm('x').id, c.schedule_ls(), list(c.usage()))"
    )
    assert machine.run(sys.executable, "-c", script).stdout == "['task'] x [] []\n"
