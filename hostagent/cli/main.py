"""The command line's entry: find the verb, run it, and turn an error into its lines and exit code."""

import contextlib
import gc
import io
import os
import sys

from hostagent import __version__
from hostagent.cli import output, verbs
from hostagent.host.machine import SandboxError
from hostagent.model.errors import BadInputError, HostagentError


def main(argv: list[str] | None = None) -> int:
    """Run a command line, and return its exit code. Without `argv`, this is the program, and it ends the process."""
    if argv is None:
        code = main(sys.argv[1:])
        with contextlib.suppress(OSError):
            sys.stdout.flush()
        os._exit(code)  # tearing the interpreter down would take a tenth of a verb's time
    gc.set_threshold(100_000)  # at the usual 700, collecting takes a fifteenth of a verb's time and frees nothing
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # for a locale that lacks a character
    try:
        code = _run(argv)
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # or Python would complain once more as it exits
        return 141
    except KeyboardInterrupt:
        return 130
    except (HostagentError, OSError) as failure:
        error = HostagentError.of(failure)
        output.report(error)
        return error.exit_code
    return code


def _run(argv: list[str]) -> int:
    if argv == ["--request"]:
        from hostagent.cli import request

        return request.serve()
    if argv == ["--relay"]:
        from hostagent.cli import sandbox

        return sandbox.serve()
    hosts, argv = _hosts(argv)
    if not argv or argv[0] in ("-h", "--help") or argv == ["help"]:
        print(verbs.overview())
        return 0 if argv else 2
    if argv[0] in verbs.VERSION and hosts is None:
        print(f"hostagent {__version__}")
        return 0
    name, words = (argv[1], [*argv[2:], "--help"]) if argv[0] == "help" else (argv[0], argv[1:])
    if hosts is not None:
        from hostagent.cli import remote

        return remote.run(hosts, name, words)
    arguments = verbs.parse(name, words)
    try:
        return verbs.load(name).run(arguments) or 0
    except SandboxError:
        if name != "lease":
            raise
        from hostagent.cli import sandbox

        return sandbox.relay(words)


def _hosts(argv: list[str]) -> tuple[str | None, list[str]]:
    """Return the hosts that are named before the verb, and the other arguments."""
    found = []
    while (argv and argv[0].startswith(("-H", "--host="))) or argv[:1] == ["--host"]:
        if argv[0] not in ("-H", "--host"):
            argv = ["-H", argv[0].removeprefix("-H").removeprefix("--host="), *argv[1:]]
        if len(argv) < 3:
            raise BadInputError("-H needs a host, and then a verb", "such as: hostagent -H box1,box2 ls")
        found.append(argv[1])
        argv = argv[2:]
    return ",".join(found) if found else None, argv
