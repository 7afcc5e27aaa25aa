"""Running hostagent on other hosts, through OpenSSH and the user's own configuration of it."""

import contextlib
import os
import queue
import re
import subprocess
import threading
from collections.abc import Iterator, Sequence
from typing import IO, Literal, NamedTuple

from hostagent.host import programs
from hostagent.model.errors import BadInputError, HostagentError

FAILED = 255  # ssh's own status for a link that could not be made, or was lost
NOT_FOUND = 127
# The other side prints this first. Whatever comes before it is from the login shell's start-up files.
GREETING = "hostagent answers"

# With OpenSSH's defaults a dead link goes unnoticed for minutes, or for ever. These apply where the user sets nothing.
_PATIENCE = {"connecttimeout none": "ConnectTimeout=15", "serveraliveinterval 0": "ServerAliveInterval=5"}
# Before 9.6, ssh hands any name to the shell that runs a ProxyCommand.
_HOST = re.compile(r"(?:ssh://)?(?:\w[\w.+-]*@){0,2}[\w:\[][\w.:%\[\]-]*", re.ASCII)


def hosts(text: str) -> list[str]:
    given = [host.strip() for host in text.split(",")]
    for host in given:
        if len(host) > 255 or not _HOST.fullmatch(host):
            raise BadInputError(
                f"{host[:80]!r} is not a host", "give [USER@]HOST; a port, a key or a jump host goes in ~/.ssh/config"
            )
    if not programs.find("ssh", os.environ.get("PATH", os.defpath)):
        raise HostagentError("ssh is not installed, or not on the PATH", "install it: apt install openssh-client")
    return list(dict.fromkeys(given))


def argv(host: str, words: Sequence[str], options: Sequence[str]) -> list[str]:
    """Return the ssh command that runs hostagent on a host.

    sshd gives the command to the login shell, which may be fish or csh. Single quotes around plain words mean the same
    to all of them. The PATH of such a shell lacks the folder that pipx installs to.
    """
    assert all(re.fullmatch(r"[A-Za-z0-9_,=-]+", word) for word in words)
    configured = programs.run(["ssh", "-G", "--", host], 15).output.splitlines()
    patience = [f"-o{option}" for default, option in _PATIENCE.items() if default in configured]
    command = f"""exec sh -c 'PATH="$PATH:$HOME/.local/bin" exec hostagent {" ".join(words)}'"""
    return ["ssh", *options, *patience, "-oRemoteCommand=none", "--", host, command]


class News(NamedTuple):
    host: str
    kind: Literal["output", "error", "end"]
    line: bytes = b""
    status: int = 0
    answered: bool = False  # hostagent had started there


class Calls:
    """A context manager for calls that run side by side."""

    def __init__(self, words: Sequence[str], request: bytes, may_ask: bool) -> None:
        """Prepare the calls. Without `may_ask`, ssh fails instead of asking for a password or about a host key."""
        self._words, self._request = words, request
        self._options = ["-T"] if may_ask else ["-T", "-oBatchMode=yes"]
        self._news: queue.Queue[News] = queue.Queue(1000)
        self._children: dict[str, subprocess.Popen[bytes]] = {}
        self.open: set[str] = set()

    def __enter__(self) -> "Calls":
        return self

    def __exit__(self, *_: object) -> None:
        for child in list(self._children.values()):
            child.terminate()

    def start(self, host: str) -> None:
        self.open.add(host)
        threading.Thread(target=self._call, args=(host,), daemon=True).start()

    def next(self, timeout: float | None = None) -> News | None:
        try:
            news = self._news.get(timeout=timeout)
        except queue.Empty:
            return None
        if news.kind == "end":
            self.open.discard(news.host)
        return news

    def __iter__(self) -> Iterator[News]:
        while self.open and (news := self.next()):
            yield news

    def _call(self, host: str) -> None:
        try:
            self._news.put(self._converse(host))
        except OSError as error:
            self._news.put(News(host, "error", f"cannot run ssh: {error.strerror}\n".encode()))
            self._news.put(News(host, "end", status=FAILED))

    def _converse(self, host: str) -> News:
        pipe, answered = subprocess.PIPE, False
        with subprocess.Popen(argv(host, self._words, self._options), stdin=pipe, stdout=pipe, stderr=pipe) as child:
            self._children[host] = child
            assert child.stdin and child.stdout and child.stderr
            # The reader gets a descriptor of its own, because a ProxyCommand may keep the pipe open after ssh has gone.
            errors = os.fdopen(os.dup(child.stderr.fileno()), "rb")
            reader = threading.Thread(target=self._relay_errors, args=(host, errors), daemon=True)
            reader.start()
            # Standard input stays open: its end tells the other side that nobody listens any more.
            with contextlib.suppress(BrokenPipeError):
                left = memoryview(self._request)
                while left:
                    left = left[os.write(child.stdin.fileno(), left) :]
            for line in child.stdout:
                if answered:
                    self._news.put(News(host, "output", line))
                answered = answered or line.rstrip().endswith(GREETING.encode())
            status = child.wait()
            reader.join(2)
        return News(host, "end", status=status if status >= 0 else FAILED, answered=answered)

    def _relay_errors(self, host: str, errors: IO[bytes]) -> None:
        with errors:
            for line in errors:
                self._news.put(News(host, "error", line.replace(b"\r\n", b"\n")))


def failure(end: News) -> HostagentError | None:
    """Return what went wrong with the call itself, as opposed to the verb."""
    host = end.host
    if end.status == FAILED and end.answered:
        return HostagentError(
            f"lost the connection to {host}", f"the verb may have taken effect; look with: hostagent -H {host} events"
        )
    if end.status == FAILED:
        return HostagentError(f"cannot reach {host}", f"see why with: ssh -v {host} true")
    if end.answered:
        return None
    if end.status == NOT_FOUND:
        return HostagentError(f"hostagent is not installed on {host}", "install it there, then run: hostagent setup")
    return HostagentError(
        f"hostagent did not start on {host} (status {end.status})", f"try: ssh {host} hostagent --version"
    )
