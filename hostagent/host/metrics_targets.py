"""The box's list of watchdogs: one file for each user, in the format of Prometheus's file_sd_configs."""

import contextlib
import json
import os
import pwd

from hostagent.host import files
from hostagent.host.paths import Paths

# Every user may add a file, and the sticky bit keeps users from replacing each other's.
FOLDER = "/var/lib/hostagent/targets"


def user_name(uid: int) -> str:
    """Return the value of the `user` label. An account with no name, as in some containers, goes by its uid."""
    try:
        return os.fsencode(pwd.getpwuid(uid).pw_name).decode(errors="replace")
    except KeyError:
        return str(uid)


def is_private(paths: Paths, uid: int) -> bool:
    """Return whether this hostagent has a runtime folder of its own, as in a demo. A private one is never listed."""
    return paths.runtime_dir != f"/run/user/{uid}"


def make_folder() -> None:
    """Make the folder, as root. An existing one keeps the mode that the administrator gave it."""
    for folder, mode in ((os.path.dirname(FOLDER), 0o755), (FOLDER, 0o1777)):
        with contextlib.suppress(FileExistsError):
            os.mkdir(folder)
            os.chmod(folder, mode)


def path(uid: int) -> str:
    return f"{FOLDER}/{uid}.json"


def _read(uid: int) -> bytes:
    """Return the content of a user's file. A file that is unreadable, or that another user made, counts as empty."""
    try:
        with open(os.open(path(uid), os.O_RDONLY | os.O_NONBLOCK | os.O_NOFOLLOW), "rb") as file:
            return file.read(4096) if os.fstat(file.fileno()).st_uid == uid else b""
    except OSError:
        return b""


def listed() -> dict[int, str] | None:
    """Return each listed user's address by uid, or None if the box has no list."""
    try:
        names = os.listdir(FOLDER)
    except FileNotFoundError:
        return None
    found = {}
    for name in names:
        with contextlib.suppress(ValueError, LookupError, TypeError, RecursionError):
            uid = int(name.removesuffix(".json"))
            found[uid] = str(json.loads(_read(uid))[0]["targets"][0])
    return found


def put(uid: int, address: str) -> None:
    """List a user at an address, unless the file says so already."""
    group = {"targets": [address], "labels": {"instance": os.uname().nodename, "user": user_name(uid)}}
    content = f"{json.dumps([group])}\n".encode()
    if _read(uid) != content:
        files.replace(path(uid), content, 0o644)


def remove(uid: int) -> None:
    if _read(uid):
        files.remove(path(uid))
