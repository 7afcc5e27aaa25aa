"""Reading a dialog from an agent's screen, and the keys that answer it.

`Agent.dialogs` is a mapping of plain strings and lists. docs/terminal.md describes its keys and the steps of an answer.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal, NamedTuple

from hostagent.model import keys
from hostagent.model.answers import Answer
from hostagent.model.errors import BadInputError
from hostagent.model.questions import Question

Data = Mapping[str, Any]
Mistake = tuple[tuple[str | int, ...], str]

_KINDS = ("permission", "choice", "plan")
_WAYS = ("allow", "deny", "deny_with_text", "choose", "reply")
_DIALOG: dict[str, type] = {
    "pattern": str,
    "row": str,
    "several": str,
    "elided": str,
    "typing_row": bool,
} | dict.fromkeys(_WAYS, list)
_AGENT: dict[str, type] = {"insert_mode": str, "review": str, "sidebar": str}
_AGENT |= dict.fromkeys(("interrupt", "to_insert", "clear", "submit"), list)

_ROW = r"^ *(?P<selected>[❯›●>] +)?(?P<number>\d+)\. +(?P<label>.+)"
_STEP = r"(?s)\{(number|move|text|see)(?::(.+))?\}"
_FRAME = r"^(?: *[│┃║])+|(?: *[│┃║█▄▀])+ *$"
_ELIDED = "[…]"
_RULE = r"[ ─━╌═╭╮╰╯▄▀]*"


class Row(NamedTuple):
    """One entry of a dialog's menu."""

    label: str
    number: str
    selected: bool


class Shown(NamedTuple):
    """A dialog on the screen."""

    question: Question
    rows: Sequence[Row]
    data: Data
    several: bool  # it is one page of a dialog with several questions


class Step(NamedTuple):
    kind: Literal["key", "text", "see", "selected"]
    value: str


def read(data: Data, screen: str) -> Shown | None:
    """Return the dialog that the screen shows, by the first entry of `questions` that matches."""
    if "sidebar" in data and (mark := re.search(data["sidebar"], screen, re.MULTILINE)):
        column = mark.start() - screen.rfind("\n", 0, mark.start()) - 1
        screen = "\n".join(line[:column].rstrip() for line in screen.split("\n"))
    for dialog in data.get("questions", ()):
        if found := re.search(dialog["pattern"], screen, re.MULTILINE):
            return _shown(dialog, found)
    return None


def _shown(dialog: Data, found: re.Match[str]) -> Shown:
    groups = {name: "\n".join(_lines(text or "")) for name, text in found.groupdict().items()}
    matches = list(re.finditer(dialog.get("row", _ROW), groups.get("rows", ""), re.MULTILINE))
    rows = [
        Row(" ".join(x["label"].split()), x.groupdict().get("number") or str(n), bool(x.groupdict().get("selected")))
        for n, x in enumerate(matches, 1)
    ]
    text = "\n".join(line.strip() for line in groups["text"].split("\n"))
    text = re.sub(dialog["elided"], _ELIDED, text, flags=re.MULTILINE) if "elided" in dialog else text
    text = f"{tool}: {text}" if (tool := groups.get("tool", "").strip()) else text
    # The row that takes a typed answer is the last. Its label changes with what is typed, so it is no choice.
    offered = [x.label for x in (rows[:-1] if dialog.get("typing_row") else rows)] if dialog["kind"] == "choice" else []
    several = "several" in dialog and bool(re.search(dialog["several"], found[0], re.MULTILINE))
    return Shown(Question(dialog["kind"], text, tuple(offered)), rows, dialog, several)


def _lines(text: str) -> list[str]:
    """Return the lines without the frame around them, and without those that hold only a rule."""
    lines = (re.sub(_FRAME, "", line.rstrip()) for line in text.split("\n"))
    return [line for line in lines if not re.fullmatch(_RULE, line)]


def _squeezed(text: str) -> str:
    return "".join(text.split())


def _subject(text: str) -> str:
    """Return what is asked about, without the tool's name. A hook and the screen may name a tool differently."""
    return _squeezed(re.sub(r"\A[\w.-]+(?: [\w.-]+){0,2}: ", "", text))


def fits(question: Question, shown: Question) -> bool:
    """Return whether a dialog on the screen is a known question, which may have come from a hook.

    A permission has to be for the very same thing, as far as that is shown.
    The screen shows only one page of several questions or of a plan.
    """
    if question.kind != shown.kind or not shown.text:
        return False
    if question.kind == "permission":
        known = _subject(question.text)
        start, elided, end = _subject(shown.text).partition(_ELIDED)
        if elided and (start or end) and known.startswith(start) and known.endswith(end):
            return True
        return _squeezed(shown.text) in (known, _squeezed(question.text)) or known == _subject(shown.text)
    same_choices = all(_same_label(*pair) for pair in zip(question.choices, shown.choices, strict=False))
    return _squeezed(shown.text) in _squeezed(question.text) and same_choices


def mentions(data: Data, screen: str, question: Question) -> bool:
    """Return whether a dialog that cannot be read shows a question's words, or is the page that reviews its answers."""
    if question.kind == "choice" and "review" in data and re.search(data["review"], screen, re.MULTILINE):
        return True
    return bool(subject := _subject(question.text)) and subject in _squeezed("\n".join(_lines(screen)))


def _same_label(one: str, other: str) -> bool:
    """Return whether two labels name one choice. A narrow pane cuts a label short, and a wide one may explain it."""
    one, other = (_squeezed(label).removesuffix("…") for label in (one, other))
    return one.startswith(other) or other.startswith(one)


def line_as_answer(shown: Shown, line: str) -> Answer:
    """Return what a line of text means for one question: a choice if the line is its label, and otherwise a reply."""
    labels = [label.casefold() for label in shown.question.choices]
    wanted = line.strip().casefold()
    return Answer("choice", line, labels.index(wanted) + 1) if wanted in labels else Answer("text", line)


def steps(shown: Shown, given: Answer) -> list[Step]:
    """Return the steps that give an answer, or raise BadInputError."""
    way = {"choice": "choose", "text": "reply"}.get(given.verdict, given.verdict)
    way = "deny_with_text" if way == "deny" and given.text else way
    if not shown.data.get(way):
        raise BadInputError("keys cannot give that answer to this dialog", "press your own with --keys, or attach")
    return expand(shown.data[way], shown.rows, given)


def expand(words: Sequence[str], rows: Sequence[Row], given: Answer) -> list[Step]:
    found, selected = list[Step](), next((index for index, row in enumerate(rows) if row.selected), None)
    for word in words:
        special = re.fullmatch(_STEP, word)
        if special is None:
            found.append(Step("key", word))
        elif special[1] in ("text", "see"):
            found.append(Step("text", given.text) if special[1] == "text" else Step("see", special[2]))
        elif special[1] == "number" and len(number := rows[_row(rows, special[2], given)].number) == 1:
            found.append(Step("key", number))
        elif special[1] == "number" or selected is None:
            raise BadInputError("keys cannot reach that entry of the dialog", "press your own with --keys, or attach")
        else:
            target = _row(rows, special[2], given)
            found += [Step("key", "Down" if target > selected else "Up")] * abs(target - selected)
            found.append(Step("selected", str(selected := target)))
    return found


def _row(rows: Sequence[Row], pattern: str | None, given: Answer) -> int:
    """Return the index of the row whose label matches, of the last row for `last`, or else of the chosen row."""
    if pattern == "last":
        matching = list(range(len(rows)))[-1:]
    elif pattern:
        matching = [index for index, row in enumerate(rows) if re.search(pattern, row.label)]
    else:
        chosen = (index for index, row in enumerate(rows) if row.number == str(given.choice))
        matching = [
            index for index in chosen if _same_label(rows[index].label.casefold(), given.text.casefold().strip())
        ]
    if not matching:
        raise BadInputError("the dialog does not show that entry", "press your own keys with --keys, or attach")
    return matching[0]


def mistakes(data: object) -> Iterator[Mistake]:
    """Yield the path and the message of each mistake in an agent's `dialogs`."""
    if not isinstance(data, Mapping):
        yield (), "expected a mapping"
        return
    yield from _field_mistakes({key: data[key] for key in data if key != "questions"}, _AGENT, ())
    if not isinstance(questions := data.get("questions", []), list | tuple):
        yield ("questions",), "expected a list"
        return
    for index, dialog in enumerate(questions):
        path = ("questions", index)
        if not isinstance(dialog, Mapping) or dialog.get("kind") not in _KINDS:
            yield path, f"expected a mapping whose kind is one of: {', '.join(_KINDS)}"
            continue
        yield from _field_mistakes({key: dialog[key] for key in dialog if key != "kind"}, _DIALOG, path)
        for key, default, group in (("pattern", "", "text"), ("row", _ROW, "label")):
            if f"(?P<{group}>" not in str(dialog.get(key, default)):
                yield (*path, key) if key in dialog else path, f"the {key} needs a group named {group}"


def _field_mistakes(data: Data, types: Mapping[str, type], path: tuple[str | int, ...]) -> Iterator[Mistake]:
    for key, value in data.items():
        try:
            if key not in types:
                yield (*path, key), f"unknown key; expected one of: {', '.join(types)}"
            elif types[key] is not list:
                if not isinstance(value, types[key]):
                    yield (*path, key), "expected true or false" if types[key] is bool else "expected a pattern"
                elif isinstance(value, str):
                    re.compile(value)
            elif not isinstance(value, list | tuple) or not all(isinstance(word, str) for word in value):
                yield (*path, key), "expected a list of keys, with digits in quotes"
            else:
                for word in value:
                    special = re.fullmatch(_STEP, word) if path and word != "{see}" else None
                    _ = re.compile(special[2] or "") if special else keys.sequence(word)
        except re.error as error:
            yield (*path, key), f"not a regular expression: {error}"
        except BadInputError as error:
            yield (*path, key), error.cause
