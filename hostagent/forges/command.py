"""The user's own watch command."""

import os
import select
import subprocess
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from hostagent.forges.common import digest
from hostagent.model.forges import Ask, Item, Look

LONGEST_NEWS = 4000
_KEPT_BYTES = 1 << 20


def look(asks: Sequence[Ask], timeout: float) -> list[Look]:
    with ThreadPoolExecutor(len(asks)) as pool:
        return list(pool.map(lambda ask: _look(ask, timeout), asks))


def _look(ask: Ask, timeout: float) -> Look:
    status, output, errors = _run(ask.command, {**os.environ, "HOSTAGENT_LEASE": ask.key}, timeout)
    if status != 0:
        verdict = f"did not finish within {timeout:g}s" if status is None else f"exited with status {status}"
        return Look(": ".join(filter(None, [f"its command {verdict}", errors.rpartition("\n")[2]])))
    if not output:
        return Look(state="open")
    name = digest("output", output)
    if name in ask.seen:
        return Look(state="open", known=name)
    text = output if len(output) <= LONGEST_NEWS else f"{output[:LONGEST_NEWS]}\n[cut short]"
    return Look(state="open", items=[Item(name, "output", text)])


def _run(command: str, env: dict[str, str], timeout: float) -> tuple[int | None, str, str]:
    """Wait for a command but not for its children, and keep only so much of what it prints."""
    pipe, deadline = subprocess.PIPE, time.monotonic() + timeout
    with subprocess.Popen(
        ["/bin/sh", "-c", command], stdin=subprocess.DEVNULL, stdout=pipe, stderr=pipe, env=env
    ) as sh:
        assert sh.stdout and sh.stderr
        kept = {sh.stdout.fileno(): bytearray(), sh.stderr.fileno(): bytearray()}
        unclosed = set(kept)
        while time.monotonic() < deadline:
            has_ended = sh.poll() is not None  # all that it has written is then in the pipes
            ready = select.select(unclosed, [], [], 0 if has_ended else 0.1 if unclosed else 0.005)[0]
            if has_ended and not ready:
                break
            for stream in ready:
                chunk = os.read(stream, 1 << 16)
                kept[stream] += chunk[: _KEPT_BYTES - len(kept[stream])]
                if not chunk:
                    unclosed.remove(stream)
        status = sh.poll()
        sh.kill()
    output, errors = (text.decode("utf-8-sig", "replace").replace("\r\n", "\n").strip() for text in kept.values())
    return status, output, errors
