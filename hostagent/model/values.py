"""Names, durations, sizes and text, between how people write them and how hostagent keeps them.

Each parser raises ValueError with the rule that the text breaks.
"""

import re
from collections.abc import Callable, Sequence

_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}
_SPELLINGS = {
    **{unit: unit for unit in _SECONDS},
    **{word + plural: word[0] for word in ("sec", "second", "min", "minute", "hr", "hour") for plural in ("", "s")},
    **{word + plural: word[0] for word in ("day", "week") for plural in ("", "s")},
}
_NUMBER = r"([0-9]{1,15}(?:\.[0-9]{1,9})?)"
_LONGEST = 3650 * 86400


def name(text: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", text):
        raise ValueError("a name is 1 to 64 letters, digits, _ and -")
    return text


def lease_key(text: str) -> str:
    if not (0 < len(text) <= 200 and text.isprintable() and text == text.strip()):
        raise ValueError("a key is 1 to 200 printable characters, with no space at either end")
    return text


def variable(text: str) -> str:
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", text):
        raise ValueError("a variable's name is letters, digits and _, and does not start with a digit")
    return text


def line(text: str) -> str:
    """Check a note or a shell command."""
    if not text.strip() or len(text) > 4096 or "\0" in text:
        raise ValueError("expected 1 to 4096 characters of text")
    return text


def duration(text: str) -> float:
    spelled = text.strip().lower()
    if re.fullmatch(_NUMBER, spelled):
        spelled += "s"
    part = _NUMBER + r" *([a-z]+) *"
    parts = re.findall(part, spelled) if len(spelled) < 100 and re.fullmatch(f"(?:{part})+", spelled) else []
    if not parts or any(unit not in _SPELLINGS for _, unit in parts):
        raise ValueError("a duration looks like 90s, 10m, 1h30m or 7d")
    seconds = sum(float(number) * _SECONDS[_SPELLINGS[unit]] for number, unit in parts)
    if not 0 < seconds <= _LONGEST:
        raise ValueError("a duration is more than zero and at most ten years")
    return seconds


def size(text: str) -> int:
    match = re.fullmatch(_NUMBER + r" *(?:([kmgt])i?)?b?", text.strip().lower())
    count = int(float(match[1]) * 1024 ** " kmgt".index(match[2] or " ")) if match else 0
    if not 2**23 <= count < 2**60:
        raise ValueError("a size looks like 512M or 2G, and is at least 8M")
    return count


def percent(text: str) -> int:
    match = re.fullmatch(r"([1-9][0-9]{0,5}) *%?", text.strip())
    if not match:
        raise ValueError("a percentage looks like 50% or 200%")
    return int(match[1])


def count(text: str) -> int:
    if not re.fullmatch(r"0*[1-9][0-9]{0,8}", text.strip()):
        raise ValueError("expected a whole number, 1 or more")
    return int(text)


def budget(text: str) -> str:
    """Return a number of tokens, or of dollars with usd after it, in one spelling."""
    match = re.fullmatch(r"([0-9]{1,12}(?:\.[0-9]{1,6})?) *(k|m|usd)?", text.strip().lower())
    if match and match[2] == "usd" and float(match[1]):
        return f"{float(match[1]):f}".rstrip("0").rstrip(".") + "usd"
    tokens = round(float(match[1]) * {"k": 1e3, "m": 1e6}.get(match[2], 1), 3) if match else 0
    if not 1 <= tokens < 1e12 or tokens % 1:
        raise ValueError("a budget is tokens, such as 500k or 2M, or dollars, such as 5usd, and is more than zero")
    return str(int(tokens))


def boolean(text: str) -> bool:
    word = text.strip().lower()
    if word not in ("true", "yes", "on", "false", "no", "off"):
        raise ValueError("expected true or false")
    return word in ("true", "yes", "on")


def some_of(what: str, words: Sequence[str]) -> Callable[[str], list[str]]:
    """Return a parser of a list of these words, with commas between."""

    def parse(text: str) -> list[str]:
        given = [word.strip().lower() for word in text.split(",")]
        if any(word not in words for word in given):
            raise ValueError(f"the {what} are {', '.join(words)}")
        return given

    return parse


def or_off(parse: Callable[[str], object], *more: str) -> Callable[[str], object]:
    """Return a parser that also takes off, or one of `more`. Ansible writes a bare `off` as false."""
    return lambda text: None if text.lower() in ("off", "false", *more) else parse(text)


def show_duration(seconds: float) -> str:
    """At most two units, such as 1h 5m."""
    left = max(0, round(seconds))
    for large, small in ("dh", "hm", "ms"):
        whole, rest = divmod(left, int(_SECONDS[large]))
        if whole:
            part = rest // int(_SECONDS[small])
            return f"{whole}{large} {part}{small}" if part else f"{whole}{large}"
    return f"{left}s"


def show_size(count: int) -> str:
    power = min(max(count.bit_length() - 1, 0) // 10, 4)
    return f"{count / 1024**power:.1f}".removesuffix(".0") + "BKMGT"[power]


def printable(text: str, keep: str = "") -> str:
    """Spell out control characters, so that the text cannot drive a terminal or forge a line in a log."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() or c in keep or c == "\xa0" else ascii(c)[1:-1] for c in text)


def as_json(value: object) -> object:
    """Turn records, and lists of them, into what `json.dumps` writes as objects."""
    if isinstance(value, list):
        return [as_json(item) for item in value]
    if isinstance(value, dict):
        return {k: as_json(v) if v and isinstance(v, list | tuple) else v for k, v in value.items()}
    if isinstance(value, tuple) and (names := getattr(value, "_fields", None)):
        return as_json(dict(zip(names, value, strict=True)))
    return value
