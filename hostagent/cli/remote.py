"""-H: a verb on other hosts."""

import argparse
import json
import re
import subprocess
import sys
import time
from collections.abc import Sequence
from typing import TextIO

from hostagent.cli import output, request, verbs
from hostagent.cli.console import Console, connect
from hostagent.cli.summaries import Report
from hostagent.cli.verbs import ls
from hostagent.host import ssh
from hostagent.host.ssh import News
from hostagent.model import values
from hostagent.model.errors import BadInputError, NoSuchSessionError
from hostagent.service import callers, waiting

RETRY_AFTER = 2.0
# After a boot, sshd answers before the watchdog does.
BOOT_GRACE = 60.0
# What tmux would have turned off: the alternate screen, the hidden cursor, mouse, focus, paste and key reports.
_RESET = "\x1b[?1049l\x1b[?25h\x1b[?1000;1002;1003;1006;1004;2004l\x1b[>4m\x1b[m"


def run(given: str, verb: str, words: list[str]) -> int:
    hosts = ssh.hosts(given)
    if verb in verbs.VERSION:
        return _relay(hosts, request.encode(verb, [], {}), False)
    arguments = verbs.parse(verb, words)
    is_the_users = verb in ("answer", "type", "top") or (verb == "send" and arguments.command)
    if is_the_users and callers.session_name():  # the other side cannot tell who is asking
        callers.need_user(connect(arguments), f"run `{verb}{' --command' * (verb == 'send')}` on another host")
    if verb == "attach":
        return _attach(hosts, arguments)
    if verb == "top":
        return _top(hosts, words, arguments)
    if verb == "ls":
        return _list(hosts, words, arguments)
    unnamed = verb in ("stop", "restart", "rm", "set", "interrupt") and not arguments.names
    if (
        unnamed or verb == "restore" or (verb == "setup" and arguments.undo)
    ) and not arguments.yes:  # the other side has no terminal
        output.confirm(values.printable(f"Run `{' '.join([verb, *words])}` on {', '.join(hosts)}?"))
    return _relay(hosts, request.build(verb, words, arguments), getattr(arguments, "json", False))


def _write(stream: TextIO, line: bytes, host: str | None) -> None:
    """Pass on a line from a host. The host takes its output for a pipe, so control characters are spelled out here."""
    if stream.isatty():
        line = values.printable(line.decode(errors="replace"), keep="\n\t").encode()
    stream.buffer.write(b"%s: %s\n" % (host.encode(), line.removesuffix(b"\n")) if host else line)
    stream.buffer.flush()


def _code(end: News) -> int:
    if error := ssh.failure(end):
        output.report(error)
        return error.exit_code
    return end.status


def _relay(hosts: Sequence[str], line: bytes, as_json: bool, quiet: bool = False) -> int:
    """Run a request on the hosts. The exit code is that of the first host, in the order given, whose code is not 0."""
    codes, several = {}, len(hosts) > 1
    with ssh.Calls(request.WORDS, line, may_ask=not several) as calls:
        for host in hosts:
            calls.start(host)
        for news in calls:
            label = news.host if several else None
            if news.kind == "end":
                codes[news.host] = _code(news)
            elif news.kind == "error":
                _write(sys.stderr, news.line, label)
            elif several and as_json:
                if news.line.endswith(b"\n"):  # or else the link broke within it
                    print(json.dumps({"host": news.host, "result": json.loads(news.line)}), flush=True)
            elif not quiet:
                _write(sys.stdout, news.line, label)
    return next(filter(None, map(codes.get, hosts)), 0)


class _Fleet:
    """The latest reports of each host, under the name that -H takes."""

    def __init__(self, hosts: Sequence[str], names: Sequence[str]) -> None:
        self._hosts, self._names = hosts, names
        self.reports: dict[str, list[Report]] = {}

    def take(self, news: News) -> None:
        if news.kind == "output" and news.line.endswith(b"\n"):
            self.reports[news.host] = [x | {"host": news.host} for x in json.loads(news.line)]

    def merged(self) -> list[Report]:
        found = [x for host in self._hosts for x in self.reports.get(host, [])]
        return [x for x in found if x["name"] in self._names or not self._names]


def _list(hosts: Sequence[str], words: list[str], arguments: argparse.Namespace) -> int:
    # A name need be on only one of several hosts, so names are picked out here.
    several = len(hosts) > 1
    line = request.encode("ls", words, {"json": True, "remote": True} | ({"names": []} if several else {}))
    fleet = _Fleet(hosts, arguments.names)
    with ssh.Calls(request.WORDS, line, may_ask=not several) as calls:
        for host in hosts:
            calls.start(host)
        if arguments.watch:
            return _watch(calls, fleet, arguments)
        ends = []
        for news in calls:
            fleet.take(news)
            if news.kind == "error":
                _write(sys.stderr, news.line, news.host if several else None)
            elif news.kind == "end":
                ends.append(news)
    found, complete = fleet.merged(), len(fleet.reports) == len(hosts)
    if arguments.json and fleet.reports:
        output.print_json(found)
    elif found or complete:  # "nothing needs you" is not known of a host that has not answered
        print(ls.text(found, arguments, hosts=True), flush=True)
    codes = {end.host: _code(end) for end in ends}
    narrowed = arguments.needs_me or arguments.group or arguments.agent or arguments.state
    for name in set(arguments.names) - {x["name"] for x in found} if complete and not narrowed else ():
        raise NoSuchSessionError(name)
    return next(filter(None, map(codes.get, hosts)), 0)


def _watch(calls: ssh.Calls, fleet: _Fleet, arguments: argparse.Namespace) -> int:
    """Keep the table up to date. A host that drops out is named, and called again."""
    board = ls.Board(arguments, hosts=True)
    said: dict[str, str] = {}
    trouble: dict[str, str] = {}
    retry: dict[str, float] = {}
    while True:
        news = calls.next(ls.WATCH_EVERY)
        if news and news.kind == "output":
            fleet.take(news)
            trouble.pop(news.host, None)
        elif news and news.kind == "error":
            said.setdefault(news.host, news.line.decode(errors="replace").strip().removeprefix("hostagent: "))
        elif news:
            error = ssh.failure(news)
            trouble[news.host] = f"{error.cause if error else news.host}: {said.pop(news.host, '')}".removesuffix(": ")
            fleet.reports.pop(news.host, None)
            retry[news.host] = time.monotonic() + RETRY_AFTER
        for host in [host for host, at in retry.items() if at <= time.monotonic()]:
            del retry[host]
            calls.start(host)
        if fleet.reports or trouble:
            board.show(fleet.merged(), sorted(trouble.values()))


def _answers(host: str) -> bool:
    with ssh.Calls(request.WORDS, request.encode("ls", [], {}), may_ask=True) as calls:
        calls.start(host)
        return any(news.kind == "end" and news.status != ssh.FAILED for news in calls)


def _need_terminal(verb: str, hosts: Sequence[str]) -> None:
    if len(hosts) > 1:
        raise BadInputError(f"{verb} takes one host", f"list their sessions with: hostagent -H {','.join(hosts)} ls")
    if not sys.stdin.isatty():
        raise BadInputError(f"{verb} needs a terminal", "run it from one")


def _top(hosts: Sequence[str], words: list[str], arguments: argparse.Namespace) -> int:
    _need_terminal("top", hosts)
    if odd := next((repr(word) for word in words if not re.fullmatch(r"[A-Za-z0-9_,=-]+", word)), None):
        raise BadInputError(f"top cannot take {odd} to another host", "use only letters, digits and _ - , =")
    return _interact(hosts[0], request.encode("ls", [], {}), ["top", *words], arguments)


def _attach(hosts: Sequence[str], arguments: argparse.Namespace) -> int:
    """Attach through ssh. Standard input is the terminal here, so the session's name travels in the command."""
    _need_terminal("attach", hosts)
    try:
        host, name = hosts[0], values.name(arguments.name)
    except ValueError:
        raise NoSuchSessionError(arguments.name) from None
    words = ["attach", *["--read-only"] * arguments.read_only, "--", name]
    return _interact(host, request.encode("status", ["--", name], {}), words, arguments)


def _interact(host: str, trial: bytes, words: Sequence[str], arguments: argparse.Namespace) -> int:
    """Run a verb on this terminal once the request `trial` has succeeded, and again whenever the link is lost."""
    # ssh has one status for a link that was lost and for one that never came about. Only the first is tried again.
    if code := _relay([host], trial, False, quiet=True):
        return code
    argv = ssh.argv(host, words, ["-t", "-oLogLevel=ERROR"])
    patient_until = 0.0
    while True:
        code = subprocess.call(argv)
        if code == 1 and time.monotonic() < patient_until:
            time.sleep(RETRY_AFTER)
            continue
        if code != ssh.FAILED:
            return code
        print(_RESET, end="", flush=True)
        output.warn(f"lost the connection to {host}; Ctrl-C stops trying again")
        with waiting.Wait(None, Console(arguments)) as wait:
            wait.what = f"waiting for {host}"
            for _ in wait:
                time.sleep(RETRY_AFTER)
                if _answers(host):
                    break
        patient_until = time.monotonic() + BOOT_GRACE
