"""What -H sends to another host: one line of JSON on standard input. No word of the user's passes through a shell,
or shows in a list of processes."""

import argparse
import contextlib
import io
import json
import os
import signal
import sys
import threading
from collections.abc import Sequence

from hostagent import __version__
from hostagent.cli import output, verbs
from hostagent.host.ssh import GREETING
from hostagent.model.errors import BadInputError
from hostagent.policy.prompt_text import LARGEST_PROMPT

WORDS = ("--request",)
FORMAT = 1
LARGEST = 64 * 2**20


def encode(verb: str, words: Sequence[str], overrides: dict[str, object], data: bytes = b"") -> bytes:
    """Return a request as one line. `overrides` replace parsed arguments, and `data` becomes the standard input."""
    request = {"format": FORMAT, "verb": verb, "words": words, "overrides": overrides, "input": data.decode("latin-1")}
    line = json.dumps(request).encode() + b"\n"
    if len(line) > LARGEST:
        raise BadInputError("with its files, the request is larger than 64 MiB", "split it")
    return line


def build(verb: str, words: Sequence[str], arguments: argparse.Namespace) -> bytes:
    """Make a request, with all that the arguments name on this machine: variables, files and standard input."""
    overrides: dict[str, object] = {}
    data = b""
    if verb in ("add", "set"):
        from hostagent.cli import shared_options
        from hostagent.config import options

        if variables := options.variables(shared_options.variables(arguments), os.environ):
            overrides["variables"] = [f"{name}={value}" for name, value in variables.items()]
        if verb == "add" and arguments.prompt_file is not None:
            overrides["prompt_file"], data = "-", output.read_input(arguments.prompt_file, LARGEST_PROMPT)
    elif verb == "apply":
        from hostagent.cli.verbs import apply

        overrides["carried"] = apply.carry(arguments)
    elif verb == "send":
        text = arguments.given[0 if arguments.lease else 1 :]
        if text == ["-"] or not (text or sys.stdin.isatty()):
            data = output.read_input("-", LARGEST_PROMPT)
    return encode(verb, words, overrides, data)


def serve() -> int:
    """Answer a request, on the other host."""
    print(GREETING, flush=True)
    try:
        request = json.loads(sys.stdin.buffer.readline(LARGEST))
        known = request["format"] == FORMAT
    except (ValueError, TypeError, KeyError):
        known = False
    if not known:
        raise BadInputError("the request is not one that this version reads", "install one version on both machines")
    threading.Thread(target=_end_with_the_caller, daemon=True).start()
    sys.stdin = io.TextIOWrapper(io.BytesIO(request["input"].encode("latin-1")))
    assert isinstance(sys.stdout, io.TextIOWrapper)
    sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace", line_buffering=True)
    if request["verb"] in verbs.VERSION:
        print(f"hostagent {__version__}")
        return 0
    arguments = verbs.parse(request["verb"], request["words"])
    vars(arguments).update(request["overrides"])
    return verbs.load(request["verb"]).run(arguments) or 0


def _end_with_the_caller() -> None:
    """End this process when the caller has gone. Without a terminal, sshd sends no SIGHUP."""
    with contextlib.suppress(OSError):
        os.read(0, 1)
    os.kill(os.getpid(), signal.SIGHUP)
