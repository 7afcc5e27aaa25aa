"""YAML as a tree of text with line numbers. Nothing is guessed: `no` and `010` stay as they are written."""

import functools
import re
from collections.abc import Callable, Collection
from typing import TypeVar

import yaml
from yaml import MappingNode, Node, ScalarNode, SequenceNode

from hostagent.model.errors import FileProblemsError

LARGEST_FILE = 2**20
MOST_NODES = 200_000
DEEPEST = 32
MOST_PROBLEMS = 100

Value = TypeVar("Value")
_Loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)


class Document:
    """A YAML file and its mistakes. Reading goes on after a mistake, so that `problems` ends up with all of them."""

    def __init__(self, name: str, data: bytes) -> None:
        self.name = name
        self.problems: list[str] = []
        self.root: Node | None = None
        self._data = data
        try:
            if refusal := _refusal(data):
                self.problems.append(f"{name}:{refusal}")
            else:
                self.root = yaml.compose(data, _Loader)
        except yaml.MarkedYAMLError as error:
            line = error.problem_mark.line + 1 if error.problem_mark else 1
            self.problems.append(f"{name}:{line}: not valid YAML: {_cause(error, data)}")
        except yaml.YAMLError as error:
            self.problems.append(f"{name}: not valid YAML: {str(error).splitlines()[0]}")

    @classmethod
    def read(cls, path: str) -> "Document":
        with open(path, "rb") as file:
            return cls(path, file.read(LARGEST_FILE + 1))

    def complain(self, node: Node, key: str, problem: str) -> None:
        if len(self.problems) < MOST_PROBLEMS:
            self.problems.append(f"{self.name}:{node.start_mark.line + 1}: {key + ': ' if key else ''}{problem}")
        elif len(self.problems) == MOST_PROBLEMS:
            self.problems.append(f"{self.name}: and more mistakes than these {MOST_PROBLEMS}")

    def mapping(self, node: Node | None, key: str, known: Collection[str] | None = None) -> dict[str, Node]:
        return {name: value for name, (_, value) in self.entries(node, key, known).items()}

    def entries(
        self, node: Node | None, key: str, known: Collection[str] | None = None
    ) -> dict[str, tuple[Node, Node]]:
        """Return the key's node and the value's node for each key of a mapping.

        With `known`, any other key is a mistake, and letter case and - for _ do not matter. At the top level, keys that
        begin with x- are skipped, because they are a place for anchors.
        """
        if node is None or is_null(node):
            return {}
        if not isinstance(node, MappingNode):
            self.complain(node, key, "expected keys with values")
            return {}
        merged: dict[str, tuple[Node, Node]] = {}
        found: dict[str, tuple[Node, Node]] = {}
        for label, value in node.value:
            written = self.value(label, key, str)
            if written is None or (not key and written.startswith("x-")):
                continue
            name = written if known is None else written.lower().replace("-", "_")
            place = f"{key}.{written}".lstrip(".")
            if written == "<<":
                for source in value.value if isinstance(value, SequenceNode) else [value]:
                    merged = self.entries(source, key, known) | merged
            elif name in found:
                self.complain(label, place, "this key is given twice")
            elif known is not None and name not in known:
                is_shown = len(self.problems) < MOST_PROBLEMS  # a suggestion is slow to find
                self.complain(label, place, f"unknown key; {_suggestion(name, known) if is_shown else ''}")
            else:
                found[name] = label, value
        return merged | found

    def sequence(self, node: Node, key: str) -> list[Node]:
        if isinstance(node, SequenceNode):
            return list(node.value)
        if not is_null(node):
            self.complain(node, key, "expected a list")
        return []

    def value(self, node: Node, key: str, parse: Callable[[str], Value]) -> Value | None:
        if not isinstance(node, ScalarNode):
            self.complain(node, key, "expected a single value")
            return None
        try:
            return parse(node.value)
        except ValueError as error:
            self.complain(node, key, str(error))
            return None

    def refuse_cut_short(self, node: Node, key: str) -> None:
        """Complain about a value such as `Review PR #546`, in which YAML takes the number for a comment."""
        rest = "".join(self._lines[node.end_mark.line : node.end_mark.line + 1])[node.end_mark.column :]
        if isinstance(node, ScalarNode) and not node.style and re.match(r" +#[0-9]", rest):
            self.complain(node, key, "the # would begin a comment; put the text in quotes")

    @functools.cached_property
    def _lines(self) -> list[str]:
        return [line.decode("utf-8-sig", "replace") for line in self._data.splitlines()]

    def check(self, hint: str) -> None:
        if self.problems:
            raise FileProblemsError(self.problems, hint)


def is_null(node: Node) -> bool:
    return isinstance(node, ScalarNode) and not node.style and node.value in ("", "~", "null", "Null", "NULL")


def _suggestion(name: str, known: Collection[str]) -> str:
    import difflib

    outer, dot, inner = name.partition(".")
    if dot and outer in known:
        return f"write it as {outer}: and, indented on the next line, {inner}:"
    close = difflib.get_close_matches(name[:100], known, 1)
    return f"did you mean {close[0]}?" if close else f"expected one of {', '.join(known)}"


def _cause(error: yaml.MarkedYAMLError, data: bytes) -> str:
    """Say what a person has to change, which the parser seldom does. The line may be secret, so it is not shown."""
    last = error.problem_mark.line if error.problem_mark else 0
    lines = data.splitlines()
    line = b"".join(lines[last : last + 1])
    if re.match(rb" *\t", line):
        return "the line is indented with a tab; use spaces"
    if line.startswith(b"```"):
        return "remove the ``` lines around it"
    for number in range(max(last - 1, 0), min(last + 1, len(lines))):
        if re.search(rb"(^ *|:)\xc2\xa0", lines[number]):
            return f"line {number + 1} has a no-break space where a plain space belongs"
    said = ", ".join(filter(None, [error.context, error.problem]))
    if re.search("alias|cannot start any token|mapping values are not allowed", said):
        return f"{said}; check the indentation, and quote a value that has ': ' in it or begins with a sign"
    return said


def _refusal(data: bytes) -> str | None:
    """Return why the document is too large or too deep to build, with its aliases expanded, or None."""
    if len(data) > LARGEST_FILE:
        return " the file is larger than 1 MiB"
    total, sizes = 0, dict[str, int]()
    opened: list[tuple[str | None, int]] = []
    for event in yaml.parse(data, _Loader):
        line = event.start_mark.line + 1 if event.start_mark else 1
        if getattr(event, "tag", None) not in (None, "tag:yaml.org,2002:str"):  # `! test -e x` would lose its !
            return f"{line}: a value that begins with ! needs quotes; YAML's tags are not read"
        if isinstance(event, yaml.AliasEvent):
            if any(anchor == event.anchor for anchor, _ in opened):
                return f"{line}: an alias refers to the value that holds it"
            total += sizes.get(event.anchor or "", 1)
        elif isinstance(event, yaml.ScalarEvent):
            sizes[event.anchor or ""] = size = 1 + len(event.value) // 64
            total += size
        elif isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, total))
            total += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = opened.pop()
            sizes[anchor or ""] = total - before
        if len(opened) > DEEPEST:
            return f"{line}: it nests deeper than {DEEPEST} levels"
        if total > MOST_NODES:
            return f"{line}: with its aliases expanded, it holds more than {MOST_NODES} values"
    return None
