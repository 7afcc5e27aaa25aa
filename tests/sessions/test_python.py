"""The Python API, as its page shows it."""

import json
import re
import sys
import textwrap

from tests.support.user import ROOT
from tests.support.waiting import until

EXAMPLE, HANDLER = re.findall(r"(?s)```python\n(.*?)```", (ROOT / "docs/python.md").read_text())


def python(machine, script):
    return machine.run(sys.executable, "-c", textwrap.dedent(script), env={"PYTHONPATH": str(ROOT)}).stdout


def test_the_first_example(machine):
    (machine.home / "api").mkdir()
    assert python(machine, EXAMPLE) == "done\n[('api', 'idle'), ('web', 'running')]\n"
    assert [x["name"] for x in machine.json("ls")] == ["api"]


def test_the_webhook_handler_does_each_thing_once_however_often_it_is_told(machine):
    (machine.home / "reviews").mkdir()
    script = f"""{HANDLER}
from concurrent.futures import ThreadPoolExecutor
with ThreadPoolExecutor(8) as pool:
    list(pool.map(lambda _: handle("first", {{"action": "opened", "number": 7}}), range(8)))
    list(pool.map(lambda n: handle(f"id-{{n % 2}}", {{"action": "synchronize", "number": 7}}), range(8)))
"""
    python(machine, script)
    machine.cli("wait", "pr-7", "--until", "idle")
    assert len(machine.prompts("pr-7")) == 3
    python(machine, HANDLER + 'handle("last", {"action": "closed", "number": 7})')
    until(lambda: machine.json("ls") == [], "its removal")
    python(machine, HANDLER + 'for x in ("opened", "synchronize", "closed"): handle(x, {"action": x, "number": 7})')
    assert machine.json("ls") == []


def test_every_method_agrees_with_its_verb(machine):
    script = """
        import json, pathlib, hostagent
        from hostagent.model.values import as_json
        client = hostagent.Client()
        assert client.add("job", command=["sh", "-c", "echo up; exec sleep 999"], group="g", env={"A": "b"}).created
        assert client.set(where={"group": "g"}, restart="always", env={"HOME": None})[0].env.count("HOME") == 1
        assert client.lease_take("k", session="job", ttl=3600.5).expires_at
        assert client.lease_renew("k", ttl="2h").state == "open"
        assert [x.key for x in client.lease_ls(session="job")] == ["k"]
        assert client.lease_release("k").state == "released"
        assert "up" in client.logs("job").lines
        assert client.restart("job")[0].restarts == 1
        assert [x.state for x in client.stop(all=True) + client.start(state="stopped")] == ["stopped", "running"]
        assert client.wait("job", until=["running", "idle"], timeout=5)
        pathlib.Path("file.yaml").write_text(client.export())
        assert client.apply(pathlib.Path("file.yaml")) == {"job": "unchanged"}
        assert client.explain("job").answers["why"] and client.events("job")[0].kind == "added"
        assert client.receipts() == [] and "failed" not in {check.result for check in client.doctor()}
        assert client.backup("saved").sessions
        for error, call in [
            (hostagent.NoSuchSessionError, lambda: client.status("nobody")),
            (hostagent.NotYetError, lambda: client.wait("job", until="idle", timeout=0.01)),
            (hostagent.BadInputError, lambda: client.add("x", command="sleep 1")),
            (hostagent.BadInputError, lambda: client.add("x", memory_max="lots")),
            (hostagent.BadInputError, lambda: client.add("a b")),
            (hostagent.BadInputError, lambda: client.send("job", "rm -rf .")),
            (hostagent.BadInputError, lambda: client.rm()),
            (TypeError, lambda: client.rm(grop="g")),
        ]:
            try:
                call()
            except error:
                continue
            raise AssertionError(error)
        print(json.dumps(as_json(client.ls())))
    """
    assert json.loads(python(machine, script)) == machine.json("ls")
