"""Renaming a session. Its unit and its socket have its name, so the name changes between two runs."""

from hostagent.host import files
from hostagent.model import values
from hostagent.model.errors import BadInputError, NotYetError
from hostagent.model.record import Record
from hostagent.policy import intent
from hostagent.service import callers, reports, views, waiting
from hostagent.service.context import Context, need_readable
from hostagent.service.views import View
from hostagent.store import names, records


def rename(context: Context, old: str, new: str, timeout: float | None) -> View:
    """Rename a session, and wait for that unless `timeout` is None. A running agent is restarted once it is idle."""
    try:
        values.name(new)
    except ValueError as rule:
        raise BadInputError(f"cannot rename {old}: {rule}", "choose another name") from None
    record, by = views.named(context, old).record, callers.name(context, "rename")
    need_readable(record)
    waiting.need_watchdog(context)

    def request(record: Record) -> Record:
        if records.id_of(context.db, new):
            raise BadInputError(f"cannot rename {old}: a session named {new} exists", "choose another name")
        if record.run and not record.spec.is_agent:
            raise NotYetError(
                f"cannot rename {old} while it runs, because its program would be started again",
                f"stop it first: hostagent stop {old}",
            )
        record = record.with_intent(name=new).noting("rename", f"to {new}, asked for by {by}")
        return intent.restart(record, True, False) if record.run and not record.intent.stopped else record

    context.change(record.id, request)
    context.wake(record.id)
    if record.session.declared_in:
        context.observer.warn(f"rename {old} in {record.session.declared_in} too, or `apply` adds it again")
    with waiting.on_watchdog(context, timeout or 0) as wait:
        for _ in wait:
            view = views.look_at(context, record.id)
            if view.record.name == new or timeout is None:
                return view
            if view.record.intent.name != new:
                raise NotYetError(f"{old} keeps its name", f"see why with: hostagent events {old}")
            wait.what = reports.describe(view)
    raise NotYetError(f"{wait.what}, so it is not renamed yet", "it is renamed as soon as it is idle")


def carry_out(context: Context, session_id: int) -> None:
    """Give a session that is down the name that was asked for, unless another session has taken that meanwhile."""
    with context.db.transaction():
        record = context.load(session_id)
        old, new = record.name, record.intent.name
        if record.run or new is None:
            return
        is_taken = records.id_of(context.db, new) is not None
        if not is_taken:
            names.change(context.db, session_id, new)
        said = f"it keeps its name, because another session is now named {new}" if is_taken else f"it was named {old}"
        context.change(session_id, lambda x: x.with_intent(name=None).noting("rename", said))
    if not is_taken:
        files.remove(context.paths.next_run(old))
        files.remove(context.paths.last_stop(old))
