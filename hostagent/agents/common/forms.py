"""A dialog in which an agent asks one or more questions."""

from collections.abc import Sequence

from hostagent.model.questions import Question


def question(fields: Sequence[tuple[str, Sequence[str]]], handle: str, heading: str = "") -> Question:
    """Return one Question for these texts and their choices. Several are listed, and are answered with a line each."""
    if len(fields) == 1:
        ((text, choices),) = fields
        return Question("choice", f"{heading}\n{text}".strip(), tuple(choices), handle)
    lines = (
        f"{n}. {text}" + f" ({' / '.join(choices)})" * bool(choices) for n, (text, choices) in enumerate(fields, 1)
    )
    return Question("choice", "\n".join([heading, *lines]).strip(), (), handle)
