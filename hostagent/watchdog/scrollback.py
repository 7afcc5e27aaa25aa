"""Snapshots at an interval, for the sake of a power cut. A session without new output costs one read in /proc."""

import threading
import time
from collections.abc import Mapping

from hostagent.host import processes
from hostagent.host.tmux.server import Tmux
from hostagent.model.errors import HostagentError, NoSuchSessionError
from hostagent.service import scrollback
from hostagent.service.context import Context
from hostagent.watchdog.log import logger

SHORTEST_INTERVAL = 0.2
# After this long, the next session does not wait for one whose tmux server hangs.
PATIENCE = 0.5


class Snapshotter:
    def __init__(self, context: Context, programs: Mapping[int, str]) -> None:
        """Take snapshots of `programs`, which has the identity of each session's live program."""
        self._context = context
        self._programs = programs
        self._kept: dict[str, tuple[int, int]] = {}  # by program: its tmux server, and what that had read
        self._busy: set[str] = set()
        self._last = time.monotonic()
        self._round = threading.Thread()

    def start_if_due(self) -> float:
        """Start a round if one is due, and return the seconds until the next."""
        settings = self._context.settings
        interval = max(settings.scrollback_interval, SHORTEST_INTERVAL)
        if (left := self._last + interval - time.monotonic()) > 0:
            return left
        self._last = time.monotonic()
        if not settings.scrollback_enabled:
            self._kept.clear()
        elif not self._round.is_alive():
            self._round = threading.Thread(target=self._go_round, daemon=True)
            self._round.start()
        return interval

    def _go_round(self) -> None:
        programs = dict(self._programs)
        for program in set(self._kept) - set(programs.values()):
            self._kept.pop(program, None)
        for session_id, program in programs.items():
            server, read = self._kept.get(program, (0, 0))
            if program not in self._busy and not (server and processes.bytes_read(server) == read):
                self._busy.add(program)
                taking = threading.Thread(target=self._take, args=(session_id, program), daemon=True)
                taking.start()
                taking.join(PATIENCE)

    def _take(self, session_id: int, program: str) -> None:
        context = self._context
        try:
            record = context.load(session_id)
            rundir = context.rundir(record) if record.run else None
            if rundir and rundir.program_identity() == program and (server := rundir.server()):
                read, restoring = processes.bytes_read(server), rundir.is_restoring()
                snapshot = Tmux(context.paths.socket(record.name), server).snapshot(context.settings.scrollback_lines)
                scrollback.keep(
                    context,
                    session_id,
                    snapshot,
                    restoring,
                    wanted=lambda: context.settings.scrollback_enabled and processes.living(program),
                )
                if read is not None and not restoring:
                    self._kept[program] = server, read
        except NoSuchSessionError:
            pass
        except (HostagentError, OSError) as error:
            if processes.living(program):
                logger.warning("session %d: no snapshot: %s", session_id, HostagentError.of(error).cause)
        finally:
            self._busy.discard(program)
