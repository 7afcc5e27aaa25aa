"""Paths that outlast a boot. fnm, for one, gives each shell its own link to Node, in a folder that is emptied."""

import os

_EMPTIED = ("/run/user", "/tmp", "/dev/shm")
_MOST_LINKS = 40


def _is_passing(path: str, home: str) -> bool:
    if "/fnm_multishells/" in path:  # without a runtime folder, fnm uses the state or the cache folder
        return True
    emptied = (*_EMPTIED, os.environ.get("XDG_RUNTIME_DIR"), os.environ.get("TMPDIR"))
    return not path.startswith(f"{home}/") and any(x and path.startswith(f"{x.rstrip('/')}/") for x in emptied)


def folder(path: str, home: str) -> str:
    """Return the real folder behind a path that leads through a passing link, and any other path unchanged."""
    step = path
    while step.strip("/") and _is_passing(step, home):
        if os.path.islink(step) and os.path.exists(step):
            return os.path.realpath(path)
        step = os.path.dirname(step)
    return path


def program(path: str, home: str) -> str:
    """Return a program's path without passing links. A lasting link stays, since an update may move it."""
    for _ in range(_MOST_LINKS):
        path = os.path.join(folder(os.path.dirname(path), home), os.path.basename(path))
        if not (_is_passing(path, home) and os.path.islink(path) and os.path.exists(path)):
            break
        path = os.path.normpath(os.path.join(os.path.dirname(path), os.readlink(path)))
    return path
