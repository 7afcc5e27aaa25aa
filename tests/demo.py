"""`make demo`: the story, on a private user manager in temporary folders. The agent is the tests' stand-in."""

import re
import shlex
import sys
import textwrap

from tests.support import machine as machines
from tests.support.waiting import until


def tell(machine):
    def show(*words, only=""):
        print(f"$ hostagent {shlex.join(words)}" + (f" | grep {only}" if only else ""))
        print(
            "".join(line for line in machine.cli(*words).stdout.splitlines(keepends=True) if re.search(only, line)),
            end="",
        )

    machine.work = machine.home / "shop"
    machine.work.mkdir()
    machine.boot()
    print("# Three sessions. One holds a lease on its pull request.")
    for words in (
        ["api", "--agent", "claude", "--prompt", "Open a pull request", "--lease", "pr-546"],
        ["docs", "--agent", "claude", "--prompt", "Proofread the manual"],
        ["load", "--", "vmstat", "60"],
    ):
        print(f"$ hostagent add {shlex.join(words)}")
        machine.cli("add", *words)
    machine.cli("wait", "api", "docs", "--until", "idle")

    print("\n# The power is cut. The machine boots, and nobody logs in.")
    machine.power_cut()
    until(lambda: len(machine.log("api", "turn-end")) == 2, "the nudge")
    machine.cli("wait", "--all", "--until", "idle,running")
    show("ls")

    print("\n# Both agents are back in their own conversations. The one that owes work was told:")
    print(textwrap.fill(machine.prompts("api")[-1], 80, initial_indent="> ", subsequent_indent="> "))
    print("\n# The lease knows what happened, and Prometheus knows who has been silent since.")
    show("lease", "ls")
    show("metrics", only="^hostagent_session_resumed_idle")


def main():
    if reason := machines.unavailable():
        sys.exit(f"cannot run the demo: {reason}")
    with machines.Machine() as machine:
        tell(machine)


if __name__ == "__main__":
    main()
