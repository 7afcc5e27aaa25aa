"""A run's folder in the runtime directory: how the store's side and the unit's shell script talk.

| File            | Written by     | Holds                                                                      |
|-----------------|----------------|----------------------------------------------------------------------------|
| env.sh          | the launch     | the session's environment; emptied as soon as it has been read             |
| command.sh      | the launch     | what the pane runs                                                         |
| hook.sh         | the launch     | what the agent's hooks run                                                 |
| record          | each change    | a copy of the session without secrets, for a store that has lost it        |
| claim           | first come     | the unit's invocation id and tmux server, or is a folder if the run is void  |
| program         | the pane       | the program's process                                                      |
| alive           | the agent      | nothing; the agent touches it while an answer streams                      |
| channel         | the launch     | a FIFO for orders to a plugin: see agents/common/channel.py                |
| no-channel      | the launch     | why the run has no native channel                                          |
| status          | the pane       | the program's exit status                                                  |
| interrupted     | the pane       | nothing; a person has pressed Ctrl-C                                       |
| children        | the pane       | the names of the processes that a command has left running                 |
| replay          | the launch     | the old scrollback, which the pane prints first                            |
| layout          | the launch     | the other windows and panes; removed once they are back                    |
| pane.N[.sh]     | the launch     | the old scrollback of one of those, and what it runs                       |
| agent[.*]       | launch, attach | the link to an SSH agent: see ssh_agent.py                                 |
| dump.ended      | the pane       | the terminal as the program left it                                        |
| dump.stopped    | ExecStop       | the terminal just before the program is told to end                        |
| expected        | who ends it    | nothing; the store has the reason for the end, so ExecStopPost need not ask |
| ending          | ExecStopPost   | what systemd was doing                                                     |
"""

import os
from collections.abc import Iterable, Mapping, Sequence

from hostagent.host import files, processes
from hostagent.host.paths import Paths
from hostagent.model.session import Phase

# A shell dies when it is asked to set one of these, or gives it a value of its own. bash is /bin/sh on Fedora.
SHELL_VARIABLES = frozenset(
    "BASHOPTS BASHPID BASH_VERSINFO EUID GROUPS IFS LINENO OPTIND PPID RANDOM SECONDS SHELLOPTS UID".split()
)


def _quoted(*words: str) -> str:
    import shlex  # most verbs only read a run's folder

    return shlex.join(words)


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
        exports = (f"export {name}={_quoted(value)}" for name, value in values.items() if name not in SHELL_VARIABLES)
        self.write("env.sh", "\n".join([f"unset {' '.join(unset)}", *exports]) + "\n")

    def write_command(self, directory: str, argv: Sequence[str], stdin: str | None, rather: str = "") -> None:
        """Write what the pane runs. `rather` is a directory to run it in instead, if that is still there."""
        redirect = f" <{_quoted(f'{self.path}/{stdin}')}" if stdin else ""
        enter = f"cd {_quoted(directory)} || exit 126\n" + (f"cd {_quoted(rather)} 2>/dev/null\n" if rather else "")
        self.write("command.sh", f"{enter}exec {_quoted(*argv)}{redirect}\n")

    def write_shell(self, number: int, directory: str, path: str, replay: str) -> None:
        """Write what an extra pane runs. tmux would give it the PATH of the client that asked for the pane."""
        self.write(f"pane.{number}", replay)
        lines = [
            f"cd {_quoted(directory or '.')} 2>/dev/null",
            f"command -p cat {_quoted(f'{self.path}/pane.{number}')}",
            f"export PATH={_quoted(path)}",
            'exec "$SHELL" -l',
        ]
        self.write(f"pane.{number}.sh", "\n".join(lines) + "\n")

    def shell(self, number: int) -> list[str]:
        return ["/bin/sh", f"{self.path}/pane.{number}.sh"]

    def is_restoring(self) -> bool:
        return os.path.exists(f"{self.path}/layout")

    def void(self) -> bool:
        """Make sure that the run never starts. Return False if a unit has claimed it, or may have."""
        try:
            os.mkdir(f"{self.path}/claim")  # a folder takes no space, and cannot be seen half written
        except FileExistsError:
            return self._is_void()
        except FileNotFoundError:
            return False
        return True

    def _is_void(self) -> bool:
        return os.path.isdir(f"{self.path}/claim")

    def _claim(self) -> str:
        return "" if self._is_void() else self._read("claim")

    def never_ran(self) -> bool:
        """Return whether a run that is over has ended before its program could start."""
        return os.path.exists(f"{self.path}/claim") and not self._read("program").endswith("\n")

    def invocation(self) -> str:
        return self._claim().partition("\n")[0]

    def server_identity(self) -> str | None:
        return processes.identity_in(self._claim().partition("\n")[2])

    def program_identity(self) -> str | None:
        return processes.identity_in(self._read("program"))

    def server(self) -> int | None:
        return processes.living(self.server_identity())

    def program(self) -> int | None:
        return processes.living(self.program_identity())

    def phase(self) -> tuple[Phase, int | None]:
        """Return how far the run has come, with the program's pid while the program lives."""
        if program := self.program_identity():
            pid = processes.living(program)
            return ("live" if pid else "over"), pid
        if not os.path.exists(f"{self.path}/claim"):
            return ("prepared" if self.exists() else "over"), None
        if self._is_void():
            return "void", None
        server = self.server_identity()
        return ("starting" if server is None or processes.living(server) else "over"), None

    def status(self) -> int | None:
        return int(status) if (status := self._read("status").strip()) else None

    def has_ending(self) -> bool:
        return os.path.exists(f"{self.path}/ending")

    def remove(self) -> None:
        files.remove_tree(self.path)


def claimed(paths: Paths, name: str) -> RunDir | None:
    """Return the run that a session's unit has claimed, while that unit is up."""
    token = processes.read(f"{paths.runtime}/{name}.run").strip()
    return RunDir(paths, token) if token else None


def live(paths: Paths) -> dict[str, RunDir]:
    """Return each run whose program is alive, by its session's name, whatever the store says."""
    names = [x[:-4] for x in os.listdir(paths.runtime) if x.endswith(".run")] if os.path.isdir(paths.runtime) else []
    return {name: run for name in sorted(names) if (run := claimed(paths, name)) and run.program()}
