"""doctor's check of the channels on which the running agents are reached."""

from collections.abc import Sequence

from hostagent.host.paths import Paths
from hostagent.host.rundir import RunDir
from hostagent.model.record import Record
from hostagent.model.settings import Settings
from hostagent.service import channels
from hostagent.service.doctor.findings import Finding, Findings


def examine(paths: Paths, settings: Settings, found: Sequence[Record]) -> Findings:
    """Say why a run has fallen back to the terminal. That is a warning, because the run still gets its prompts."""
    ready = [x for x in found if x.spec.is_agent and x.run and x.run.ready_at is not None]
    live = [x for x in ready if x.run and RunDir(paths, x.run.token).program()]
    fallen: dict[str, list[str]] = {}
    typed: dict[str, list[str]] = {}
    native = 0
    for record in live:
        if why := channels.why_terminal(paths, record):
            fallen.setdefault(why, []).append(record.name)
        elif channel := channels.native(paths, record):
            native += 1
            if why := channel.typing_reason():
                typed.setdefault(why, []).append(record.name)
    for why, names in fallen.items():
        fix = "the terminal serves meanwhile; a restart of the session tries the native channel again"
        yield Finding("warning", f"no native channel for {', '.join(names)}: {why}", fix)
    for why, names in typed.items():
        yield Finding("ok", f"prompts are typed for {', '.join(names)}: {why}")
    off = "" if settings.prompts_native else "; prompts.native is off"
    yield Finding("ok", f"{native} native, {len(live) - native} terminal{off}")
