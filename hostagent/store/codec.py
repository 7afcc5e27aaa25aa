"""Records as JSON, whole and by field name."""

import functools
import json
from collections.abc import Mapping, Sequence
from types import UnionType
from typing import Any, Literal, NamedTuple, TypeVar, Union, get_args, get_origin

Row = TypeVar("Row", bound=NamedTuple)

_JSON_TYPES: dict[object, tuple[type, ...]] = {float: (int, float), Sequence: (list, tuple), Mapping: (dict,)}


class _Shape(NamedTuple):
    types: list[tuple[type, ...]]  # of each field
    words: list[tuple[int, set[object]]]  # the fields that hold one of a few words
    parts: list[tuple[int, type]]  # the fields that are records themselves
    sequences: list[int]


def _options(annotation: object) -> tuple[object, ...]:
    return get_args(annotation) if get_origin(annotation) in (Union, UnionType) else (annotation,)


@functools.cache
def _shape(kind: Any) -> _Shape:
    shape = _Shape([], [], [], [])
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
    return shape


def _fields(value: Any, stored: Mapping[str, Any]) -> dict[str, Any]:
    """A field that only `stored` has is from a newer version, and is kept unread."""
    fields: dict[str, Any] = {**stored, **value._asdict()}
    for index, _ in _shape(value.__class__).parts:
        name = value._fields[index]
        fields[name] = _fields(value[index], stored.get(name, {}))
    return fields


def encode(value: NamedTuple, stored: str | None = None) -> str:
    """Return a record as JSON, to replace `stored`. The id, and a prompt's text, have places of their own."""
    fields = _fields(value, json.loads(stored or "{}"))
    return json.dumps({k: v for k, v in fields.items() if k not in ("id", "text")}, separators=(",", ":"))


def _build(kind: Any, fields: Mapping[str, Any]) -> Any:
    shape = _shape(kind)
    try:
        values = list(map((kind._field_defaults | fields).__getitem__, kind._fields))
    except KeyError as name:
        raise ValueError(f"the field {name} is missing") from None
    if not all(map(isinstance, values, shape.types)):
        wrong = next(x for x, *pair in zip(kind._fields, values, shape.types, strict=True) if not isinstance(*pair))
        raise ValueError(f"the field {wrong} has the wrong type")
    for index, words in shape.words:
        if values[index] not in words:
            raise ValueError(f"the field {kind._fields[index]} has a value that this version does not know")
    for index in shape.sequences:
        values[index] = tuple(values[index])
    for index, part in shape.parts:
        if isinstance(values[index], dict):
            values[index] = _build(part, values[index])
    return kind._make(values)


def decode(kind: type[Row], text: str, **more: object) -> Row:
    """Read a record. Raises ValueError, with no stored value in it, if the text is not such a record."""
    fields = json.loads(text) if isinstance(text, str) else None
    if not isinstance(fields, dict):
        raise ValueError("it is not a JSON object")
    row: Row = _build(kind, fields | more)
    return row
