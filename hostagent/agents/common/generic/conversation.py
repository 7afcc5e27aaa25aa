"""The prompts, answers and tool calls in a declared agent's transcript."""

from collections.abc import Iterator

from hostagent.agents.common.base import Place
from hostagent.agents.common.conversations import Lines, call
from hostagent.agents.common.generic import fields
from hostagent.agents.common.generic.transcript import Layout
from hostagent.agents.common.transcripts import Entry
from hostagent.model.conversations import Message


def transcript(layout: Layout, place: Place) -> Lines:
    return Lines(lambda: layout.find(place), lambda entry: _parse(layout, entry), _words(layout))


def _words(layout: Layout) -> list[bytes]:
    """Return texts of which a line with a message has at least one, or none if some rule does not show such a text."""
    plain = [[x for x in rule.when.values() if x.isascii() and x.isidentifier()] for rule in layout.messages]
    return [words[-1].encode() for words in plain] if all(plain) else []


def _parse(layout: Layout, entry: Entry) -> Iterator[Message]:
    for rule in layout.messages:
        if fields.holds(entry, rule.when, rule.unless):
            for part in fields.values(entry, rule.each) if rule.each else [entry]:
                text = fields.text(part, rule.text)
                if rule.kind == "tool" and text:
                    text = call(text, next(iter(fields.values(part, rule.arguments)), None))
                yield Message(rule.kind, text, layout.wall(entry))
