"""Stopping sessions for a verb. It works with the watchdog down."""

from collections.abc import Sequence

from hostagent.host.systemd import systemctl, unit_names
from hostagent.model.errors import HostagentError, NoSuchSessionError
from hostagent.model.record import Record
from hostagent.policy import runs
from hostagent.service import endings
from hostagent.service.context import Context

LONGEST_STOP = 90.0


def stop(context: Context, found: Sequence[Record], by: str, remove: bool = False) -> None:
    """The intent is committed first, so a stop that is cut short is finished by the watchdog or by the next boot."""
    decide = runs.remove if remove else runs.stop
    with context.db.transaction():
        stopped = [context.change(x.session.id, lambda x: decide(x, by, context.now())) for x in found]
    running = [record for record in stopped if record.run]
    # The watchdog's request to start one may still be on its way. The void run is how the unit will know to refuse it.
    voided = {record.name for record in running if context.rundir(record).void()}
    for record in running:
        endings.expect_end(context, record)
    if stopped and systemctl.answers(context.paths):
        # A unit with a job and no run is being started or restarted by hand.
        units = {unit_names.of(record.name) for record in running}
        units |= {unit_names.of(record.name) for record in stopped} & set(systemctl.jobs(context.paths))
        if units:
            systemctl.call(context.paths, "stop", *sorted(units), timeout=LONGEST_STOP)
    for record in stopped:
        listening = context.wake(record.session.id)
        if record.run and not (listening and record.name in voided):
            try:
                if (latest := context.load(record.session.id)).in_run(record.run.token):
                    endings.settle(context, latest, "it was stopped")
            except NoSuchSessionError:
                pass
            except HostagentError as error:
                raise error.about(f"cannot stop {record.name}") from None
