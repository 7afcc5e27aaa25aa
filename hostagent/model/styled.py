"""A screen as tmux captures it, with its styles."""

import re

from hostagent.model.terminal import SEAM

_ESCAPE = r"(\x1b\[[0-9;:]*m|\x1b\]8;.*?\x1b\\|[\x0e\x0f])"


def without_replay(styled: str) -> str:
    """Blank the text of earlier runs. A resize can pull that text back into view, with an old input box or dialog."""
    lines = styled.split("\n")
    seams = [row for row, line in enumerate(lines) if SEAM in line and re.sub(_ESCAPE, "", line).startswith(SEAM)]
    return "\n" * (seams[-1] + 1) + "\n".join(lines[seams[-1] + 1 :]) if seams else styled


def unstyle(styled: str) -> tuple[str, str]:
    """Return a captured screen as plain text twice: whole, and with its faint characters blanked."""
    text, solid = [], list[str]()
    faint = inverse = after_cursor = False
    for index, piece in enumerate(re.split(_ESCAPE, styled)):
        if index % 2 == 0 and piece:
            if faint and after_cursor and piece[0] != "\n":
                solid[-1] = " "  # an agent that draws its own cursor puts it on the placeholder's first letter
            text.append(piece)
            solid.append(re.sub(r"[^\n]", " ", piece) if faint else piece)
            after_cursor = inverse and len(piece) == 1 and piece != "\n"
        elif piece.startswith("\x1b["):
            for code in re.sub(r"\b[345]8;(5;\d+|2;\d+;\d+;\d+)", "colour", piece[2:-1]).split(";"):
                faint = code == "2" or (faint and code not in ("", "0", "22"))
                inverse = code == "7" or (inverse and code not in ("", "0", "27"))
    return _trimmed(text), _trimmed(solid)


def _trimmed(pieces: list[str]) -> str:
    return "\n".join(line.rstrip() for line in "".join(pieces).split("\n")).rstrip()
