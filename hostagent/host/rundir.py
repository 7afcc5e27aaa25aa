"""A run's folder in the runtime directory: how the store's side and the unit's shell script talk.

| File         | Written by      | Holds                                                                          |
|--------------|-----------------|--------------------------------------------------------------------------------|
| env.sh       | the launch      | the session's environment; emptied as soon as it has been read                 |
| command.sh   | the launch      | what the pane runs                                                             |
| claim        | first come      | the unit's invocation id and its tmux server, or "void" if it is never to start |
| program      | the pane        | the program's process                                                          |
| status       | the pane        | its exit status                                                                |
| replay       | the launch      | the old scrollback, which the pane prints first                                |
| layout       | the launch      | the other windows and panes; removed once they are back                        |
| pane.N[.sh]  | the launch      | the old scrollback of one of those, and what it runs                           |
| agent[.*]    | launch, attach  | the link to an SSH agent: see ssh_agent.py                                     |
| dump.ended   | the pane        | the terminal as the program left it                                            |
| dump.stopped | the unit's stop | the terminal just before the program is told to end                            |
| expected     | who ends it     | nothing; the reason for its end is in the store, so the unit need not find out |
| ending       | the unit's stop | what systemd was doing                                                         |
"""

import json
import os
from collections.abc import Iterable, Mapping, Sequence

from hostagent.host import files, processes
from hostagent.host.paths import Paths
from hostagent.host.tmux import snapshots
from hostagent.model.observation import Evidence, Phase
from hostagent.model.terminal import Snapshot, last_run

_VOID = "void"
_LAST_LINES = 20


def quote(text: str) -> str:
    """As shlex.quote, which is slower to import than this is to write."""
    return "'" + text.replace("'", "'\\''") + "'"


class RunDir:
    def __init__(self, paths: Paths, token: str) -> None:
        self.token = token
        self.path = f"{paths.runs}/{token}"

    def _read(self, name: str) -> str:
        return processes.read(f"{self.path}/{name}")

    def create(self) -> None:
        os.mkdir(self.path, 0o700)

    def exists(self) -> bool:
        return os.path.isdir(self.path)

    def write(self, name: str, content: str) -> None:
        if "/" in name:
            os.makedirs(f"{self.path}/{os.path.dirname(name)}", 0o700, exist_ok=True)
        files.write(f"{self.path}/{name}", content)

    def write_environment(self, unset: Iterable[str], values: Mapping[str, str]) -> None:
        lines = [f"unset {' '.join(unset)}", *(f"export {name}={quote(value)}" for name, value in values.items())]
        self.write("env.sh", "\n".join(lines) + "\n")

    def write_command(self, directory: str, argv: Sequence[str], stdin: str | None, rather: str = "") -> None:
        """`rather` is a directory to run it in instead, if that is still there."""
        redirect = f" <{quote(f'{self.path}/{stdin}')}" if stdin else ""
        enter = f"cd {quote(directory)} || exit 126\n" + (f"cd {quote(rather)} 2>/dev/null\n" if rather else "")
        self.write("command.sh", f"{enter}exec {' '.join(map(quote, argv))}{redirect}\n")

    def write_shell(self, number: int, directory: str, path: str, replay: str) -> None:
        """An extra pane. tmux starts it in the session's directory, but with the PATH of the client that asked."""
        self.write(f"pane.{number}", replay)
        lines = [
            f"cd {quote(directory or '.')} 2>/dev/null",
            f"command -p cat {quote(f'{self.path}/pane.{number}')}",
            f"export PATH={quote(path)}",
            'exec "$SHELL" -l',
        ]
        self.write(f"pane.{number}.sh", "\n".join(lines) + "\n")

    def shell(self, number: int) -> list[str]:
        return ["/bin/sh", f"{self.path}/pane.{number}.sh"]

    def is_restoring(self) -> bool:
        return os.path.exists(f"{self.path}/layout")

    def last_dump(self) -> Snapshot | None:
        """The terminal as it was at the end of the run."""
        if ended := snapshots.parse(snapshots.read(f"{self.path}/dump.ended"), self.token):
            # Its directory went with the program. What tmux reports is that of the shell which waited for it.
            return ended.with_panes(ended.main._replace(directory=""))
        return snapshots.parse(snapshots.read(f"{self.path}/dump.stopped"), self.token)

    def void(self) -> bool:
        """Make sure that it never starts. False if a unit has taken it up, or may have."""
        try:
            with open(f"{self.path}/claim", "x") as claim:
                claim.write(_VOID)
        except FileExistsError:
            return self._read("claim") == _VOID
        except FileNotFoundError:
            return False
        return True

    def invocation(self) -> str:
        return self._read("claim").partition("\n")[0]

    def server_identity(self) -> str | None:
        return processes.identity_in(self._read("claim").partition("\n")[2])

    def program_identity(self) -> str | None:
        return processes.identity_in(self._read("program"))

    def server(self) -> int | None:
        return processes.living(self.server_identity())

    def program(self) -> int | None:
        return processes.living(self.program_identity())

    def phase(self) -> tuple[Phase, int | None]:
        """How far the run has come, with the program's pid while it lives."""
        if program := self.program_identity():
            pid = processes.living(program)
            return ("live" if pid else "over"), pid
        if not os.path.exists(f"{self.path}/claim"):
            return ("prepared" if self.exists() else "over"), None
        if self._read("claim") == _VOID:
            return "void", None
        server = self.server_identity()
        return ("starting" if server is None or processes.living(server) else "over"), None

    def status(self) -> int | None:
        return int(status) if (status := self._read("status").strip()) else None

    def has_ending(self) -> bool:
        return os.path.exists(f"{self.path}/ending")

    def record_ending(self, evidence: Evidence) -> None:
        files.replace(f"{self.path}/ending", json.dumps(evidence._asdict()), sync=False)

    def evidence(self, dump: Snapshot | None) -> Evidence:
        ending = Evidence(**json.loads(self._read("ending") or "{}"))
        status = self.status()
        lines = last_run(dump.main.text, _LAST_LINES) if dump and status is not None else []
        return ending._replace(status=status, output="\n".join(line[:500] for line in lines))

    def remove(self) -> None:
        files.remove_tree(self.path)


def claimed(paths: Paths, name: str) -> RunDir | None:
    """A unit notes which run it has claimed, for its later steps."""
    token = processes.read(f"{paths.runtime}/{name}.run").strip()
    return RunDir(paths, token) if token else None
