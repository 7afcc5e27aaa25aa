"""Typing into a shell or a command, on the user's own say."""

from collections.abc import Sequence

from hostagent.model.errors import BadInputError, NotYetError
from hostagent.policy import prompt_text
from hostagent.service import callers, reports, terminals, views
from hostagent.service.context import Context, need_readable


def type_into(context: Context, name: str, text: str, keys: Sequence[str]) -> None:
    """Type the text as it is, and then press the keys, which have tmux's names."""
    callers.need_user(context, "type into a session")
    if not (text or keys):
        raise BadInputError("there is nothing to type", "give a text, or --key KEY")
    if len(text) > prompt_text.LARGEST_PROMPT:
        raise BadInputError("the text is larger than 1 MiB", "put it in a file, and have the program read that")
    view = views.named(context, name)
    record = view.record
    need_readable(record)
    if record.spec.is_agent:
        raise BadInputError(f"cannot type into {name}: it is an agent", "use hostagent send, answer or interrupt")
    if not (server := terminals.server(context, record)):
        raise NotYetError(reports.describe(view), f"start it with: hostagent start {name}")
    terminals.connect(context, record, server).type(text, keys)
    said = f"{len(text)} characters and {len(keys)} keys were typed by {callers.name(context, 'type')}"
    context.change(record.id, lambda x: x.noting("typed", said))
