"""`read` on a transcript of 200 MB in Claude Code's format: the time and the peak memory of each option."""

import json
import statistics
import time
from datetime import UTC, datetime

from tests.support.machine import Machine

SIZE = 200 * 10**6
DAYS = 10
PROSE = "A line of ordinary text, about as long as a line of output or of an answer gets.\n"
# Lines of text in each tool result. With none, nearly every byte of the transcript has to be parsed.
SHAPES = {"typical": 120, "no tool output": 0}
OPTIONS = ("", " --json", " --last", " --since 1h", " --since 5d", " | head -n 5")
TIMED = """
import json, os, subprocess, sys, time
began = time.perf_counter()
_, status, used = os.wait4(subprocess.Popen(sys.argv[1], shell=True, stdout=subprocess.DEVNULL).pid, 0)
assert status == 0
print(json.dumps([time.perf_counter() - began, used.ru_maxrss * 1024 / 1e6]))
"""


def turn(result_lines):
    """A prompt, five tool calls and an answer. WHEN stands for the time."""
    call = {"type": "tool_use", "id": "toolu_1", "name": "Bash", "input": {"command": "make test", "description": "x"}}
    result = {"tool_use_id": "toolu_1", "type": "tool_result", "content": PROSE * result_lines}
    contents = [("user", PROSE * 2), *[("assistant", [call]), ("user", [result])] * 5]
    contents.append(("assistant", [{"type": "text", "text": PROSE * 10}]))
    # The real one puts about a kilobyte of ids and counts around each answer, and half that around a prompt.
    about = {kind: {f"field{n}": "0" * 36 for n in range(count)} for kind, count in (("user", 10), ("assistant", 20))}
    entries = (
        {"type": kind, "message": {"role": kind, "content": content}, "timestamp": "WHEN", **about[kind]}
        for kind, content in contents
    )
    return "".join(json.dumps(entry, separators=(",", ":")) + "\n" for entry in entries)


def run(report):
    with Machine() as machine:
        machine.boot()
        machine.agent("api")
        machine.cli("stop", "api")
        (path,) = machine.home.glob(".claude/projects/*/*.jsonl")
        for shape, result_lines in SHAPES.items():
            text, now = turn(result_lines), time.time()
            count = SIZE // len(text)
            with path.open("w") as file:
                for left in reversed(range(count)):
                    when = datetime.fromtimestamp(now - left / count * DAYS * 86400, UTC)
                    file.write(text.replace("WHEN", when.isoformat(timespec="milliseconds")))
            for command in (f"read api{option}" for option in OPTIONS):
                runs = [machine.run("python3", "-S", "-c", TIMED, f"hostagent {command}") for _ in range(3)]
                seconds, peak = map(statistics.median, zip(*(json.loads(x.stdout) for x in runs), strict=True))
                job = f"`{command}`".replace("|", "\\|")
                report.row(job, {f"{shape}: time": seconds}, "ms")
                report.row(job, {f"{shape}: peak RSS": peak}, "MB")
