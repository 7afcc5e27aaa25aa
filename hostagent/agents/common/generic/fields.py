"""Fields: how a declaration names a value in a hook's payload or in a transcript's entry.

`a.b` goes down, and through every item of a list. `a[k=v]` and `a[k!=v]` keep some items. `a|b` is the first that has
a value. A text with braces, such as `{a}: {b}`, is filled in.
"""

import json
import re
from collections.abc import Mapping
from typing import Annotated, Any

from hostagent.agents.common.declarations import Mistakes, Regex

_STEP = r"([^][.|{}\s]+)(?:\[([^]=!.|{}]+)(!?=)([^].|{}]*)\])?"
_PATHS = rf"{_STEP}(?:[.|]{_STEP})*"
_BRACES = r"\{([^{}]*)\}"


def _path_mistakes(path: str) -> Mistakes:
    if not re.fullmatch(_PATHS, path):
        yield (), f"{path!r} is not a field; write one like message.content[type=text].text"


def _text_mistakes(template: str) -> Mistakes:
    return [mistake for path in re.findall(_BRACES, template) or [template] for mistake in _path_mistakes(path)]


def _condition_mistakes(conditions: Mapping[str, str]) -> Mistakes:
    return [((path,), problem) for path in conditions for _, problem in _path_mistakes(path)]


Field = Annotated[str, _path_mistakes]
Text = Annotated[str, _text_mistakes]
Conditions = Annotated[Mapping[str, Regex], _condition_mistakes]
NO_CONDITIONS: Mapping[str, str] = {}


def values(document: object, field: str) -> list[Any]:
    """Return the values that a field leads to. Null, false and empty ones do not count."""
    for path in field.split("|") if field else ():
        found = [document]
        for name, key, sign, wanted in re.findall(_STEP, path):
            below = (x.get(name) for x in found if isinstance(x, dict))
            found = [item for x in below for item in (x if isinstance(x, list) else [x])]
            if key:
                found = [x for x in found if isinstance(x, dict) and (_shown(x.get(key)) == wanted) == (sign == "=")]
        if found := [x for x in found if x is not False and x not in (None, "", {}, [])]:
            return found
    return []


def text(document: object, field: str) -> str:
    """Return a field's values with a line for each, or a text with the fields in its braces filled in."""
    if "{" in field:
        return re.sub(_BRACES, lambda found: text(document, found[1]), field)
    return "\n".join(map(_shown, values(document, field)))


def holds(document: object, when: Mapping[str, str], unless: Mapping[str, str]) -> bool:
    """Return whether all the conditions of `when` hold and none of `unless`. An expression matches the whole text."""

    def matches(condition: tuple[str, str]) -> bool:
        return bool(re.fullmatch(condition[1], text(document, condition[0]), re.S))

    return all(map(matches, when.items())) and not any(map(matches, unless.items()))


def _shown(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
