"""Reading a file of NAME=VALUE lines. Nothing in it is expanded or run, and no error repeats a value."""

import os
import re
import stat

from hostagent.model.errors import BadInputError, FileProblemsError

LARGEST_FILE = 2**20

_LINE = re.compile(
    r"""[ \t]*(?:export[ \t]+)?([A-Za-z_][A-Za-z0-9_]*)[ \t]*=
        (?: [ \t]*(?: '([^'\0]*)' | "((?:\\[^\0]|[^"\\\0])*)" ) [ \t]*(?:\#[^\n]*)?
          | (?![ \t]*['"])([^\n\0]*)
        )\n""",
    re.X,
)
_ESCAPES = {"\n": "", '"': '"', "\\": "\\", "$": "$", "`": "`"}  # those of a shell's double quotes


def read(path: str) -> dict[str, str]:
    """Return the variables in a regular file. A pipe or a device could block a launch, and is gone after a boot."""
    try:
        if not stat.S_ISREG(os.stat(path).st_mode):
            raise BadInputError(
                f"its env file {path} is not a regular file", "it is read at each launch, so write it to a file"
            )
        with open(path, encoding="utf-8-sig", errors="surrogateescape") as file:
            text = file.read(LARGEST_FILE + 1)
    except OSError as error:
        raise BadInputError(
            f"its env file {path} cannot be read: {error.strerror}", "restore it, or name another with --env-file"
        ) from None
    if len(text) > LARGEST_FILE:
        raise BadInputError(f"its env file {path} is larger than 1 MiB", "keep only NAME=VALUE lines in it")
    return parse(text, path)


def parse(text: str, path: str) -> dict[str, str]:
    text += "\n"
    found, problems, at, number = {}, list[str](), 0, 1
    while at < len(text) and len(problems) < 20:
        end = text.index("\n", at) + 1
        if match := _LINE.match(text, at):
            name, single, double, bare = match.groups()
            double = double and re.sub(r"(?s)\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[0]), double)
            found[name] = single or double or re.split(r"[ \t]#", bare or "")[0].strip(" \t")
            end = match.end()
        elif text[at:end].strip()[:1] not in ("", "#"):
            problems.append(f"{path}:{number}: expected NAME=VALUE")
        number += text.count("\n", at, end)
        at = end
    if problems:
        raise FileProblemsError(problems, "write one NAME=VALUE a line, in UTF-8, and close each quote")
    return found
