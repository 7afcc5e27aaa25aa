"""Rules that turn a hook's payload, or an entry of a transcript, into a signal."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated, Any, Literal, NamedTuple

from hostagent.agents.common.declarations import Mistakes
from hostagent.agents.common.failures import failure, one_line
from hostagent.agents.common.generic import fields
from hostagent.agents.common.generic.fields import NO_CONDITIONS, Conditions, Field, Text
from hostagent.model.observation import Signal, SignalKind
from hostagent.model.questions import Question

_STATUS = r"(?i)(?:^|error\W+|code\W+|status\W+)([45]\d\d)\b"


class Rule(NamedTuple):
    signal: SignalKind
    event: str = ""  # the hook's name
    when: Conditions = NO_CONDITIONS
    unless: Conditions = NO_CONDITIONS
    tentative: bool = False
    prompt: Text = ""
    reply: Text = ""
    error: Text = ""
    status: Field = ""  # the HTTP status of a failure, or a word in `statuses`
    statuses: Mapping[str, int] = {}
    command: Text = ""
    output: Text = ""
    background: Field = ""  # has a value while a task of the agent's own is pending
    asks: Literal["permission", "choice", "plan"] = "permission"
    question: Text = ""
    choices: Field = ""
    handle: Text = ""

    def read(self, document: object, wall: float) -> Signal:
        def text(field: str) -> str | None:
            return fields.text(document, field) if field else None

        error = text(self.error) or ""
        if self.signal == "failed":
            signal = failure(self._status(text(self.status) or "", error), error, wall)
        else:
            signal = Signal(self.signal, error=one_line(error))
        choices = tuple(map(str, fields.values(document, self.choices)))
        asked = text(self.question)
        return signal._replace(
            tentative=self.tentative,
            prompt=text(self.prompt),
            reply=reply.strip() if (reply := text(self.reply)) is not None else None,
            command=text(self.command),
            output=text(self.output),
            background=bool(fields.values(document, self.background)) if self.background else None,
            question=Question(self.asks, asked, choices, text(self.handle) or "") if asked else None,
        )

    def _status(self, given: str, error: str) -> int | None:
        named = re.fullmatch(r"([45]\d\d)", given) or re.search(_STATUS, error)
        return self.statuses.get(given) or (int(named[1]) if named else None)


def first(rules: Iterable[Rule], document: object, wall: float) -> Signal | None:
    """Return what the first rule that fits says."""
    return next((x.read(document, wall) for x in rules if fields.holds(document, x.when, x.unless)), None)


def _prompt_mistakes(rules: Sequence[Mapping[str, Any]]) -> Mistakes:
    for index, rule in enumerate(rules):
        if rule["signal"] == "prompt" and "prompt" not in rule:
            yield (index,), "the signal prompt needs the key prompt, which names the field with the text"


def _hook_mistakes(rules: Sequence[Mapping[str, Any]]) -> Mistakes:
    for index, rule in enumerate(rules):
        if not re.fullmatch(r"[A-Za-z][\w.-]*", rule.get("event", ""), re.ASCII):
            yield (index, "event"), "expected the hook's name, in letters, digits, dots and dashes"
    for needed in sorted({"prompt", "done"} - {rule["signal"] for rule in rules}):
        yield (), f"no rule gives the signal {needed}, so no turn could be followed"


def _mark_mistakes(rules: Sequence[Mapping[str, Any]]) -> Mistakes:
    kinds = ("prompt", "busy", "done", "failed", "cancelled", "rejected")
    wrong = (index for index, rule in enumerate(rules) if rule["signal"] not in kinds)
    return [((index, "signal"), f"expected one of {', '.join(kinds)}") for index in wrong]


Hooks = Annotated[Sequence[Rule], _prompt_mistakes, _hook_mistakes]
Marks = Annotated[Sequence[Rule], _prompt_mistakes, _mark_mistakes]
