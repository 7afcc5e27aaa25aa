"""The README's commands run, and its transcript is what the demo prints."""

import re

from tests import demo
from tests.support.user import ROOT

README = (ROOT / "README.md").read_text()


def test_the_first_steps_run(machine):
    script = re.search(r"(?s)## First steps\s*```sh\n(.*?)```", README)[1]
    (machine.home / "api").mkdir()
    assert "owes pr-546" in machine.run("sh", "-ec", script, cwd=machine.home).stdout
    assert machine.prompts("api") == ["Fix the failing tests", "What is left to do?"]
    assert machine.json("ls") == []


def test_the_transcript_is_the_demos(fresh_machine, capsys):
    def without_ages(text):
        return re.sub(r"\b\d+s +", "", text)

    demo.tell(fresh_machine)
    assert without_ages(capsys.readouterr().out) == without_ages(re.search(r"(?s)```console\n(.*?)```", README)[1])


def test_every_field_of_status_is_described(machine):
    section = re.search(r"(?s)## status\n(.*?)\n## ", (ROOT / "docs/verbs.md").read_text())[1]
    described = {field for cell in re.findall(r"(?m)^\| (`.*?) \|", section) for field in re.findall(r"`(\w+)`", cell)}
    machine.cli("add", "web", "--", "sleep", "1000")
    assert set(machine.status("web")) == described
