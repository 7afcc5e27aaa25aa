"""Records as JSON, whole and by field name."""

import functools
import json
import operator
from collections.abc import Callable, Mapping, Sequence
from types import UnionType
from typing import Any, Literal, NamedTuple, TypeVar, Union, get_args, get_origin

Row = TypeVar("Row", bound=NamedTuple)

_JSON_TYPES: dict[object, tuple[type, ...]] = {float: (int, float), Sequence: (list, tuple), Mapping: (dict,)}
# These parts are left out until they are used, so that `ls` need not build them.
_MOSTLY_UNUSED = ("worktree", "watch", "question")

# The part of each kind that was built last, with its fields. Most parts of a session are the same as its neighbour's.
_last_parts: dict[type, tuple[object, object]] = {}


class _Shape(NamedTuple):
    types: list[tuple[type, ...]]  # of each field
    words: list[tuple[int, set[object]]]  # the fields that hold one of a few words
    parts: list[tuple[int, type]]  # the fields that are records themselves
    sequences: list[int]
    lists: list[tuple[int, type]]  # the fields that are sequences of records
    sound: set[tuple[type, ...]]  # the combinations of types that have been found right
    pick: Callable[[Mapping[str, Any]], tuple[Any, ...]]  # the values of all the fields, in order


def _options(annotation: object) -> tuple[object, ...]:
    return get_args(annotation) if get_origin(annotation) in (Union, UnionType) else (annotation,)


@functools.cache
def _shape(kind: Any) -> _Shape:
    shape = _Shape([], [], [], [], [], set(), operator.itemgetter(*kind._fields))
    for index, name in enumerate(kind._fields):
        annotation = kind.__annotations__[name]
        options = _options(annotation)
        origins: list[Any] = [get_origin(option) or option for option in options]
        if hasattr(annotation, "_fields"):
            shape.parts.append((index, annotation))
            shape.types.append((dict, annotation))
        elif Literal in origins:
            shape.words.append((index, {None, *(word for option in options for word in get_args(option))}))
            shape.types.append(tuple(str if origin is Literal else origin for origin in origins))
        else:
            shape.types.append(tuple(x for origin in origins for x in _JSON_TYPES.get(origin, (origin,))))
        if Sequence in origins:
            shape.sequences.append(index)
            shape.lists.extend((index, x) for x in get_args(annotation) if hasattr(x, "_fields"))
    return shape


def _fields(value: Any, stored: Mapping[str, Any]) -> dict[str, Any]:
    """Return a record's fields. A field that only `stored` has is from a newer version, and is kept unread."""
    fields: dict[str, Any] = {**stored, **value._asdict()}
    shape = _shape(value.__class__)
    for index, _ in shape.parts:
        name = value._fields[index]
        if name in _MOSTLY_UNUSED and name not in stored and value[index] == value._field_defaults[name]:
            del fields[name]
        else:
            fields[name] = _fields(value[index], stored.get(name, {}))
    for index, _ in shape.lists:
        fields[value._fields[index]] = [_fields(item, {}) for item in value[index]]
    return fields


def encode(value: NamedTuple, stored: str | None = None) -> str:
    """Return a record as JSON, to replace `stored`. The id, and a prompt's text, have places of their own."""
    fields = _fields(value, json.loads(stored or "{}"))
    return json.dumps({k: v for k, v in fields.items() if k not in ("id", "text")}, separators=(",", ":"))


def _values(kind: Any, shape: _Shape, fields: Mapping[str, Any]) -> list[Any]:
    """Return the values of a record's fields, with the defaults of those that are newer than the stored record."""
    try:
        return list(shape.pick(kind._field_defaults | fields))
    except KeyError as name:
        raise ValueError(f"the field {name} is missing") from None


def _build(kind: Any, fields: Mapping[str, Any]) -> Any:
    """Make a record. `ls` comes here a thousand times, so each combination of types is checked only once."""
    shape = _shape(kind)
    try:
        values = list(shape.pick(fields))
    except KeyError:
        values = _values(kind, shape, fields)
    if (found := tuple(map(type, values))) not in shape.sound:
        for name, value, types in zip(kind._fields, values, shape.types, strict=True):
            if not isinstance(value, types):
                raise ValueError(f"the field {name} has the wrong type")
        shape.sound.add(found)
    for index, words in shape.words:
        if values[index] not in words:
            raise ValueError(f"the field {kind._fields[index]} has a value that this version does not know")
    for index in shape.sequences:
        values[index] = tuple(values[index])
    for index, part in shape.parts:
        if found[index] is dict:
            last = _last_parts.get(part)
            if last is None or last[0] != values[index]:
                last = _last_parts[part] = values[index], _build(part, values[index])
            values[index] = last[1]
    for index, item in shape.lists:
        if items := values[index]:
            if not all(isinstance(x, dict) for x in items):
                raise ValueError(f"the field {kind._fields[index]} has the wrong type")
            values[index] = tuple(_build(item, x) for x in items)
    return tuple.__new__(kind, values)


def decode(kind: type[Row], text: str, **more: object) -> Row:
    """Read a record. Raises ValueError, with no stored value in it, if the text is not such a record."""
    fields = json.loads(text) if isinstance(text, str) else None
    if not isinstance(fields, dict):
        raise ValueError("it is not a JSON object")
    fields.update(more)
    row: Row = _build(kind, fields)
    return row
