"""An agent that only the manual's example declares. It is the stand-in under another name."""

import re
import shutil

from tests.support.user import ROOT
from tests.support.waiting import until

EXAMPLE = re.search(r"(?s)```yaml\n(.*?)```", (ROOT / "docs/declarations.md").read_text())[1]


def declare(machine, text=EXAMPLE):
    machine.program("acme", f'CLAUDE_CONFIG_DIR=$HOME/.acme exec {machine.bin}/claude "$@"')
    machine.write(path := machine.home / ".config/hostagent/agents/acme.yaml", text)
    return path


def add(machine, name, **options):
    return machine.cli("add", name, "--agent", "acme", "--prompt", "the brief", **options)


def test_a_declaration_alone_gives_every_verb(machine):
    watchdog = machine.watchdog_pid()
    declare(machine, "\ufeff" + EXAMPLE.replace("\n", "\r\n"))
    add(machine, "api", env={"ACME_API_KEY": "made-up"})
    assert machine.cli("send", "api", "--reply", "[[say hello]]").stdout == "hello\n"
    assert machine.log("api", "start")[0]["env"]["ACME_API_KEY"] == "made-up"

    machine.cli("send", "api", "[[dialog]]")
    machine.wait("api", lambda x: x["question"] and x["question"]["text"] == "Bash: rm -rf build")
    machine.cli("answer", "api", "--allow")
    machine.cli("send", "api", "[[hold]]")
    machine.cli("interrupt", "api")
    machine.wait("api", state="idle", owes_work=False)
    assert [x["turn"] for x in machine.receipts("api", "send")] == ["done", "done", "cancelled"]

    machine.cli("send", "api", "again [[hold]]")
    machine.kill((before := machine.wait("api", state="working"))["pid"])
    until(lambda: "This is hostagent" in machine.prompts("api")[-1], "a nudge")
    machine.resumed("api", before, state="idle", conversation=before["conversation"])
    shown = machine.cli("read", "api").stdout
    assert all(text in shown for text in ("the brief", "hello", "Bash"))
    assert (machine.watchdog_pid(), [x["name"] for x in machine.json("ls", "--agent", "acme")]) == (watchdog, ["api"])

    assert machine.json("backup", machine.root / "backup")["conversations"] == ["api"]
    machine.cli("rm", "api")
    shutil.rmtree(machine.home / ".acme")
    machine.cli("restore", machine.root / "backup", "--yes")
    machine.cli("start", "api")
    assert machine.log("api", "start")[-1]["history"][0].strip() == "the brief"


def test_a_broken_or_deleted_declaration_costs_only_its_own_sessions(machine):
    path = declare(machine)
    add(machine, "api")
    machine.agent("other")
    declare(machine, EXAMPLE.replace("--resume $conversation", "--continue").replace("when_ready", "when_redy"))
    lines = re.findall(r"(?m)^/home/dev/.*?(acme\.yaml:\d+: .*)", (ROOT / "docs/declarations.md").read_text())
    refusal = add(machine, "new", check=False)
    for said in (refusal.stderr, machine.failures()["declared"]):
        assert [line in said for line in lines] == [True, True]
    assert refusal.returncode == 2
    assert machine.cli("send", "api", "--reply", "[[say still followed]]").stdout == "still followed\n"

    path.unlink()
    assert "no such file" in machine.cli("restart", "api", check=False).stderr
    assert [(x["name"], x["backend"]) for x in machine.json("ls")] == [("api", "acme"), ("other", "claude")]
    assert machine.cli("send", "other", "--reply", "[[say unharmed]]").stdout == "unharmed\n"
    machine.cli("stop", "api")
    machine.cli("rm", "api")
    assert "declared" not in machine.failures()


def test_ls_and_status_parse_no_yaml(machine):
    declare(machine)
    add(machine, "api")
    machine.agent("other", prompt="[[hold]]")
    machine.cli("send", "api", "[[hold]]")
    traced = machine.program("traced", machine.read(machine.bin / "hostagent").replace(" -E ", " -E -X importtime "))
    for verb in (["ls"], ["status", "api"], ["status", "other"]):
        imported = machine.run(traced, *verb).stderr
        assert ("hostagent.agents" in imported, "yaml" in imported) == (True, False)
