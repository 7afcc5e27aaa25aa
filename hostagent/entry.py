"""What the units run: entry.py launch|restore|finish|fail|standby|watchdog|cli|hook ...

It is run by its path, so it works however hostagent was installed, and imports nothing before it knows the step.
"""

import gc
import os
import sys


def main(step: str, *arguments: str) -> int:
    if step == "hook":  # runs that version 0.1 has launched call their hooks this way
        os.execv("/bin/sh", ["sh", f"{os.path.dirname(__file__)}/unit/hook.sh", *arguments])
    if step == "watchdog":
        from hostagent.watchdog import loop

        return loop.main()
    if step == "cli":
        from hostagent.cli import main as cli

        return cli.main(list(arguments))
    gc.disable()  # the rest live for a moment
    if step == "restore":
        from hostagent.unit import panes

        return panes.restore(*arguments)
    from hostagent.unit import steps

    return steps.run(step, *arguments)


if __name__ == "__main__":
    sys.path.insert(0, os.path.dirname(os.path.dirname(os.path.realpath(__file__))))
    code = main(*sys.argv[1:])
    sys.stdout.flush()
    os._exit(code)  # tearing the interpreter down would only delay a relaunch
