"""`make demo`: the story, on a private user manager in temporary folders. The agent and gh are the tests' stand-ins."""

import contextlib
import os
import shlex
import sys
import termios

from tests.support import gh, repositories
from tests.support import machine as machines
from tests.support.waiting import until

NAME = "login"
COLUMNS = 120
OPTIONS = ("--agent", "claude", "-C", "shop", "--worktree", "--trust", "--park-after", "1s", "--rm-when-done")
WORK = "echo fixed >login && git add login && git commit -qm Fix && git push -qu origin HEAD && gh pr create --fill"


def tell(machine):
    def show(*words):
        print(f"$ hostagent {shlex.join(words)}")
        ours, theirs = os.openpty()  # at a terminal, `ls` leaves out the columns that do not fit
        termios.tcsetwinsize(theirs, (24, COLUMNS))
        with open(ours, "rb", 0) as screen:
            verb = machine.spawn("hostagent", *words, env={"NO_COLOR": "1"}, stdout=theirs, stderr=theirs)
            os.close(theirs)
            with contextlib.suppress(OSError):  # the verb has closed the terminal
                for line in screen:
                    print(line.decode().rstrip())
        assert verb.wait() == 0

    def happens(words):
        machine.write(machine.home / gh.STATE_FILE, words)

    def asleep(prompts, waits_for=None):
        until(lambda: len(machine.prompts(NAME)) == prompts, f"prompt number {prompts}")
        machine.wait(NAME, lambda x: any(y["waits_for"] and waits_for in (None, y["waits_for"]) for y in x["leases"]))
        machine.wait(NAME, state="parked", move="world")

    def quote():
        print(*(f"> {x}" for x in machine.prompts(NAME)[-1].splitlines() if x.startswith("- ")), sep="\n")

    machine.work = machine.home
    machine.program("gh", gh.SCRIPT)
    machine.configure("leases: {watch_every: 0.2s}")
    repositories.make(machine)
    machine.boot()
    print("# An agent gets a worktree of its own, opens a pull request, and goes to sleep.")
    print(f"$ hostagent add {NAME} {shlex.join(OPTIONS)} --prompt 'Fix it'")
    machine.cli("add", NAME, *OPTIONS, "--prompt", f"[[tool {WORK}]] [[say Opened.]]")
    asleep(1)
    show("ls")
    show("diff", NAME, "--stat")

    print("\n# The power is cut. Meanwhile CI fails, and a reviewer asks for changes.")
    print("# The box boots, nobody logs in, and the agent is woken in its conversation by one prompt that says:")
    machine.power_cut(boot=False)
    happens("FAILED CHANGES")
    machine.boot()
    asleep(2)
    quote()

    print("\n# A stranger's comment wakes nobody. A conflict wakes the agent once:")
    happens("PENDING CHANGES STRANGER")
    asleep(2, "CI")
    happens("PENDING CHANGES STRANGER CONFLICT")
    asleep(3)
    quote()

    print("\n# At the merge, the lease, the session, the worktree and its branch are gone.")
    happens("MERGED")
    until(lambda: machine.json("ls") == [], "the removal")
    show("ls")
    print("$ git -C shop branch")
    print(machine.run("git", "-C", "shop", "branch").stdout, end="")


def main():
    if reason := machines.unavailable():
        sys.exit(f"cannot run the demo: {reason}")
    with machines.Machine() as machine:
        tell(machine)


if __name__ == "__main__":
    main()
