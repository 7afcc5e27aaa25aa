"""A prompt's text: what is accepted, what is typed, and how the agent's report of it is recognised."""

import hashlib
import re
import unicodedata

from hostagent.model.errors import BadInputError
from hostagent.model.observation import INVISIBLE
from hostagent.model.prompts import Receipt

LARGEST_PROMPT = 2**20

# A control character would act as a key, and ESC [201~ would end the paste. Each is typed as its picture.
_PICTURES = {code: 0x2400 + code for code in range(32) if chr(code) not in "\n\t"}
_PICTURES |= {0x7F: 0x2421} | dict.fromkeys(range(0x80, 0xA0), 0xFFFD) | dict.fromkeys((0x2028, 0x2029), ord("\n"))


def accept(data: bytes, template: Receipt) -> Receipt:
    """Check a prompt as its sender gave it, and return its receipt."""
    if len(data) > LARGEST_PROMPT:
        raise BadInputError(
            f"the prompt is larger than 1 MiB ({LARGEST_PROMPT} bytes)",
            "put it in a file, and ask the agent to read that",
        )
    try:
        text = re.sub(r"\r\n?", "\n", data.decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        raise BadInputError(f"the prompt is not UTF-8 text (at byte {error.start})", "save it as UTF-8") from None
    if not re.sub(INVISIBLE, "", text).strip():
        raise BadInputError("the prompt is empty", "give the text as an argument, or on standard input with -")
    return template._replace(text=text, size=len(data), digest=hashlib.sha256(text.encode()).hexdigest())


def inert(text: str) -> str:
    return text.translate(_PICTURES)


def fingerprint(text: str) -> str:
    """Return a digest by which the agent's report of a prompt is recognised.

    Agents trim, re-indent and normalise what they are given, so only the visible characters count. Some also replace an
    @name with the path of a file that it matches.
    """
    visible = unicodedata.normalize("NFC", re.sub(INVISIBLE, "", text))
    visible = re.sub(r"\s+|(?<=@)[^\s@]+", "", visible)
    return hashlib.sha256(visible.encode(errors="replace")).hexdigest()
