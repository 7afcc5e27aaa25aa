"""The requests in a declared agent's transcript."""

from collections.abc import Iterator, Sequence

from hostagent.agents.common.base import Place
from hostagent.agents.common.generic import fields
from hostagent.agents.common.generic.transcript import Layout, UsageRule
from hostagent.agents.common.transcripts import Entry
from hostagent.agents.common.usage import Reading, amount, usage
from hostagent.model.usage import Request


def read(layout: Layout, place: Place, reading: Reading) -> None:
    if (rule := layout.usage) and (path := layout.find(place)):
        words = [x.encode() for x in rule.when.values() if x.isascii() and x.isidentifier()]
        reading.lines([path], lambda entry: _parse(layout, rule, entry), *words[-1:])


def _parse(layout: Layout, rule: UsageRule, entry: Entry) -> Iterator[Request]:
    def total(names: Sequence[str]) -> float:
        return sum(amount(value) for name in names for value in fields.values(entry, name))

    if fields.holds(entry, rule.when, rule.unless):
        counts = map(total, (rule.input, rule.output, rule.cache_read, rule.cache_write, rule.cost))
        used = usage(*counts, cache_in_input=rule.cache_in_input)
        yield Request(fields.text(entry, rule.id).strip(), layout.wall(entry), used)
