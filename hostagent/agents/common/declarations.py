"""An agent's declaration: a YAML file whose keys are the attributes that its class marks as `declared`.

The annotations are the schema. A checked copy of each file is kept as JSON in the state folder, because the YAML
parser takes longer to import than `ls` takes to run. A file with a mistake leaves the last valid copy in use.
"""

import contextlib
import json
import os
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Annotated, Any, Literal, TypeVar, cast, get_args, get_origin

from hostagent import __version__
from hostagent.host import files
from hostagent.model.errors import FileProblemsError

Value = TypeVar("Value")

# As an annotation, this says that all the text in a value is regular expressions, which may name `fragments`.
# Any other annotation is a function that is given the value as plain JSON, and returns its `Mistakes`.
REGEX = "regex"
Regex = Annotated[str, REGEX]
Mistakes = Iterable[tuple[Sequence[str | int], str]]  # each has the keys and indexes that lead to it, and a message


class Declaration:
    """One file as it is now. It is read when a value is first needed."""

    def __init__(self, path: str, kind: type, copy: Callable[[], tuple[str, bool]], required: Collection[str]) -> None:
        """`kind` is the agent's class, and `copy` returns the checked copy's path, and whether it may be written."""
        self.path, self.stamp = path, stamp(path)
        self._kind, self._copy, self._required = kind, copy, required
        self._read: dict[str, Any] | None = None

    @property
    def values(self) -> Mapping[str, Any]:
        return cast(Mapping[str, Any], self._content()["values"])

    @property
    def trouble(self) -> FileProblemsError | None:
        """Return the file's mistakes, or None if it has none."""
        problems = self._content()["problems"]
        return FileProblemsError(problems, f"put a valid declaration in {self.path}") if problems else None

    def _content(self) -> dict[str, Any]:
        if self._read is None:
            self._read = self._load()
        return self._read

    def _load(self) -> dict[str, Any]:
        copy, may_write = self._copy()
        kept = read_copy(copy)
        if kept["stamp"] == self.stamp:
            return kept
        from hostagent.agents.common import declaration_file

        values, problems = declaration_file.read(self.path, schema(self._kind), self._required)
        content = {"stamp": self.stamp, "values": kept["values"] if problems else values, "problems": problems}
        with contextlib.suppress(OSError):  # a full disk or a sandbox costs only the short cut
            if may_write and (content["values"] or os.path.exists(self.path)):
                os.makedirs(os.path.dirname(copy), 0o700, exist_ok=True)
                files.replace(copy, json.dumps(content), sync=False)
        return content


def read_copy(copy: str) -> dict[str, Any]:
    """Return a checked copy: the `stamp` of the file that it was made from, its `values` and its `problems`."""
    kept = dict[str, Any](stamp=None, values={}, problems=[])
    with contextlib.suppress(OSError, ValueError, TypeError), open(copy, "rb") as file:
        kept |= json.load(file)
    return kept


def stamp(path: str) -> str:
    """Return a text that changes whenever the file does, or the code that checks it."""
    return f"{path} {__version__}{files.stamp(path)}"


class _Attribute:
    def __init__(self, default: object) -> None:
        self._default = default

    def __set_name__(self, owner: type, name: str) -> None:
        self._owner, self._name = owner, name

    @property
    def hint(self) -> Any:
        return self._owner.__annotations__[self._name]

    def __get__(self, agent: Any, owner: type) -> object:
        if agent is None:
            return self
        values = agent.declared_values()
        value = _build(self.hint, values[self._name]) if self._name in values else self._default
        vars(agent)[self._name] = value
        return value


def declared(default: Value) -> Value:
    """Mark an annotated attribute of an agent's class as a key of its declaration."""
    return cast(Value, _Attribute(default))


def schema(kind: type) -> dict[str, Any]:
    """Return the type of each key that a class's declaration may have."""
    # From Python 3.14 on, reading the annotations adds to a class, so the attributes are listed first.
    attributes = [item for parent in reversed(kind.__mro__) for item in vars(parent).items()]
    return {name: value.hint for name, value in attributes if isinstance(value, _Attribute)}


def bare(hint: Any) -> Any:
    """Return a type without its annotations and without `| None`."""
    parts = get_args(hint)
    is_wrapped = get_origin(hint) is Annotated or (type(None) in parts and get_origin(hint) is not Literal)
    return bare(parts[0]) if is_wrapped else hint


def _build(hint: Any, value: Any) -> Any:
    """Return checked JSON as the records and tuples that its type names."""
    if hint is Any or not isinstance(value, list | dict):
        return value
    hint = bare(hint)
    if isinstance(value, list):
        return tuple(_build(get_args(hint)[0], item) for item in value)
    if get_origin(hint):
        return {key: _build(get_args(hint)[1], item) for key, item in value.items()}
    return hint(**{key: _build(hint.__annotations__[key], x) for key, x in value.items() if key in hint._fields})
