"""Checking a declaration against the types of its keys. Every mistake is reported, with its line."""

import math
import os
import re
from collections.abc import Collection, Mapping, Sequence
from typing import Annotated, Any, Literal, get_args, get_origin

from yaml import MappingNode, Node, ScalarNode, SequenceNode

from hostagent.config.yaml_file import Document, is_null

_FRAGMENT = r"\$\{(\w+)\}"
_LONGEST_PATTERN = 20_000
_TRUTHS = {"true": True, "yes": True, "false": False, "no": False}


def read(path: str, schema: Mapping[str, Any], required: Collection[str]) -> tuple[dict[str, Any], list[str]]:
    """Return a file's values as plain JSON, and its mistakes in the order of their lines."""
    if not os.path.isfile(path):
        return {}, [f"{path}: {'it is not a regular file' if os.path.lexists(path) else 'there is no such file'}"]
    try:
        document = Document.read(path)
    except OSError as error:
        return {}, [f"{path}: it cannot be read: {error.strerror}"]
    if document.root is None:
        return {}, document.problems or [f"{path}:1: it is empty"]
    values = _Reader(document).top(document.root, schema, required)
    return values, sorted(document.problems, key=lambda x: _line(x.removeprefix(path)))


def _line(problem: str) -> float:
    return int(found[1]) if (found := re.match(r":(\d+):", problem)) else math.inf


class _Reader:
    def __init__(self, document: Document) -> None:
        self._document = document
        self._fragments: dict[str, str] = {}

    def top(self, root: Node, schema: Mapping[str, Any], required: Collection[str]) -> dict[str, Any]:
        given = self._document.mapping(root, "", [*schema, "fragments"])
        for name, node in self._document.mapping(given.pop("fragments", None), "fragments").items():
            self._fragments[name] = self._document.value(node, f"fragments.{name}", self._expanded) or ""
        return self._fields(root, "", given, schema, required, False)

    def _fields(
        self,
        node: Node,
        key: str,
        given: Mapping[str, Node],
        hints: Mapping[str, Any],
        required: Collection[str],
        is_regex: bool,
    ) -> dict[str, Any]:
        given = {name: value for name, value in given.items() if not is_null(value)}
        if missing := [name for name in required if name not in given]:
            self._document.complain(node, key, f"it needs {', '.join(missing)}")
        return {name: self._value(x, f"{key}.{name}".lstrip("."), hints[name], is_regex) for name, x in given.items()}

    def _value(self, node: Node, key: str, hint: Any, is_regex: bool) -> Any:
        document, origin, parts = self._document, get_origin(hint), get_args(hint)
        if hint is Any:
            return self._as_written(node, key)
        if origin is Annotated:
            return self._checked(node, key, parts[0], parts[1:], is_regex)
        if origin is Literal:
            return document.value(node, key, lambda text: _one_of(text, parts))
        if type(None) in parts:
            return self._value(node, key, parts[0], is_regex)
        if origin in (Sequence, tuple):
            return [self._value(item, key, parts[0], is_regex) for item in self._items(node, key, parts[0], is_regex)]
        if origin is Mapping:
            given = document.mapping(node, key, get_args(parts[0]) if get_origin(parts[0]) is Literal else None)
            return {name: self._value(x, f"{key}.{name}", parts[1], is_regex) for name, x in given.items()}
        if hasattr(hint, "_fields"):
            required = (
                [] if isinstance(node, ScalarNode) else [x for x in hint._fields if x not in hint._field_defaults]
            )
            given = document.mapping(node, key, hint._fields)
            if is_null(node):
                document.complain(node, key, "expected keys with values")
            return self._fields(node, key, given, hint.__annotations__, required, is_regex)
        parsers: dict[type, Any] = {str: self._regex if is_regex else _text, bool: _truth, float: _number, int: _count}
        return document.value(node, key, parsers[hint])

    def _checked(self, node: Node, key: str, hint: Any, notes: Sequence[Any], is_regex: bool) -> Any:
        before = len(self._document.problems)
        value = self._value(node, key, hint, is_regex or "regex" in notes)
        for check in [x for x in notes if x != "regex"] if len(self._document.problems) == before else ():
            for steps, problem in check(value):
                names = [key, *(step for step in steps if isinstance(step, str))]
                self._document.complain(_below(node, steps), ".".join(names), problem)
        return value

    def _as_written(self, node: Node, key: str) -> Any:
        if isinstance(node, SequenceNode):
            return [self._as_written(item, key) for item in node.value]
        if isinstance(node, MappingNode):
            return {name: self._as_written(x, f"{key}.{name}") for name, x in self._document.mapping(node, key).items()}
        if not getattr(node, "style", None) and node.value in ("true", "false"):
            return _truth(node.value)
        return self._document.value(node, key, self._expanded)

    def _items(self, node: Node, key: str, hint: Any, is_regex: bool) -> list[Node]:
        """Return a list's items. One text stands for the list of its words, or of that one regular expression."""
        inner, *notes = get_args(hint) if get_origin(hint) is Annotated else (hint,)
        if not isinstance(node, ScalarNode) or is_null(node) or not (inner is str or get_origin(inner) is Literal):
            return self._document.sequence(node, key)
        words = [node.value] if is_regex or "regex" in notes else node.value.split()
        return [ScalarNode(node.tag, word, node.start_mark, node.end_mark, "'") for word in words]

    def _expanded(self, text: str) -> str:
        if unknown := [name for name in re.findall(_FRAGMENT, text) if name not in self._fragments]:
            raise ValueError(f"there is no fragment {unknown[0]}; define it under fragments, before its first use")
        if len(text) + sum(len(self._fragments[x]) for x in re.findall(_FRAGMENT, text)) > _LONGEST_PATTERN:
            raise ValueError(f"it is longer than {_LONGEST_PATTERN} characters")
        return re.sub(_FRAGMENT, lambda found: self._fragments[found[1]], text)

    def _regex(self, text: str) -> str:
        try:
            return re.compile(self._expanded(text)).pattern
        except (re.error, OverflowError, RecursionError) as error:
            raise ValueError(f"not a valid regular expression: {error}") from None


def _below(node: Node, steps: Sequence[str | int]) -> Node:
    """Return the node that keys and indexes lead to, or else the nearest above it."""
    for step in steps:
        if isinstance(node, MappingNode):
            node = next((value for label, value in node.value if label.value == step), node)
        elif isinstance(node, SequenceNode) and isinstance(step, int) and step < len(node.value):
            node = node.value[step]
    return node


def _text(text: str) -> str:
    if "\0" in text:
        raise ValueError("it holds a NUL")
    return text


def _one_of(text: str, choices: Sequence[str]) -> str:
    if text not in choices:
        raise ValueError(f"expected one of {', '.join(filter(None, choices))}")
    return text


def _truth(text: str) -> bool:
    if text.lower() not in _TRUTHS:
        raise ValueError("expected true or false")
    return _TRUTHS[text.lower()]


def _number(text: str) -> float:
    if not re.fullmatch(r"[0-9]{1,9}(\.[0-9]+)?", text):
        raise ValueError("expected a number, such as 0.5")
    return float(text)


def _count(text: str) -> int:
    if not re.fullmatch(r"-?[0-9]{1,9}", text):
        raise ValueError("expected a whole number")
    return int(text)
