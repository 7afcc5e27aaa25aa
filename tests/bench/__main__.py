"""`make bench`: the tables of docs/performance.md. ARGS may name some of the parts, and agents for `channels`."""

import functools
import sys

from tests.bench import agents, bench_host, channels, peers, reading, verbs
from tests.support import agent_clis, box

FORMATS = {"s": "{:.2f} s", "ms": "{:.0f} ms", "%": "{:.3%}", "MB": "{:.0f} MB"}


class Report:
    def __init__(self):
        self.rows, self.targets, self.notes = {}, [], []

    def row(self, job, values, unit):
        shown = {name: FORMATS[unit].format(value * (1000 if unit == "ms" else 1)) for name, value in values.items()}
        self.rows.setdefault(job, {}).update(shown)
        print(job, shown, file=sys.stderr, flush=True)

    def target(self, what, value, at_least=None, at_most=None):
        met = value >= at_least if at_most is None else value <= at_most
        bound = f"at least {at_least}" if at_most is None else f"at most {at_most}"
        self.targets.append([what, f"{value:.3g}", bound, "met" if met else "**missed**"])

    def note(self, text):
        self.notes.append(text)

    def show(self):
        columns = list(dict.fromkeys(name for values in self.rows.values() for name in values))
        table(["", *columns], [[job, *(values.get(x, "") for x in columns)] for job, values in self.rows.items()])
        table(["Target", "Measured", "Bound", ""], self.targets)
        for text in self.notes:
            print(text, flush=True)


def table(header, rows):
    if rows:
        print(
            "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows]),
            end="\n\n",
            flush=True,
        )


def in_hosts(*runs):
    """Return a part that gives each of these functions a throwaway host of its own."""

    def part(report):
        for run in runs:
            with bench_host.host() as bench:
                run(bench, report)

    return part


def main(words):
    if reason := box.unavailable() or agent_clis.unavailable():
        sys.exit(f"cannot run the benchmark: {reason}")
    named = [x for x in agent_clis.AGENTS if x in words]
    parts = {
        "peers": in_hosts(peers.run),
        "agents": in_hosts(agents.run),
        "channels": functools.partial(channels.run, agents=named or agent_clis.AGENTS),
        "read": reading.run,
        "verbs": in_hosts(*(functools.partial(verbs.run, count=count) for count in (10, 1000))),
    }
    if unknown := set(words) - {*parts, *(named if "channels" in words else ())}:
        sys.exit(f"the benchmark has no part {min(unknown)}; its parts are {', '.join(parts)}")
    for name, part in parts.items():
        if name in words or not words:
            part(report := Report())
            report.show()


if __name__ == "__main__":
    main(sys.argv[1:])
